#include "remote/moments/gauges.h"

double gauge_of(const struct part *part, enum gauge gauge)
{
    static const enum metric_id ids[GAUGES] = {[GAUGE_USE] = METRIC_UTILIZATION,
                                               [GAUGE_HEAT] = METRIC_TEMPERATURE,
                                               [GAUGE_POWER] = METRIC_POWER,
                                               [GAUGE_CLOCK] = METRIC_CLOCK,
                                               [GAUGE_MEMORY] = METRIC_MEMORY_USED,
                                               [GAUGE_CPU] = METRIC_CPU_PERCENT,
                                               [GAUGE_HOST_MEMORY] = METRIC_MEMORY_USED,
                                               [GAUGE_RECEIVED] = METRIC_RECEIVED,
                                               [GAUGE_SENT] = METRIC_SENT};
    if (!part || !(gauge < GAUGE_CPU ? part_is_device(part) : part->kind == PART_HOST))
        return NAN;
    double value = part_value(part, ids[gauge]);
    if (ids[gauge] != METRIC_MEMORY_USED)
        return value;
    double total = part_value(part, METRIC_MEMORY_TOTAL);
    return total > 0 ? 100 * value / total : NAN;
}

bool gauge_is_current(const struct model *model, const struct part *part)
{
    return part && (part_is_device(part) || part->kind == PART_HOST) && !part->is_gone &&
           !part_is_stale(model, part);
}

void gauge_spreads(struct spread spreads[GAUGES], const struct model *model)
{
    int counts[GAUGES] = {0};
    for (int g = 0; g < GAUGES; g++)
        spreads[g] = (struct spread){NAN, NAN, NAN};
    for (int h = 0; h < model->host_count; h++) {
        for (int i = 0; i < model->hosts[h].part_count; i++) {
            const struct part *part = model->hosts[h].parts[i];
            if (!gauge_is_current(model, part) || part->is_repeat)
                continue;
            for (enum gauge g = 0; g < GAUGES; g++) {
                float value = (float)gauge_of(part, g), mean = counts[g] ? spreads[g].mean : 0;
                if (!isnan(value))
                    spreads[g] = (struct spread){fminf(spreads[g].least, value),
                                                 mean + (value - mean) / (float)++counts[g],
                                                 fmaxf(spreads[g].most, value)};
            }
        }
    }
}
