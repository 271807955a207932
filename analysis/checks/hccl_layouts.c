/* HCCL's rules for how a job lies over servers, and a rank table against the real NPUs. */
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/memory.h"

struct counts {
    int least, most, total;
};

/* Returns false, and says so, where some of the job is out of sight. */
static bool count_npus(struct checking *checking, struct counts *counts)
{
    const struct layout *layout = checking->layout;
    *counts = (struct counts){.least = INT32_MAX};
    for (int s = 0; s < layout->count; s++) {
        counts->least = MIN(counts->least, layout->servers[s].npus.count);
        counts->most = MAX(counts->most, layout->servers[s].npus.count);
        counts->total += layout->servers[s].npus.count;
    }
    if (layout->source == FROM_SOME_RANKS)
        judge(checking, RESULT_UNSEEN, "not all its ranks were found on NPUs: name all its hosts");
    return layout->source != FROM_SOME_RANKS && layout->count;
}

static void judge_counts(struct checking *checking, enum result result, const struct counts *counts)
{
    int servers = checking->layout->count;
    if (counts->least == counts->most)
        judge(checking, result, "%d %s with %d NPUs", servers,
              servers == 1 ? "server" : "servers, each", counts->most);
    else
        judge(checking, result, "%d servers with %d NPUs in all, from %d to %d on each", servers,
              counts->total, counts->least, counts->most);
}

void check_equal_servers(struct checking *checking)
{
    const struct layout *layout = checking->layout;
    struct counts counts;
    if (!count_npus(checking, &counts))
        return;
    judge_counts(checking, pass_if(counts.least == counts.most), &counts);
    struct strings pods = {0};
    int *sizes = NEW(int, (size_t)layout->count), least = INT32_MAX, most = 0;
    for (int s = 0; s < layout->count; s++) {
        strings_add_once(&pods, layout->servers[s].pod);
        sizes[strings_find(&pods, layout->servers[s].pod)]++;
    }
    for (int i = 0; i < pods.count; i++) {
        least = MIN(least, sizes[i]);
        most = MAX(most, sizes[i]);
    }
    if (strings_find(&pods, "") < 0)
        judge(checking, pass_if(least == most), "SuperPoDs: %d, with from %d to %d servers",
              pods.count, least, most);
    else if (layout->count > 1)
        judge(checking, RESULT_UNSEEN, "only a rank table of version 1.2 shows its SuperPoDs");
    strings_free(&pods);
    free(sizes);
}

void check_a2_counts(struct checking *checking)
{
    struct counts counts;
    int servers = checking->layout->count;
    if (!count_npus(checking, &counts))
        return;
    if (servers > 1 && counts.most > 8)
        judge(checking, RESULT_BEYOND_SIGHT, "Huawei gives no rule for servers of over 8 NPUs");
    else
        judge_counts(checking,
                     counts.total % servers        ? RESULT_FAIL
                     : counts.least == counts.most ? RESULT_PASS
                                                   : RESULT_ADVICE,
                     &counts);
}

static bool is_power_of_two(int number)
{
    return number > 0 && !(number & (number - 1));
}

void check_one_910_server(struct checking *checking)
{
    struct counts counts;
    if (checking->layout->count != 1 || !count_npus(checking, &counts) || !counts.total)
        return;
    const struct ids *npus = &checking->layout->servers->npus;
    bool is_in_one_group = npus->items[0] / 4 == npus->items[npus->count - 1] / 4;
    struct buffer text = {0};
    ids_describe(&text, "npu", npus);
    judge(checking, pass_if(npus->count == 8 || (is_power_of_two(npus->count) && is_in_one_group)),
          "%s", text.data);
    buffer_free(&text);
}

void check_910_servers(struct checking *checking)
{
    struct counts counts;
    if (checking->layout->count == 1 || !count_npus(checking, &counts))
        return;
    bool is_allowed =
        counts.least == counts.most && counts.most <= 8 && is_power_of_two(counts.most);
    judge_counts(checking,
                 !is_allowed                                ? RESULT_FAIL
                 : is_power_of_two(checking->layout->count) ? RESULT_PASS
                                                            : RESULT_ADVICE,
                 &counts);
}

void check_one_server(struct checking *checking)
{
    struct counts counts;
    if (checking->layout->count > 1)
        judge(checking, RESULT_FAIL, "%d servers", checking->layout->count);
    else if (count_npus(checking, &counts))
        judge_counts(checking, RESULT_PASS, &counts);
}

static void check_server(struct checking checking, const struct server *server)
{
    const struct host *host = &checking.model->hosts[checking.host = server->host];
    struct ids npus = npus_of(host);
    int compared = 0, faults = 0;
    for (int r = 0; r < server->rank_count; r++) {
        const struct listed_rank *rank = &server->ranks[r];
        const char *real = address_of_npu(host, rank->npu),
                   *configured = fact_of_npu(facts_of(host, 0), "configured address", rank->npu);
        bool is_absent = npus.count && !ids_contain(&npus, rank->npu);
        bool differs = *rank->address && real && strcmp(real, rank->address) != 0;
        if (is_absent)
            judge(&checking, RESULT_FAIL, "rank %d is on npu %d, which is not there", rank->rank,
                  rank->npu);
        else if (differs)
            judge(&checking, RESULT_FAIL, "rank %d has %s, but npu %d has %s", rank->rank,
                  rank->address, rank->npu, real);
        else if (real && configured && strcmp(real, configured) != 0)
            judge(&checking, RESULT_ADVICE, "npu %d has %s, but /etc/hccn.conf says %s", rank->npu,
                  real, configured);
        faults += is_absent || differs;
        compared += real || (npus.count && !*rank->address);
    }
    if (!faults)
        judge(&checking, compared == server->rank_count ? RESULT_PASS : RESULT_UNSEEN,
              compared == server->rank_count ? "its addresses are the NPUs'"
                                             : "not all NPUs' addresses could be read");
    ids_free(&npus);
}

void check_rank_table(struct checking *checking)
{
    const struct layout *layout = checking->layout;
    struct strings unmatched = {0};
    int ranks = 0;
    if (layout->source != FROM_TABLE)
        return;
    for (int i = 0; i < layout->faults.count; i++)
        judge(checking, RESULT_FAIL, "%s", layout->faults.items[i]);
    for (int s = 0; s < layout->count; s++) {
        const struct server *server = &layout->servers[s];
        ranks += server->rank_count;
        if (server->host >= 0 && host_was_inspected(&checking->model->hosts[server->host]))
            check_server(*checking, server);
        else
            strings_add(&unmatched, server->name);
    }
    if (!layout->faults.count)
        judge(checking, RESULT_PASS, "%d ranks, each listed once", ranks);
    struct buffer names = {0};
    strings_describe(&names, &unmatched);
    if (unmatched.count)
        judge(checking, RESULT_UNSEEN, "no checked host is its server %s", names.data);
    buffer_free(&names);
    strings_free(&unmatched);
}
