/* NVIDIA GPUs through nvidia-smi, where NVML cannot be loaded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"
#include "probes/node/devices/devices.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/tool.h"
#include "probes/node/numbers.h"

enum { MOST_COLUMNS = 400, OLD_COLUMNS = 10 };

/* One unknown field fails a whole query, so those that every driver has come first. */
static const struct column {
    const char *name, *alias; /* the header may spell a field otherwise than the query */
    enum metric_id metric;
    double scale;
} columns[] = {
    {"utilization.gpu", NULL, METRIC_UTILIZATION, 1},
    {"utilization.memory", NULL, METRIC_MEMORY_BANDWIDTH, 1},
    {"memory.used", NULL, METRIC_MEMORY_USED, MEBIBYTE},
    {"memory.total", NULL, METRIC_MEMORY_TOTAL, MEBIBYTE},
    {"temperature.gpu", NULL, METRIC_TEMPERATURE, 1},
    {"power.draw", NULL, METRIC_POWER, 1},
    {"clocks.current.sm", "clocks.sm", METRIC_CLOCK, 1},
    {"clocks.max.sm", NULL, METRIC_RATED_CLOCK, 1},
    {"pcie.link.width.current", NULL, METRIC_PCIE_WIDTH, 1},
    {"pcie.link.width.max", NULL, METRIC_PCIE_MAX_WIDTH, 1},
    {"clocks_throttle_reasons.active", "clocks_event_reasons.active", METRIC_CLOCK_REASONS, 1},
    {"temperature.memory", NULL, METRIC_MEMORY_TEMPERATURE, 1},
    {"enforced.power.limit", NULL, METRIC_POWER_LIMIT, 1},
    {"ecc.errors.corrected.volatile.total", NULL, METRIC_ECC_CORRECTED, 1},
    {"ecc.errors.uncorrected.volatile.total", NULL, METRIC_ECC_UNCORRECTED, 1},
    {"remapped_rows.correctable", NULL, METRIC_REMAPPED_ROWS, 1},
    {"remapped_rows.uncorrectable", NULL, METRIC_REMAPPED_ROWS, 1},
    {"remapped_rows.pending", NULL, METRIC_REMAP_TROUBLE, 1},
    {"remapped_rows.failure", NULL, METRIC_REMAP_TROUBLE, 2},
};
static const size_t query_lengths[] = {COUNT_OF(columns), COUNT_OF(columns) - 4, OLD_COLUMNS};

struct row {
    char *cells[MOST_COLUMNS];
    int count;
};

static bool next_row(char **rest, struct row *row)
{
    char *line = strsep(rest, "\n");
    row->count = 0;
    for (char *cell; row->count < MOST_COLUMNS && (cell = strsep(&line, ","));)
        row->cells[row->count++] = text_trim(cell);
    return row->count;
}

static int place_of(const struct row *header, const char *name)
{
    for (int i = 0; name && i < header->count; i++)
        if (strcspn(header->cells[i], " ") == strlen(name) &&
            text_starts_with(header->cells[i], name))
            return i;
    return -1;
}

static const char *cell_of(const struct row *header, const struct row *row, const char *name,
                           const char *alias)
{
    int place = place_of(header, name) >= 0 ? place_of(header, name) : place_of(header, alias);
    return place >= 0 && row->count == header->count ? row->cells[place] : "";
}

/* Warnings may come before it. */
static bool find_header(char **rest, struct row *header, const char *name)
{
    while (next_row(rest, header))
        if (header->count > 1 && place_of(header, name) >= 0)
            return true;
    return false;
}

