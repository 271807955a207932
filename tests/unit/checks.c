/* Every rule of `ranktop check`, on both sides of its boundary. The set-ups are synthetic. */
#include "analysis/checks/checks.h"
#include "analysis/checks/msprof.h"
#include "analysis/intake/sources.h"

#include <stdio.h>

#include "probes/common/text.h"
#include "probes/node/devices/parsers.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/plans/plan_files.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"

/*
 * A set-up is steps between ';':
 *   NAME*N      a host with N NPUs of that name, or GPUs if it starts with H
 *   N@NPU[:JOB] N processes on that NPU, which are ranks of JOB. Facts then go to them.
 *   plan        facts then go to the planned job
 *   {...}       a rank table, with ' for "
 *   KEY=VALUE   a fact
 *   +PORT -PORT an RDMA port that is active, or down
 *   --OPTION N  --devices or --ports
 */
struct set_up {
    struct model model;
    struct plan plan;
    struct facts planned;
    struct sample npus[16];
    int npu_count, first_pid, next_pid, ranks[128];
    bool is_planning;
};

static void send_sample(struct set_up *set_up, struct sample *sample)
{
    struct buffer records = {0};
    sample_write(sample, 1, &records);
    assert_null(
        feed_bytes(&set_up->model, set_up->model.host_count - 1, records.data, records.length));
    buffer_free(&records);
}

static void add_fact(struct set_up *set_up, int pid, const char *key, const char *value)
{
    struct buffer payload = {0};
    buffer_put_uint(&payload, (uint64_t)pid);
    buffer_put_string(&payload, key);
    buffer_put_string(&payload, value);
    struct cursor cursor = cursor_over(payload.data, payload.length);
    assert_null(facts_ingest(&set_up->model.hosts[set_up->model.host_count - 1], &cursor));
    buffer_free(&payload);
}

static void end_host(struct set_up *set_up)
{
    while (set_up->npu_count)
        send_sample(set_up, &set_up->npus[--set_up->npu_count]);
}

static void add_host(struct set_up *set_up, const char *product, int count)
{
    char name[16];
    end_host(set_up);
    snprintf(name, sizeof name, "h%d", set_up->model.host_count);
    int host = model_add_host(&set_up->model, name);
    intake_host_state(&set_up->model, host, HOST_UP, NULL);
    strcpy(set_up->model.hosts[host].architecture, "x86_64");
    add_fact(set_up, 0, "inspected", "yes");
    add_fact(set_up, 0, "vnpus", "0");
    for (int i = 0; i < count; i++) {
        struct sample *npu = &set_up->npus[set_up->npu_count++];
        *npu = sample_new(*product == 'H' ? PART_GPU : PART_NPU, i, SOURCE_COSTLY);
        npu->has_holders = true;
        sample_label(npu, LABEL_NAME, "%s", product);
        sample_label(npu, LABEL_BUS, "%d", strstr(product, "Duo") ? i / 2 : i);
    }
    set_up->first_pid = 0;
}

static void add_processes(struct set_up *set_up, int count, int npu, const char *job)
{
    set_up->first_pid = set_up->next_pid;
    for (; count > 0; count--, set_up->next_pid++) {
        struct sample process = sample_new(PART_PROCESS, set_up->next_pid, SOURCE_QUICK);
        char start[16];
        snprintf(start, sizeof start, "%d", process.index);
        sample_hold(&set_up->npus[npu], process.index, 1e9);
        if (npu)
            sample_hold(&set_up->npus[0], process.index, 1e6);
        if (job) {
            sample_label(&process, LABEL_JOB, "%s", job);
            sample_label(&process, LABEL_RANK, "%d", set_up->ranks[*job & 127]++);
        }
        add_fact(set_up, process.index, "variables", "read");
        add_fact(set_up, process.index, "start", start);
        send_sample(set_up, &process);
    }
}

static void take_step(struct set_up *set_up, char *step)
{
    char *mark = strpbrk(step, "*@="), *end;
    struct buffer error = {0};
    if (*step == '{') {
        for (char *quote; (quote = strchr(step, '\''));)
            *quote = '"';
        assert_true(
            read_rank_table(file_holding(step, strlen(step)), NULL, &set_up->plan.layouts, &error));
    } else if (text_starts_with(step, "--")) {
        *(step[2] == 'd' ? &set_up->plan.least_devices : &set_up->plan.least_ports) =
            (int)strtol(strchr(step, ' '), NULL, 10);
    } else if (*step == '+' || *step == '-') {
        struct sample port = sample_new(PART_RDMA_PORT, set_up->next_pid++, SOURCE_COSTLY);
        port.values[METRIC_UP] = *step == '+';
        sample_label(&port, LABEL_NAME, "%s", step + 1);
        send_sample(set_up, &port);
    } else if (!mark) {
        set_up->is_planning = true;
        set_up->plan.variables = &set_up->planned;
        facts_add(&set_up->planned, "variables", "read");
    } else if (*mark == '*') {
        *mark = '\0';
        add_host(set_up, step, (int)strtol(mark + 1, NULL, 10));
    } else if (*mark == '@') {
        int npu = (int)strtol(mark + 1, &end, 10);
        add_processes(set_up, (int)strtol(step, NULL, 10), npu, *end ? end + 1 : NULL);
    } else {
        *mark = '\0';
        if (set_up->is_planning)
            facts_add(&set_up->planned, step, mark + 1);
        for (int pid = set_up->first_pid;
             !set_up->is_planning && pid < (set_up->first_pid ? set_up->next_pid : 1); pid++)
            add_fact(set_up, pid, step, mark + 1);
    }
}

