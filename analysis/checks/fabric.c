/*
 * Pings between the NPUs' own RoCE ports. Each NPU pings the like-numbered one of the next few
 * hosts, so that a bad port, which fails with all of them, can be told from a bad path. On a single
 * host, it pings the next NPUs of its subnet.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "analysis/util/stats.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { ROUNDS = 3 };
static const double SLOW_RATIO = 3, SLOW_EXCESS = 100 * MICROSECOND;

struct end {
    int host, npu;
};

struct ping {
    struct end from, to;
    double round_trip, loss; /* NaN where it was not read */
    bool is_bad;
};

static bool is_nearby(const char *one, const char *other)
{
    const char *dot = strrchr(one, '.');
    return other && (!dot || strncmp(one, other, (size_t)(dot - one + 1)) == 0);
}

/* Its host is -1 where there is nobody left to ping. */
static struct end peer_of(const struct model *model, struct end from, int round)
{
    const struct host *own = &model->hosts[from.host];
    const char *address = address_of_npu(own, from.npu);
    for (int step = 1; address && step < model->host_count; step++) {
        int host = (from.host + step) % model->host_count;
        if (address_of_npu(&model->hosts[host], from.npu) && round-- == 0)
            return (struct end){host, from.npu};
    }
    for (int step = 1; address && model->host_count == 1 && step < MOST_DEVICES; step++) {
        int npu = (from.npu % MOST_DEVICES + step) % MOST_DEVICES;
        if (is_nearby(address, address_of_npu(own, npu)) && round-- == 0)
            return (struct end){from.host, npu};
    }
    return (struct end){-1, 0};
}

void fabric_plan(const struct model *model, int host, struct buffer *request)
{
    struct ids npus = npus_of(&model->hosts[host]);
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer pings = {0};
        int count = 0;
        for (int i = 0; i < MIN(npus.count, MOST_DEVICES); i++) {
            struct end to = peer_of(model, (struct end){host, npus.items[i]}, round);
            if (to.host < 0)
                continue;
            count++;
            buffer_put_uint(&pings, (uint64_t)npus.items[i]);
            buffer_put_string(&pings, address_of_npu(&model->hosts[to.host], to.npu));
        }
        buffer_put_uint(request, (uint64_t)count);
        buffer_append(request, pings.data, pings.length);
        buffer_free(&pings);
    }
    ids_free(&npus);
}

static struct ping read_ping(struct checking checking, struct end from, struct end to)
{
    struct ping ping = {from, to, NAN, NAN, false};
    char key[128], *end;
    snprintf(key, sizeof key, "ping from npu %d to %s", from.npu,
             address_of_npu(&checking.model->hosts[to.host], to.npu));
    const char *text = fact(facts_of(&checking.model->hosts[checking.host = from.host], 0), key);
    if (text && strcmp(text, "no answer") == 0) {
        ping.loss = 1;
    } else if (text && text_starts_with(text, "lost ") && strstr(text, " of ") &&
               strstr(text, " in ")) {
        ping.loss = strtod(text + strlen("lost "), &end) / strtod(strstr(text, " of ") + 4, &end);
        ping.round_trip = strtod(strstr(text, " in ") + 4, &end);
    } else {
        judge(&checking, RESULT_UNSEEN, "hccn_tool did not ping%s%s", text ? ": " : "",
              text ? text : "");
    }
    return ping;
}

static int index_of(struct end end)
{
    return end.host * MOST_DEVICES + end.npu % MOST_DEVICES;
}

static void add_channel(struct model *model, const struct ping *pings, int count, double usual)
{
    if (model->host_count < 2 || model->host_count > LIMIT_MEASURED_MEMBERS)
        return;
    struct channel *channel = model->fabric =
        channel_new(++model->last_id, "npu fabric", BASIS_PING, NULL, model->host_count);
    struct window window = {.end = model->now,
                            .matrix = matrix_new(channel->size),
                            .losses = matrix_new(channel->size)};
    for (const struct ping *ping = pings; ping < pings + count; ping++) {
        double *time = &matrix_row(&window.matrix, ping->from.host)[ping->to.host],
               *loss = &matrix_row(&window.losses, ping->from.host)[ping->to.host];
        *time = fmax(*time, ping->round_trip);
        *loss = fmax(*loss, ping->loss);
    }
    channel->stored = true;
    channel->topology = topology_from_blocks(channel->size, 1);
    for (int h = 0; h < model->host_count; h++)
        strings_add(&channel->topology.names, model->hosts[h].name);
    channel_set_scale(channel, usual, fmax((SLOW_RATIO - 1) * usual, SLOW_EXCESS));
    channel_push(channel, window);
}

