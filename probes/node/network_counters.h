/* The counters of /proc/net/dev. */
#pragma once

#include "probes/common/sample.h"

typedef void network_counters_found(const char *name, const struct sample *counters, void *context);

/* Calls `found` for each interface but loopback, and returns how many there are. */
int network_counters_each(network_counters_found *found, void *context);
