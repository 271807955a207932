/* The figures of devices and hosts that are kept for graphs, each by itself and over the cluster.
 */
#pragma once

#include "analysis/model/model.h"

/* Recordings hold these numbers: add at the end. */
enum gauge {
    GAUGE_USE,
    GAUGE_HEAT,
    GAUGE_POWER,
    GAUGE_CLOCK,
    GAUGE_MEMORY,
    GAUGE_CPU, /* from here on, a host's */
    GAUGE_HOST_MEMORY,
    GAUGE_RECEIVED,
    GAUGE_SENT,
    GAUGES
};

struct spread {
    float least, mean, most; /* NaN where no part has the gauge */
};

double gauge_of(const struct part *part, enum gauge gauge); /* memory as a percentage; or NaN */
bool gauge_is_current(const struct model *model, const struct part *part);
void gauge_spreads(struct spread spreads[GAUGES], const struct model *model);
