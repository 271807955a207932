/*
 * An NPU's RoCE port, or a 950's several UB ports as one, through hccn_tool. Two calls at once on
 * a chip fail, so they take turns.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/node/devices/devices.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/tool.h"
#include "probes/node/numbers.h"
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

static const struct {
    const char *name;
    enum metric_id metric;
} ub_counters[] = {
    {"crc_error_sum", METRIC_ERRORS},  {"err_ind_cnt_rx", METRIC_ERRORS},
    {"err_ind_cnt_tx", METRIC_ERRORS}, {"drop_ind_cnt_rx", METRIC_DROPS},
    {"drop_ind_cnt_tx", METRIC_DROPS}, {"retry_req_sum", METRIC_RETRANSMITS},
};

void hccn_note_npu(const struct known_npu *npu)
{
    int at = 0;
    while (at < board->npu_count && board->npus[at].physical_id != npu->physical_id)
        at++;
    if (at < MOST_DEVICES) {
        board->npus[at] = *npu;
        board->npu_count = MAX(board->npu_count, at + 1);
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
    for (size_t i = 0; i < COUNT_OF(ub_counters); i++)
        sample_add(port, ub_counters[i].metric, tool_number(text, ub_counters[i].name, 0));
    parse_optics(text, "Rx", port);
    parse_optics(text, "Tx", port);
}

int hccn_parse_ub_ports(const char *text, struct ub_port ports[MOST_UB_PORTS])
{
    int count = 0;
    for (int row = 0; count < MOST_UB_PORTS && tool_cell(text, "Link Status", row); row++) {
        ports[count] =
            (struct ub_port){.die = number_as_index(number_in(tool_cell(text, "UDie ID", row))),
                             .number = number_as_index(number_in(tool_cell(text, "Port ID", row))),
                             .is_up = tool_says(tool_cell(text, "Link Status", row), "UP")};
        count += ports[count].die >= 0 && ports[count].number >= 0;
    }
    return count;
}

static void complain(struct round *round, const char *said)
{
    if (!round->problems.length)
        round_problem(round, "the NPUs' ports are not all read: hccn_tool says: %.*s",
                      tool_line_length(said), said);
}

static void read_port(struct round *round, const char *path, const struct known_npu *npu)
{
    static const char *const queries[] = {"link",    "speed", "link_stat",
                                          "optical", "stat",  "net_health"};
    struct sample sample = sample_new(PART_NPU_PORT, npu->physical_id, SOURCE_DETAILS);
    for (size_t i = 0; i < COUNT_OF(queries) - (npu->has_counters ? 2 : 0); i++) {
        const char *text =
            tool_run(round->probe, path, "-i %d -%s -g", npu->physical_id, queries[i]);
        hccn_parse(text, &sample);
        if (isnan(sample.values[METRIC_UP])) {
            complain(round, text);
            return;
        }
    }
    round_send(round, &sample);
}

static const char *ask_ub_port(struct round *round, const char *path, const char *query,
                               const struct known_npu *npu, const struct ub_port *port)
{
    return tool_run(round->probe, path, "-g -%s -i %d -u %d -p %d", query, npu->logic_id, port->die,
                    port->number);
}

/*
 * A port that is down may have no cable, so it shows as a lower rate than the other NPUs have. A
 * sum that lacks one port's term is left out, or it would seem to jump.
 */
static void read_ub_ports(struct round *round, const char *path, const struct known_npu *npu)
{
    static const enum metric_id sums[] = {METRIC_RATE, METRIC_LINK_DOWNS, METRIC_ERRORS,
                                          METRIC_DROPS, METRIC_RETRANSMITS};
    struct ub_port ports[MOST_UB_PORTS];
    const char *text = tool_run(round->probe, path, "-g -dev_info -i %d", npu->logic_id);
    int count = hccn_parse_ub_ports(text, ports);
    if (!count) {
        complain(round, text);
        return;
    }
    struct sample all = sample_new(PART_NPU_PORT, npu->physical_id, SOURCE_DETAILS);
    struct buffer down = {0};
    all.values[METRIC_UP] = 0;
    for (const struct ub_port *port = ports; port < ports + count; port++) {
        struct sample one = sample_new(PART_NPU_PORT, 0, SOURCE_DETAILS);
        hccn_parse(ask_ub_port(round, path, "link_stat", npu, port), &one);
        hccn_parse(ask_ub_port(round, path, "stat", npu, port), &one);
        one.values[METRIC_RATE] =
            port->is_up
                ? number_in(tool_cell(ask_ub_port(round, path, "speed", npu, port), "Speed", 0))
                : 0;
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            all.values[sums[i]] = (port > ports ? all.values[sums[i]] : 0) + one.values[sums[i]];
        if (port->is_up)
            all.values[METRIC_UP] = 1;
        else
            buffer_printf(&down, "%sdie %d port %d", down.length ? ", " : "down: ", port->die,
                          port->number);
    }
    sample_label(&all, LABEL_NOTE, "%s", buffer_text(&down));
    buffer_free(&down);
    round_send(round, &all);
}

static bool read_ports(struct round *round)
{
    static unsigned turn;
    int count = board->npu_count;
    char *path = round->is_costly && !round->is_first && count ? tool_find("hccn_tool") : NULL;
    int64_t until = clock_now() + DETAILS_TIME;
    for (int i = 0; path && i < count && clock_now() < until; i++) {
        const struct known_npu *npu = &board->npus[turn++ % (unsigned)count];
        (npu->is_950 ? read_ub_ports : read_port)(round, path, npu);
    }
    free(path);
    return true;
}

const struct backend hccn_backend = {.read = read_ports};
