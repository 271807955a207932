/* Each port's best under load, against its peers and its nominal rate. */
#include <string.h>

#include "analysis/checks/loads.h"
#include "probes/common/memory.h"
#include "tui/report/json.h"
#include "tui/report/report.h"

enum { MOST_ROWS = 32 };

static double share_of_peers(const struct load_standing *own)
{
    return fmin(own->best[SENDING], own->best[RECEIVING]) / own->typical;
}

static int slowest_first(const void *left, const void *right)
{
    const struct load_standing *a = *(struct load_standing *const *)left,
                               *b = *(struct load_standing *const *)right;
    double order = fmin(share_of_peers(a), 9) - fmin(share_of_peers(b), 9);
    return order != 0 ? (order > 0) - (order < 0) : (a > b) - (a < b);
}

static void write_share(struct buffer *out, double share)
{
    if (isfinite(share))
        buffer_printf(out, " %9.0f%%", 100 * share);
    else
        buffer_printf(out, " %10s", "-");
}

void report_port_rates(struct buffer *out, const struct model *model)
{
    const struct channel *channel = ports_channel(model);
    if (!channel || !channel->unit->is_bandwidth)
        return;
    struct load_standing *standings = load_standings(model),
                         **rows = NEW(struct load_standing *, (size_t)channel->size);
    int width = 4;
    for (int i = 0; i < channel->size; i++) {
        rows[i] = &standings[i];
        width = MAX(width, (int)strlen(channel->ports[i]->label));
    }
    if (channel->size > MOST_ROWS)
        qsort(rows, (size_t)channel->size, sizeof(struct load_standing *), slowest_first);
    buffer_printf(out, "\n%-*s %-5s %10s %10s %10s %10s %10s\n", width, "port", "over", "sends",
                  "receives", "of peers", "nominal", "of that");
    for (int i = 0; i < MIN(channel->size, MOST_ROWS); i++) {
        const struct load_standing *own = rows[i];
        const struct port *port = channel->ports[own - standings];
        buffer_printf(
            out, "%-*s %-5s %10s %10s", width, port->label, port->kind == PORT_IP ? "TCP" : "RDMA",
            phrase_bit_rate(own->best[SENDING]).text, phrase_bit_rate(own->best[RECEIVING]).text);
        write_share(out, share_of_peers(own));
        buffer_printf(out, " %10s", phrase_bit_rate(own->nominal).text);
        write_share(out, share_of_peers(own) * own->typical / own->nominal);
        buffer_printf(out, "\n");
    }
    if (channel->size > MOST_ROWS)
        buffer_printf(out, "(%d faster ports: see --format json)\n", channel->size - MOST_ROWS);
    free(rows);
    free(standings);
}

void json_add_port_rates(cJSON *channel, const struct model *model)
{
    static const char *const names[] = {"sends", "receives", "peers", "nominal"};
    struct load_standing *standings = load_standings(model);
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        cJSON *array = cJSON_AddArrayToObject(channel, names[n]);
        for (const struct load_standing *own = standings;
             own < standings + ports_channel(model)->size; own++) {
            double values[] = {own->best[SENDING], own->best[RECEIVING], own->typical,
                               own->nominal};
            cJSON_AddItemToArray(array, isnan(values[n])
                                            ? cJSON_CreateNull()
                                            : cJSON_CreateNumber(round(values[n] * 1e5) / 1e5));
        }
    }
    free(standings);
}
