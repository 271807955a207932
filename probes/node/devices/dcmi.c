/*
 * Ascend NPUs, through DCMI. Its structures have grown between drivers, and one call takes no
 * length, so every answer goes into a large zeroed buffer.
 */
#include <stdio.h>
#include <string.h>

#include "probes/node/devices/devices.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/vendor_library.h"
#include "probes/node/worker.h"

#define DRIVER "/usr/local/Ascend/driver/lib64/"
enum { BAD_DEVICE = -8007, NO_DEVICE = -8008, UNSUPPORTED = -8255 };
enum {
    HCCS = 16,
    HCCS_STATUS = 0,
    HCCS_LANES = 1,
    HCCS_COUNTS = 3,
    HCCS_WIDE_COUNTS = 5,
    HCCS_LINKS = 16,
    HCCS_PACKET_BYTES = 20
};
enum { MOST_CODES = 128, HBM = 2 };

#define DCMI(name, ...) vendor_call(library, name, UNSUPPORTED, (struct arguments){{__VA_ARGS__}})
/* The 950 has calls of its own, which take one id in place of a card and a chip. */
#define ASK_EITHER(old, new, ...)                                \
    (memset(&answer, 0, sizeof answer),                          \
     is_950 ? DCMI("dcmiv2_get_" new, W(npu->card), __VA_ARGS__) \
            : DCMI("dcmi_get_" old, W(npu->card), W(npu->chip), __VA_ARGS__))
#define ASK(name, ...) ASK_EITHER(name, name, __VA_ARGS__)

static void *library;
static bool is_950;

static union {
    char text[8192];
    int ints[2048];
    unsigned words[2048];
    uint64_t longs[1024];
} answer;

static struct npu {
    int card, chip, physical_id, logic_id;
} npus[MOST_DEVICES];
static int npu_count;

static const char *meaning_of(int error)
{
    static const char *const meanings[] = {
        [1] = "bad argument",
        [2] = "not permitted: join the driver's group, usually HwHiAiUser",
        [3] = "out of memory",
        [5] = "internal error",
        [6] = "timed out",
        [7] = "bad device id",
        [8] = "no such device",
        [9] = "the driver refused",
        [10] = "cannot send to the device",
        [11] = "no answer from the device",
        [12] = "not ready",
        [13] = "not allowed in a container",
        [17] = "an upgrade is under way",
        [20] = "the device is held by another container or process",
        [23] = "not configured"};
    size_t place = (size_t)(-8000 - (int64_t)error);
    return place < COUNT_OF(meanings) && meanings[place] ? meanings[place]
           : error == UNSUPPORTED                        ? "not supported"
                                                         : "see Huawei's DCMI manual";
}

static double use_of(const struct npu *npu, unsigned what)
{
    return ASK("device_utilization_rate", what, W(&answer)) || answer.words[0] > 100
               ? NAN
               : (double)answer.words[0];
}

static double clock_of(const struct npu *npu, unsigned which)
{
    return ASK("device_frequency", which, W(&answer)) ? NAN : (double)answer.words[0];
}

static void read_quick(const struct npu *npu, struct sample *sample)
{
    enum {
        AI_CORE = 2,
        AI_CPU = 3,
        HBM_BANDWIDTH = 10,
        VECTOR_CORE = 12,
        WHOLE_NPU = 13,
        CLOCK_NOW = 7,
        INVALID_TEMPERATURE = 0x7ffd
    };
    double *values = sample->values;
    values[METRIC_UTILIZATION] = use_of(npu, AI_CORE);
    if (isnan(values[METRIC_UTILIZATION]))
        values[METRIC_UTILIZATION] = use_of(npu, WHOLE_NPU);
    values[METRIC_VECTOR_UTILIZATION] = use_of(npu, VECTOR_CORE);
    values[METRIC_AI_CPU_UTILIZATION] = use_of(npu, AI_CPU);
    values[METRIC_MEMORY_BANDWIDTH] = use_of(npu, HBM_BANDWIDTH);
    values[METRIC_CLOCK] = clock_of(npu, CLOCK_NOW);
    if (ASK("device_temperature", W(&answer)) == 0 && answer.ints[0] < INVALID_TEMPERATURE)
        values[METRIC_TEMPERATURE] = answer.ints[0];
    if (npu->chip == 0 && ASK("device_power_info", W(&answer)) == 0) /* it is the whole card's */
        values[METRIC_POWER] = answer.ints[0] / 10.0;
    if (ASK("device_hbm_info", W(&answer)) == 0 && answer.longs[0]) {
        values[METRIC_MEMORY_TOTAL] = (double)answer.longs[0] * MEBIBYTE;
        values[METRIC_MEMORY_USED] = (double)answer.longs[2] * MEBIBYTE;
        values[METRIC_MEMORY_TEMPERATURE] = answer.ints[6];
    } else if (ASK("device_memory_info_v3", W(&answer)) == 0) { /* a 310P has DDR */
        values[METRIC_MEMORY_TOTAL] = (double)answer.longs[0] * MEBIBYTE;
        values[METRIC_MEMORY_USED] = ((double)answer.longs[0] - (double)answer.longs[1]) * MEBIBYTE;
    }
}

