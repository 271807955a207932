/* A table with a row for each step and rank. */
#include <ctype.h>
#include <string.h>

#include "analysis/model/step_table.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/table.h"
#include "remote/readers/logs/prefix.h"

enum column { STEP, RANK, COMPUTE, STAGE, HOST, WAIT, COLUMNS };
static const char *const column_names[COLUMNS] = {"step",  "rank", "compute_s",
                                                  "stage", "host", "wait_s"};

struct layout {
    char separator, decimal;
    int places[COLUMNS]; /* -1 for a column that is absent */
    int width;
    int own_rank; /* by the file's name; -1 for none */
};

/* "Compute (s)" is "compute_s". */
static bool is_named(const char *field, const char *name)
{
    for (;; field++, name++) {
        while (*field && !isalnum((unsigned char)*field))
            field++;
        name += *name == '_';
        if (tolower((unsigned char)*field) != *name || !*name)
            return !*field && !*name;
    }
}

static bool read_header(struct layout *layout, const char *line, size_t length)
{
    struct fields fields = {0};
    bool found = false;
    for (const char *separator = "\t;|, "; *separator && !found; separator++) {
        char *copy = strndup(line, length);
        table_split(&fields, copy, layout->separator = *separator);
        for (int column = 0; column < COLUMNS; column++) {
            int place = fields.count - 1;
            while (place >= 0 && !is_named(fields.items[place], column_names[column]))
                place--;
            layout->places[column] = place;
        }
        found = layout->places[STEP] >= 0 &&
                (layout->places[RANK] >= 0 || layout->places[COMPUTE] >= 0);
        layout->width = fields.count;
        free(copy);
    }
    free(fields.items);
    return found;
}

static bool is_step_table(const char *start)
{
    struct layout layout;
    for (int line = 0; *start && line < 20; line++) {
        size_t length = strcspn(start, "\r\n");
        if (read_header(&layout, start, length))
            return true;
        start += length + strspn(start + length, "\r\n");
    }
    return false;
}

static const char *field_of(const struct layout *layout, const struct fields *fields,
                            enum column column)
{
    int place = layout->places[column];
    return place >= 0 && place < fields->count ? fields->items[place] : "";
}

static double read_number(struct input *input, const struct layout *layout,
                          const struct fields *fields, enum column column)
{
    const char *text = field_of(layout, fields, column);
    double value;
    enum field_kind kind = table_number(text, layout->decimal, &value);
    bool is_time = column == COMPUTE || column == WAIT;
    if (layout->places[column] < 0)
        return is_time ? NAN : column == RANK ? (double)layout->own_rank : 0;
    if (kind == FIELD_TEXT || (!is_time && (value != floor(value) || value > 1e15)))
        input_fail(input, input->lines.number, "%s is '%.40s', which is not a%s number",
                   column_names[column], text, is_time ? "" : " whole");
    else if (!is_time && column != STEP && value >= LIMIT_RANKS)
        input_fail(input, input->lines.number, "%s %.40s is over the limit of 131072 ranks",
                   column_names[column], text);
    input_check_wait(input, value, text);
    return input->error->length ? 0 : value;
}

/* Blank lines, comments, totals and the header again, as in tables that were joined. */
static bool is_aside(const struct layout *layout, const struct fields *fields)
{
    int filled = 0;
    for (int i = 0; i < fields->count; i++)
        filled += fields->items[i][0] != '\0';
    const char *step = field_of(layout, fields, STEP);
    return !filled || fields->items[0][0] == '#' || is_named(step, "step") ||
           is_named(step, "total") || (*step && !step[strspn(step, "-:")]) ||
           (filled == 1 && !isdigit((unsigned char)*step));
}

static void read_rows(struct input *input, const struct layout *layout, struct step_table *table)
{
    struct fields fields = {0};
    for (char *line; (line = input_line(input));) {
        table_split(&fields, line, layout->separator);
        if (is_aside(layout, &fields))
            continue;
        while (fields.count > layout->width && !*fields.items[fields.count - 1])
            fields.count--;
        if (fields.count > layout->width)
            input_fail(input, input->lines.number,
                       "this row has %d cells and the header has %d: quote numbers that have a "
                       "decimal comma, or separate the cells with semicolons",
                       fields.count, layout->width);
        if (input->lines.unterminated && table->count &&
            (fields.count < layout->width || !*fields.items[fields.count - 1])) {
            strings_addf(&input->model->remarks, "%s is cut off in its last row, which is not used",
                         input->name);
            break;
        }
        if (fields.count <= layout->places[COMPUTE] || fields.count <= layout->places[RANK])
            input_fail(input, input->lines.number, "this row has only %d cells", fields.count);
        struct step_time time = {.line = input->lines.number};
        time.step = (int64_t)read_number(input, layout, &fields, STEP);
        time.rank = (int)read_number(input, layout, &fields, RANK);
        time.stage = (int)read_number(input, layout, &fields, STAGE);
        time.compute = read_number(input, layout, &fields, COMPUTE);
        time.wait = read_number(input, layout, &fields, WAIT);
        if (!input->error->length)
            step_table_add(table, time, field_of(layout, &fields, HOST));
    }
    free(fields.items);
}

