/* Mooncake's Ascend Direct transport, for a process that uses it or a job that is planned. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/text.h"

enum { DEFAULT_TIMEOUT_MS = 10000, NOT_A_NUMBER = -1 };

static const char *variable(struct checking *checking, const char *key)
{
    return variable_of(checking, checking->process, key);
}

static bool variable_is(struct checking *checking, const char *key, const char *value)
{
    return variable(checking, key) && fact_is(checking->process, key, value);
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

/* Mooncake keeps its default unless the whole text is a number. */
static int timeout_ms(struct checking *checking, const char *key, const char *mark)
{
    const char *text = variable(checking, key) ? variable(checking, key) : logged(checking, mark);
    int number = number_or(text, DEFAULT_TIMEOUT_MS);
    return number == NOT_A_NUMBER ? DEFAULT_TIMEOUT_MS : number;
}

static int transfer_timeout_ms(struct checking *checking)
{
    return timeout_ms(checking, "$ASCEND_TRANSFER_TIMEOUT", "Set transfer timeout to:");
}

static bool logged_as_on(const struct checking *checking, const char *mark)
{
    const char *value = logged(checking, mark);
    return value && (*value == '1' || *value == 't');
}

static bool is_configured(struct checking *checking, const char *word)
{
    const char *config = variable(checking, "$ASCEND_GLOBAL_RESOURCE_CONFIG");
    return config && strstr(config, word);
}

static bool asks_for_rdma(struct checking *checking)
{
    return variable_is(checking, "$HCCL_INTRA_ROCE_ENABLE", "1") ||
           is_configured(checking, "\"roce:") || logged_as_on(checking, "roce_mode=");
}

enum path { PATH_UNKNOWN, PATH_HCCS, PATH_BETWEEN_SERVERS, PATH_RDMA };

/* HCCS joins the NPUs of one server, or of an A3's SuperPoD. */
static enum path path_in_layout(const struct layout *layout, enum product product)
{
    bool has_pods = product != PRODUCT_A2 && product != PRODUCT_910;
    for (int s = 1; s < layout->count; s++) {
        if (has_pods && !*layout->servers[s].pod)
            return PATH_UNKNOWN;
        if (!has_pods || strcmp(layout->servers[s].pod, layout->servers[0].pod) != 0)
            return PATH_BETWEEN_SERVERS;
    }
    return PATH_HCCS;
}

static bool layout_has_host(const struct layout *layout, int host)
{
    for (int s = 0; s < layout->count; s++)
        if (layout->servers[s].host == host)
            return true;
    return false;
}

static bool runs_on_another_host(const struct checking *checking)
{
    const struct model *model = checking->model;
    for (int h = 0; h < model->host_count; h++)
        for (int i = 0; h != checking->host && i < model->hosts[h].subject_count; i++)
            if (fact(&model->hosts[h].subjects[i], "mooncake") &&
                (!*model->hosts[h].machine ||
                 strcmp(model->hosts[h].machine, model->hosts[checking->host].machine) != 0))
                return true;
    return false;
}

/*
 * A running instance on one server says nothing of where its transfers go: prefill and decode are
 * separate jobs. Only a plan's rank table is taken to hold all ends.
 */
static enum path path_of(struct checking *checking)
{
    const struct layouts *layouts = &checking->plan->layouts;
    enum path path = PATH_UNKNOWN;
    if (asks_for_rdma(checking))
        return PATH_RDMA;
    if (checking->product == PRODUCT_A2 && !is_planned(checking) && runs_on_another_host(checking))
        return PATH_BETWEEN_SERVERS;
    for (int i = 0; i < layouts->count; i++) {
        const struct layout *layout = &layouts->items[i];
        if (is_planned(checking)
                ? !layout->is_planned
                : layout->source == FROM_IDLE_DEVICES || !layout_has_host(layout, checking->host))
            continue;
        enum path found = path_in_layout(layout, layout->product);
        if (found != PATH_HCCS || is_planned(checking))
            path = MAX(path, found);
    }
    return path;
}

/* A process in a container has its own. A plan is taken to run on the host. */
static const char *seen_by(const struct checking *checking, const char *key)
{
    return fact(is_planned(checking) ? checking->of_host : checking->process, key);
}

