#include "remote/exporter/page.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/record.h"
#include "probes/common/sample.h"
#include "probes/common/text.h"

enum reading_way {
    FIRST,  /* with MIG, each instance repeats its GPU's value */
    SUMMED, /* over instances, links or kinds */
    WEAKEST,
    ALARM,    /* 1 is healthy and 0 is not */
    POSITIVE, /* 0 is none */
};

#define DCGM(name, ...)                            \
    {                                              \
        "DCGM_FI_DEV_" name, PART_GPU, __VA_ARGS__ \
    }
#define NPU(name, ...)                               \
    {                                                \
        "npu_chip_info_" name, PART_NPU, __VA_ARGS__ \
    }
#define PORT(name, ...)                              \
    {                                                \
        "npu_chip_" name, PART_NPU_PORT, __VA_ARGS__ \
    }

/* A name that ends with '_' is followed by a link's or lane's number. */
static const struct series {
    const char *name;
    enum part_kind kind;
    enum metric_id metric;
    double scale;
    enum reading_way way;
} known[] = {
    DCGM("GPU_UTIL", METRIC_UTILIZATION, 1, FIRST),
    DCGM("MEM_COPY_UTIL", METRIC_MEMORY_BANDWIDTH, 1, FIRST),
    DCGM("FB_USED", METRIC_MEMORY_USED, MEBIBYTE, SUMMED),
    DCGM("FB_USED", METRIC_MEMORY_TOTAL, MEBIBYTE, SUMMED),
    DCGM("FB_FREE", METRIC_MEMORY_TOTAL, MEBIBYTE, SUMMED),
    DCGM("FB_RESERVED", METRIC_MEMORY_TOTAL, MEBIBYTE, SUMMED),
    DCGM("GPU_TEMP", METRIC_TEMPERATURE, 1, FIRST),
    DCGM("MEMORY_TEMP", METRIC_MEMORY_TEMPERATURE, 1, POSITIVE),
    DCGM("POWER_USAGE", METRIC_POWER, 1, FIRST),
    DCGM("SM_CLOCK", METRIC_CLOCK, 1, FIRST),
    DCGM("CLOCK_THROTTLE_REASONS", METRIC_CLOCK_REASONS, 1, FIRST),
    DCGM("CLOCKS_EVENT_REASONS", METRIC_CLOCK_REASONS, 1, FIRST),
    DCGM("PCIE_REPLAY_COUNTER", METRIC_PCIE_REPLAYS, 1, FIRST),
    DCGM("XID_ERRORS", METRIC_LAST_XID, 1, FIRST),
    DCGM("ECC_SBE_VOL_TOTAL", METRIC_ECC_CORRECTED, 1, FIRST),
    DCGM("ECC_DBE_VOL_TOTAL", METRIC_ECC_UNCORRECTED, 1, FIRST),
    DCGM("CORRECTABLE_REMAPPED_ROWS", METRIC_REMAPPED_ROWS, 1, SUMMED),
    DCGM("UNCORRECTABLE_REMAPPED_ROWS", METRIC_REMAPPED_ROWS, 1, SUMMED),
    DCGM("ROW_REMAP_FAILURE", METRIC_REMAP_TROUBLE, 2, FIRST),
    DCGM("NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", METRIC_LINK_CRC_ERRORS, 1, FIRST),
    DCGM("NVLINK_REPLAY_ERROR_COUNT_TOTAL", METRIC_LINK_RETRIES, 1, FIRST),
    NPU("utilization", METRIC_UTILIZATION, 1, FIRST),
    NPU("vector_utilization", METRIC_VECTOR_UTILIZATION, 1, FIRST),
    NPU("hbm_bandwidth_utilization", METRIC_MEMORY_BANDWIDTH, 1, FIRST),
    NPU("hbm_used_memory", METRIC_MEMORY_USED, MEBIBYTE, FIRST),
    NPU("hbm_total_memory", METRIC_MEMORY_TOTAL, MEBIBYTE, POSITIVE),
    NPU("used_memory", METRIC_MEMORY_USED, MEBIBYTE, FIRST),
    NPU("total_memory", METRIC_MEMORY_TOTAL, MEBIBYTE, POSITIVE),
    NPU("temperature", METRIC_TEMPERATURE, 1, FIRST),
    NPU("hbm_temperature", METRIC_MEMORY_TEMPERATURE, 1, FIRST),
    NPU("power", METRIC_POWER, 1, FIRST),
    NPU("aicore_current_freq", METRIC_CLOCK, 1, FIRST),
    NPU("health_status", METRIC_HEALTH, 2, ALARM),
    NPU("hbm_ecc_single_bit_error_cnt", METRIC_ECC_CORRECTED, 1, FIRST),
    NPU("hbm_ecc_double_bit_error_cnt", METRIC_ECC_UNCORRECTED, 1, FIRST),
    NPU("hccs_statistic_info_crc_err_cnt_", METRIC_LINK_CRC_ERRORS, 1, SUMMED),
    PORT("info_link_status", METRIC_UP, 1, FIRST),
    PORT("info_network_status", METRIC_REACHABLE, 1, FIRST),
    PORT("mac_rx_pfc_pkt_num", METRIC_PAUSES_RECEIVED, 1, SUMMED),
    PORT("mac_tx_pfc_pkt_num", METRIC_PAUSES_SENT, 1, SUMMED),
    PORT("mac_rx_bad_pkt_num", METRIC_ERRORS, 1, SUMMED),
    PORT("roce_rx_err_pkt_num", METRIC_ERRORS, 1, SUMMED),
    PORT("roce_tx_err_pkt_num", METRIC_ERRORS, 1, SUMMED),
    PORT("roce_new_pkt_rty_num", METRIC_RETRANSMITS, 1, SUMMED),
    PORT("roce_out_of_order_num", METRIC_RETRANSMITS, 1, SUMMED),
    PORT("roce_rx_cnp_pkt_num", METRIC_CONGESTION_NOTICES, 1, SUMMED),
    PORT("optical_rx_power_", METRIC_OPTICS_RECEIVED, 1, WEAKEST),
};

