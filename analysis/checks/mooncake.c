/* Mooncake's Ascend Direct transport, for a process that uses it or a job that is planned. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/text.h"

enum { DEFAULT_TIMEOUT_MS = 10000, NOT_A_NUMBER = -1 };

static const char *variable(const struct checking *checking, const char *key)
{
    return fact(checking->process, key);
}

static bool is_planned(const struct checking *checking)
{
    return checking->process == checking->plan->variables;
}

/* What follows `mark` in the process's log, or NULL. */
static const char *logged(const struct checking *checking, const char *mark)
{
    const struct facts *facts = checking->process;
    for (int i = 0; i < facts->keys.count; i++)
        if (strcmp(facts->keys.items[i], "log") == 0 &&
            text_starts_with(facts->values.items[i], mark))
            return facts->values.items[i] + strlen(mark);
    return NULL;
}

static int number_or(const char *text, int otherwise)
{
    int number = otherwise;
    return !text || text_to_int(text, 0, INT32_MAX, &number) ? number : NOT_A_NUMBER;
}

static int timeout_ms(const struct checking *checking, const char *key, const char *mark)
{
    return number_or(variable(checking, key) ? variable(checking, key) : logged(checking, mark),
                     DEFAULT_TIMEOUT_MS);
}

static int transfer_timeout_ms(const struct checking *checking)
{
    return timeout_ms(checking, "$ASCEND_TRANSFER_TIMEOUT", "Set transfer timeout to:");
}

static bool logged_as_on(const struct checking *checking, const char *mark)
{
    const char *value = logged(checking, mark);
    return value && (*value == '1' || *value == 't');
}

static bool is_configured(const struct checking *checking, const char *word)
{
    const char *config = variable(checking, "$ASCEND_GLOBAL_RESOURCE_CONFIG");
    return config && strstr(config, word);
}

static bool uses_rdma(const struct checking *checking)
{
    return fact_is(checking->process, "$HCCL_INTRA_ROCE_ENABLE", "1") ||
           is_configured(checking, "\"roce:") || logged_as_on(checking, "roce_mode=");
}

/* A process in a container has its own. A plan is taken to run on the host. */
static const char *seen_by(const struct checking *checking, const char *key)
{
    return fact(is_planned(checking) ? checking->of_host : checking->process, key);
}

void check_outer_timeout(struct checking *checking)
{
    int outer = number_or(variable(checking, "$MC_TRANSFER_TIMEOUT"), 30),
        inner = transfer_timeout_ms(checking);
    if (outer < 0 || inner < 0)
        judge(checking, RESULT_FAIL, "%s is not a whole number",
              outer < 0 ? "MC_TRANSFER_TIMEOUT" : "ASCEND_TRANSFER_TIMEOUT");
    else
        judge(checking, pass_if(1000.0 * MAX(outer, 5) > 2.0 * inner),
              "the outer timeout is %d s, and an attempt has %d ms", MAX(outer, 5), inner);
}

/* That HCCL's defaults hold for Mooncake is not confirmed. */
void check_retransmission(struct checking *checking)
{
    const char *given_exponent = variable(checking, "$HCCL_RDMA_TIMEOUT"),
               *given_retries = variable(checking, "$HCCL_RDMA_RETRY_CNT");
    int exponent = number_or(given_exponent, 20), retries = number_or(given_retries, 7),
        timeout = transfer_timeout_ms(checking);
    double budget = 0.004096 * ldexp(retries, MIN(exponent, 64));
    if (!uses_rdma(checking) && !given_exponent && !given_retries)
        judge(checking, RESULT_PASS, "RDMA is not asked for");
    else if (exponent < 5 || exponent > 24 || retries < 1 || retries > 7)
        judge(checking, RESULT_FAIL,
              "HCCL_RDMA_TIMEOUT is not from 5 to 24, or HCCL_RDMA_RETRY_CNT not from 1 to 7");
    else if (timeout >= 0)
        judge(checking, pass_if(timeout > budget),
              "%d retries at 2^%d%s take %.0f ms, and a transfer has %d ms", retries, exponent,
              given_exponent ? "" : " (HCCL's default)", budget, timeout);
}

