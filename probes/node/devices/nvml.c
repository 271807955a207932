/* NVIDIA GPUs, through NVML. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/xid.h"
#include "probes/node/devices/devices.h"
#include "probes/node/devices/vendor_library.h"

enum { NO_PERMISSION = 4, NO_FUNCTION = 13, GPU_LOST = 15, NEEDS_RESET = 16, UNKNOWN_ERROR = 999 };
enum { SM_CLOCK = 1, XID_EVENTS = 0x8, MOST_LINKS = 36 };

#define NVML(name, ...) \
    vendor_call(library, "nvml" name, NO_FUNCTION, (struct arguments){{__VA_ARGS__}})
#define GET(name, ...) NVML("DeviceGet" name, W(handle), __VA_ARGS__)

static void *library, *events;
static bool is_open;

static struct gpu {
    void *handle;
    bool is_registered, was_registered; /* for its Xids: now, and ever */
    bool is_in_use, is_in_trouble;
    struct xid_tally xids;
} gpus[MOST_DEVICES];

static const char *meaning_of(int error)
{
    switch (error) {
    case NO_PERMISSION:
        return "no permission";
    case 9:
        return "the driver is not loaded";
    case GPU_LOST:
        return "the GPU has fallen off the bus";
    case NEEDS_RESET:
        return "the GPU needs a reset";
    case 17:
        return "the system blocks access";
    case 18:
        return "the library and the driver differ: reboot";
    default:
        return "see nvml.h";
    }
}

/* For the calls that end with a pointer to one unsigned number. `which` is -1 where none leads. */
static double number_from(void *handle, const char *name, int which)
{
    char symbol[64];
    unsigned value = 0;
    snprintf(symbol, sizeof symbol, "nvmlDeviceGet%s", name);
    struct arguments with = {{W(handle), which < 0 ? W(&value) : W(which), W(&value)}};
    return vendor_call(library, symbol, NO_FUNCTION, with) ? NAN : (double)value;
}

static void read_quick(void *handle, struct sample *gpu)
{
    unsigned busy[2];
    uint64_t memory[5] = {0x02000028}, reasons;
    double *values = gpu->values;
    if (GET("UtilizationRates", W(busy)) == 0) {
        values[METRIC_UTILIZATION] = busy[0];
        values[METRIC_MEMORY_BANDWIDTH] = busy[1];
    }
    /* The second version leaves out what the driver reserves, as nvidia-smi does. */
    bool is_second = GET("MemoryInfo_v2", W(memory)) == 0;
    if (is_second || GET("MemoryInfo", W(memory)) == 0) {
        values[METRIC_MEMORY_TOTAL] = (double)memory[is_second];
        values[METRIC_MEMORY_USED] = (double)memory[is_second ? 4 : 2];
    }
    if (GET("CurrentClocksEventReasons", W(&reasons)) == 0 ||
        GET("CurrentClocksThrottleReasons", W(&reasons)) == 0)
        values[METRIC_CLOCK_REASONS] = (double)reasons;
    values[METRIC_CLOCK] = number_from(handle, "ClockInfo", SM_CLOCK);
    values[METRIC_POWER] = number_from(handle, "PowerUsage", -1) / 1000;
    values[METRIC_TEMPERATURE] = number_from(handle, "Temperature", 0);
}

struct wanted_field {
    unsigned id;
    enum metric_id metric;
    double scale;
};

enum { MOST_FIELDS = 8 };

/* Adds each to its metric. `scope` is a link's number, or UINT_MAX for all. */
static void add_fields(void *handle, struct sample *gpu, const struct wanted_field *wanted,
                       size_t count, unsigned scope)
{
    struct {
        unsigned id, scope;
        int64_t time, latency;
        int type, error;
        union {
            double real;
            unsigned small;
            uint64_t large;
        };
    } fields[MOST_FIELDS] = {0};
    for (size_t i = 0; i < count; i++) {
        fields[i].id = wanted[i].id;
        fields[i].scope = scope;
    }
    int error = GET("FieldValues", count, W(fields));
    for (size_t i = 0; !error && i < count; i++) {
        int type = fields[i].type;
        double value = type == 0                ? fields[i].real
                       : type >= 2 && type <= 4 ? (double)fields[i].large
                                                : fields[i].small;
        sample_add(gpu, wanted[i].metric, fields[i].error ? NAN : value * wanted[i].scale);
    }
}

static void read_fields(void *handle, struct sample *gpu)
{
    static const struct wanted_field heat[] = {{82, METRIC_MEMORY_TEMPERATURE, 1}},
                                     traffic[] = {{138, METRIC_LINK_SENT, 1024},
                                                  {139, METRIC_LINK_RECEIVED, 1024}};
    add_fields(handle, gpu, heat, COUNT_OF(heat), 0);
    add_fields(handle, gpu, traffic, COUNT_OF(traffic), UINT_MAX);
}