static bool ask_hccs(const struct npu *npu, unsigned what, unsigned size)
{
    return !is_950 && ASK("device_info", HCCS, what, W(&answer), W(&size)) == 0;
}

static void read_hccs(const struct npu *npu, struct sample *sample)
{
    enum { SENT, RECEIVED, CRC_ERRORS, RETRIES };
    if (!ask_hccs(npu, HCCS_STATUS, 12))
        return;
    /* The physical layer is good at 0, and the link layer at 3. A 310P leaves the latter 0. */
    sample->values[METRIC_LINK_FAULT] =
        answer.words[0] || (answer.words[1] && answer.words[1] != 3);
    for (int link = ask_hccs(npu, HCCS_LANES, 132) ? __builtin_popcount(answer.words[0] & 0xffff)
                                                   : 0;
         link > 0; link--) {
        int lanes = answer.words[link] & 1 ? __builtin_popcount(answer.words[link] & 0x1e) : 0;
        sample_add(sample, METRIC_LINKS_UP, lanes > 0);
        sample_add(sample, METRIC_LINK_LANES, lanes);
    }
    bool is_wide = ask_hccs(npu, HCCS_WIDE_COUNTS, 1024);
    if (!is_wide && !ask_hccs(npu, HCCS_COUNTS, 512))
        return;
    /* A 32-bit count of packets wraps in 4 s, so it gives no traffic. */
    for (int i = is_wide ? 0 : CRC_ERRORS * HCCS_LINKS; i < (RETRIES + 1) * HCCS_LINKS; i++) {
        double count = is_wide ? (double)answer.longs[i] : answer.words[i];
        sample_add(sample, (enum metric_id)(METRIC_LINK_SENT + i / HCCS_LINKS),
                   count * (i / HCCS_LINKS <= RECEIVED ? HCCS_PACKET_BYTES : 1));
    }
}

static void read_codes(const struct npu *npu, struct sample *sample)
{
    unsigned codes[MOST_CODES];
    int count = 0;
    struct buffer text = {0};
    int error = ASK_EITHER("device_errorcode_v2", "device_error_code_list", W(&count), W(codes),
                           MOST_CODES);
    for (int i = 0; !error && i < MIN(count, 8); i++)
        buffer_printf(&text, "%s%08X", i ? " " : "", codes[i]);
    if (text.length &&
        ASK_EITHER("device_errorcode_string", "device_error_info", codes[0], W(&answer), 256) == 0)
        buffer_printf(&text, ": %.160s", answer.text);
    sample_label(sample, LABEL_CODES, "%s", buffer_text(&text));
    buffer_free(&text);
}

static void read_costly(const struct npu *npu, struct sample *sample)
{
    enum { CLOCK_RATED = 9, DDR = 0 };
    int count = 0;
    sample->values[METRIC_RATED_CLOCK] = clock_of(npu, CLOCK_RATED);
    if (ASK("device_chip_info", W(&answer)) == 0)
        sample_label(sample, LABEL_NAME, "%.32s", answer.text + 32);
    if ((ASK("device_ecc_info", HBM, W(&answer)) == 0 ||
         ASK("device_ecc_info", DDR, W(&answer)) == 0) &&
        answer.ints[0]) {
        sample->values[METRIC_ECC_CORRECTED] = answer.words[1];
        sample->values[METRIC_ECC_UNCORRECTED] = answer.words[2];
        sample->values[METRIC_REMAPPED_ROWS] = (double)answer.words[5] + answer.words[6];
    }
    if (ASK_EITHER("device_pcie_info_v2", "device_pcie_info", W(&answer)) == 0) {
        char bus[48];
        snprintf(bus, sizeof bus, "%x:%x:%x.%x", answer.words[4], answer.words[5], answer.words[6],
                 answer.words[7]);
        round_add_bus(sample, bus);
    }
    sample->has_holders =
        ASK_EITHER("device_resource_info", "device_proc_mem_info", W(&answer), W(&count)) == 0;
    for (int i = 0; sample->has_holders && i < MIN(count, MOST_HOLDERS); i++)
        sample_hold(sample, answer.ints[4 * i], (double)answer.longs[2 * i + 1]);
    read_codes(npu, sample);
    read_hccs(npu, sample);
}

static void read_port(struct round *round, const struct npu *npu)
{
    enum { NETWORK_GOOD = 0, NETWORK_UNTESTED = 6 };
    struct sample port = sample_new(PART_NPU_PORT, npu->physical_id, SOURCE_COSTLY);
    double counters[ROCE_COUNTERS];
    bool has_counters = ASK("netdev_pkt_stats_info", 0, W(&answer)) == 0;
    for (int i = 0; i < ROCE_COUNTERS; i++)
        counters[i] = has_counters ? (double)answer.longs[i] : NAN;
    roce_add_counters(&port, counters);
    if (ASK("device_network_health", W(&answer)) == 0 && answer.ints[0] != NETWORK_UNTESTED)
        port.values[METRIC_REACHABLE] = answer.ints[0] == NETWORK_GOOD;
    if (has_counters || !isnan(port.values[METRIC_REACHABLE]))
        round_send(round, &port);
    hccn_note_npu(
        &(struct known_npu){npu->physical_id, npu->logic_id, npu->card, is_950, has_counters});
}

