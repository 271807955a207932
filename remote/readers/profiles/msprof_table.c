/* msprof's CSV files. A measure is named for its table, row and column; a series gives its mean. */
#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/table.h"
#include "remote/readers/profiles/profiles.h"

/* Some share a header, and only their file's name tells them apart. */
static const struct kind {
    const char *name, *header;
} kinds[] = {
    {"hccs", "Mode,Max,Min,Average"},
    {"pcie", "Mode,Min,Max,Avg"},
    {"roce", "rxPacket/s"},
    {"nic", "rxPacket/s"},
    {"hbm", "Metric,Read(MB/s)"},
    {"ddr", "Metric,Read(MB/s)"},
    {"llc_read_write", "Hit Rate(%)"},
    {"npu_mem", "event,ddr(KB)"},
    {"npu_module_mem", "Total Reserved("},
    {"cpu_usage", "Cpu Type"},
    {"process_cpu_usage", "PID,Name,CPU"},
    {"sys_mem", "Memory Total("},
    {"process_mem", "PID,Name,Size"},
    {"dvpp", "Dvpp Id"},
    {"communication_statistic", "OP Type,Count"},
    {"ub", "UBRxPort"},
    {"ai_core_utilization", "Core ID"},
    {"ai_vector_core_utilization", "Core ID"},
};

enum column { VALUE, KEY, DEVICE, IGNORED };

static const struct kind *kind_named(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (size_t i = 0; text_ends_with(name, ".csv") && i < COUNT_OF(kinds); i++) {
        const char *rest =
            text_starts_with(name, kinds[i].name) ? name + strlen(kinds[i].name) : "?";
        if (*rest == '.' || *rest == '-' ||
            (*rest == '_' && (isdigit((unsigned char)rest[1]) || text_starts_with(rest, "_slice"))))
            return &kinds[i];
    }
    return NULL;
}

bool is_msprof_table(const char *file_name)
{
    return kind_named(file_name);
}

/* A spreadsheet may have changed the separators, the quotes and the case. */
static void put_letters(struct buffer *out, const char *line)
{
    for (; *line && !strchr("\r\n", *line); line++)
        if (isalnum((unsigned char)*line))
            buffer_append(out, &(char){(char)tolower((unsigned char)*line)}, 1);
}

static const struct kind *kind_headed(const char *header)
{
    struct buffer letters = {0}, wanted = {0};
    const struct kind *found = NULL;
    put_letters(&letters, header);
    for (size_t i = 0; !found && i < COUNT_OF(kinds); i++) {
        buffer_clear(&wanted);
        put_letters(&wanted, kinds[i].header);
        found = strstr(buffer_text(&letters), wanted.data) ? &kinds[i] : NULL;
    }
    buffer_free(&letters);
    buffer_free(&wanted);
    return found;
}

static enum column column_called(const char *heading)
{
    static const char *const keys[] = {"Mode",      "Metric",  "Task",   "event",   "Component",
                                       "Cpu Type",  "PID",     "Name",   "Dvpp Id", "Engine Type",
                                       "Engine ID", "OP Type", "Core ID"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(heading, keys[i]) == 0)
            return KEY;
    return strcasecmp(heading, "Device_id") == 0 || strcasecmp(heading, "Device") == 0 ? DEVICE
           : strncasecmp(heading, "Timestamp", 9) == 0 || strcasecmp(heading, "funcId") == 0 ||
                   strcasecmp(heading, "PortId") == 0
               ? IGNORED
               : VALUE;
}

void read_npu_ids(struct input *input, struct npu_ids *ids)
{
    struct fields cells = {0};
    *ids = (struct npu_ids){0};
    for (char *line; (line = input_line(input));) {
        int logic_id, physical_id;
        const char *separator = strpbrk(line, ",;\t");
        table_split(&cells, line, *(separator ? separator : ","));
        if (cells.count == 2 && text_to_int(cells.items[0], 0, MOST_DEVICES - 1, &logic_id) &&
            text_to_int(cells.items[1], 0, INT32_MAX, &physical_id))
            ids->offsets[logic_id] = physical_id - logic_id;
    }
    free(cells.items);
}