/* The worst that the rule says, or -1 where it does not apply. `seen` ends with <each><suspect>. */
static int result_of(const char *rule, const char *steps, struct buffer *seen)
{
    struct set_up set_up = {.plan = {.is_json_object = json_is_object,
                                     .pings_fabric = true,
                                     .asks_fitness = true,
                                     .least_devices = NOT_ASKED,
                                     .least_ports = NOT_ASKED},
                            .next_pid = 100};
    char *copy = duplicate_text(steps), *rest = copy;
    int result = -1, findings = 0;
    feed_start(&set_up.model, 0);
    for (char *step; (step = strsep(&rest, ";"));)
        take_step(&set_up, text_trim(step));
    end_host(&set_up);
    engine_tick(&set_up.model);
    checks_run(&set_up.model, &set_up.plan);
    engine_finish(&set_up.model);
    for (int i = set_up.model.verdicts.count - 1; i >= 0; i--) {
        if (strcmp(set_up.model.verdicts.items[i].rule->id, rule) == 0) {
            result = (int)set_up.model.verdicts.items[i].result;
            buffer_printf(seen, "%s; ", set_up.model.verdicts.items[i].seen);
        }
    }
    for (int i = 0; i < set_up.model.diagnosis->findings.count; i++)
        findings += strcmp(set_up.model.diagnosis->findings.items[i].rule, rule) == 0;
    for (int i = 0; i < set_up.model.diagnosis->findings.count; i++) {
        const struct finding *finding = &set_up.model.diagnosis->findings.items[i];
        for (int k = 0; strcmp(finding->rule, rule) == 0 && k < finding->hosts.count; k++)
            if (!finding->clears_hosts)
                buffer_printf(seen, "<%s>", finding->hosts.items[k]);
    }
    assert_int_equal(findings > 0, result == RESULT_FAIL);
    engine_close(&set_up.model);
    layouts_free(&set_up.plan.layouts);
    facts_free(&set_up.planned);
    free(copy);
    return result;
}

#define A2 "910B3*8;"
#define A3 "Ascend910*16;"
#define T910 "910A*8;"
#define A950 "Ascend950PR*8;"
#define DUO "310P3 Duo*4;"
#define GPUS "H100*8; interfaces=lo eth0 ib0; +mlx5_0:1; +mlx5_1:1;"
#define TWO_SERVERS TABLE(SERVER("a", DEVICE(0, 0, "")) "," SERVER("h0", DEVICE(1, 0, "")))
#define MC "1@0; mooncake=yes;"
#define THREE(host, usual, odd) host usual ";" host odd ";" host usual
#define DEVICE(rank, npu, ip) "{'rank_id':'" #rank "','device_id':'" #npu "','device_ip':'" ip "'}"
#define SERVER(name, ...) "{'server_id':'" name "','device':[" __VA_ARGS__ "]}"
#define TABLE(servers) "{'status':'completed','server_list':[" servers "]}"
#define PODS(first, second)                                                                        \
    "{'server_list':[" SERVER("a", DEVICE(0, 0, "")) "," SERVER("b", DEVICE(1, 0, "")) "," SERVER( \
        "c",                                                                                       \
        DEVICE(                                                                                    \
            2, 0,                                                                                  \
            "")) "],'super_pod_list':[{'super_pod_id':'" first                                     \
                 "','server_list':[{'server_id':'a'},{'server_id':'b'}]},{'super_pod_id':'" second \
                 "','server_list':[{'server_id':'c'}]}]}"
#define PINGS(own, peer, result) \
    "910B3*1; address of npu 0=" own "; ping from npu 0 to " peer "=" result
enum {
    FAIL = RESULT_FAIL,
    ADVICE = RESULT_ADVICE,
    UNSEEN = RESULT_UNSEEN,
    HIDDEN = RESULT_BEYOND_SIGHT,
    PASS = RESULT_PASS,
    SILENT = -1
};