static void need_version(struct checking *checking, const char *what, const char *found, int least)
{
    if (version_number(found) < 0)
        judge(checking, RESULT_UNSEEN, "it is on, and the version of %s was not found", what);
    else
        judge(checking, pass_if(version_number(found) >= least), "it is on, with %s %s", what,
              found);
}

void check_feature(struct checking *checking)
{
    const char *key = checking->rule->subject;
    /* Auto connect is a number. For the others, any value means on. */
    bool is_on = strstr(key, "AUTO_CONNECT")
                     ? fact_is(checking->process, key, "1")
                     : variable(checking, key) ||
                           (strstr(key, "TENT") && variable(checking, "$MC_USE_TEV1"));
    if (is_on)
        need_version(checking, "CANN", seen_by(checking, "cann"), checking->rule->limit);
    else
        judge(checking, RESULT_PASS, "it is not asked for");
}

void check_fabric_memory(struct checking *checking)
{
    const char *cann = seen_by(checking, "cann"), *driver = fact(checking->of_host, "driver");
    bool is_on = variable(checking, "$ASCEND_ENABLE_USE_FABRIC_MEM") ||
                 is_configured(checking, "\"fabric_memory") ||
                 logged_as_on(checking, "use_fabric_mem=");
    bool is_store =
        variable(checking, "$MOONCAKE_CONFIG_PATH") || variable(checking, "$MOONCAKE_MASTER");
    if (!is_on) {
        bool would_suit = is_store && checking->product == PRODUCT_A3 &&
                          version_number(cann) >= 900 && version_number(driver) >= 2600;
        judge(checking, would_suit ? RESULT_ADVICE : RESULT_PASS,
              would_suit ? "it is off, though the Store could use it here" : "it is not asked for");
    } else if (checking->product != PRODUCT_A3) {
        judge(checking, checking->product ? RESULT_FAIL : RESULT_UNSEEN, "it is on, on %s",
              product_name(checking->product));
    } else {
        need_version(checking, "CANN", cann, 900);
        need_version(checking, "HDK", driver, 2600);
    }
}

static bool is_away_from_npus(struct checking *checking)
{
    bool is_away = is_planned(checking) && !product_of(&checking->model->hosts[checking->host]);
    if (is_away)
        judge(checking, RESULT_UNSEEN, "this host has no NPU: name the job's hosts");
    return is_away;
}

void check_hccn_conf(struct checking *checking)
{
    const char *state = seen_by(checking, "hccn.conf");
    if (!is_away_from_npus(checking) && state)
        judge(checking, pass_if(strcmp(state, "present") == 0), "it is %s %s", state,
              is_planned(checking) ? "on the host" : "in the process's own view");
}

static const char *buffer_pool(const struct checking *checking)
{
    const char *pool = variable(checking, "$ASCEND_BUFFER_POOL");
    return pool && strcmp(pool, "0:0") != 0 ? pool : NULL;
}

void check_buffer_pool(struct checking *checking)
{
    const char *pool = buffer_pool(checking);
    if (!pool) {
        judge(checking, RESULT_PASS, "there is none");
        return;
    }
    size_t count = strspn(pool, "0123456789"),
           size = pool[count] == ':' ? strspn(pool + count + 1, "0123456789") : 0;
    bool has_the_form = count && size && !pool[count + 1 + size];
    judge(checking,
          !has_the_form              ? RESULT_FAIL
          : strcmp(pool, "4:8") == 0 ? RESULT_PASS
                                     : RESULT_ADVICE,
          "ASCEND_BUFFER_POOL=%s", pool);
}

void check_pool_with_async(struct checking *checking)
{
    bool has_both = (buffer_pool(checking) && variable(checking, "$ASCEND_USE_ASYNC_TRANSFER")) ||
                    logged(checking, "Buffer pool mode does not support async");
    judge(checking, pass_if(!has_both), has_both ? "both are on" : "at most one is on");
}

