/*
 * `npu-smi info` has two header lines, and two lines for each chip under them. Cells differ by
 * product and version, so each word of a row is matched with the word above it in the header.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/text.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/tool.h"
#include "probes/node/numbers.h"

enum { MOST_CELLS = 8, MOST_WORDS = 8 };

struct line {
    char *cells[MOST_CELLS];
    int count;
};

static bool split_line(char *text, struct line *line)
{
    line->count = 0;
    text = text_trim(text);
    if (*text++ != '|')
        return false;
    for (char *cell; line->count < MOST_CELLS && (cell = strsep(&text, "|")) && text;)
        line->cells[line->count++] = text_trim(cell);
    return line->count > 1;
}

static const char *next_word(const char *at, bool in_header)
{
    at += strcspn(at, " ");
    /* "NPU ID" and "NPU Util(%)" are one heading each, and "3318 / 65536" is one value. */
    const char *next = at + strspn(at, " ");
    if (in_header)
        return next == at + 1 && (text_starts_with(next, "ID") || text_starts_with(next, "Util"))
                   ? next_word(next, true)
                   : next;
    return *next && (at[-1] == '/' || *next == '/') ? next_word(next, false) : next;
}

/* The value under a heading, or NULL. */
static const char *value_under(const struct line *header, const struct line *row,
                               const char *heading)
{
    for (int cell = 0; cell < header->count && row->count == header->count; cell++) {
        const char *value = row->cells[cell];
        for (const char *word = header->cells[cell]; *word && *value;
             word = next_word(word, true), value = next_word(value, false))
            if (text_starts_with(word, heading))
                return value;
    }
    return NULL;
}

struct chip_lines {
    struct line header[2], row[2];
};

static const char *value_of(const struct chip_lines *lines, const char *heading)
{
    const char *value = value_under(&lines->header[1], &lines->row[1], heading);
    return value ? value : value_under(&lines->header[0], &lines->row[0], heading);
}

static double health_of(const char *value)
{
    static const char *const levels[] = {"OK", "Warning", "Alarm", "Critical"};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (tool_says(value, levels[i]))
            return (double)i;
    return NAN;
}

static bool read_memory(const char *value, struct sample *npu)
{
    double total = value ? number_after(value, "/") : NAN;
    if (total > 0) {
        npu->values[METRIC_MEMORY_USED] = number_in(value) * MEBIBYTE;
        npu->values[METRIC_MEMORY_TOTAL] = total * MEBIBYTE;
    }
    return total > 0;
}

static void read_chip(const struct chip_lines *lines, struct device_list *list)
{
    const char *name = value_of(lines, "Name"), *bus = value_of(lines, "Bus-Id");
    const char *id =
        value_of(lines, "Phy-ID") ? value_of(lines, "Phy-ID") : value_of(lines, "Device");
    int card = number_as_index(number_in(lines->row[0].cells[0])),
        chip = number_as_index(number_in(value_of(lines, "Chip")));
    struct listed_device *npu =
        name && card >= 0
            ? device_list_add(list, PART_NPU, id ? number_as_index(number_in(id)) : card)
            : NULL;
    if (!npu)
        return;
    npu->card = card;
    npu->chip = MAX(chip, 0);
    npu->is_950 = memmem(name, strcspn(name, " "), "950", 3);
    snprintf(npu->bus, sizeof npu->bus, "%s", bus ? bus : "");
    sample_label(&npu->sample, LABEL_NAME, "%.*s", (int)strcspn(name, " "), name);
    double *values = npu->sample.values;
    values[METRIC_HEALTH] = health_of(value_of(lines, "Health"));
    values[METRIC_POWER] = number_in(value_of(lines, "Power(W)"));
    values[METRIC_TEMPERATURE] = number_in(value_of(lines, "Temp(C)"));
    values[METRIC_UTILIZATION] =
        number_in(value_of(lines, value_of(lines, "AICore(%)") ? "AICore(%)" : "NPU Util(%)"));
    if (!read_memory(value_of(lines, "HBM-Usage(MB)"), &npu->sample))
        read_memory(value_of(lines, "Memory-Usage(MB)"), &npu->sample);
}

static int cell_headed(const struct line *header, const char *heading)
{
    int cell = header->count - 1;
    while (cell >= 0 && strcmp(header->cells[cell], heading) != 0)
        cell--;
    return cell;
}

static void read_process(const struct line *header, const struct line *row,
                         struct device_list *list)
{
    int pid = cell_headed(header, "Process id"), memory = cell_headed(header, "Process memory(MB)");
    double place[2] = {NAN, 0}; /* card and chip */
    numbers_in(row->cells[0], place, 2);
    for (struct listed_device *npu = list->devices;
         row->count == header->count && npu < list->devices + list->count; npu++)
        if (npu->card == place[0] && npu->chip == place[1])
            sample_hold(&npu->sample, number_as_index(number_in(row->cells[pid])),
                        memory < 0 ? NAN : MEBIBYTE * number_in(row->cells[memory]));
}