// clang-format off
static const struct {
    const char *rule;
    int result;
    const char *set_up;
} cases[] = {
    {"G1", PASS, A2 "1@0"},
    {"G1", FAIL, A2 "vnpus=1"},
    {"G1", FAIL, A2 "1@0; $ASCEND_VNPU_SPECS=vir05"},
    {"G1", FAIL, A2 "1@0; $ASCEND_RUNTIME_OPTIONS=NODRV,VIRTUAL"},
    {"G1", FAIL, "none*0; $ASCEND_RUNTIME_OPTIONS=VIRTUAL"},
    {"G1", FAIL, A2 "plan; $ASCEND_RUNTIME_OPTIONS=VIRTUAL"},
    {"G1", PASS, A2 "1@0; $ASCEND_RUNTIME_OPTIONS=NODRV"},
    {"G2", HIDDEN, A2 "1@0"},
    {"G3", PASS, A2 "1@0:j; network=a; 1@1:j; network=a; 1@2:k; network=b"},
    {"G3", ADVICE, A2 "1@0:j; network=a; 1@1:j; network=b"},
    {"N1", PASS, A950 "kernel=5.19.0"},
    {"N1", FAIL, A950 "kernel=5.18.19"},
    {"N1", PASS, A950 "kernel=4.19.90; haveged=running"},
    {"N1", PASS, A950 "kernel=4.19.90; maker=Huawei"},
    {"N1", SILENT, A3 "kernel=4.19.90"},
    {"N2", PASS, A950 "1@0:j; 1@1:k"},
    {"N2", HIDDEN, A950 "1@0:j; 1@1:j; 1@0:k; 1@1:k"},
    {"N2", ADVICE, A950 "1@0:j; 1@1:k; 1@0:k; 1@1:j"},
    {"N3", PASS, A3 "6@0; 6@1"},
    {"N3", ADVICE, A3 "7@1"},
    {"N3", ADVICE, A950 "7@1; $HCCL_OP_EXPANSION_MODE=AICPU_TS"},
    {"N3", PASS, A3 "7@1; $HCCL_OP_EXPANSION_MODE=AIV"},
    {"N3", ADVICE, A3 "9@1; $HCCL_OP_EXPANSION_MODE=AICPU_CacheDisable"},
    {"N3", ADVICE, A3 "9@1; $HCCL_OP_EXPANSION_MODE=nonsense"},
    {"N3", PASS, A950 "9@1; $HCCL_OP_EXPANSION_MODE=CCU_MS"},
    {"N4", HIDDEN, A2 TABLE(SERVER("h0", DEVICE(0, 0, "") "," DEVICE(1, 0, ""))) "; plan; ?HCCL_OP_EXPANSION_MODE="},
    {"N4", PASS, A2 "1@0; $HCCL_OP_EXPANSION_MODE=AIV; 2@1"},
    {"N4", FAIL, A2 "2@1; $HCCL_OP_EXPANSION_MODE=AIV"},
    {"N4", FAIL, A2 TABLE(SERVER("h0", DEVICE(0, 0, "") "," DEVICE(1, 0, ""))) "; plan; $HCCL_OP_EXPANSION_MODE=AIV"},
    {"N4", UNSEEN, A2 TABLE(SERVER("h0", DEVICE(0, 0, "") "," DEVICE(1, 0, "")))},
    {"N5", HIDDEN, A3 "1@0"},
    {"P1", PASS, A2 "driver=25.0.RC1; 2@1"},
    {"P1", FAIL, A2 "driver=24.1.0.3; 2@1"},
    {"P1", PASS, A2 "driver=24.1.rc1; 1@0; 1@1"},
    {"P1", UNSEEN, A3 "2@1"},
    {"P2", PASS, PODS("1", "1")},
    {"P2", ADVICE, PODS("1", "2")},
    {"P2", ADVICE, A3 "1@0:j; 1@1:j;" A3 "1@0:j"},
    {"P3", PASS, A2 "8@3"},
    {"P3", FAIL, A2 "9@3"},
    {"P3", FAIL, A2 "9@3; $HCCL_OP_EXPANSION_MODE=HOST_TS"},
    {"P3", FAIL, A2 "9@3; $HCCL_OP_EXPANSION_MODE=CCU_MS"},
    {"P3", PASS, A2 "9@3; $HCCL_OP_EXPANSION_MODE=AI_CPU"},
    {"P4", PASS, A2 "1@0:j; 1@1:j; 1@5:j"},
    {"P4", PASS, A2 "1@0:j;" A2 "1@3:j"},
    {"P4", FAIL, A2 "1@0:j; 1@1:j;" A2 "1@0:j"},
    {"P4", ADVICE, A2 "1@0:j; 1@1:j; 1@2:j;" A2 "1@0:j"},
    {"P4", ADVICE, A2 "910B3*7"},
    {"T1", PASS, T910 "1@0; 1@1"},
    {"T1", FAIL, T910 "2@1"},
    {"T1", FAIL, DUO "2@1"},
    {"T1", SILENT, "310P3*4; 2@1"},
    {"T2", PASS, T910 "1@2:j; 1@3:j; 1@4:k; 1@5:k; 1@6:k; 1@7:k"},
    {"T2", FAIL, T910 "1@3:j; 1@4:j"},
    {"T2", FAIL, T910 "1@0:j; 1@1:j; 1@2:j"},
    {"T3", PASS, T910 "1@0:j; 1@1:j;" T910 "1@0:j; 1@1:j"},
    {"T3", FAIL, T910 "1@0:j; 1@1:j; 1@2:j;" T910 "1@0:j; 1@1:j; 1@2:j"},
    {"T3", ADVICE, THREE(T910, "1@0:j", "1@0:j")},
    {"D1", PASS, DUO "1@0:j; 1@1:j;" DUO "1@0:k"},
    {"D1", FAIL, DUO "1@0:j;" DUO "1@0:j"},
    {"D2", HIDDEN, DUO "1@0"},
    {"mode", PASS, A2 "1@0; $HCCL_OP_EXPANSION_MODE=HOST_TS"},
    {"mode", ADVICE, A3 "1@0; $HCCL_OP_EXPANSION_MODE=HOST_TS"},
    {"mode", FAIL, A950 "plan; $HCCL_OP_EXPANSION_MODE=HOST"},
    {"mode", SILENT, A950 "1@0"},
    {"firmware-fit", PASS, A2 "compatibility of npu 0=OK"},
    {"firmware-fit", FAIL, A2 "compatibility of npu 0=OK; compatibility of npu 1=NOK"},
    {"firmware-fit", HIDDEN, A2 "compatibility of npu 0=NOT SUPPORT"},

    {"MC01", PASS, A2 MC "$ASCEND_TRANSFER_TIMEOUT=14999"},
    {"MC01", FAIL, A2 MC "$ASCEND_TRANSFER_TIMEOUT=15000"},
    {"MC01", FAIL, A2 MC "log=Set transfer timeout to:15000"},
    {"MC01", PASS, A2 MC "$MC_TRANSFER_TIMEOUT=1; $ASCEND_TRANSFER_TIMEOUT=2499"},
    {"MC01", ADVICE, A2 "plan; $MC_TRANSFER_TIMEOUT=60s"},
    {"MC01", FAIL, A2 "plan; $MC_TRANSFER_TIMEOUT=2m"},
    {"MC01", FAIL, A2 "plan; $ASCEND_TRANSFER_TIMEOUT=10s"},
    {"MC01", HIDDEN, A2 "plan; ?ASCEND_TRANSFER_TIMEOUT="},
    {"MC01", HIDDEN, A2 "plan; $ASCEND_TRANSFER_TIMEOUT=20000; ?MC_TRANSFER_TIMEOUT="},
    {"MC01", HIDDEN, A2 "plan; $ASCEND_CONNECT_TIMEOUT=10000; unread=more.sh"},
    {"MC01", FAIL, A2 "plan; $ASCEND_TRANSFER_TIMEOUT=20000; unread=more.sh"},
    {"MC01", PASS, A2 "plan; ?ASCEND_BASE_PORT="},
    {"MC01", SILENT, "none*0; plan; $HCCL_BUFFSIZE=1"},
    {"MC02", PASS, A2 MC "$HCCL_RDMA_TIMEOUT=18; $ASCEND_TRANSFER_TIMEOUT=7517"},
    {"MC02", ADVICE, A2 MC "$HCCL_RDMA_TIMEOUT=18; $ASCEND_TRANSFER_TIMEOUT=7516"},
    {"MC02", ADVICE, A2 MC "$HCCL_INTRA_ROCE_ENABLE=1"},
    {"MC02", ADVICE, A2 TWO_SERVERS "; plan; $ASCEND_TRANSFER_TIMEOUT=10000"},
    {"MC02", ADVICE, A2 MC A2 MC "$ASCEND_BASE_PORT=1"},
    {"MC02", ADVICE, A3 PODS("1", "2") "; plan; $ASCEND_TRANSFER_TIMEOUT=10000"},
    {"MC02", PASS, A3 PODS("1", "1") "; plan; $ASCEND_TRANSFER_TIMEOUT=10000"},
    {"MC02", HIDDEN, A3 TWO_SERVERS "; plan; $ASCEND_TRANSFER_TIMEOUT=10000"},
    {"MC02", HIDDEN, A2 MC "$ASCEND_TRANSFER_TIMEOUT=10000"},
    {"MC02", PASS, A2 MC "$ASCEND_TRANSFER_TIMEOUT=31000"},
    {"MC02", FAIL, A2 "plan; $HCCL_RDMA_TIMEOUT=21; $HCCL_RDMA_RETRY_CNT=1"},
    {"MC02", FAIL, A3 "1@0; $HCCL_RDMA_TIMEOUT=4"},
    {"MC02", PASS, A3 "1@0; $HCCL_RDMA_TIMEOUT=20"},
    {"MC02", PASS, T910 "1@0; $HCCL_RDMA_TIMEOUT=24"},
    {"MC02", FAIL, T910 "1@0; $HCCL_RDMA_TIMEOUT=25"},
    {"MC02", PASS, A950 "1@0; $HCCL_RDMA_TIMEOUT=31"},
    {"MC02", ADVICE, A950 MC "$HCCL_RDMA_TIMEOUT=0"},
    {"MC02", UNSEEN, "none*0; plan; $HCCL_RDMA_TIMEOUT=21"},
    {"MC02", FAIL, "none*0; plan; $HCCL_RDMA_TIMEOUT=99"},
    {"MC02", FAIL, A2 "plan; $HCCL_RDMA_RETRY_CNT=8"},
    {"MC03", ADVICE, A2 MC "$ASCEND_AUTO_CONNECT=true; cann=9.0.0"},
    {"MC03", PASS, A2 MC "$ASCEND_AUTO_CONNECT=1; cann=9.0.RC1"},
    {"MC03", FAIL, A2 MC "$ASCEND_AUTO_CONNECT=1; cann=8.5.0"},
    {"MC03", PASS, A2 MC "cann=8.5.0"},
    {"MC03", UNSEEN, A2 "cann=9.0.0;" MC "$ASCEND_AUTO_CONNECT=1"},
    {"MC04", PASS, A3 "driver=26.0.rc1;" MC "$ASCEND_ENABLE_USE_FABRIC_MEM=1; cann=9.0.0"},
    {"MC04", FAIL, A3 "driver=25.5.0;" MC "$ASCEND_ENABLE_USE_FABRIC_MEM=1; cann=9.0.0"},
    {"MC04", FAIL, A3 "driver=26.0.0;" MC "log=use_fabric_mem=1; cann=8.5.0"},
    {"MC04", FAIL, A2 MC "$ASCEND_GLOBAL_RESOURCE_CONFIG={\"fabric_memory\":{}}"},
    {"MC04", ADVICE, A3 "driver=26.0.0;" MC "$MOONCAKE_MASTER=m; cann=9.0.0"},
    {"MC05", PASS, A2 MC "$ASCEND_USE_ASYNC_TRANSFER=1; cann=8.5.0"},
    {"MC05", FAIL, A2 "cann=8.3.RC1; plan; $ASCEND_USE_ASYNC_TRANSFER=0"},
    {"MC06", PASS, A2 MC "$MC_USE_TENT=1; cann=9.2.0"},
    {"MC06", FAIL, A2 MC "$MC_USE_TEV1=1; cann=9.1.9"},
    {"MC07", PASS, A2 MC "hccn.conf=present"},
    {"MC07", FAIL, A2 "hccn.conf=present;" MC "hccn.conf=absent"},
    {"MC07", UNSEEN, "none*0; hccn.conf=absent; plan; $ASCEND_BASE_PORT=1"},
    {"MC08", PASS, A2 MC "$ASCEND_BUFFER_POOL=4:8"},
    {"MC08", ADVICE, A2 MC "$ASCEND_BUFFER_POOL=4:16"},
    {"MC08", FAIL, A2 MC "$ASCEND_BUFFER_POOL=4:"},
    {"MC09", PASS, A2 MC "$ASCEND_BUFFER_POOL=0:0; $ASCEND_USE_ASYNC_TRANSFER=1"},
    {"MC09", FAIL, A2 MC "$ASCEND_BUFFER_POOL=4:8; $ASCEND_USE_ASYNC_TRANSFER=0"},
    {"MC10", PASS, A2 MC "$HCCL_INTRA_ROCE_ENABLE=0; $HCCL_INTRA_PCIE_ENABLE=0"},
    {"MC10", PASS, A2 MC "$HCCL_INTRA_ROCE_ENABLE=1; $HCCL_INTRA_PCIE_ENABLE=0"},
    {"MC10", PASS, A2 MC "$HCCL_INTRA_PCIE_ENABLE=1"},
    {"MC10", PASS, A3 MC "$HCCL_INTRA_ROCE_ENABLE=0"},
    {"MC10", FAIL, A2 MC "$HCCL_INTRA_ROCE_ENABLE=0"},
    {"MC10", FAIL, T910 "1@0; $HCCL_INTRA_PCIE_ENABLE=0"},
    {"MC10", FAIL, A2 "plan; $HCCL_INTRA_ROCE_ENABLE=1; $HCCL_INTRA_PCIE_ENABLE=1"},
    {"MC10", UNSEEN, "none*0; plan; $HCCL_INTRA_ROCE_ENABLE=1; $HCCL_INTRA_PCIE_ENABLE=1"},
    {"MC10", FAIL, A2 MC "$HCCL_INTRA_ROCE_ENABLE=true"},
    {"MC11", PASS, A2 MC "$ASCEND_RDMA_TC=252; $HCCL_RDMA_TC=1; $HCCL_RDMA_SL=7"},
    {"MC11", FAIL, A2 MC "$HCCL_RDMA_TC=256"},
    {"MC11", FAIL, A2 "plan; $HCCL_RDMA_TC=130"},
    {"MC11", FAIL, A2 MC "$ASCEND_RDMA_SL=8"},
    {"MC11", ADVICE, A2 MC A2 MC "$ASCEND_RDMA_SL=3"},
    {"MC12", PASS, A2 "1@2; mooncake=yes; busy ports=20000-20299"},
    {"MC12", FAIL, A2 "1@2; mooncake=yes; busy ports=100-300 20200-20300"},
    {"MC12", FAIL, A2 "busy ports=none; plan; $ASCEND_BASE_PORT=65000"},
    {"MC13", PASS, A2 MC "log=register mem addr:0x200000, length:1, mem type:device"},
    {"MC13", FAIL, A2 MC "log=register mem addr:0x300000, length:1, mem type:device"},
    {"MC13", HIDDEN, A2 MC "log=register mem addr:0x300000, length:1, mem type:host"},
    {"MC13", FAIL, A2 MC "log=register mem addr:0x300000, length:1, mem type:0"},
    {"MC13", FAIL, A2 MC "log=register mem addr:0x200000, length:1, mem type:device; log=Register mem ret: 103900"},
    {"MC13", ADVICE, A2 MC A2 MC "log=register mem addr:0x300000, length:1, mem type:device"},
    {"MC13", PASS, A2 MC "$HCCL_INTRA_ROCE_ENABLE=1; log=register mem addr:0x300000, length:1, mem type:device"},
    {"MC14", PASS, A2 MC "log=Success to initialize adxl engine:10.0.0.1:20000"},
    {"MC14", FAIL, A2 MC "log=Call acl failed, detail: x; log=cannot allocate local segment"},
    {"MC14", HIDDEN, A2 MC "log=Call acl failed, detail: x"},
    {"MC14", PASS, A2 MC "log=set segment desc: x"},
    {"MC14", FAIL, A2 MC "log=aclrtGetDevice failed, ret: 107002"},
    {"MC15", PASS, A2 MC "$ASCEND_THREAD_POOL_SIZE=16; $ASCEND_GLOBAL_RESOURCE_CONFIG={}"},
    {"MC15", FAIL, A2 MC "$ASCEND_THREAD_POOL_SIZE=17"},
    {"MC15", FAIL, A2 MC "$ASCEND_ENABLE_USE_FABRIC_MEM=0"},
    {"MC15", FAIL, A2 MC "$ASCEND_GLOBAL_RESOURCE_CONFIG=[]"},
    {"MC15", FAIL, A2 MC "$MC_CUSTOM_TOPO_JSON=/t; topology file=absent"},
    {"MC15", FAIL, A2 MC "$ASCEND_AUTO_CONNECT=true"},
    {"MC15", FAIL, A2 MC "$ASCEND_CONNECT_TIMEOUT=10s"},
    {"MC15", FAIL, A2 MC "$ASCEND_USE_SHORT_CONNECTION=true"},
    {"MC15", FAIL, A2 "plan; ?ASCEND_AUTO_CONNECT=; $ASCEND_THREAD_POOL_SIZE=17"},
    {"MC15", HIDDEN, A2 "plan; ?ASCEND_AUTO_CONNECT="},
    {"MC16", PASS, A2 MC "1@1; lease=10001"},
    {"MC16", PASS, A2 MC "1@1; lease=11s"},
    {"MC16", ADVICE, A2 MC "1@1; lease=10000"},
    {"MC16", HIDDEN, A2 MC "$ASCEND_BASE_PORT=1"},

    {"driver", PASS, A2 "driver=1.0;" A2 "driver=1.0;" A3 "driver=2.0"},
    {"driver", FAIL, THREE(A2, "driver=1.0", "driver=1.1")},
    {"driver", FAIL, A2 "driver=1.0;" A2 "driver=1.1"},
    {"driver", UNSEEN, THREE(A2, "driver=1.0", "kernel=1")},
    {"driver", PASS, A2 "driver=1.0; 1@0:j;" A2 "driver=1.0; 1@0:j;" A2 "driver=2.0; 1@0:k;" A2 "driver=2.0; 1@0:k"},
    {"firmware", PASS, THREE(A2, "firmware=7", "firmware=7")},
    {"firmware", FAIL, THREE(A2, "firmware of mlx5_0=7", "firmware of mlx5_0=8")},
    {"cann", PASS, THREE(A2, "cann=8.3", "cann=8.3")},
    {"cann", FAIL, THREE(A2, "cann=8.3", "cann=8.2")},
    {"kernel", PASS, THREE("none*0;", "kernel=5", "kernel=5")},
    {"kernel", FAIL, THREE("none*0;", "kernel=5", "kernel=6")},
    {"mtu", PASS, THREE(A2, "mtu of a=1; mtu of b=2", "mtu of a=1")},
    {"mtu", FAIL, THREE(A2, "mtu of a=9000", "mtu of a=1500")},
    {"link-rate", PASS, A2 "link rate of npu 0=2; link rate of npu 1=2"},
    {"link-rate", FAIL, A2 "link rate of npu 0=2; link rate of npu 1=2; link rate of npu 2=1"},
    {"tls", PASS, THREE(A2, "tls switch of npu 0=1", "tls switch of npu 1=1")},
    {"tls", FAIL, THREE(A2, "tls switch of npu 0=1", "tls switch of npu 1=0")},
    {"device-count", PASS, A2 A2 A3 "Ascend910*16"},
    {"device-count", FAIL, A2 A2 "910B3*7"},
    {"device-count", FAIL, GPUS GPUS "none*0"},
    {"device-count", UNSEEN, "none*0; none*0"},
    {"device-count", PASS, "none*0; none*0; --devices 0"},
    {"device-count", FAIL, GPUS GPUS "--devices 9"},
    {"device-count", HIDDEN, "H100*8"},
    {"device-count", ADVICE, "H100*4; H100*4; H100*4; H100*4; H100*8"},
    {"port-count", PASS, GPUS GPUS "-mlx5_2:1"},
    {"port-count", FAIL, GPUS "H100*8; +mlx5_0:1; -mlx5_1:1"},
    {"port-count", FAIL, GPUS "H100*8"},
    {"port-count", FAIL, GPUS "--ports 3"},
    {"port-count", HIDDEN, "H100*8; H100*8"},
    {"port-count", FAIL, "910B3*1; ports up of npu 0=1; 910B3*1; ports up of npu 0=0"},
    {"port-count", HIDDEN, "910B3*1; ports up of npu 0=1; 910B3*1"},
    {"topology", PASS, THREE(A2, "topology of 8 NPUs=28 HCCS", "topology of 4 NPUs=6 HCCS")},
    {"topology", FAIL, THREE(A2, "topology of 8 NPUs=28 HCCS", "topology of 8 NPUs=21 HCCS")},
    {"interfaces", PASS, GPUS "plan; $NCCL_SOCKET_IFNAME=eth"},
    {"interfaces", PASS, GPUS "plan; $NCCL_SOCKET_IFNAME=^lo,docker"},
    {"interfaces", FAIL, GPUS "plan; $NCCL_SOCKET_IFNAME=^=lo,eth0,ib0"},
    {"interfaces", FAIL, GPUS "plan; $NCCL_SOCKET_IFNAME==eth"},
    {"interfaces", FAIL, GPUS "plan; $NCCL_SOCKET_IFNAME=bond0"},
    {"interfaces", ADVICE, GPUS "plan; $NCCL_SOCKET_IFNAME=bond0,eth0"},
    {"interfaces", FAIL, GPUS "plan; $GLOO_SOCKET_IFNAME=bond0,eth0"},
    {"interfaces", FAIL, GPUS "conf NCCL_SOCKET_IFNAME=bond0"},
    {"interfaces", PASS, GPUS "conf NCCL_SOCKET_IFNAME=bond0; $NCCL_SOCKET_IFNAME=bond1; plan; $NCCL_SOCKET_IFNAME=ib0"},
    {"interfaces", FAIL, GPUS "1@0:j; interfaces=lo net1; $NCCL_SOCKET_IFNAME=eth0"},
    {"interfaces", FAIL, A2 "interfaces=lo; 1@0; $HCCL_SOCKET_IFNAME=eth0"},
    {"interfaces", HIDDEN, GPUS "plan; ?NCCL_SOCKET_IFNAME="},
    {"interfaces", HIDDEN, GPUS "kernel=1"},
    {"adapters", PASS, GPUS "plan; $NCCL_IB_HCA=mlx5"},
    {"adapters", PASS, GPUS "plan; $NCCL_IB_HCA==mlx5_0:1,mlx5_1::0"},
    {"adapters", PASS, GPUS "plan; $NCCL_IB_HCA=^mlx5_1,mlx5_7"},
    {"adapters", FAIL, GPUS "plan; $NCCL_IB_HCA=^mlx5"},
    {"adapters", FAIL, GPUS "plan; $NCCL_IB_HCA=mlx5_0:2"},
    {"adapters", FAIL, GPUS "-mlx5_2:1; plan; $NCCL_IB_HCA=mlx5_0,mlx5_2"},
    {"adapters", FAIL, "H100*8; +mlx5_10:1; plan; $NCCL_IB_HCA==mlx5_1"},
    {"adapters", SILENT, "H100*8; plan; $NCCL_IB_HCA=mlx5; $NCCL_IB_DISABLE=1"},
    {"adapters", SILENT, "H100*8; 2@0:j; $NCCL_IB_HCA=mlx5"},
    {"rdma-on", PASS, GPUS "plan; $NCCL_IB_DISABLE=0"},
    {"rdma-on", FAIL, GPUS "plan; $NCCL_IB_DISABLE=1"},
    {"rdma-on", FAIL, GPUS "$NCCL_NET=socket"},
    {"rdma-on", FAIL, GPUS "1@0:j;" GPUS "1@0:j; conf NCCL_IB_DISABLE=1"},
    {"rdma-on", FAIL, GPUS "1@0:j;" GPUS "1@0:j; verbs=absent"},
    {"rdma-on", HIDDEN, GPUS "plan; $NCCL_IB_DISABLE=1; $NCCL_NET_PLUGIN=ucx"},
    {"rdma-on", SILENT, GPUS "2@0:j; $NCCL_IB_DISABLE=1"},
    {"rdma-on", SILENT, "H100*8; -mlx5_0:1; plan; $NCCL_IB_DISABLE=1"},
    {"rdma-on", SILENT, "H100*8; +rdmap0s6:1; link layer of rdmap0s6=Unknown; plan; $NCCL_IB_DISABLE=1"},
    {"settings", PASS, THREE(A2, "1@0:j; $NCCL_ALGO=a; $HCCL_IF_IP=1", "1@0:j; $NCCL_ALGO=a; $HCCL_IF_IP=2")},
    {"settings", FAIL, THREE(A2, "1@0:j; $HCCL_BUFFSIZE=200", "1@0:j")},
    {"rank-table", PASS, A2 "address of npu 1=10.0.0.1;" TABLE(SERVER("x", DEVICE(0, 1, "10.0.0.1")))},
    {"rank-table", FAIL, A2 "address of npu 1=10.0.0.2;" TABLE(SERVER("h0", DEVICE(0, 1, "10.0.0.1")))},
    {"rank-table", FAIL, A2 TABLE(SERVER("h0", DEVICE(0, 8, "")))},
    {"rank-table", FAIL, TABLE(SERVER("x", DEVICE(0, 0, "") "," DEVICE(2, 1, "")))},
    {"rank-table", FAIL, TABLE(SERVER("x", DEVICE(0, 0, "10.0.0.1") "," DEVICE(1, 1, "10.0.0.1")))},
    {"rank-table", UNSEEN, "{'rank_list':[{'rank_id':0,'local_id':0,'device_id':0}]}"},
    {"rank-table", UNSEEN, "{'server_group_list':[" TABLE(SERVER("x", DEVICE(0, 0, ""))) "]}"},
    {"fabric", PASS, PINGS("a", "b", "lost 1 of 3 in 50000 ns") ";" PINGS("b", "a", "lost 0 of 3 in 150000 ns")},
    {"fabric", FAIL, PINGS("a", "b", "lost 0 of 3 in 50000 ns") ";" PINGS("b", "a", "lost 0 of 3 in 150001 ns")},
    {"fabric", FAIL, PINGS("a", "b", "lost 2 of 3 in 50000 ns") ";" PINGS("b", "a", "lost 0 of 3 in 50000 ns")},
    {"fabric", UNSEEN, PINGS("a", "b", "error: busy") ";" PINGS("b", "a", "lost 0 of 3 in 50000 ns")},
};
// clang-format on