void check_transport(struct checking *checking)
{
    const char *value = variable(checking, "$HCCL_INTRA_ROCE_ENABLE");
    if (value && strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
        judge(checking, RESULT_FAIL, "HCCL_INTRA_ROCE_ENABLE=%s does not select RDMA: only 1 does",
              value);
    else
        judge(checking, RESULT_PASS, uses_rdma(checking) ? "RDMA" : "HCCS");
}

struct priority {
    int traffic_class, service_level;
};

static struct priority priority_of(const struct facts *process)
{
    const char *class = fact(process, "$ASCEND_RDMA_TC"), *level = fact(process, "$ASCEND_RDMA_SL");
    return (struct priority){number_or(class ? class : fact(process, "$HCCL_RDMA_TC"), 132),
                             number_or(level ? level : fact(process, "$HCCL_RDMA_SL"), 4)};
}

/* The first process anywhere that has this fact. */
static const struct facts *first_with(const struct model *model, const char *key)
{
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++)
        for (int i = 0; i < host->subject_count; i++)
            if (fact(&host->subjects[i], key))
                return &host->subjects[i];
    return NULL;
}

void check_traffic_class(struct checking *checking)
{
    const struct facts *other = first_with(checking->model, "mooncake");
    struct priority own = priority_of(checking->process), others = other ? priority_of(other) : own;
    if (own.traffic_class < 0 || own.service_level < 0)
        judge(checking, RESULT_FAIL,
              "the traffic class or the service level is not a whole number");
    else if (own.traffic_class > 255 || own.traffic_class % 4 || own.service_level > 7)
        judge(checking, RESULT_FAIL, "class %d and level %d", own.traffic_class, own.service_level);
    else if (memcmp(&own, &others, sizeof own) != 0)
        judge(checking, RESULT_ADVICE, "class %d and level %d, where another process has %d and %d",
              own.traffic_class, own.service_level, others.traffic_class, others.service_level);
    else
        judge(checking, RESULT_PASS, "class %d and level %d", own.traffic_class, own.service_level);
}

/* `runs` is like "20000-20100 31000-31500". */
static bool are_all_busy(const char *runs, double first)
{
    for (char *end; *runs; runs = end) {
        double from = (double)strtol(runs, &end, 10),
               to = *end == '-' ? (double)strtol(end + 1, &end, 10) : 0;
        if (from <= first && to >= MIN(first + 100, UINT16_MAX))
            return true;
        if (end == runs)
            break;
    }
    return first > UINT16_MAX;
}

void check_free_ports(struct checking *checking)
{
    const struct host *host = &checking->model->hosts[checking->host];
    const struct part *home = is_planned(checking) ? NULL : home_of(host, checking->process->pid);
    const char *runs = seen_by(checking, "busy ports");
    int base = number_or(variable(checking, "$ASCEND_BASE_PORT"), 20000);
    struct ids npus = npus_of(host), blocked = {0};
    struct buffer text = {0};
    for (int i = 0; runs && i < npus.count; i++)
        if ((!home || home->index == npus.items[i]) &&
            are_all_busy(runs, base + 100.0 * npus.items[i]))
            ids_add(&blocked, npus.items[i]);
    if (blocked.count)
        ids_describe(&text, "npu", &blocked);
    if (base < 0 || base > UINT16_MAX)
        judge(checking, RESULT_FAIL, "ASCEND_BASE_PORT is not a port");
    else if (logged(checking, "Find available port failed"))
        judge(checking, RESULT_FAIL, "its log says that it found no free port");
    else if (blocked.count)
        judge(checking, RESULT_FAIL, "from the base port %d, none is free for %s", base, text.data);
    else if (!is_away_from_npus(checking))
        judge(checking, runs && npus.count ? RESULT_PASS : RESULT_UNSEEN,
              runs && npus.count ? "there are free ports from the base port %d"
                                 : "the NPUs or the ports from %d were not read",
              base);
    buffer_free(&text);
    ids_free(&npus);
    ids_free(&blocked);
}

#define ONLY_IN_LOGS "only a log file that has the engine's start shows it"

