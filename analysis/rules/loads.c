/*
 * Narrow ports and pairs under the load of check --links. A port is blamed where its best run in
 * one direction is slow, with at least two partners that did well with others. A pair is blamed
 * where it was slow even with the fabric to itself. Ports are held to their peers, and not to their
 * nominal rate, which PCIe, the CPU or the design of the fabric may never allow: so if all are slow
 * alike, that is only a note.
 */
#include <stdio.h>

#include "analysis/checks/loads.h"
#include "analysis/rules/port_faults.h"
#include "analysis/util/fold.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

static const double FAR_BELOW_NOMINAL = 0.5;

static void describe(struct port_fault *fault, const struct load_standing *standing,
                     const char *verb, double bandwidth)
{
    fault->size = bandwidth / standing->typical;
    fault->ratio = bandwidth > 0 ? standing->typical / bandwidth : NAN;
    fault->critical = fault->size < 0.5;
    if (bandwidth > 0)
        snprintf(fault->what, sizeof fault->what, "%s at %s, %.0f%% of its peers' %s", verb,
                 phrase_bit_rate(bandwidth).text, 100 * fault->size,
                 phrase_bit_rate(standing->typical).text);
    else
        snprintf(fault->what, sizeof fault->what, "%s nothing, where its peers reach %s", verb,
                 phrase_bit_rate(standing->typical).text);
}

static bool is_narrow(const struct load_standing *standing, int role)
{
    return load_is_slow(standing, standing->best[role]) && standing->good_partners[role] >= 2;
}

static bool is_blamed(const struct load_standing *standing)
{
    return is_narrow(standing, SENDING) || is_narrow(standing, RECEIVING);
}

static void judge_port(struct port_faults *faults, const struct port *port,
                       const struct load_standing *own)
{
    bool sending = is_narrow(own, SENDING), receiving = is_narrow(own, RECEIVING);
    int role =
        sending && !(receiving && own->best[RECEIVING] > own->best[SENDING]) ? SENDING : RECEIVING;
    struct port_fault *fault = port_fault_add(faults, port, NULL);
    describe(fault, own,
             sending && receiving ? "sends and receives"
             : sending            ? "sends"
                                  : "receives",
             own->best[role]);
    int used = snprintf(fault->evidence, sizeof fault->evidence,
                        "that is its best with %d partners that did well with others",
                        own->good_partners[role]);
    if (own->nominal > 0)
        snprintf(fault->evidence + used, sizeof fault->evidence - (size_t)used,
                 "; its nominal rate is %s", phrase_bit_rate(own->nominal).text);
}

/* Returns how many of its paths were slow, and never had the fabric to themselves. */
static int judge_paths(const struct model *model, struct port_faults *faults,
                       const struct load_standing *standings, const struct port *from)
{
    const struct load_standing *own = &standings[from->position];
    int unsure = 0;
    for (const struct port_path *path = from->paths; path && path < from->paths + from->path_count;
         path++) {
        const struct port *to = port_path_end(model, from, path);
        if (!to || !load_is_slow(own, path->bandwidth) || is_blamed(&standings[to->position]))
            continue;
        const struct port_path *back = port_path_find(to, port_id(from));
        bool both_ways = back && load_is_slow(own, back->bandwidth);
        if (both_ways && port_id(to) < port_id(from))
            continue;
        unsure += !path->was_alone;
        if (!path->was_alone)
            continue;
        struct port_fault *fault = port_fault_add(faults, from, to);
        describe(fault, own, path->bandwidth > 0 ? "runs" : "carries", path->bandwidth);
        snprintf(fault->evidence, sizeof fault->evidence,
                 "%s%.70s%s, also with the fabric to itself", both_ways ? "both ways" : "only as ",
                 both_ways ? "" : from->label, both_ways ? "" : " sends");
    }
    return unsure;
}

static void tell_of_the_rest(struct inquiry *inquiry, const struct channel *channel,
                             const struct load_standing *standings)
{
    struct strings alone = {0}, silent = {0}, far_below = {0};
    for (int i = 0; i < channel->size; i++) {
        const struct load_standing *own = &standings[i];
        const struct part *part = port_part(inquiry->model, channel->ports[i]);
        if (!port_is_heard(inquiry->model, channel->ports[i]) || (part && part->is_repeat))
            continue;
        if (isnan(own->best[SENDING] + own->best[RECEIVING]))
            strings_add(&alone, channel->ports[i]->label);
        else if (!(own->typical > 0))
            strings_add(&silent, channel->ports[i]->label);
        else if (own->typical < FAR_BELOW_NOMINAL * own->nominal)
            strings_add(&far_below, channel->ports[i]->label);
    }
    tell_of_hosts(
        &inquiry->unseen, &alone, 200,
        "not loaded both ways, for want of a partner with a port of the same name and kind");
    tell_of_hosts(
        &inquiry->unseen, &silent, 200,
        "nothing got through. The ports share no fabric, or a firewall is in the way: for "
        "TCP, open a port and give it to --ping-port");
    tell_of_hosts(&inquiry->notes, &far_below, 200,
                  "all run at under half their nominal rate. If that is not by design, check PCIe, "
                  "the MTU and the switches' uplinks");
}

static void judge_loads(struct inquiry *inquiry)
{
    const struct model *model = inquiry->model;
    struct channel *channel = ports_channel(model);
    if (!channel || !channel->unit->is_bandwidth)
        return;
    struct load_standing *standings = load_standings(model);
    struct port_faults faults = {0};
    double *typicals = NEW(double, (size_t)channel->size);
    size_t count = 0;
    int unsure = 0;
    for (int i = 0; i < channel->size; i++) {
        count += stats_known(typicals + count, &standings[i].typical, 1);
        if (is_blamed(&standings[i]))
            judge_port(&faults, channel->ports[i], &standings[i]);
        else
            unsure += judge_paths(model, &faults, standings, channel->ports[i]);
    }
    double typical = stats_lower_median(typicals, count);
    channel_set_scale(channel, 1 / typical, 1 / load_least(typical) - 1 / typical);
    if (unsure)
        strings_addf(&inquiry->unseen,
                     "%d pairs were slow beside others and were not tried alone, so they may only "
                     "share uplinks: check fewer hosts at once",
                     unsure);
    if (channel->size == 2)
        strings_add(&inquiry->notes, "two ports have no peers to be held to: compare them with "
                                     "their nominal rate, or add hosts");
    tell_of_the_rest(inquiry, channel, standings);
    port_faults_report(inquiry, channel, &faults, 1);
    free(typicals);
    free(standings);
}

const struct rule loads_rule = {.judge_cluster = judge_loads, .judges_set_up = true};