bool nvidia_smi_parse_gpus(char *text, struct device_list *list)
{
    struct row header, row;
    for (bool known = find_header(&text, &header, "index"); known && next_row(&text, &row);) {
        struct listed_device *gpu = device_list_add(
            list, PART_GPU, number_as_index(number_in(cell_of(&header, &row, "index", NULL))));
        if (!gpu)
            continue;
        snprintf(gpu->bus, sizeof gpu->bus, "%s", cell_of(&header, &row, "pci.bus_id", NULL));
        sample_label(&gpu->sample, LABEL_NAME, "%s", cell_of(&header, &row, "name", NULL));
        for (const struct column *column = columns; column < columns + COUNT_OF(columns);
             column++) {
            const char *cell = cell_of(&header, &row, column->name, column->alias);
            double value = strcmp(cell, "Yes") == 0  ? 1
                           : strcmp(cell, "No") == 0 ? 0
                                                     : number_in(cell);
            sample_add(&gpu->sample, column->metric, value * column->scale);
            if (strstr(cell, "GPU is lost") || strstr(cell, "requires reset"))
                gpu->sample.values[METRIC_LOST] = 1;
        }
    }
    return list->count;
}

void nvidia_smi_parse_processes(char *text, struct device_list *list)
{
    struct row header, row;
    bool known = find_header(&text, &header, "pid");
    for (int i = 0; i < list->count; i++)
        list->devices[i].sample.has_holders = known;
    while (known && next_row(&text, &row))
        for (int i = 0; i < list->count; i++)
            if (strcasecmp(list->devices[i].bus, cell_of(&header, &row, "gpu_bus_id", NULL)) == 0)
                sample_hold(
                    &list->devices[i].sample,
                    number_as_index(number_in(cell_of(&header, &row, "pid", NULL))),
                    MEBIBYTE * number_in(cell_of(&header, &row, "used_gpu_memory", "used_memory")));
}

void nvidia_smi_parse_links(char *text, struct device_list *list)
{
    double index = NAN;
    for (char *line; (line = strsep(&text, "\n"));) {
        line = text_trim(line);
        index = text_starts_with(line, "GPU ") ? number_after(line, "GPU ") : index;
        for (int i = 0; text_starts_with(line, "Link ") && i < list->count; i++)
            if (list->devices[i].sample.index == index)
                sample_add(&list->devices[i].sample, METRIC_LINKS_UP, number_after(line, ":") > 0);
    }
}

static bool query(struct round *round, const char *path, struct device_list *list)
{
    static size_t working; /* the longest query that this driver takes */
    char said[128] = "";
    for (size_t choice = working; choice < COUNT_OF(query_lengths); choice++) {
        struct buffer fields = {0};
        for (size_t i = 0; i < query_lengths[choice]; i++)
            buffer_printf(&fields, ",%s", columns[i].name);
        char *text = tool_run(round->probe, path,
                              "--query-gpu=index,name,pci.bus_id%s --format=csv", fields.data);
        buffer_free(&fields);
        const char *trouble = strstr(text, "Unable to determine");
        bool is_too_new = strstr(text, "not a valid field");
        snprintf(said, sizeof said, "%.*s", tool_line_length(trouble ? trouble : text),
                 trouble ? trouble : text);
        if (nvidia_smi_parse_gpus(text, list)) {
            working = choice;
            if (trouble)
                round_problem(round, "nvidia-smi says: %s", said);
            return true;
        }
        if (!is_too_new)
            break;
    }
    round_problem(round, "GPUs are not read: nvidia-smi gave an error or an unknown layout: %s",
                  said);
    return false;
}

static bool read_gpus(struct round *round)
{
    static bool seen[MOST_DEVICES];
    char *path = tool_find("nvidia-smi");
    struct device_list list = {0};
    bool found = path && query(round, path, &list);
    if (found) {
        nvidia_smi_parse_processes(
            tool_run(round->probe, path,
                     "--query-compute-apps=gpu_bus_id,pid,used_memory --format=csv"),
            &list);
        nvidia_smi_parse_links(tool_run(round->probe, path, "nvlink --status"), &list);
        device_list_send(&list, round, seen);
    }
    device_list_free(&list);
    free(path);
    return found;
}

const struct backend nvidia_smi_backend = {.read = read_gpus};
