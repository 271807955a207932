/*
 * Hosts with fewer devices or active ports than were asked for, or than their peers have. Parts go
 * missing and never appear, so the measure is the highest count that a quarter of the peers reach:
 * neither a few larger machines nor many broken ones set it.
 */
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { NOT_READ = -1 };

struct tally {
    uint64_t peers;
    int host, count;
};

struct counted {
    int (*count)(const struct host *host);
    const char *noun, *option;
    int asked;
    enum result if_none;
    const char *none; /* what is said where no peer has any */
};

static int count_devices(const struct host *host)
{
    int count = 0;
    for (int i = 0; i < host->part_count; i++)
        count += part_is_device(host->parts[i]) && part_value(host->parts[i], METRIC_LOST) != 1;
    return count;
}

static int count_ports(const struct host *host)
{
    int count = 0;
    for (int i = 0; i < host->part_count; i++) {
        const struct part *part = host->parts[i];
        int up = part->kind == PART_RDMA_PORT && part_value(part, METRIC_UP) == 1;
        const char *of_npu =
            part->kind == PART_NPU ? fact_of_npu(facts_of(host, 0), "ports up", part->index) : "";
        if (!of_npu || (*of_npu && !text_to_int(of_npu, 0, MOST_DEVICES, &up)))
            return NOT_READ;
        count += up;
    }
    return count;
}

static int by_peers_and_most(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return a->peers != b->peers   ? (a->peers > b->peers) - (a->peers < b->peers)
           : a->count != b->count ? b->count - a->count
                                  : a->host - b->host;
}

static int end_of_peers(const struct tally *tallies, int count, int first)
{
    int end = first;
    while (end < count && tallies[end].peers == tallies[first].peers)
        end++;
    return end;
}

/* A host with no device has no product to find its peers by. It is taken to be like most. */
static void place_bare_hosts(const struct model *model, struct tally *tallies, int count)
{
    uint64_t commonest = 0;
    qsort(tallies, (size_t)count, sizeof *tallies, by_peers_and_most);
    for (int first = 0, end, most = 0; first < count; first = end) {
        end = end_of_peers(tallies, count, first);
        if (count_devices(&model->hosts[tallies[first].host]) && end - first > most) {
            most = end - first;
            commonest = tallies[first].peers;
        }
    }
    for (int i = 0; i < count; i++)
        if (!count_devices(&model->hosts[tallies[i].host]))
            tallies[i].peers = commonest;
    qsort(tallies, (size_t)count, sizeof *tallies, by_peers_and_most);
}

static void judge_peers(struct checking checking, const struct counted *counted,
                        const struct tally *tallies, int count)
{
    int usual = tallies[(count - 1) / 4].count, reaching = 0;
    while (reaching < count && tallies[reaching].count >= usual)
        reaching++;
    for (const struct tally *own = tallies; own < tallies + count; own++) {
        checking.host = own->host;
        if (counted->asked >= 0)
            judge(&checking, pass_if(own->count >= counted->asked),
                  "the count of %s is %d, and %s asks for %d", counted->noun, own->count,
                  counted->option, counted->asked);
        else if (own->count < usual)
            judge(&checking, RESULT_FAIL, "the count of %s is %d, where %d of %d have %d",
                  counted->noun, own->count, reaching, count, usual);
        else if (!own->count)
            judge(&checking, counted->if_none, "%s", counted->none);
        else if (own->count > usual)
            judge(&checking, RESULT_ADVICE,
                  "the count of %s is %d, where most have %d: give %s if the others lack some",
                  counted->noun, own->count, usual, counted->option);
        else if (count > 1)
            judge(&checking, RESULT_PASS, "the count of %s is %d", counted->noun, own->count);
        else if (checking.plan->asks_fitness)
            judge(&checking, RESULT_BEYOND_SIGHT,
                  "the count of %s is %d, with no peer to compare: give %s", counted->noun,
                  own->count, counted->option);
    }
}

static void compare_counts(struct checking checking, const struct counted *counted)
{
    const struct model *model = checking.model;
    struct tally *tallies = NEW(struct tally, (size_t)model->host_count + 1);
    int count = 0;
    for (checking.host = 0; checking.host < model->host_count; checking.host++) {
        const struct host *host = &model->hosts[checking.host];
        if (!host_was_inspected(host) || (!checking.plan->asks_fitness && !count_devices(host)))
            continue;
        if (host->notices[NOTICE_DEVICE_WORKER])
            judge(&checking, RESULT_UNSEEN, "its %s were not all read", counted->noun);
        else if (counted->count(host) == NOT_READ)
            judge(&checking, counted->asked > 0 ? RESULT_UNSEEN : RESULT_BEYOND_SIGHT,
                  "hccn_tool did not tell which of its NPUs' ports are up");
        else
            tallies[count++] =
                (struct tally){peers_of(model, checking.host), checking.host, counted->count(host)};
    }
    place_bare_hosts(model, tallies, count);
    for (int first = 0, end; first < count; first = end) {
        end = end_of_peers(tallies, count, first);
        judge_peers(checking, counted, tallies + first, end - first);
    }
    free(tallies);
}

void check_device_counts(struct checking *checking)
{
    const struct plan *plan = checking->plan;
    /* A plan alone is often checked on a login node. */
    bool is_of_a_plan =
        checking->model->host_count == 1 && (plan->variables || plan->layouts.count);
    compare_counts(*checking, &(struct counted){
                                  count_devices, "devices", "--devices",
                                  plan->asks_fitness ? plan->least_devices : NOT_ASKED,
                                  is_of_a_plan ? RESULT_BEYOND_SIGHT : RESULT_UNSEEN,
                                  "no GPU or NPU was found: give --devices 0 if none is needed"});
}

void check_port_counts(struct checking *checking)
{
    if (checking->plan->asks_fitness)
        compare_counts(*checking,
                       &(struct counted){count_ports, "active RDMA ports", "--ports",
                                         checking->plan->least_ports, RESULT_BEYOND_SIGHT,
                                         "no active RDMA port was found"});
}