struct line {
    const char *name, *product, *transport;
    int index;
    double value;
};

struct samples {
    struct sample *items;
    int count;
};

/* Returns what follows the closing brace, or NULL. */
static char *read_labels(char *at, struct line *line)
{
    while (*(at += strspn(at, " ,")) != '}') {
        char *key = at, *value = strchr(at, '='), *to;
        if (!value || value[1] != '"')
            return NULL;
        *value = '\0';
        for (at = to = value += 2; *at != '"'; *to++ = *at++)
            if (!*(at += *at == '\\'))
                return NULL;
        *to = '\0';
        at++;
        if (strcmp(key, "gpu") == 0 || strcmp(key, "id") == 0)
            text_to_int(value, 0, INT32_MAX, &line->index);
        else if (strcmp(key, "modelName") == 0 || strcmp(key, "model_name") == 0)
            line->product = value;
        else if (strcmp(key, "transport") == 0)
            line->transport = value;
    }
    return at + 1;
}

static bool read_line(char *text, struct line *line)
{
    *line = (struct line){.name = text, .index = -1};
    char *gap = text + strcspn(text, "{ \t"), *end;
    char *rest = *text == '#' || !*gap ? NULL : *gap == '{' ? read_labels(gap + 1, line) : gap + 1;
    if (!rest)
        return false;
    *gap = '\0';
    line->value = strtod(rest, &end);
    /* npu-exporter gives -1 for a value that it could not read, and DCGM a huge one. */
    return end != rest && line->value >= 0 && line->value < 9e18;
}

static struct sample *sample_for(struct samples *samples, enum part_kind kind,
                                 const struct line *line)
{
    for (int i = 0; i < samples->count; i++)
        if (samples->items[i].kind == kind && samples->items[i].index == line->index)
            return &samples->items[i];
    if (samples->count == 2 * MOST_DEVICES)
        return NULL;
    PUSH(samples->items, samples->count, sample_new(kind, line->index, SOURCE_EXPORTER));
    struct sample *sample = &samples->items[samples->count - 1];
    if (line->product && kind != PART_NPU_PORT)
        sample_label(sample, LABEL_NAME, "%s", line->product);
    return sample;
}

