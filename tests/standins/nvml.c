/* Stands in for libnvidia-ml.so.1. Its layouts were checked against nvml.h 13. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/file.h>

#include "tests/standins/faults.h"

enum { NOT_OPEN = 1, UNSUPPORTED = 3, NOT_LOADED = 9, TIMEOUT = 10, LOST = 15 };

struct memory {
    unsigned long long total, free, used;
};

struct pci {
    char old_bus[16];
    unsigned domain, bus, device, id, subsystem;
    char bus_id[32];
};

struct process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

struct event {
    void *device;
    unsigned long long type, data;
    unsigned gpu_instance, compute_instance;
};

struct field {
    unsigned id, scope;
    long long time, latency;
    int type, error;
    unsigned long long value;
};

static char devices[64];
static int driver; /* open between Init and Shutdown, with a lock that a reset would need */

#define INDEX ((int)((char *)device - devices))
#define IS(fault) (setting(fault "=") == INDEX)
#define GETTER(name, statement, ...)                   \
    int nvmlDeviceGet##name(void *device, __VA_ARGS__) \
    {                                                  \
        if (!driver)                                   \
            return NOT_OPEN;                           \
        hang_if_asked(INDEX);                          \
        if (IS("lost"))                                \
            return LOST;                               \
        statement;                                     \
        return 0;                                      \
    }

int nvmlInit_v2(void)
{
    if (setting("gpus=") < 0 && setting("npus=") < 0)
        return NOT_LOADED;
    const char *path = getenv("STANDIN_FAULTS");
    driver = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return flock(driver, LOCK_SH);
}

int nvmlShutdown(void)
{
    int error = driver ? close(driver) : NOT_OPEN;
    driver = 0;
    return error;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = setting("gpus=") < 0 ? 0 : (unsigned)setting("gpus=");
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = devices + index;
    return setting("lost=") == (int)index ? LOST : 0;
}

int nvmlEventSetCreate(void **set)
{
    *set = devices;
    return 0;
}

int nvmlDeviceRegisterEvents(void *device, unsigned long long types, void *set)
{
    return device && types == 8 && set == devices ? 0 : UNSUPPORTED;
}

int nvmlEventSetWait_v2(void *set, struct event *event, unsigned milliseconds)
{
    static int calls;
    if (set != devices || milliseconds || setting("xid=") < 0 || ++calls != 2)
        return TIMEOUT;
    *event = (struct event){devices + setting("xid="), 8,
                            setting("code=") < 0 ? 79 : (unsigned)setting("code="), 0, 0};
    return 0;
}

static void list_processes(void *device, unsigned *count, struct process *processes)
{
    int pids[] = {setting_for("pid", INDEX), setting_for("other", INDEX)};
    *count = 0;
    for (int i = 0; i < 2; i++)
        if (pids[i] > 0)
            processes[(*count)++] = (struct process){(unsigned)pids[i], 20ULL << 30 >> i, 0, 0};
}

/* Only Blackwell has NVLink's newer fields, and it lacks the older counters. */
static void fill_fields(void *device, int count, struct field *fields)
{
    for (struct field *field = fields; field < fields + count; field++) {
        bool is_known =
            setting("blackwell=") > 0 && field->id >= 206 && field->id <= 215 && field->scope < 18;
        field->type = 3;
        field->error = is_known ? 0 : UNSUPPORTED;
        field->value =
            field->id == 208 && !field->scope && IS("crc") ? (uint64_t)(seconds_now() * 100) : 1;
    }
}

// clang-format off
GETTER(FieldValues, fill_fields(device, count, out), int count, struct field *out)
GETTER(Name, snprintf(name, size, "NVIDIA H100 80GB HBM3"), char *name, unsigned size)
GETTER(UtilizationRates, (out[0] = IS("idle") ? 0 : 98, out[1] = 40), unsigned *out)
GETTER(MemoryInfo, (*out = (struct memory){80ULL << 30, 20ULL << 30, 60ULL << 30}), struct memory *out)
GETTER(Temperature, *out = sensor ? 0 : IS("throttled") ? 91 : 60, int sensor, unsigned *out)
GETTER(ClockInfo, *out = type != 1 ? 2619 : IS("throttled") || IS("idle") ? 800 : 1980, int type, unsigned *out)
GETTER(MaxClockInfo, *out = type == 1 ? 1980 : 2619, int type, unsigned *out)
GETTER(PowerUsage, *out = IS("idle") ? 70000 : 631950, unsigned *out)
GETTER(CurrentClocksThrottleReasons, *out = IS("throttled") ? 0x40 : IS("idle") ? 1 : 4, unsigned long long *out)
GETTER(TotalEccErrors, *out = type || scope ? 0 : 123456, int type, int scope, unsigned long long *out)
GETTER(CurrPcieLinkWidth, *out = IS("narrow") ? 4 : 16, unsigned *out)
GETTER(MaxPcieLinkWidth, *out = 16, unsigned *out)
GETTER(PciInfo_v3, snprintf(out->bus_id, sizeof out->bus_id, "00000000:%02X:00.0", 0xA0 + INDEX), struct pci *out)
GETTER(NvLinkState, if (link >= 18) return UNSUPPORTED; *out = link || !IS("linkdown"), unsigned link, int *out)
GETTER(NvLinkErrorCounter, if (setting("blackwell=") > 0) return UNSUPPORTED; *out = !link && type == 2 && IS("crc") ? (uint64_t)(seconds_now() * 100) : 7, unsigned link, int type, unsigned long long *out)
GETTER(ComputeRunningProcesses_v2, list_processes(device, count, out), unsigned *count, struct process *out)
// clang-format on