TEST(each_case_gets_its_result)
{
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer seen = {0};
        int result = result_of(cases[i].rule, cases[i].set_up, &seen);
        if (result != cases[i].result)
            printf("# %d: %s gives %d for %s: %s\n", ++wrong, cases[i].rule, result,
                   cases[i].set_up, buffer_text(&seen));
        buffer_free(&seen);
    }
    assert_int_equal(wrong, 0);
}

TEST(each_rule_that_can_be_seen_has_a_case_on_both_sides)
{
    for (const struct check_rule *rule = check_rules; rule->id; rule++) {
        unsigned results = 0;
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            results |= strcmp(cases[i].rule, rule->id) == 0 && cases[i].result >= 0
                           ? 1U << cases[i].result
                           : 0;
        if (rule->check == cannot_be_seen)
            assert_int_equal(results, 1 << HIDDEN);
        else
            assert_true(results & 1 << PASS && results & (1 << FAIL | 1 << ADVICE));
    }
}

TEST(only_hosts_that_are_at_fault_are_suspects)
{
    // clang-format off
    static const struct {
        const char *rule, *set_up, *suspects;
    } failures[] = {
        {"device-count", "H100*7; H100*8; H100*7; none*0", "<h0><h2><h3>"},
        {"device-count", "H100*7; H100*7; --devices 8", "<h0><h1>"},
        {"kernel", THREE(A2, "kernel=5", "kernel=6"), "<h1>"},
        {"kernel", A2 "kernel=5;" A2 "kernel=6", ""},
        {"interfaces", GPUS "H100*8; interfaces=lo eth1; plan; $NCCL_SOCKET_IFNAME=eth0", "<h1>"},
        {"interfaces", GPUS GPUS "plan; $NCCL_SOCKET_IFNAME=eth7", ""},
        {"rdma-on", GPUS "1@0:j; $NCCL_IB_DISABLE=1;" GPUS "1@0:j", ""},
        {"MC01", A2 MC "$ASCEND_TRANSFER_TIMEOUT=15000", ""},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        struct buffer seen = {0};
        assert_int_equal(result_of(failures[i].rule, failures[i].set_up, &seen), FAIL);
        assert_string_equal(strchrnul(buffer_text(&seen), '<'), failures[i].suspects);
        buffer_free(&seen);
    }
}