bool npu_smi_parse_info(char *text, struct device_list *list)
{
    struct chip_lines lines = {0};
    struct line line, process_header = {0};
    int position = 0; /* among the chip table's lines, with its header */
    for (char *one; (one = strsep(&text, "\n"));) {
        if (!split_line(one, &line))
            continue;
        if (cell_headed(&line, "Process id") >= 0) {
            process_header = line;
            for (int i = 0; i < list->count; i++)
                list->devices[i].sample.has_holders = true;
        } else if (process_header.count) {
            read_process(&process_header, &line, list);
        } else if (position < 2) {
            if (cell_headed(&line, position ? "Bus-Id" : "Health") >= 0)
                lines.header[position++] = line;
        } else {
            lines.row[position % 2] = line;
            if (position++ % 2)
                read_chip(&lines, list);
        }
    }
    return list->count;
}

/* A 950's map has no such column: there the NPU's id is the logic id. */
int npu_smi_logic_id(const char *map, int card, int chip)
{
    const char *line = strstr(map, "Chip Logic ID");
    while (line && (line = strchr(line, '\n'))) {
        char row[128];
        double ids[3];
        line++;
        snprintf(row, sizeof row, "%.*s", tool_line_length(line), line);
        if (numbers_in(row, ids, COUNT_OF(ids)) == COUNT_OF(ids) && ids[0] == card &&
            ids[1] == chip)
            return number_as_index(ids[2]);
    }
    return -1;
}

/* Paths over PCIe are left out: they differ with the server's make, and are no fault. */
int npu_smi_parse_topology(const char *text, struct buffer *links)
{
    static const char *const kinds[] = {"HCCS", "HCCS_SW", "SIO", "UB"};
    int ends[COUNT_OF(kinds)] = {0}, npus = 0;
    for (const char *at = text; *at && !text_starts_with(at, "Legend");
         at += strspn(at, " \t\r\n")) {
        size_t length = strcspn(at, " \t\r\n");
        npus += length == 1 && *at == 'X';
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            ends[i] += length == strlen(kinds[i]) && text_starts_with(at, kinds[i]);
        at += length;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (ends[i])
            buffer_printf(links, "%s%g %s", links->length ? ", " : "", ends[i] / 2.0, kinds[i]);
    buffer_printf(links, "%s", links->length ? "" : "PCIe only");
    return npus;
}

static void add_list(struct sample *npu, enum metric_id id, const char *list, bool counts_only)
{
    double numbers[16];
    size_t count = list && *list == '[' ? numbers_in(list + 1, numbers, COUNT_OF(numbers)) : 0;
    for (size_t i = 0; i < count; i++)
        sample_add(npu, id, counts_only ? numbers[i] > 0 : numbers[i]);
}

void npu_smi_parse_details(const char *text, int chip_block, struct sample *npu)
{
    static const struct {
        const char *key;
        enum metric_id metric;
    } keys[] = {
        {"Aivector Usage Rate(%)", METRIC_VECTOR_UTILIZATION},
        {"Aicpu Usage Rate(%)", METRIC_AI_CPU_UTILIZATION},
        {"HBM Bandwidth Usage Rate(%)", METRIC_MEMORY_BANDWIDTH},
        {"Aicore curFreq(MHZ)", METRIC_CLOCK},
        {"Aicore Freq(MHZ)", METRIC_RATED_CLOCK},
        {"DDR Single Bit Error Count", METRIC_ECC_CORRECTED},
        {"HBM Single Bit Error Count", METRIC_ECC_CORRECTED},
        {"DDR Double Bit Error Count", METRIC_ECC_UNCORRECTED},
        {"HBM Double Bit Error Count", METRIC_ECC_UNCORRECTED},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        sample_add(npu, keys[i].metric, tool_number(text, keys[i].key, chip_block));

    const char *status = tool_value(text, "hccs health status", 0),
               *codes = tool_value(text, "Error Code", 0);
    if (tool_says(status, "OK") || tool_says(status, "NOK"))
        npu->values[METRIC_LINK_FAULT] = tool_says(status, "NOK");
    add_list(npu, METRIC_LINKS_UP, tool_value(text, "hccs lane mode", 0), true);
    add_list(npu, METRIC_LINK_LANES, tool_value(text, "hccs lane mode", 0), false);
    add_list(npu, METRIC_LINK_RETRIES, tool_value(text, "hccs retry count", 0), false);
    add_list(npu, METRIC_LINK_CRC_ERRORS, tool_value(text, "hccs error count", 0), false);
    /* Its bytes are left out: they come from 32-bit counts of packets, which wrap in 4 s. */

    const char *meaning = tool_value(text, "Error Information", 0);
    if (codes && meaning && !tool_says(codes, "NA"))
        sample_label(npu, LABEL_CODES, "%.*s: %.*s", tool_line_length(codes), codes,
                     tool_line_length(meaning), meaning);
    else if (codes)
        sample_label(npu, LABEL_CODES, "%s", "");
}