static struct metric_set *device_called(struct model *model, const char *source, const char *run,
                                        const struct npu_ids *ids, const char *cell)
{
    char subject[32];
    int device;
    if (!text_to_int(cell + (text_starts_with(cell, "NPU:") ? 4 : 0), 0, INT32_MAX, &device))
        return NULL; /* the host's own rows */
    device += ids && device < MOST_DEVICES ? ids->offsets[device] : 0;
    snprintf(subject, sizeof subject, "npu %d", device);
    uint64_t origin = hash_bytes(HASH_START, run, strlen(run));
    const struct metric_set *other = metric_set_find(model, source, subject);
    struct metric_set *measured =
        metric_set_for(model, other && other->origin != origin && *run ? run : source, subject);
    if (measured && measured->device < 0) {
        measured->device = device;
        measured->origin = origin;
    }
    return measured;
}

static void read_row(struct metric_set *device, const struct kind *kind,
                     const struct fields *headings, const struct fields *cells)
{
    struct buffer name = {0};
    measure_name_add(&name, kind->name);
    for (int i = 0; i < cells->count; i++)
        if (column_called(headings->items[i]) == KEY)
            measure_name_add(&name, cells->items[i]);
    for (size_t i = 0, stem = name.length; i < (size_t)cells->count; i++) {
        double value;
        if (column_called(headings->items[i]) != VALUE ||
            table_number(cells->items[i], strchr(cells->items[i], ',') ? ',' : '.', &value) !=
                FIELD_NUMBER)
            continue;
        name.data[name.length = stem] = '\0';
        measure_name_add(&name, headings->items[i]);
        measure_average(device, name.data, value);
    }
    buffer_free(&name);
}

void read_msprof_table(struct input *input, const char *source, const char *run,
                       const struct npu_ids *ids)
{
    char *line = input_line(input);
    while (line && !*text_trim(line))
        line = input_line(input);
    char *header = duplicate_text(line ? line : "");
    const struct kind *kind =
        kind_named(input->name) ? kind_named(input->name) : kind_headed(header);
    struct fields headings = {0}, cells = {0};
    char separator = *(strchr(header, '\t') ? "\t" : strchr(header, ';') ? ";" : ",");
    table_split(&headings, header, separator);
    int at = 0;
    while (at < headings.count && column_called(headings.items[at]) != DEVICE)
        at++;
    bool is_known = kind && at < headings.count;
    if (!is_known)
        strings_addf(&input->model->gaps,
                     "a table of msprof, %s, is empty or has an unknown layout",
                     kind ? kind->name : "unnamed");
    while (is_known && (line = input_line(input))) {
        table_split(&cells, line, separator);
        if (cells.count == headings.count)
            read_row(device_called(input->model, source, run, ids, cells.items[at]), kind,
                     &headings, &cells);
        else if (cells.count > 1 && cells.count < headings.count)
            strings_add_once(&input->model->gaps, "a table of msprof has a row that is cut off");
    }
    free(headings.items);
    free(cells.items);
    free(header);
}

static void read_alone(struct input *input)
{
    char *folder = duplicate_text(input->name); /* which tells one host's device 0 from another's */
    read_msprof_table(input, "", dirname(folder), NULL);
    free(folder);
    if (!input->model->metric_set_count)
        input_fail(input, 0, "this table of msprof has no device's row");
}

static bool has_msprof_header(const char *start)
{
    start += strspn(start, " \t\r\n\"");
    return (strncasecmp(start, "Device_id", 9) == 0 || strncasecmp(start, "Component", 9) == 0) &&
           kind_headed(start);
}

const struct reader msprof_reader = {.recognises = has_msprof_header, .read = read_alone};