TEST(msprof_parts_chips_that_share_an_os_by_their_physical_ids)
{
    struct set_up set_up = {0};
    struct msprof_passes passes;
    struct strings caveats = {0};
    struct buffer error = {0};
    feed_start(&set_up.model, 0);
    add_host(&set_up, "Ascend910", 3);
    for (int i = 0; i < 3; i++)
        set_up.npus[i].index = i + 1; /* so the pair 2 and 3 has the logic ids 1 and 2 */
    add_fact(&set_up, 0, "glibc", "2.28");
    end_host(&set_up);
    struct msprof_devices npus = msprof_devices_of(set_up.model.hosts);
    struct msprof_wishes wishes = {.collect = "cpu,memory"};
    facts_add(&wishes.given, "--sys-devices", "1,2");
    assert_true(msprof_plan(&wishes, PRODUCT_A3, &npus, &passes, &error));
    assert_int_equal(passes.count, 2);
    msprof_caveats(&passes, set_up.model.hosts, &caveats);
    assert_int_equal(caveats.count, 1);
    assert_contains(caveats.items[0], "19329");
    strings_free(&caveats);
    add_fact(&set_up, 0, "glibc", "2.34");
    msprof_caveats(&passes, set_up.model.hosts, &caveats);
    assert_int_equal(caveats.count, 0);
    msprof_passes_free(&passes);
    facts_free(&wishes.given);
    ids_free(&npus.logic_ids);
    engine_close(&set_up.model);
}

