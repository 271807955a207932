#include "probes/common/metric.h"

const struct metric metrics[METRIC_COUNT] = {
    [METRIC_CPU_PERCENT] = {"cpu_percent", 10, false},
    [METRIC_CPU_COUNT] = {"cpu_count", 1, false},
    [METRIC_LOAD] = {"load_average", 100, false},
    [METRIC_MEMORY_USED] = {"memory_used_bytes", 1, false},
    [METRIC_MEMORY_TOTAL] = {"memory_total_bytes", 1, false},
    [METRIC_NETWORK_RECEIVED] = {"network_received_bytes_per_second", 1, true},
    [METRIC_NETWORK_SENT] = {"network_sent_bytes_per_second", 1, true},
    [METRIC_NETWORK_ERRORS] = {"network_errors_per_second", 1, true},
    [METRIC_NETWORK_DROPS] = {"network_drops_per_second", 1, true},
};

void metric_put(struct buffer *payload, enum metric_id id, double value)
{
    double scaled = value * metrics[id].scale;
    if (!(scaled > -9e18 && scaled < 9e18))
        return;
    buffer_put_uint(payload, id);
    buffer_put_int(payload, (int64_t)(scaled + (scaled < 0 ? -0.5 : 0.5)));
}
