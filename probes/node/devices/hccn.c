/* An NPU's RoCE port, through hccn_tool. Two calls at once on a chip fail, so they take turns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/node/devices/devices.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/tool.h"
#include "probes/node/worker.h"

static const struct {
    int slot;
    const char *name;
    enum metric_id metric;
} roce_counters[] = {
    {0, "mac_tx_mac_pause_num", METRIC_PAUSES_SENT},
    {1, "mac_rx_mac_pause_num", METRIC_PAUSES_RECEIVED},
    {2, "mac_tx_pfc_pkt_num", METRIC_PAUSES_SENT},
    {11, "mac_rx_pfc_pkt_num", METRIC_PAUSES_RECEIVED},
    {21, "mac_tx_total_oct_num", METRIC_SENT},
    {25, "mac_rx_total_oct_num", METRIC_RECEIVED},
    {22, "mac_tx_bad_pkt_num", METRIC_ERRORS},
    {26, "mac_rx_bad_pkt_num", METRIC_ERRORS},
    {28, "mac_rx_fcs_err_pkt_num", METRIC_ERRORS},
    {31, "roce_rx_err_pkt_num", METRIC_ERRORS},
    {34, "roce_tx_err_pkt_num", METRIC_ERRORS},
    {40, "roce_verification_err_num", METRIC_ERRORS},
    {41, "roce_qp_status_err_num", METRIC_ERRORS},
    {36, "roce_rx_cnp_pkt_num", METRIC_CONGESTION_NOTICES},
    {39, "roce_out_of_order_num", METRIC_RETRANSMITS},
    {42, "roce_new_pkt_rty_num", METRIC_RETRANSMITS},
};

static struct port {
    int npu;
    bool has_counters; /* from DCMI */
} ports[MOST_DEVICES];
static int port_count;

void hccn_note_npu(int physical_id, bool has_counters)
{
    int at = 0;
    while (at < port_count && ports[at].npu != physical_id)
        at++;
    if (at < MOST_DEVICES) {
        ports[at] = (struct port){physical_id, has_counters};
        port_count = MAX(port_count, at + 1);
        board->npus.pids[at] = physical_id;
        board->npus.count = port_count;
    }
}

void roce_add_counters(struct sample *port, const double counters[ROCE_COUNTERS])
{
    for (size_t i = 0; i < COUNT_OF(roce_counters); i++)
        sample_add(port, roce_counters[i].metric, counters[roce_counters[i].slot]);
}

static void parse_optics(const char *text, const char *direction, struct sample *port)
{
    char key[32];
    snprintf(key, sizeof key, "%sPower Low Thres", direction);
    double least = tool_number(text, key, 0);
    snprintf(key, sizeof key, "%sPower High Thres", direction);
    double most = tool_number(text, key, 0), *weakest = &port->values[METRIC_OPTICS_RECEIVED];
    for (int lane = 0; lane < 8; lane++) {
        snprintf(key, sizeof key, "%s Power%d", direction, lane);
        double power = tool_number(text, key, 0);
        if (!isnan(power) && most > 0)
            sample_add(port, METRIC_OPTICS_ALARMS, power < least || power > most);
        if (*direction == 'R' && (isnan(*weakest) || power < *weakest))
            *weakest = power;
    }
}

void hccn_parse(const char *text, struct sample *port)
{
    const char *link = tool_value(text, "link status", 0),
               *health = tool_value(text, "net health status", 0);
    if (tool_says(link, "UP") || tool_says(link, "DOWN"))
        port->values[METRIC_UP] = tool_says(link, "UP");
    if (health && !tool_says(health, "Init") && !tool_says(health, "Unknown"))
        port->values[METRIC_REACHABLE] = tool_says(health, "Success");
    sample_add(port, METRIC_RATE, tool_number(text, "Speed", 0) / 1000);
    /* Older drivers count only the times that it came up, of which the first followed no fall. */
    double falls = tool_number(text, "link down count", 0),
           rises = tool_number(text, "link up count", 0);
    sample_add(port, METRIC_LINK_DOWNS, !isnan(falls) ? falls : rises > 0 ? rises - 1 : rises);
    for (size_t i = 0; i < COUNT_OF(roce_counters); i++)
        sample_add(port, roce_counters[i].metric, tool_number(text, roce_counters[i].name, 0));
    parse_optics(text, "Rx", port);
    parse_optics(text, "Tx", port);
}

static void read_port(struct round *round, const char *path, const struct port *port)
{
    static const char *const queries[] = {"link",    "speed", "link_stat",
                                          "optical", "stat",  "net_health"};
    struct sample sample = sample_new(PART_NPU_PORT, port->npu, SOURCE_DETAILS);
    for (size_t i = 0; i < COUNT_OF(queries) - (port->has_counters ? 2 : 0); i++) {
        const char *text = tool_run(round->probe, path, "-i %d -%s -g", port->npu, queries[i]);
        hccn_parse(text, &sample);
        if (isnan(sample.values[METRIC_UP])) {
            if (!round->problems.length)
                round_problem(round, "the NPUs' ports are not all read: hccn_tool says: %.*s",
                              tool_line_length(text), text);
            return;
        }
    }
    round_send(round, &sample);
}

static bool read_ports(struct round *round)
{
    static unsigned turn;
    char *path = round->is_costly && !round->is_first && port_count ? tool_find("hccn_tool") : NULL;
    int64_t until = clock_now() + DETAILS_TIME;
    for (int i = 0; path && i < port_count && clock_now() < until; i++)
        read_port(round, path, &ports[turn++ % (unsigned)port_count]);
    free(path);
    return true;
}

const struct backend hccn_backend = {.read = read_ports};
