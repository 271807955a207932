/* HCCL's rules for one host. An A3's two chips count as two NPUs. */
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/text.h"

static const struct host *host_in(const struct checking *checking)
{
    return &checking->model->hosts[checking->host];
}

void cannot_be_seen(struct checking *checking)
{
    judge(checking, RESULT_BEYOND_SIGHT, "nothing outside the job shows it");
}

void check_vnpus(struct checking *checking)
{
    const struct host *host = host_in(checking);
    const char *asked = fact(checking->plan->variables, "$ASCEND_VNPU_SPECS"),
               *count = fact(checking->of_host, "vnpus");
    for (int i = 0; !(asked && *asked) && i < host->subject_count; i++)
        asked = fact(&host->subjects[i], "$ASCEND_VNPU_SPECS");
    if (asked && *asked)
        judge(checking, RESULT_FAIL, "ASCEND_VNPU_SPECS=%s", asked);
    else if (count)
        judge(checking, pass_if(strcmp(count, "0") == 0), "%s vNPUs in /dev", count);
}

void check_containers(struct checking *checking)
{
    const struct host *host = host_in(checking);
    bool some_are_hidden = false;
    for (int i = 0; i < host->part_count; i++) {
        const struct part *one = host->parts[i];
        if (one->kind != PART_PROCESS || !one->job)
            continue;
        const char *network = fact(facts_of(host, one->index), "network");
        some_are_hidden |= !network;
        for (int k = i + 1; network && k < host->part_count; k++) {
            const struct facts *other =
                host->parts[k]->job == one->job ? facts_of(host, host->parts[k]->index) : NULL;
            if (fact(other, "network") && !fact_is(other, "network", network)) {
                judge(checking, RESULT_FAIL,
                      "the ranks of job %s are in several network namespaces", one->job->name);
                return;
            }
        }
    }
    judge(checking, some_are_hidden ? RESULT_UNSEEN : RESULT_PASS,
          some_are_hidden ? "another user's ranks cannot be read"
                          : "no job's ranks are in several network namespaces");
}

void check_kernel(struct checking *checking)
{
    const char *kernel = fact(checking->of_host, "kernel"),
               *maker = fact(checking->of_host, "maker");
    bool has_haveged = fact_is(checking->of_host, "haveged", "running");
    if (strcmp(host_in(checking)->architecture, "x86_64") != 0 ||
        (maker && strcasestr(maker, "huawei")))
        judge(checking, RESULT_PASS, "not a third party's x86 server");
    else if (version_number(kernel) < 0 && !has_haveged)
        judge(checking, RESULT_UNSEEN, "the kernel's version was not read");
    else
        judge(checking, pass_if(version_number(kernel) > 518 || has_haveged),
              "kernel %s, and haveged %s", kernel ? kernel : "unknown",
              has_haveged ? "runs" : "does not run");
}

/* NULL where the process's variables were not read. */
static const char *mode_of(const struct facts *process, enum product product)
{
    const char *mode = fact(process, "$HCCL_OP_EXPANSION_MODE");
    if (!mode || !*mode)
        return !fact(process, "variables") ? NULL : product == PRODUCT_A2 ? "HOST" : "AI_CPU";
    return strcmp(mode, "AICPU_TS") == 0 ? "AI_CPU" : mode;
}

/* The NPU with the most processes, among those where one is or may be in some mode. */
struct crowd {
    int npu, count;
    bool is_certain;
};

static void crowd_offer(struct crowd *most, struct crowd one, int limit)
{
    bool settles_it = one.is_certain && one.count > limit,
         is_settled = most->is_certain && most->count > limit;
    if (settles_it != is_settled ? settles_it : one.count > most->count)
        *most = one;
}

/* Returns false where it is not known which processes are on the NPUs. */
static bool crowd_on_host(const struct checking *checking, const char *wanted, struct crowd *most)
{
    const struct host *host = host_in(checking);
    bool is_known = false;
    for (int i = 0; i < host->part_count; i++) {
        const struct part *npu = host->parts[i];
        struct crowd one = {npu->index, 0, !wanted};
        bool may_be_wanted = false;
        is_known |= npu->kind == PART_NPU && npu->has_holders;
        for (int k = 0; npu->kind == PART_NPU && k < npu->holder_count; k++) {
            if (home_of(host, npu->holders[k].pid) != npu)
                continue;
            const char *mode = mode_of(facts_of(host, npu->holders[k].pid), checking->product);
            one.count++;
            one.is_certain |= wanted && mode && strcmp(mode, wanted) == 0;
            may_be_wanted |= !mode;
        }
        if (one.is_certain || may_be_wanted)
            crowd_offer(most, one, checking->rule->limit);
    }
    return is_known;
}