/* Unlike the others, this number is read up to its first letter. */
void check_outer_timeout(struct checking *checking)
{
    const char *given = variable(checking, "$MC_TRANSFER_TIMEOUT");
    long seconds = given ? strtol(given, NULL, 10) : 30;
    int outer = (int)MIN(MAX(seconds, 5), INT32_MAX), inner = transfer_timeout_ms(checking);
    bool outlasts = 1000.0 * outer > 2.0 * inner;
    if (number_or(variable(checking, "$ASCEND_TRANSFER_TIMEOUT"), 0) == NOT_A_NUMBER)
        judge(checking, RESULT_FAIL, "ASCEND_TRANSFER_TIMEOUT is not a whole number");
    else if (number_or(given, 0) == NOT_A_NUMBER)
        judge(checking, outlasts ? RESULT_ADVICE : RESULT_FAIL,
              "MC_TRANSFER_TIMEOUT=%s is read as %d s, and an attempt has %d ms", given, outer,
              inner);
    else
        judge(checking, pass_if(outlasts), "the outer timeout is %d s, and an attempt has %d ms",
              outer, inner);
}

/* Says so where they are not, or where that depends on a product that is not known. */
static bool retries_are_in_range(struct checking *checking, int exponent, int retries)
{
    enum product product = checking->product;
    bool is_any = !product || product == PRODUCT_950;
    int least = is_any ? 0 : 5, most = is_any                                           ? 31
                                       : product == PRODUCT_A2 || product == PRODUCT_A3 ? 20
                                                                                        : 24;
    if (exponent < least || exponent > most)
        judge(checking, RESULT_FAIL, "HCCL_RDMA_TIMEOUT=%s is not from %d to %d%s%s",
              variable(checking, "$HCCL_RDMA_TIMEOUT"), least, most, product ? ", as on " : "",
              product ? product_name(product) : "");
    else if (retries < 1 || retries > 7)
        judge(checking, RESULT_FAIL, "HCCL_RDMA_RETRY_CNT=%s is not from 1 to 7",
              variable(checking, "$HCCL_RDMA_RETRY_CNT"));
    else if (!product && (exponent < 5 || exponent > 20))
        judge(checking, RESULT_UNSEEN,
              "only some products take HCCL_RDMA_TIMEOUT=%d: give --product", exponent);
    else
        return true;
    return false;
}