TEST(logic_ids_are_read_from_the_map_and_not_counted)
{
    static const char map[] = "\tNPU ID   Chip ID   Chip Logic ID   Chip Name\n"
                              "\t1792     0         1               Ascend 310P3\n"
                              "\t1792     1         -               Mcu\n"
                              "\t32896    0         0               Ascend 310P3\r\n";
    assert_int_equal(npu_smi_logic_id(map, 1792, 0), 1);
    assert_int_equal(npu_smi_logic_id(map, 32896, 0), 0);
    assert_int_equal(npu_smi_logic_id(map, 1792, 1), -1);
    assert_int_equal(npu_smi_logic_id("NPU ID  Slot ID  Chip ID\n0  0  5\n", 0, 0), -1);
}

static const char script[] =
    "#!/bin/sh\r\nN=20\r\nexport HCCL_A=\"x $N\"'$N' HCCL_B=${U:-7}; HCCL_C=a#b # HCCL_D=1\r\n"
    "HCCL_E = 'two\r\nlines'\r\necho HCCL_F=1\r\nexport HCCL_G=$(id -u) \\\r\n  HCCL_H={\"a\": "
    "1}\r\n"
    "HCCL_I=1\r\nunset HCCL_I\r\nSECRET=1\r\nf() { cat <<E && x; }\nE\nHCCL_B=8$HCCL_B";