/* After a restart the later row counts. Where most rows repeat, a row is not a step. */
static void drop_repeats(struct input *input, struct step_table *table)
{
    size_t kept = 0, repeats = 0;
    bool goes_back = false;
    step_table_sort(table);
    for (size_t i = 1; i < table->count; i++) {
        const struct step_time *time = &table->times[i];
        repeats += time->rank == time[-1].rank && time->step == time[-1].step;
        goes_back |= time->rank == time[-1].rank && time->line < time[-1].line;
    }
    if (!repeats || (!goes_back && 2 * repeats >= table->count))
        return;
    for (size_t i = 0; i < table->count; i++) {
        const struct step_time *time = &table->times[i];
        if (i + 1 == table->count || time->rank != time[1].rank || time->step != time[1].step)
            table->times[kept++] = *time;
    }
    table->count = kept;
    strings_addf(&input->model->remarks,
                 "%s: %zu rows repeat a step, as after a restart, and the later are used",
                 input->name, repeats);
}

struct gathered {
    struct step_table *table;
    struct ids ranks;
    char name[JOB_NAME_BYTES];
};

static void finish_steps(struct model *model, void *kept)
{
    struct gathered *gathered = kept;
    step_table_sort(gathered->table);
    intake_steps(model, intake_stored_job(model, gathered->name), gathered->table);
    ids_free(&gathered->ranks);
    free(gathered);
}

/* Tables of different ranks are one job. Takes `table` over. */
static void gather(struct input *input, struct step_table *table)
{
    struct gathered *gathered = *input->gathered;
    struct ids ranks = step_table_ranks(table);
    if (gathered && ids_overlap(&ranks, &gathered->ranks)) {
        finish_steps(input->model, gathered);
        gathered = NULL;
    }
    if (gathered) {
        for (const struct step_time *time = table->times; time < table->times + table->count;
             time++)
            step_table_add(gathered->table, *time,
                           table->hosts[time->rank] ? table->hosts[time->rank] : "");
        ids_add_all(&gathered->table->untimed, &table->untimed);
        step_table_free(table);
    } else {
        *input->gathered = gathered = NEW(struct gathered, 1);
        gathered->table = table;
        text_copy(gathered->name, sizeof gathered->name, input_job(input));
    }
    ids_add_all(&gathered->ranks, &ranks);
    ids_free(&ranks);
}

static void read_steps(struct input *input)
{
    struct dialect dialect = table_dialect(input->start);
    struct layout layout = {.decimal = dialect.decimal,
                            .own_rank = writer_of_path(input->name).rank};
    for (const char *line; (line = input_line(input)) && !read_header(&layout, line, strlen(line));)
        continue;
    if (layout.places[COMPUTE] < 0)
        input_fail(input, input->lines.number,
                   "a table of steps needs a column compute_s: each rank's seconds of work");
    if (layout.places[RANK] < 0 && layout.own_rank < 0)
        input_fail(input, input->lines.number,
                   "a table of steps needs a column rank, or a name such as rank3.csv");
    struct step_table *table = step_table_new();
    read_rows(input, &layout, table);
    drop_repeats(input, table);
    const struct step_time *repeated = step_table_sort(table);
    if (repeated)
        input_fail(input, repeated->line,
                   "rank %d has an earlier row for this step, or another stage: give one row for "
                   "each step and rank",
                   repeated->rank);
    if (!table->count)
        input_fail(input, input->lines.number, "no row has a compute_s");
    if (!input->error->length)
        gather(input, table);
    else
        step_table_free(table);
    table_note_doubt(input, &dialect);
}

const struct reader step_reader = {
    .recognises = is_step_table, .read = read_steps, .finish = finish_steps};