struct tally {
    int all, bad;
};

/* With one peer, either end may be at fault, so the path is named. */
static void judge_bad(struct checking checking, const struct ping *ping,
                      const struct tally *tallies, double usual)
{
    const struct host *hosts = checking.model->hosts;
    const struct tally *from = &tallies[index_of(ping->from)], *to = &tallies[index_of(ping->to)];
    bool blames_from = from->all > 2 && from->bad == from->all,
         blames_to = to->all > 2 && to->bad == to->all;
    if (blames_from || blames_to) {
        checking.host = (blames_from ? ping->from : ping->to).host;
        judge(&checking, RESULT_FAIL, "every ping from and to npu %d's port is lost or slow",
              (blames_from ? ping->from : ping->to).npu);
        return;
    }
    struct end low = index_of(ping->from) < index_of(ping->to) ? ping->from : ping->to,
               high = index_of(ping->from) < index_of(ping->to) ? ping->to : ping->from;
    for (int side = 0; side < 2; side++) {
        checking.host = (side ? high : low).host;
        judge(&checking, RESULT_FAIL, "pings between %s npu %d and %s npu %d %s%s",
              hosts[low.host].name, low.npu, hosts[high.host].name, high.npu,
              ping->loss >= 0.5 ? "are lost" : "take over 3 times the usual ",
              ping->loss >= 0.5 ? "" : phrase_time(usual).text);
    }
}

static void judge_pings(struct checking checking, struct ping *pings, int count)
{
    double *times = NEW(double, (size_t)count);
    struct tally *tallies = NEW(struct tally, (size_t)checking.model->host_count * MOST_DEVICES);
    size_t timed = 0;
    for (int i = 0; i < count; i++)
        timed += !isnan(times[timed] = pings[i].round_trip);
    double usual = stats_lower_median(times, timed);
    for (struct ping *ping = pings; ping < pings + count; ping++) {
        /* The first of three packets may be lost to ARP. */
        ping->is_bad = ping->loss >= 0.5 || (ping->round_trip > SLOW_RATIO * usual &&
                                             ping->round_trip > usual + SLOW_EXCESS);
        for (int side = 0; side < 2 && !isnan(ping->loss); side++) {
            tallies[index_of(side ? ping->to : ping->from)].all++;
            tallies[index_of(side ? ping->to : ping->from)].bad += ping->is_bad;
        }
    }
    for (const struct ping *ping = pings; ping < pings + count; ping++) {
        checking.host = ping->from.host;
        if (!timed && ping->is_bad)
            judge(&checking, RESULT_FAIL, "no NPU answers any other");
        else if (ping->is_bad)
            judge_bad(checking, ping, tallies, usual);
        else if (!isnan(ping->loss))
            judge(&checking, RESULT_PASS, "pings are answered, usually in %s",
                  phrase_time(usual).text);
    }
    add_channel(checking.model, pings, count, usual);
    free(tallies);
    free(times);
}

void check_fabric(struct checking *checking)
{
    const struct model *model = checking->model;
    struct ping *pings = NULL;
    int count = 0;
    for (int h = 0; checking->plan->pings_fabric && h < model->host_count; h++) {
        struct ids npus =
            host_was_inspected(&model->hosts[h]) ? npus_of(&model->hosts[h]) : (struct ids){0};
        struct checking of_host = *checking;
        of_host.host = h;
        for (int i = 0; i < ROUNDS * MIN(npus.count, MOST_DEVICES); i++) {
            struct end from = {h, npus.items[i / ROUNDS]}, to = peer_of(model, from, i % ROUNDS);
            if (to.host >= 0)
                PUSH(pings, count, read_ping(*checking, from, to));
            else if (product_of(&model->hosts[h]) == PRODUCT_950)
                judge(&of_host, RESULT_UNSEEN, "a 950's UB ports have no address to ping");
            else if (i % ROUNDS == 0)
                judge(&of_host, RESULT_UNSEEN, "some NPUs have no address, or no peer with one");
        }
        ids_free(&npus);
    }
    if (count)
        judge_pings(*checking, pings, count);
    else if (checking->plan->pings_fabric)
        judge(checking, RESULT_UNSEEN, "no two NPUs with addresses were found");
    free(pings);
}