/* That HCCL's defaults hold for Mooncake is not confirmed, so too long a budget is only advice. */
void check_retransmission(struct checking *checking)
{
    const char *given_exponent = variable(checking, "$HCCL_RDMA_TIMEOUT"),
               *given_retries = variable(checking, "$HCCL_RDMA_RETRY_CNT");
    int exponent = number_or(given_exponent, 20), retries = number_or(given_retries, 7);
    if (!retries_are_in_range(checking, exponent, retries))
        return;
    if (!is_planned(checking) && !fact(checking->process, "mooncake")) {
        judge(checking, RESULT_PASS, "%d retries at 2^%d", retries, exponent);
        return;
    }
    int timeout = transfer_timeout_ms(checking);
    double budget = 0.004096 * ldexp(retries, exponent);
    enum path path = path_of(checking);
    bool is_given = given_exponent || given_retries,
         is_in_doubt = timeout <= budget && path == PATH_UNKNOWN && !is_given;
    if (path == PATH_HCCS && !is_given)
        judge(checking, RESULT_PASS, "its ranks share HCCS, and RDMA is not asked for");
    else if (!exponent)
        judge(checking, RESULT_ADVICE, "with HCCL_RDMA_TIMEOUT=0, RDMA waits for ever");
    else
        judge(checking,
              timeout > budget ? RESULT_PASS
              : is_in_doubt    ? RESULT_BEYOND_SIGHT
                               : RESULT_ADVICE,
              "%s%d retries at 2^%d%s take %.0f ms, and a transfer has %d ms",
              is_in_doubt                    ? "if transfers leave the server or SuperPoD, "
              : path == PATH_BETWEEN_SERVERS ? "between its servers, "
                                             : "",
              retries, exponent, given_exponent ? "" : " (HCCL's default)", budget, timeout);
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
                     ? variable_is(checking, key, "1")
                     : variable(checking, key) ||
                           (strstr(key, "TENT") && variable(checking, "$MC_USE_TEV1"));
    if (is_on)
        need_version(checking, "CANN", seen_by(checking, "cann"), checking->rule->limit);
    else if (number_or(variable(checking, key), 0) == NOT_A_NUMBER)
        judge(checking, RESULT_ADVICE, "%s=%s turns it off", key + 1, variable(checking, key));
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

static const char *buffer_pool(struct checking *checking)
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

/* HCCL takes neither both switches on, nor one off by itself. Other products ignore the PCIe one.
 */
void check_transport(struct checking *checking)
{
    static const char *const words[] = {[PATH_UNKNOWN] =
                                            "HCCS inside a server or SuperPoD, and RDMA beyond",
                                        [PATH_HCCS] = "HCCS",
                                        [PATH_BETWEEN_SERVERS] = "RDMA between its servers",
                                        [PATH_RDMA] = "RDMA"};
    const char *roce = variable(checking, "$HCCL_INTRA_ROCE_ENABLE"),
               *pcie = variable(checking, "$HCCL_INTRA_PCIE_ENABLE");
    int by_roce = number_or(roce, 0), by_pcie = number_or(pcie, 0);
    bool is_unsupported =
        (by_roce == 1 && by_pcie == 1) || (!by_roce && !by_pcie && !roce != !pcie);
    if (by_roce != 0 && by_roce != 1)
        judge(checking, RESULT_FAIL, "HCCL_INTRA_ROCE_ENABLE=%s does not select RDMA: only 1 does",
              roce);
    else if (is_unsupported && (checking->product == PRODUCT_910 ||
                                checking->product == PRODUCT_A2 || !checking->product))
        judge(checking, checking->product ? RESULT_FAIL : RESULT_UNSEEN,
              "on a 910 or an A2, HCCL does not support HCCL_INTRA_PCIE_ENABLE %s with "
              "HCCL_INTRA_ROCE_ENABLE %s%s",
              pcie ? pcie : "unset", roce ? roce : "unset",
              checking->product ? "" : ": give --product");
    else
        judge(checking, RESULT_PASS, "%s", words[path_of(checking)]);
}

struct priority {
    int traffic_class, service_level;
};

static struct priority priority_of(struct checking *checking, const struct facts *process)
{
    const char *class = variable_of(checking, process, "$ASCEND_RDMA_TC"),
               *level = variable_of(checking, process, "$ASCEND_RDMA_SL");
    return (struct priority){
        number_or(class ? class : variable_of(checking, process, "$HCCL_RDMA_TC"), 132),
        number_or(level ? level : variable_of(checking, process, "$HCCL_RDMA_SL"), 4)};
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
    struct priority own = priority_of(checking, checking->process),
                    others = other ? priority_of(checking, other) : own;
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

/* Newer builds log a buffer only once it is registered, so a refused one shows only as an error. */
void check_alignment(struct checking *checking)
{
    static const char mark[] = "register mem addr:";
    const struct facts *facts = checking->process;
    enum path path = path_of(checking);
    enum result if_wrong = path >= PATH_BETWEEN_SERVERS ? RESULT_ADVICE : RESULT_FAIL;
    bool some_are_seen = false;
    if (logged(checking, "Register mem ret:")) {
        judge(checking, if_wrong, "pid %d had a buffer refused: Register mem ret:%s", facts->pid,
              logged(checking, "Register mem ret:"));
        return;
    }
    for (int i = 0; path != PATH_RDMA && i < facts->keys.count; i++) {
        const char *line = facts->values.items[i];
        if (strcmp(facts->keys.items[i], "log") != 0 || !text_starts_with(line, mark) ||
            !(strstr(line, "type:device") || strstr(line, "type:0")))
            continue;
        unsigned long long address = strtoull(line + strlen(mark), NULL, 16);
        some_are_seen = true;
        if (address % (2 << 20)) {
            judge(checking, if_wrong, "pid %d registered a device buffer at %#llx%s", facts->pid,
                  address, if_wrong == RESULT_FAIL ? "" : ", which only peers over RDMA can use");
            return;
        }
    }
    if (path >= PATH_BETWEEN_SERVERS)
        judge(checking, RESULT_PASS, "RDMA needs no alignment");
    else
        judge(checking, some_are_seen ? RESULT_PASS : RESULT_BEYOND_SIGHT,
              some_are_seen ? "the device buffers in its log are aligned, and none was refused"
                            : ONLY_IN_LOGS);
}

void check_device_chosen(struct checking *checking)
{
    const char *device = logged(checking, "aclrtGetDevice"),
               *context = logged(checking, "aclrtGetCurrentContext");
    if ((device && strcasestr(device, "fail")) || (context && strcasestr(context, "fail")) ||
        (logged(checking, "Call acl failed") && logged(checking, "cannot allocate local segment")))
        judge(checking, RESULT_FAIL, "its log says that it found no current device");
    else if (logged(checking, "Failed to initialize AdxlEngine"))
        judge(checking, RESULT_ADVICE,
              "its log says that the engine did not start, which may be why");
    else if (logged(checking, "Success to initialize adxl engine") ||
             logged(checking, "set segment desc"))
        judge(checking, RESULT_PASS, "its log shows that the engine found its device");
    else
        judge(checking, RESULT_BEYOND_SIGHT, ONLY_IN_LOGS);
}

/* Each gives what is wrong with a value, or NULL. */
static const char *as_number(const struct checking *checking, const char *value)
{
    (void)checking;
    return number_or(value, 0) < 0 ? "is no whole number, so Mooncake keeps its default" : NULL;
}

static const char *as_zero_or_one(const struct checking *checking, const char *value)
{
    return as_number(checking, value) ? "is no whole number, so Mooncake turns it off" : NULL;
}

static const char *as_threads(const struct checking *checking, const char *value)
{
    (void)checking;
    return number_or(value, 0) < 1 || number_or(value, 0) > 16 ? "is not from 1 to 16" : NULL;
}

static const char *as_presence(const struct checking *checking, const char *value)
{
    (void)checking;
    bool means_off = !*value || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0 ||
                     strcasecmp(value, "off") == 0;
    return means_off ? "turns it on" : NULL;
}

static const char *as_json(const struct checking *checking, const char *value)
{
    return checking->plan->is_json_object(value) ? NULL : "is not a JSON object";
}

static const char *as_topology(const struct checking *checking, const char *value)
{
    (void)value;
    return fact_is(checking->process, "topology file", "absent") ? "cannot be read" : NULL;
}

void check_switches(struct checking *checking)
{
    static const struct {
        const char *key, *(*fault)(const struct checking *checking, const char *value);
    } forms[] = {
        {"$ASCEND_AUTO_CONNECT", as_zero_or_one},    {"$ASCEND_CONNECT_TIMEOUT", as_number},
        {"$ASCEND_TRANSFER_TIMEOUT", as_number},     {"$ASCEND_USE_SHORT_CONNECTION", as_number},
        {"$ASCEND_THREAD_POOL_SIZE", as_threads},    {"$ASCEND_ENABLE_USE_FABRIC_MEM", as_presence},
        {"$ASCEND_USE_ASYNC_TRANSFER", as_presence}, {"$ASCEND_GLOBAL_RESOURCE_CONFIG", as_json},
        {"$MC_CUSTOM_TOPO_JSON", as_topology}};
    bool is_well_formed = true;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct checking own = *checking;
        const char *value = variable(&own, forms[i].key),
                   *fault = value ? forms[i].fault(&own, value) : NULL;
        if (fault || own.unknown)
            judge(&own, RESULT_FAIL, "%s=%.80s %s", forms[i].key + 1, value ? value : "",
                  fault ? fault : "");
        is_well_formed &= !fault && !own.unknown;
    }
    if (variable(checking, "$MC_CUSTOM_TOPO_JSON") && is_planned(checking))
        judge(checking, RESULT_BEYOND_SIGHT, "the topology file is looked for once the job runs");
    else if (is_well_formed)
        judge(checking, RESULT_PASS, "its variables are well formed");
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