static void read_link_errors(void *handle, struct sample *gpu, unsigned link)
{
    enum { REPLAYS, RECOVERIES, FLIT_CRC, DATA_CRC, COUNTERS };
    /* Blackwell's. 209 is left out as another hop's error, and 215 is the sum of 213 and 214. */
    static const struct wanted_field fields[] = {
        {206, METRIC_LINK_CRC_ERRORS, 1}, {207, METRIC_LINK_CRC_ERRORS, 1},
        {208, METRIC_LINK_CRC_ERRORS, 1}, {210, METRIC_LINK_CRC_ERRORS, 1},
        {211, METRIC_LINK_CRC_ERRORS, 1}, {212, METRIC_LINK_CRC_ERRORS, 1},
        {215, METRIC_LINK_RETRIES, 1}};
    bool has_counters = false;
    uint64_t count;
    for (unsigned counter = 0; counter < COUNTERS; counter++) {
        if (GET("NvLinkErrorCounter", link, counter, W(&count)) != 0)
            continue;
        has_counters = true;
        sample_add(gpu, counter < FLIT_CRC ? METRIC_LINK_RETRIES : METRIC_LINK_CRC_ERRORS,
                   (double)count);
    }
    if (!has_counters)
        add_fields(handle, gpu, fields, COUNT_OF(fields), link);
}

static void read_links(void *handle, struct sample *gpu)
{
    for (unsigned link = 0; link < MOST_LINKS; link++) {
        int is_up = 0;
        if (GET("NvLinkState", link, W(&is_up)) != 0)
            continue;
        sample_add(gpu, METRIC_LINKS_UP, is_up != 0);
        read_link_errors(handle, gpu, link);
    }
}

static void read_processes(void *handle, struct sample *gpu)
{
    struct {
        unsigned pid;
        uint64_t bytes;
        unsigned instances[2];
    } processes[2 * MOST_HOLDERS];
    /* Drivers 535.43 to 535.86 write larger entries for _v3: hence the order, and the room. */
    unsigned count = MOST_HOLDERS;
    int error = GET("ComputeRunningProcesses_v2", W(&count), W(processes));
    error =
        error == NO_FUNCTION ? GET("ComputeRunningProcesses_v3", W(&count), W(processes)) : error;
    gpu->has_holders = !error;
    for (unsigned i = 0; !error && i < MIN(count, MOST_HOLDERS); i++)
        sample_hold(gpu, (int)processes[i].pid,
                    processes[i].bytes == UINT64_MAX ? NAN : (double)processes[i].bytes);
}

static void read_costly(void *handle, struct sample *gpu)
{
    char name[96] = "";
    uint64_t errors;
    unsigned rows[4]; /* for corrected errors and for others; pending; failed */
    struct {
        char old_bus[16];
        unsigned numbers[5];
        char bus[32], spare[4];
    } pci = {0};
    double *values = gpu->values;
    if (GET("Name", W(name), sizeof name - 1) == 0)
        sample_label(gpu, LABEL_NAME, "%s", name);
    values[METRIC_RATED_CLOCK] = number_from(handle, "MaxClockInfo", SM_CLOCK);
    values[METRIC_POWER_LIMIT] = number_from(handle, "EnforcedPowerLimit", -1) / 1000;
    values[METRIC_PCIE_WIDTH] = number_from(handle, "CurrPcieLinkWidth", -1);
    values[METRIC_PCIE_MAX_WIDTH] = number_from(handle, "MaxPcieLinkWidth", -1);
    values[METRIC_PCIE_REPLAYS] = number_from(handle, "PcieReplayCounter", -1);
    for (unsigned type = 0; type < 2; type++)
        if (GET("TotalEccErrors", type, 0, W(&errors)) == 0)
            values[type ? METRIC_ECC_UNCORRECTED : METRIC_ECC_CORRECTED] = (double)errors;
    if (GET("RemappedRows", W(rows), W(rows + 1), W(rows + 2), W(rows + 3)) == 0) {
        values[METRIC_REMAPPED_ROWS] = (double)rows[0] + rows[1];
        values[METRIC_REMAP_TROUBLE] = rows[3] ? 2 : rows[2] != 0;
    }
    if (GET("PciInfo_v3", W(&pci)) == 0)
        round_add_bus(gpu, pci.bus);
    read_fields(handle, gpu);
    read_links(handle, gpu);
    read_processes(handle, gpu);
}