TEST(a_script_is_read_as_a_shell_would_but_not_run)
{
    struct facts found = {0};
    struct strings unread = {0};
    struct buffer text = {0};
    assert_true(
        read_variables_file(file_holding(script, sizeof script - 1), &found, &unread, &text));
    for (int i = 0; i < found.keys.count - 1; i++)
        buffer_printf(&text, "%s=%s|", found.keys.items[i], found.values.items[i]);
    assert_string_equal(
        text.data,
        "$HCCL_A=x 20$N|$HCCL_C=a#b|$HCCL_E=two lines|?HCCL_G=|$HCCL_H={\"a\": 1}|$HCCL_B=87|");
    assert_int_equal(unread.count, 1);
    assert_contains(unread.items[0], "HCCL_G");
    facts_free(&found);
    strings_free(&unread);
    buffer_free(&text);
}

TEST(what_may_not_run_is_in_doubt_and_what_follows_it_is_not)
{
    static const char *const doubtful[] = {
        "if true; then export HCCL_A=1; fi",
        "if false; then\n  export HCCL_A=1\nfi",
        "if a\nthen :\nelif b; then :\nelse\n HCCL_A=1\nfi # done",
        "[ -n \"$X;\" ] && export HCCL_A=1",
        "test -e x 2>&1 ||\n  export HCCL_A=1",
        "[[ $X ]] && { echo '}'; export HCCL_A=1; }",
        "X=1 || HCCL_A=1",
        "for i in 1 2; do HCCL_A=$i; done > log",
        "case $X in\n a|b) export HCCL_A=1 ;;\n *) ;;\nesac",
        "set_up() {\n export HCCL_A=1\n}",
        "HCCL_A=1\nif x; then unset HCCL_A; fi",
        "if x; then N=1; fi\nHCCL_A=$N",
        "ssh node <<-'END'\n\texport HCCL_A=1\n\tit's then\n\tEND ",
        "declare -x OLDPWD\ndeclare -x HCCL_A=$'it\\'s\\nlong'",
        "python -c '\nif x:\n  y'\necho $((1 << 2)); x && HCCL_A=1",
    };
    for (size_t i = 0; i < COUNT_OF(doubtful); i++) {
        struct facts found = {0};
        struct strings unread = {0};
        struct buffer text = {0}, error = {0};
        buffer_printf(&text, "%s\nX=1 && export HCCL_B=2; cd /; HCCL_C=3\n", doubtful[i]);
        assert_true(
            read_variables_file(file_holding(text.data, text.length), &found, &unread, &error));
        if (!fact(&found, "?HCCL_A") || fact(&found, "$HCCL_A") || unread.count != 1 ||
            !fact_is(&found, "$HCCL_B", "2") || !fact_is(&found, "$HCCL_C", "3"))
            fail_msg("%s", doubtful[i]);
        facts_free(&found);
        strings_free(&unread);
        buffer_free(&text);
    }
}