static void read_npu(struct round *round, const struct npu *npu)
{
    struct sample quick = sample_new(PART_NPU, npu->physical_id, SOURCE_QUICK),
                  costly = sample_new(PART_NPU, npu->physical_id, SOURCE_COSTLY);
    int error = ASK("device_health", W(&answer));
    bool is_lost =
        error == BAD_DEVICE || error == NO_DEVICE || (!error && answer.words[0] == UINT32_MAX);
    quick.values[METRIC_LOST] = is_lost || !error ? (double)is_lost : NAN;
    quick.values[METRIC_HEALTH] = error || is_lost ? NAN : (double)answer.words[0];
    if (error && is_lost)
        sample_label(&quick, LABEL_CODES, "DCMI error %d: %s", error, meaning_of(error));
    else if (error && error != UNSUPPORTED)
        round_problem(round, "npu %d: DCMI error %d: %s", npu->physical_id, error,
                      meaning_of(error));
    if (!is_lost)
        read_quick(npu, &quick);
    round_send(round, &quick);
    if (!round->is_costly)
        return;
    if (!is_lost)
        read_costly(npu, &costly);
    round_send(round, &costly);
    if (!is_lost)
        read_port(round, npu);
}

static void add_npu(int card, int chip)
{
    int logic_id = card;
    unsigned physical_id = 0;
    bool is_known =
        is_950 ? DCMI("dcmiv2_get_chip_phy_id_by_dev_id", W(card), W(&physical_id)) == 0
               : DCMI("dcmi_get_device_logic_id", W(&logic_id), W(card), W(chip)) == 0 &&
                     DCMI("dcmi_get_device_phyid_from_logicid", W(logic_id), W(&physical_id)) == 0;
    if (npu_count < MOST_DEVICES) {
        npus[npu_count] = (struct npu){
            card, chip, is_known && physical_id <= INT32_MAX ? (int)physical_id : npu_count,
            is_known || is_950 ? logic_id : npu_count};
        npu_count++;
    }
}

/* Card ids are not 0 to n - 1, and a card that fails must not hide the rest. */
static int list_npus(void)
{
    int cards[MOST_DEVICES], count = 0;
    int error = is_950 ? DCMI("dcmiv2_get_device_list", W(cards), W(&count), MOST_DEVICES)
                       : DCMI("dcmi_get_card_list", W(&count), W(cards), MOST_DEVICES);
    for (int i = 0; !error && i < MIN(count, MOST_DEVICES); i++) {
        int chips = 1, others[2];
        if (!is_950 &&
            DCMI("dcmi_get_device_id_in_card", W(cards[i]), W(&chips), W(others), W(others + 1)) !=
                0 &&
            DCMI("dcmi_get_device_num_in_card", W(cards[i]), W(&chips)) != 0)
            chips = 1;
        for (int chip = 0; chip < MIN(chips, 4); chip++)
            add_npu(cards[i], chip);
    }
    return error ? error : npu_count ? 0 : NO_DEVICE;
}

/* A bare SSH command may lack the driver's folders in its loader path, so load what it needs. */
static void *load(void)
{
    static const char *const needed[] = {
        DRIVER "common/libc_sec.so", DRIVER "driver/libmmpa.so", DRIVER "driver/libascend_hal.so",
        DRIVER "driver/libdrvdsmi_host.so", DRIVER "driver/libdsmi_network.so"};
    void *found = dlopen("libdcmi.so", RTLD_LAZY);
    for (size_t i = 0; !found && i < COUNT_OF(needed); i++)
        dlopen(needed[i], RTLD_LAZY | RTLD_GLOBAL);
    found = found ? found : dlopen(DRIVER "driver/libdcmi.so", RTLD_LAZY);
    return found ? found : dlopen("/usr/local/dcmi/libdcmi.so", RTLD_LAZY);
}

static bool start(struct round *round)
{
    if (npu_count || !(library = library ? library : load()))
        return npu_count;
    int error = DCMI("dcmi_init", 0);
    if ((is_950 = error == UNSUPPORTED))
        error = DCMI("dcmiv2_init", 0);
    error = error ? error : list_npus();
    if (error)
        round_problem(round, "NPUs are not read: DCMI error %d: %s", error, meaning_of(error));
    return !error;
}

static bool read_npus(struct round *round)
{
    if (!start(round))
        return false;
    for (const struct npu *npu = npus; npu < npus + npu_count; npu++)
        if (round_take_device(round, "npu", npu->physical_id))
            read_npu(round, npu);
    return true;
}

const struct backend dcmi_backend = {.read = read_npus, .fallback = &npu_smi_backend};
