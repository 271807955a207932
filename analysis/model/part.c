#include "analysis/model/part.h"

#include <stdio.h>
#include <string.h>

#include "analysis/model/model.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

struct part *part_find(const struct model *model, int host, enum part_kind kind, int index)
{
    const struct host *on = &model->hosts[host];
    for (int i = 0; i < on->part_count; i++)
        if (on->parts[i]->index == index && on->parts[i]->kind == kind && !on->parts[i]->is_gone)
            return on->parts[i];
    return NULL;
}

struct reading *part_reading_for(struct part *part, enum metric_id id)
{
    if (!part->slots[id]) {
        PUSH(part->readings, part->reading_count,
             (struct reading){
                 .id = (uint8_t)id, .value = NAN, .total = NAN, .recent = NAN, .growth = NAN});
        part->slots[id] = (uint8_t)part->reading_count;
    }
    return &part->readings[part->slots[id] - 1];
}

void part_free(struct part *part)
{
    for (int label = 0; label < LABELS; label++)
        free(part->labels[label]);
    for (int i = 0; i < part->symptom_count; i++)
        free(part->symptoms[i].text);
    free(part->symptoms);
    free(part->readings);
    free(part->holders);
    free(part);
}

const struct reading *part_reading(const struct part *part, enum metric_id id)
{
    return part && part->slots[id] ? &part->readings[part->slots[id] - 1] : NULL;
}

double part_value(const struct part *part, enum metric_id id)
{
    const struct reading *reading = part_reading(part, id);
    return reading ? reading->value : NAN;
}

double part_recent(const struct part *part, enum metric_id id)
{
    const struct reading *reading = part_reading(part, id);
    return reading ? reading->recent : NAN;
}

double part_growth(const struct part *part, enum metric_id id)
{
    const struct reading *reading = part_reading(part, id);
    return reading ? reading->growth : NAN;
}

double part_trouble(const struct part *part)
{
    static const enum metric_id counters[] = {METRIC_ERRORS,          METRIC_DROPS,
                                              METRIC_RETRANSMITS,     METRIC_LINK_DOWNS,
                                              METRIC_LINK_CRC_ERRORS, METRIC_LINK_RETRIES};
    double sum = NAN;
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        if (!isnan(part_growth(part, counters[i])))
            sum = (isnan(sum) ? 0 : sum) + part_growth(part, counters[i]);
    return sum;
}

const char *part_label(const struct part *part, enum label label)
{
    return part && part->labels[label] ? part->labels[label] : "";
}

bool part_is_stale(const struct model *model, const struct part *part)
{
    const struct host *host = &model->hosts[part->host];
    const struct model_settings *settings = &model->settings;
    int64_t age = model->now - part->read_at,
            period = MAX(MAX(settings->interval, settings->device_interval), part->gap);
    bool is_held_up =
        part->kind != PART_HOST &&
        host->notices[part->kind == PART_PROCESS ? NOTICE_PROCESS_WORKER : NOTICE_DEVICE_WORKER];
    /* An NPU's port may wait for the turns of 15 others. */
    return host->state != HOST_UP ||
           age > 3 * SECOND + (is_held_up ? 0 : period * (part->kind == PART_NPU_PORT ? 24 : 2));
}

const char *part_kind_name(enum part_kind kind)
{
    static const char *const names[] = {
        [PART_HOST] = "host",         [PART_GPU] = "gpu",        [PART_NPU] = "npu",
        [PART_NPU_PORT] = "npu-port", [PART_RDMA_PORT] = "rdma", [PART_INTERFACE] = "interface",
        [PART_PROCESS] = "process"};
    return names[kind];
}

struct phrase part_name(const struct part *part)
{
    struct phrase name = {"the host"};
    if (part_is_device(part))
        snprintf(name.text, sizeof name.text, "%s %d", part_kind_name(part->kind), part->index);
    else if (part->kind == PART_NPU_PORT)
        snprintf(name.text, sizeof name.text, "npu %d's port", part->index);
    else if (part_is_port(part))
        text_copy(name.text, sizeof name.text, part_label(part, LABEL_NAME));
    else if (part->rank >= 0)
        snprintf(name.text, sizeof name.text, "rank %d", part->rank);
    else if (part->kind == PART_PROCESS)
        snprintf(name.text, sizeof name.text, "pid %d", part->index);
    return name;
}