TEST(damaged_plans_are_checked_or_refused_by_name)
{
    char table[] = PODS("1", "2");
    struct buffer text = {0}, error = {0};
    int read = 0;
    for (char *quote; (quote = strchr(table, '\''));)
        *quote = '"';
    for (int round = 0; round < 4000; round++) {
        struct set_up set_up = {
            .plan = {.variables = &set_up.planned, .is_json_object = json_is_object}};
        struct strings unread = {0};
        feed_start(&set_up.model, 0);
        add_host(&set_up, "910B3", 2);
        end_host(&set_up);
        chance_damage(&text, round % 2 ? table : script, strlen(round % 2 ? table : script));
        const char *path = file_holding(text.data, text.length);
        buffer_clear(&error);
        if (round % 2 ? read_rank_table(path, NULL, &set_up.plan.layouts, &error)
                      : read_variables_file(path, &set_up.planned, &unread, &error))
            checks_run(&set_up.model, &set_up.plan);
        else
            assert_contains(error.data, path);
        read += !error.length;
        engine_close(&set_up.model);
        layouts_free(&set_up.plan.layouts);
        facts_free(&set_up.planned);
        strings_free(&unread);
    }
    assert_in_range(read, 1000, 3900);
    buffer_free(&text);
    buffer_free(&error);
}

RUN_TESTS(CASE(each_case_gets_its_result),
          CASE(each_rule_that_can_be_seen_has_a_case_on_both_sides),
          CASE(a_script_is_read_as_a_shell_would_but_not_run),
          CASE(only_hosts_that_are_at_fault_are_suspects),
          CASE(what_may_not_run_is_in_doubt_and_what_follows_it_is_not),
          CASE(msprof_parts_chips_that_share_an_os_by_their_physical_ids),
          CASE(logic_ids_are_read_from_the_map_and_not_counted),
          CASE(damaged_plans_are_checked_or_refused_by_name))
