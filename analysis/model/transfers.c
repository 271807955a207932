#include "analysis/model/transfers.h"

#include <string.h>

#include "analysis/model/model.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

double transfers_typical(const struct transfer_link *link)
{
    double times[RECENT_TRANSFERS];
    memcpy(times, link->recent, sizeof times);
    return stats_lower_median(times, (size_t)MIN(MAX(link->count - 1, 0), RECENT_TRANSFERS));
}

void transfers_describe(struct buffer *out, const struct model *model, int endpoint)
{
    const struct transfers *transfers = &model->transfers;
    enum { BASE_PORT = 20000, PORTS_EACH = 100, MOST_NPUS = 16 };
    const char *name = transfers->endpoints.items[endpoint], *colon = strrchr(name, ':');
    int listener = strings_find(&transfers->addresses, name), port;
    buffer_printf(out, "%s", name);
    if (listener >= 0)
        buffer_printf(out, " (%s)", transfers->workers.items[listener]);
    else if (colon &&
             text_to_int(colon + 1, BASE_PORT, BASE_PORT + MOST_NPUS * PORTS_EACH, &port) &&
             port % PORTS_EACH)
        buffer_printf(out, " (npu %d)", (port - BASE_PORT) / PORTS_EACH);
    for (const struct host *pod = model->hosts; pod < model->hosts + model->host_count; pod++)
        if (pod->address && pod->state != HOST_GONE && text_starts_with(name, pod->address) &&
            (name + strlen(pod->address) == colon || !name[strlen(pod->address)]))
            buffer_printf(out, " in %s on %s", pod->name, pod->node ? pod->node : "no node");
}

void transfers_free(struct transfers *transfers)
{
    for (int i = 0; i < transfers->clock_count; i++)
        free(transfers->clocks[i].name);
    strings_free(&transfers->endpoints);
    strings_free(&transfers->addresses);
    strings_free(&transfers->workers);
    free(transfers->clocks);
    free(transfers->links);
    free(transfers->index);
}