static void receive_xids(void)
{
    struct {
        void *handle;
        uint64_t type, xid;
        unsigned instances[2];
    } event;
    for (int left = 64; events && left > 0 && NVML("EventSetWait_v2", W(events), W(&event), 0) == 0;
         left--)
        for (struct gpu *gpu = gpus; gpu < gpus + MOST_DEVICES; gpu++)
            if (gpu->handle && gpu->handle == event.handle)
                xid_tally_add(&gpu->xids, (long)MIN(event.xid, INT32_MAX));
}

static void read_gpu(struct round *round, int index)
{
    struct gpu *gpu = &gpus[index];
    int error = gpu->handle ? 0 : NVML("DeviceGetHandleByIndex_v2", W(index), W(&gpu->handle));
    void *handle = gpu->handle = error ? NULL : gpu->handle;
    if (handle && events && !gpu->is_registered &&
        NVML("DeviceRegisterEvents", W(handle), XID_EVENTS, W(events)) == 0)
        gpu->is_registered = gpu->was_registered = true;
    struct sample quick = sample_new(PART_GPU, index, SOURCE_QUICK),
                  costly = sample_new(PART_GPU, index, SOURCE_COSTLY);
    error = error ? error : GET("Temperature", 0, W(&(unsigned){0}));
    bool is_lost = error == GPU_LOST || error == NEEDS_RESET || error == UNKNOWN_ERROR;
    quick.values[METRIC_LOST] = is_lost;
    quick.values[METRIC_LAST_XID] = gpu->xids.last ? (double)gpu->xids.last : NAN;
    quick.values[METRIC_XIDS] = gpu->was_registered ? (double)gpu->xids.faults : NAN;
    if (is_lost) {
        sample_label(&quick, LABEL_CODES, "NVML error %d: %s", error, meaning_of(error));
    } else if (!handle) {
        round_problem(round, "gpu %d is not read: NVML error %d: %s", index, error,
                      meaning_of(error));
        return;
    } else {
        read_quick(handle, &quick);
        sample_label(&costly, LABEL_CODES, "%s", "");
    }
    bool is_busy = quick.values[METRIC_UTILIZATION] > 0;
    round_send(round, &quick);
    if (round->is_costly && !is_lost)
        read_costly(handle, &costly);
    if (round->is_costly) {
        gpu->is_in_use = is_busy || costly.holder_count;
        gpu->is_in_trouble = is_lost || gpu->xids.faults ||
                             costly.values[METRIC_REMAP_TROUBLE] > 0 ||
                             costly.values[METRIC_ECC_UNCORRECTED] > 0;
        round_send(round, &costly);
    }
    sample_free(&costly);
}

static bool open_library(struct round *round)
{
    if (!(library = library ? library : dlopen("libnvidia-ml.so.1", RTLD_LAZY)))
        return false;
    int error = NVML("Init_v2", 0);
    if (error) {
        round_problem(round, "GPUs are not read: NVML error %d: %s", error, meaning_of(error));
        return false;
    }
    if (NVML("EventSetCreate", W(&events)) != 0)
        events = NULL;
    return is_open = true;
}

static void close_library(void)
{
    if (events)
        NVML("EventSetFree", W(events));
    NVML("Shutdown", 0);
    for (struct gpu *gpu = gpus; gpu < gpus + MOST_DEVICES; gpu++) {
        gpu->handle = NULL;
        gpu->is_registered = false;
    }
    is_open = false;
}

/* No GPU can be reset while a process has NVML open, and none is reset while it is in use. */
static bool may_want_a_reset(unsigned count)
{
    bool any_in_use = false;
    for (const struct gpu *gpu = gpus; gpu < gpus + count; gpu++) {
        if (gpu->is_in_trouble && !gpu->is_in_use)
            return true;
        any_in_use |= gpu->is_in_use;
    }
    return !any_in_use;
}

static bool read_gpus(struct round *round)
{
    static unsigned most_seen; /* the count may shrink when one is lost */
    static int64_t next_opening;
    int64_t began = clock_now();
    bool was_open = is_open;
    if (!is_open && next_opening && (!round->is_costly || began < next_opening))
        return true;
    if (!is_open && !open_library(round))
        return false;
    unsigned count = 0;
    int error = NVML("DeviceGetCount_v2", W(&count));
    if (error)
        round_problem(round, "GPUs cannot be counted: NVML error %d: %s", error, meaning_of(error));
    most_seen = MIN(MAX(most_seen, count), MOST_DEVICES);
    receive_xids();
    for (int index = 0; index < (int)most_seen; index++)
        if (round_take_device(round, "gpu", index))
            read_gpu(round, index);
    if (round->is_costly && may_want_a_reset(most_seen)) {
        close_library();
        /* Without the persistence daemon, opening can take seconds. */
        next_opening = clock_now() + (was_open ? 0 : 4 * (clock_now() - began));
    }
    return true;
}

const struct backend nvml_backend = {.read = read_gpus, .fallback = &nvidia_smi_backend};
