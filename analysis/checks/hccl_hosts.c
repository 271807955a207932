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

/* A pod's vNPU is mounted as a whole NPU is. Its number, or the runtime's options, give it away. */
static bool asks_for_vnpus(struct checking *checking, const struct facts *process)
{
    const char *specs = variable_of(checking, process, "$ASCEND_VNPU_SPECS"),
               *options = variable_of(checking, process, "$ASCEND_RUNTIME_OPTIONS");
    bool has_specs = specs && *specs, is_virtual = options && strstr(options, "VIRTUAL");
    if (has_specs || is_virtual)
        judge(checking, RESULT_FAIL, "%s=%s",
              has_specs ? "ASCEND_VNPU_SPECS" : "ASCEND_RUNTIME_OPTIONS",
              has_specs ? specs : options);
    return has_specs || is_virtual;
}

void check_vnpus(struct checking *checking)
{
    enum { FIRST_VNPU = 100 };
    const struct host *host = host_in(checking);
    const char *count = fact(checking->of_host, "vnpus");
    for (int i = 0; i < host->subject_count; i++)
        if (asks_for_vnpus(checking, &host->subjects[i]))
            return;
    for (int i = 0; i < host->part_count; i++) {
        if (host->parts[i]->kind == PART_NPU && host->parts[i]->index >= FIRST_VNPU) {
            judge(checking, RESULT_FAIL, "npu %d has a vNPU's number", host->parts[i]->index);
            return;
        }
    }
    if (count && strcmp(count, "0") != 0)
        judge(checking, RESULT_FAIL, "%s vNPUs in /dev", count);
    else if (!asks_for_vnpus(checking, checking->plan->variables) && count)
        judge(checking, RESULT_PASS, "0 vNPUs in /dev");
}

void check_firmware_fit(struct checking *checking)
{
    const struct facts *facts = checking->of_host;
    static const char key[] = "compatibility of ";
    for (int i = 0; i < facts->keys.count; i++) {
        const char *value = facts->values.items[i];
        if (!text_starts_with(facts->keys.items[i], key))
            continue;
        if (strcmp(value, "NOK") == 0)
            judge(checking, RESULT_FAIL, "npu-smi says that they do not on %s",
                  facts->keys.items[i] + strlen(key));
        else if (strcmp(value, "OK") == 0)
            judge(checking, RESULT_PASS, "npu-smi says that they do");
        else
            judge(checking, RESULT_BEYOND_SIGHT, "npu-smi says %s; it tells only root", value);
    }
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

/* Each spelling, and where its operators are expanded. HCCL's limits name only the latter. */
static const struct mode {
    const char *name, *place;
    unsigned products;
} modes[] = {{"AI_CPU", "AI_CPU", ON_950 | ON_A3 | ON_A2 | ON_310P},
             {"AICPU_TS", "AI_CPU", ON_950},
             {"AICPU_CacheDisable", "AI_CPU", ON_950 | ON_A3},
             {"AIV", "AIV", ON_950 | ON_A3 | ON_A2},
             {"CCU_MS", "CCU", ON_950},
             {"CCU_SCHED", "CCU", ON_950},
             {"HOST", "HOST", ON_A2 | ON_310P},
             {"HOST_TS", "HOST", ON_A2}};

static const struct mode *mode_called(const char *name, enum product product)
{
    for (size_t i = 0; name && i < COUNT_OF(modes); i++)
        if (strcasecmp(name, modes[i].name) == 0 && (!product || modes[i].products >> product & 1))
            return &modes[i];
    return NULL;
}

static const char *default_mode(enum product product)
{
    return product == PRODUCT_A3 || product == PRODUCT_950 ? "AI_CPU" : "HOST";
}

/* NULL where the process's variables were not read. */
static const char *mode_of(struct checking *checking, const struct facts *process)
{
    const struct mode *mode =
        mode_called(variable_of(checking, process, "$HCCL_OP_EXPANSION_MODE"), checking->product);
    return mode ? mode->place : fact(process, "variables") ? default_mode(checking->product) : NULL;
}

void check_expansion_mode(struct checking *checking)
{
    const char *name = variable_of(checking, checking->process, "$HCCL_OP_EXPANSION_MODE");
    enum product product = checking->product;
    if (!checking->unknown && (!name || !*name))
        return;
    if (mode_called(name, product))
        judge(checking, product ? RESULT_PASS : RESULT_BEYOND_SIGHT, "it is %s, on %s", name,
              product_name(product));
    else if (product == PRODUCT_950)
        judge(checking, RESULT_FAIL, "%s is no mode of a 950, and HCCL stops with an error", name);
    else
        judge(checking, RESULT_ADVICE, "%s is no mode of %s, so HCCL takes its default", name,
              product ? product_name(product) : "any product");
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
static bool crowd_on_host(struct checking *checking, const char *wanted, struct crowd *most)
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
            const char *mode = mode_of(checking, facts_of(host, npu->holders[k].pid));
            one.count++;
            one.is_certain |= wanted && mode && strcmp(mode, wanted) == 0;
            may_be_wanted |= !mode;
        }
        if (one.is_certain || may_be_wanted)
            crowd_offer(most, one, checking->rule->limit);
    }
    return is_known;
}

static void crowd_in_plan(struct checking *checking, const char *wanted, struct crowd *most)
{
    const char *mode = wanted ? mode_of(checking, checking->plan->variables) : NULL;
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
