/* The tables that p2pBandwidthLatencyTest and nvbandwidth print: a title, indexes, then rows. */
#include <stdio.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/table.h"

static const struct title {
    const char *mark;
    const struct unit *unit;
} titles[] = {
    {"Matrix (GB/s)", &unit_gigabytes_per_second},
    {"Matrix (us)", &unit_microseconds},
    {"bandwidth (GB/s)", &unit_gigabytes_per_second},
    {"latency (ns)", &unit_nanoseconds},
};

struct tables {
    struct input *input;
    struct job *job;
    char test[CHANNEL_NAME_BYTES], name[CHANNEL_NAME_BYTES];
    const struct unit *unit; /* NULL outside a table that compares GPUs */
    bool rows_send;
    struct matrix matrix;
    int rows;
};

static const struct title *title_in(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (strstr(text, titles[i].mark))
            return &titles[i];
    return NULL;
}

static void end_table(struct tables *tables)
{
    struct model *model = tables->input->model;
    if (tables->rows < tables->matrix.size)
        strings_addf(&model->gaps, "%s: the table '%s' is cut off after %d of %d rows",
                     tables->input->name, tables->name, tables->rows, tables->matrix.size);
    if (tables->rows && !tables->input->error->length) {
        struct channel *channel =
            intake_stored_channel(model, tables->job, tables->name, NULL, tables->matrix.size);
        channel->unit = tables->unit;
        channel->benchmark = true;
        channel->noun = "GPU";
        engine_take_window(model, channel, (struct window){.matrix = tables->matrix});
    } else {
        matrix_free(&tables->matrix);
    }
    tables->matrix = (struct matrix){0};
    tables->rows = 0;
}

static void read_title(struct tables *tables, char *line, const struct title *title)
{
    end_table(tables);
    /* Copies between a CPU and the GPUs do not make a square. */
    tables->unit = strstr(line, "CPU(") ? NULL : title->unit;
    tables->rows_send = !strstr(line, "P2P Reads") && !strstr(line, "<- ");
    *strstr(line, title->mark) = '\0';
    if (tables->test[0])
        snprintf(tables->name, sizeof tables->name, "%.48s%s", tables->test,
                 strstr(line, "Total") ? " total"
                 : strstr(line, "2 ")  ? " 2"
                                       : "");
    else
        text_copy(tables->name, sizeof tables->name, text_trim(line));
}

static void start_table(struct tables *tables, const struct fields *fields)
{
    int index, skipped = !text_to_int(fields->items[0], 0, 0, &index),
               size = fields->count - skipped;
    for (int i = 0; i < size; i++)
        if (!text_to_int(fields->items[skipped + i], i, i, &index))
            return;
    if (size < 2 || size > LIMIT_MEASURED_MEMBERS)
        return;
    /* The CPU table is the time to enqueue a copy, which says nothing of a link. */
    if (strcmp(fields->items[0], "CPU") == 0)
        tables->unit = NULL;
    else
        tables->matrix = matrix_new(size);
}

static void read_row(struct tables *tables, const struct fields *fields)
{
    struct input *input = tables->input;
    int size = tables->matrix.size, row;
    if (!text_to_int(fields->items[0], tables->rows, tables->rows, &row))
        return;
    if (fields->count != size + 1) {
        if (!input->lines.unterminated)
            input_fail(input, input->lines.number,
                       "this row has %d cells, and the table has %d columns", fields->count - 1,
                       size);
        return;
    }
    for (int column = 0; column < size; column++) {
        const char *text = fields->items[column + 1];
        double value;
        if (table_number(text, '.', &value) == FIELD_TEXT)
            input_fail(input, input->lines.number, "'%.40s' is not a number", text);
        input_check_wait(input, value, text);
        /* In a channel, data flows from the column to the row. */
        if (tables->rows_send)
            matrix_row(&tables->matrix, column)[row] = value;
        else
            matrix_row(&tables->matrix, row)[column] = value;
    }
    if (++tables->rows == size)
        end_table(tables);
}

static void read_tables(struct input *input)
{
    struct tables tables = {.input = input,
                            .job = intake_stored_job(input->model, input_job(input))};
    struct fields fields = {0};
    for (char *line; (line = input_line(input));) {
        const struct title *title = title_in(line);
        if (title) {
            read_title(&tables, line, title);
            continue;
        }
        table_split(&fields, line, ' ');
        if (fields.count == 2 && strcmp(fields.items[0], "Running") == 0)
            text_printable(tables.test, sizeof tables.test, fields.items[1],
                           strcspn(fields.items[1], "."));
        if (fields.count && tables.unit)
            (tables.matrix.size ? read_row : start_table)(&tables, &fields);
    }
    end_table(&tables);
    free(fields.items);
    if (!tables.job->channel_count)
        input_fail(input, 0,
                   "it has no table of 2 or more GPUs against each other: run the benchmark's "
                   "device-to-device tests");
}

static bool is_benchmark(const char *start)
{
    return title_in(start) && (strstr(start, "P2P=") || strstr(start, "PU(row)"));
}

const struct reader benchmark_reader = {.recognises = is_benchmark, .read = read_tables};