void check_alignment(struct checking *checking)
{
    static const char mark[] = "register mem addr:";
    const struct facts *facts = checking->process;
    bool some_are_seen = false;
    if (uses_rdma(checking)) {
        judge(checking, RESULT_PASS, "RDMA needs no alignment");
        return;
    }
    for (int i = 0; i < facts->keys.count; i++) {
        const char *line = facts->values.items[i];
        if (strcmp(facts->keys.items[i], "log") != 0 || !text_starts_with(line, mark) ||
            !strstr(line, "type:device"))
            continue;
        unsigned long long address = strtoull(line + strlen(mark), NULL, 16);
        some_are_seen = true;
        if (address % (2 << 20)) {
            judge(checking, RESULT_FAIL, "pid %d registered a device buffer at %#llx", facts->pid,
                  address);
            return;
        }
    }
    judge(checking, some_are_seen ? RESULT_PASS : RESULT_BEYOND_SIGHT,
          some_are_seen ? "the device buffers in its log are aligned" : ONLY_IN_LOGS);
}

void check_device_chosen(struct checking *checking)
{
    const char *device = logged(checking, "aclrtGetDevice"),
               *context = logged(checking, "aclrtGetCurrentContext");
    if ((device && strcasestr(device, "fail")) || (context && strcasestr(context, "fail")))
        judge(checking, RESULT_FAIL, "its log says that it found no current device");
    else if (logged(checking, "Failed to initialize AdxlEngine"))
        judge(checking, RESULT_ADVICE,
              "its log says that the engine did not start, which may be why");
    else if (logged(checking, "set segment desc"))
        judge(checking, RESULT_PASS, "its log shows that the engine found its device");
    else
        judge(checking, RESULT_BEYOND_SIGHT, ONLY_IN_LOGS);
}

void check_switches(struct checking *checking)
{
    static const char *const switches[] = {"$ASCEND_ENABLE_USE_FABRIC_MEM",
                                           "$ASCEND_USE_ASYNC_TRANSFER"};
    const char *config = variable(checking, "$ASCEND_GLOBAL_RESOURCE_CONFIG"),
               *topology = variable(checking, "$MC_CUSTOM_TOPO_JSON");
    int threads = number_or(variable(checking, "$ASCEND_THREAD_POOL_SIZE"), 8);
    struct strings faults = {0};
    if (threads < 1 || threads > 16)
        strings_addf(&faults, "ASCEND_THREAD_POOL_SIZE=%s",
                     variable(checking, "$ASCEND_THREAD_POOL_SIZE"));
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        const char *value = variable(checking, switches[i]);
        if (value && (!*value || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0 ||
                      strcasecmp(value, "off") == 0))
            strings_addf(&faults, "%s=%s turns it on", switches[i] + 1, value);
    }
    if (config && !checking->plan->is_json_object(config))
        strings_add(&faults, "ASCEND_GLOBAL_RESOURCE_CONFIG is not a JSON object");
    if (topology && fact_is(checking->process, "topology file", "absent"))
        strings_addf(&faults, "MC_CUSTOM_TOPO_JSON names %s, which cannot be read", topology);
    for (int i = 0; i < faults.count; i++)
        judge(checking, RESULT_FAIL, "%s", faults.items[i]);
    if (topology && is_planned(checking))
        judge(checking, RESULT_BEYOND_SIGHT, "the topology file is looked for once the job runs");
    else if (!faults.count)
        judge(checking, RESULT_PASS, "its variables are well formed");
    strings_free(&faults);
}

void check_lease(struct checking *checking)
{
    const char *flag = fact(first_with(checking->model, "lease"), "lease");
    char *unit = "";
    /* The default is 5 or 10 s, by version. */
    double lease = flag && *flag ? strtod(flag, &unit) : 5000;
    lease *= strcmp(unit, "s") == 0   ? 1e3
             : strcmp(unit, "m") == 0 ? 6e4
             : strcmp(unit, "h") == 0 ? 3.6e6
                                      : 1;
    int longest = MAX(transfer_timeout_ms(checking), timeout_ms(checking, "$ASCEND_CONNECT_TIMEOUT",
                                                                "Set connection timeout to:"));
    if (logged(checking, "LEASE_EXPIRED"))
        judge(checking, RESULT_FAIL, "its log has LEASE_EXPIRED");
    else if (!flag)
        judge(checking, RESULT_UNSEEN, "no checked host runs mooncake_master");
    else
        judge(checking, pass_if(lease > longest), "the lease is %s%s, and the longer timeout %d ms",
              *flag ? flag : "not on the master's command line", *flag && !*unit ? " ms" : "",
              longest);
}
