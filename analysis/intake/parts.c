/* Turns the counters of devices, ports and processes into rates and recent levels. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

enum { MOST_PARTS = 1024 };
static const double RECENT_SECONDS = 2, GROWTH_SECONDS = 20;
/* Counters move in steps of some milliseconds, so a shorter span gives a wild rate. */
static const double SHORTEST_SPAN = 0.05;

/* Each value weighs as much as the time that it covers, the first one too. */
static void add_to_recent(struct reading *reading, double seconds)
{
    double share = seconds > 0 ? 1 - exp(-seconds / RECENT_SECONDS) : 1;
    if (isnan(reading->recent) || share == 1) {
        reading->recent = reading->value;
        reading->covered = (float)share;
    } else {
        reading->covered += (float)((1 - reading->covered) * share);
        reading->recent += (reading->value - reading->recent) * share / reading->covered;
    }
}

/* A counter that wraps or is reset gives no value for once, and so no spike. */
static void update(struct reading *reading, double total, int64_t clock)
{
    double seconds = (double)(clock - reading->clock) / SECOND, grown = total - reading->total;
    enum metric_kind kind = metrics[reading->id].kind;
    if (seconds == 0 && grown == 0) /* an exporter's page that has not been refreshed */
        return;
    bool has_grown = seconds > 0 && grown >= 0;
    if (has_grown && kind != METRIC_GAUGE && seconds < SHORTEST_SPAN)
        return;
    reading->value = kind == METRIC_GAUGE ? total
                     : !has_grown         ? NAN
                                  : grown / seconds * (kind == METRIC_TIME ? 100.0 / SECOND : 1);
    if (has_grown && kind == METRIC_COUNTER)
        reading->growth =
            grown + (isnan(reading->growth) ? 0 : reading->growth * exp(-seconds / GROWTH_SECONDS));
    if (!isnan(reading->value) || seconds <= 0)
        add_to_recent(reading, seconds);
    reading->total = total;
    reading->clock = clock;
}

static void read_metrics(struct part *part, int source, struct cursor *payload)
{
    int64_t clock = cursor_time(payload);
    bool is_given[METRIC_COUNT] = {0};
    for (uint64_t left = cursor_uint(payload); left > 0 && !payload->failed; left--) {
        uint64_t id = cursor_uint(payload);
        double total = (double)cursor_int(payload);
        if (id >= METRIC_COUNT || payload->failed)
            continue;
        struct reading *reading = part_reading_for(part, (enum metric_id)id);
        bool is_anothers = !isnan(reading->total) && reading->source != source;
        if (is_anothers && source == SOURCE_EXPORTER)
            continue;
        reading->total = is_anothers ? NAN : reading->total;
        reading->source = (uint8_t)source;
        update(reading, total / metrics[id].scale, clock);
        is_given[id] = true;
    }
    for (int i = 0; i < part->reading_count; i++) {
        struct reading *reading = &part->readings[i];
        if (reading->source == source && !is_given[reading->id])
            reading->value = reading->total = reading->recent = reading->growth = NAN;
    }
}

static void read_labels(struct part *part, int source, struct cursor *payload)
{
    for (uint64_t left = cursor_uint(payload); left > 0 && !payload->failed; left--) {
        char text[LABEL_BYTES];
        uint64_t label = cursor_uint(payload);
        cursor_text(payload, text, sizeof text);
        if (label >= LABELS || strcmp(text, part_label(part, (enum label)label)) == 0 ||
            (source == SOURCE_EXPORTER && part->labels[label]))
            continue;
        free(part->labels[label]);
        part->labels[label] = *text ? duplicate_text(text) : NULL;
    }
}

static void read_holders(struct part *part, struct cursor *payload)
{
    int count = cursor_up_to(payload, 1 + MOST_HOLDERS) - 1;
    part->has_holders |= count >= 0;
    part->holder_count = count < 0 ? part->holder_count : 0;
    while (count-- > 0) {
        int pid = cursor_up_to(payload, INT32_MAX);
        double bytes = (double)cursor_uint(payload) - 1;
        PUSH(part->holders, part->holder_count, (struct holder){pid, bytes < 0 ? NAN : bytes});
    }
}

static int in_order(const struct part *a, const struct part *b)
{
    return a->kind != b->kind ? a->kind < b->kind : a->index <= b->index;
}

static struct part *add_part(struct host *host, struct part part)
{
    struct part *added = duplicate(&part, 1, sizeof part);
    PUSH(host->parts, host->part_count, added);
    for (int at = host->part_count - 1; at > 0 && !in_order(host->parts[at - 1], added); at--) {
        host->parts[at] = host->parts[at - 1];
        host->parts[at - 1] = added;
    }
    return added;
}

const char *parts_ingest(struct model *model, int host, struct cursor *payload)
{
    uint64_t kind = cursor_uint(payload);
    int index = cursor_up_to(payload, INT32_MAX), source = cursor_up_to(payload, UINT8_MAX);
    if (kind >= PART_KINDS || payload->failed)
        return NULL;
    struct part *part = part_find(model, host, (enum part_kind)kind, index);
    if (!part && model->hosts[host].part_count == MOST_PARTS)
        return "a host is over the limit of 1024 devices, ports and processes";
    if (!part)
        part = add_part(&model->hosts[host], (struct part){.kind = (enum part_kind)kind,
                                                           .host = host,
                                                           .index = index,
                                                           .rank = -1,
                                                           .read_at = model->now});
    part->gap = MAX(model->now - part->read_at, part->gap / 10 * 9);
    part->read_at = model->now;
    read_metrics(part, source, payload);
    read_labels(part, source, payload);
    read_holders(part, payload);
    part->is_gone = strcmp(part_label(part, LABEL_STATE), STATE_GONE) == 0;
    return NULL;
}

void parts_sweep(struct model *model)
{
    for (struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        int kept = 0;
        for (int i = 0; i < host->part_count; i++) {
            struct part *part = host->parts[i];
            /* A worker that starts again does not know what its forerunner reported. */
            bool is_forgotten = part->kind == PART_PROCESS && host->state == HOST_UP &&
                                !host->notices[NOTICE_PROCESS_WORKER] && part_is_stale(model, part);
            part->is_repeat = false;
            part->job = NULL;
            part->rank = -1;
            part->process = part->device = part->port = NULL;
            if (part->is_gone || is_forgotten)
                part_free(part);
            else
                host->parts[kept++] = part;
        }
        host->part_count = kept;
    }
}
