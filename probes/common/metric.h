/* The one table of metrics, which the probe, the model and the reports all read. */
#pragma once

#include "probes/common/buffer.h"

/* These numbers go over the wire: add at the end. */
enum metric_id {
    METRIC_CPU_PERCENT,
    METRIC_CPU_COUNT,
    METRIC_LOAD,
    METRIC_MEMORY_USED,
    METRIC_MEMORY_TOTAL,
    METRIC_NETWORK_RECEIVED,
    METRIC_NETWORK_SENT,
    METRIC_NETWORK_ERRORS,
    METRIC_NETWORK_DROPS,
    METRIC_COUNT
};

enum metric_scope { METRIC_OF_HOST };

struct metric {
    const char *name; /* in reports */
    int scale;        /* the wire carries the value times this, as an integer */
    bool counter;     /* sent as a total, and reported as its growth in a second */
};

extern const struct metric metrics[METRIC_COUNT];

void metric_put(struct buffer *payload, enum metric_id id, double value);