static void crowd_in_plan(const struct checking *checking, const char *wanted, struct crowd *most)
{
    const char *mode = mode_of(checking->plan->variables, checking->product);
    if (wanted && mode && strcmp(mode, wanted) != 0)
        return;
    for (int s = 0; s < checking->layout->count; s++) {
        const struct server *server = &checking->layout->servers[s];
        for (int i = 0; i < server->npus.count; i++) {
            struct crowd one = {server->npus.items[i], 0, !wanted || mode};
            for (int r = 0; r < server->rank_count; r++)
                one.count += server->ranks[r].npu == one.npu;
            crowd_offer(most, one, checking->rule->limit);
        }
    }
}

#define NO_PROCESS_LIST "the driver does not list the processes on its NPUs"

void check_crowding(struct checking *checking)
{
    const char *mode = checking->rule->subject;
    struct crowd most = {0};
    if (checking->layout)
        crowd_in_plan(checking, mode, &most);
    if (!checking->layout && !crowd_on_host(checking, mode, &most))
        judge(checking, RESULT_UNSEEN, NO_PROCESS_LIST);
    else if (most.count <= checking->rule->limit)
        judge(checking, RESULT_PASS, "at most %d on an NPU%s%s", most.count,
              mode ? " that may be in mode " : "", mode ? mode : "");
    else if (!most.is_certain)
        judge(checking, RESULT_UNSEEN,
              "%d processes on npu %d, whose HCCL_OP_EXPANSION_MODE is not known: %s", most.count,
              most.npu, checking->layout ? "give --env-file" : "log in as their user or as root");
    else
        judge(checking, RESULT_FAIL, "%d processes on npu %d%s%s", most.count, most.npu,
              mode ? " in mode " : "", mode ? mode : "");
}

void check_sharing_driver(struct checking *checking)
{
    const char *driver = fact(checking->of_host, "driver");
    struct crowd most = {0};
    bool is_known = crowd_on_host(checking, NULL, &most);
    if (version_number(driver) >= 2500)
        judge(checking, RESULT_PASS, "driver %s", driver);
    else if (!is_known)
        judge(checking, RESULT_UNSEEN, NO_PROCESS_LIST);
    else if (most.count <= 1)
        judge(checking, RESULT_PASS, "no NPU is shared");
    else
        judge(checking, version_number(driver) < 0 ? RESULT_UNSEEN : RESULT_FAIL,
              "%d processes share npu %d, with driver %s", most.count, most.npu,
              driver ? driver : "unknown");
}

/* The job of the process that started first on an NPU; NULL where that is not known. */
static const struct job *first_job_on(const struct model *model, const struct part *npu)
{
    const struct host *host = &model->hosts[npu->host];
    const struct part *first = NULL;
    double earliest = INFINITY;
    for (int k = 0; k < npu->holder_count; k++) {
        const char *start = fact(facts_of(host, npu->holders[k].pid), "start");
        if (start && home_of(host, npu->holders[k].pid) == npu && strtod(start, NULL) < earliest) {
            earliest = strtod(start, NULL);
            first = part_find(model, npu->host, PART_PROCESS, npu->holders[k].pid);
        }
    }
    return first ? first->job : NULL;
}

static bool is_on(const struct model *model, const struct part *npu, const struct job *job)
{
    for (int k = 0; k < npu->holder_count; k++) {
        const struct part *process = part_find(model, npu->host, PART_PROCESS, npu->holders[k].pid);
        if (process && process->job == job && process->device == npu)
            return true;
    }
    return false;
}

/* The order in which processes started only hints at the order of their communicators. */
void check_first_group(struct checking *checking)
{
    const struct host *host = host_in(checking);
    struct crowd most = {0};
    if (crowd_on_host(checking, NULL, &most) && most.count <= 1) {
        judge(checking, RESULT_PASS, "no NPU is shared");
        return;
    }
    for (int a = 0; a < host->part_count; a++) {
        const struct job *first =
            host->parts[a]->kind == PART_NPU ? first_job_on(checking->model, host->parts[a]) : NULL;
        for (int b = 0; first && b < host->part_count; b++) {
            const struct part *npu = host->parts[b];
            const struct job *other =
                npu->kind == PART_NPU ? first_job_on(checking->model, npu) : NULL;
            if (other && other != first && is_on(checking->model, npu, first)) {
                judge(checking, RESULT_ADVICE,
                      "job %s started first on npu %d, but job %s on npu %d", first->name,
                      host->parts[a]->index, other->name, npu->index);
                return;
            }
        }
    }
    judge(checking, RESULT_BEYOND_SIGHT,
          "the order of the processes' starts shows no clash, and that of their communicators is "
          "hidden");
}