static void take(struct sample *sample, const struct series *series, double value)
{
    double *kept = &sample->values[series->metric];
    value = (series->way == ALARM ? value == 0 : value) * series->scale;
    if (series->way == SUMMED)
        sample_add(sample, series->metric, value);
    else if (series->way == WEAKEST)
        *kept = fmin(*kept, value);
    else if (isnan(*kept) && (series->way != POSITIVE || value > 0))
        *kept = value;
}

/* Mooncake's figures keep their names. Series that differ in other labels are summed. */
struct figures {
    struct figure {
        char subject[48];
        const char *name;
        double value;
    } * items;
    int count;
};

static void take_figure(struct figures *figures, const struct line *line)
{
    static const char *const services[][2] = {{"master_", "mooncake master"},
                                              {"segment_", "mooncake master"},
                                              {"mooncake_", "mooncake client"},
                                              {"tent_", "tent"}};
    struct figure figure = {"", line->name, line->value};
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (text_starts_with(line->name, services[i][0]) && !text_ends_with(line->name, "_bucket"))
            snprintf(figure.subject, sizeof figure.subject, "%s%s%.20s", services[i][1],
                     line->transport ? " " : "", line->transport ? line->transport : "");
    for (int i = 0; *figure.subject && i < figures->count; i++) {
        if (strcmp(figures->items[i].name, figure.name) == 0 &&
            strcmp(figures->items[i].subject, figure.subject) == 0) {
            figures->items[i].value += figure.value;
            return;
        }
    }
    if (*figure.subject && figures->count < 512)
        PUSH(figures->items, figures->count, figure);
}

static void write_figures(struct figures *figures, struct buffer *records)
{
    struct buffer payload = {0};
    for (int first = 0; first < figures->count; first++) {
        if (!figures->items[first].name)
            continue;
        buffer_put_string(&payload, figures->items[first].subject);
        for (struct figure *figure = figures->items + first;
             figure < figures->items + figures->count; figure++) {
            char number[32];
            if (!figure->name || strcmp(figure->subject, figures->items[first].subject) != 0)
                continue;
            snprintf(number, sizeof number, "%.17g", figure->value);
            buffer_put_string(&payload, figure->name);
            buffer_put_string(&payload, number);
            figure->name = NULL;
        }
        record_put(records, RECORD_MEASURES, &payload);
    }
    buffer_free(&payload);
    free(figures->items);
}

static void count_xids(struct exported_xids *xids, struct sample *gpu)
{
    double *values = gpu->values;
    if (gpu->index >= MOST_DEVICES || !(values[METRIC_LAST_XID] < INT32_MAX))
        return;
    long xid = (long)values[METRIC_LAST_XID];
    struct xid_tally *tally = &xids->tallies[gpu->index];
    if (xids->has_first_page && xid != xids->shown[gpu->index])
        xid_tally_add(tally, xid);
    xids->shown[gpu->index] = xid;
    values[METRIC_XIDS] = (double)tally->faults;
    values[METRIC_LAST_XID] = (double)(tally->faults ? tally->last : xid);
}

int exporter_page_to_records(char *page, int64_t clock, struct exported_xids *xids,
                             struct buffer *records)
{
    struct samples samples = {0};
    struct figures figures = {0};
    struct line line;
    for (char *text; (text = strsep(&page, "\n"));) {
        if (!read_line(text, &line))
            continue;
        take_figure(&figures, &line);
        for (const struct series *series = known;
             line.index >= 0 && series < known + COUNT_OF(known); series++) {
            bool matches = text_ends_with(series->name, "_")
                               ? text_starts_with(line.name, series->name)
                               : strcmp(line.name, series->name) == 0;
            struct sample *sample = matches ? sample_for(&samples, series->kind, &line) : NULL;
            if (sample)
                take(sample, series, line.value);
        }
    }
    for (int i = 0; i < samples.count; i++) {
        count_xids(xids, &samples.items[i]);
        sample_write(&samples.items[i], clock, records);
    }
    xids->has_first_page |= samples.count > 0;
    free(samples.items);
    write_figures(&figures, records);
    return samples.count + figures.count;
}
