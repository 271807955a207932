/* The host's CPU, memory and network counters. What cannot be read is left out. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/text.h"
#include "probes/node/files.h"
#include "probes/node/network_counters.h"
#include "probes/node/numbers.h"
#include "probes/node/probe.h"

static void read_cpu(struct sample *host)
{
    enum { IDLE = 3, IO_WAIT = 4, FIELDS = 8 };
    static double last_busy, last_total;
    static int stat_file, load_file;
    char text[256];
    double ticks[FIELDS], total = 0;
    if (file_read_kept(&stat_file, "/proc/stat", text, sizeof text) &&
        text_starts_with(text, "cpu ") && numbers_in(text + 4, ticks, FIELDS) == FIELDS) {
        for (int i = 0; i < FIELDS; i++)
            total += ticks[i];
        double busy = total - ticks[IDLE] - ticks[IO_WAIT];
        if (last_total > 0 && total > last_total && busy >= last_busy)
            host->values[METRIC_CPU_PERCENT] =
                MIN(100, 100 * (busy - last_busy) / (total - last_total));
        last_busy = busy;
        last_total = total;
    }
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    host->values[METRIC_CPU_COUNT] = cpus > 0 ? (double)cpus : NAN;
    if (file_read_kept(&load_file, "/proc/loadavg", text, sizeof text))
        numbers_in(text, &host->values[METRIC_LOAD], 1);
}

/* Every CPU repeats its package's count, so one of each package is read. */
static void read_thermal_throttles(struct sample *host)
{
    enum { MOST_PACKAGES = 16 };
    static int cpu_of[MOST_PACKAGES]; /* 1 + its number */
    static bool searched;
    for (int cpu = 0; !searched && cpu < host->values[METRIC_CPU_COUNT]; cpu++) {
        int package = number_as_index(
            number_in_file("/sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu));
        cpu_of[MAX(package, 0) % MOST_PACKAGES] = 1 + cpu;
    }
    searched = true;
    for (int package = 0; package < MOST_PACKAGES; package++)
        if (cpu_of[package])
            sample_add(host, METRIC_CPU_THERMAL_THROTTLES,
                       number_in_file(
                           "/sys/devices/system/cpu/cpu%d/thermal_throttle/package_throttle_count",
                           cpu_of[package] - 1));
}

static void read_memory(struct sample *host)
{
    static int file;
    char text[512];
    if (!file_read_kept(&file, "/proc/meminfo", text, sizeof text))
        return;
    double total = host->values[METRIC_MEMORY_TOTAL] = 1024 * number_after(text, "MemTotal:");
    host->values[METRIC_MEMORY_USED] = total - 1024 * number_after(text, "MemAvailable:");
}

static double pressure_in(int *file, const char *path)
{
    char text[128];
    return file_read_kept(file, path, text, sizeof text)
               ? MICROSECOND * number_after(text, "total=")
               : NAN;
}

/* A bond's or bridge's ports would count its traffic a second time. */
static void add_interface(const char *name, const struct sample *counters, void *host)
{
    char bond[128], bridge[128];
    snprintf(bond, sizeof bond, "/sys/class/net/%.32s/bonding", name);
    snprintf(bridge, sizeof bridge, "/sys/class/net/%.32s/bridge", name);
    for (enum metric_id id = access(bond, F_OK) && access(bridge, F_OK) ? METRIC_RECEIVED
                                                                        : METRIC_COUNT;
         id <= METRIC_DROPS; id++)
        sample_add(host, id, counters->values[id]);
}

static void read_network(struct sample *host)
{
    static int last_count = -1, file;
    int count = network_counters_each(add_interface, host);
    /* An interface that arrives brings its past along. A gap in the totals hides that jump. */
    for (enum metric_id id = METRIC_RECEIVED;
         last_count >= 0 && count != last_count && id <= METRIC_DROPS; id++)
        host->values[id] = NAN;
    last_count = count;

    enum { RETRANSMITTED = 11 };
    char text[4096];
    double tcp[RETRANSMITTED + 1];
    const char *names =
        file_read_kept(&file, "/proc/net/snmp", text, sizeof text) ? strstr(text, "\nTcp:") : NULL;
    const char *values = names ? strstr(names + 1, "\nTcp:") : NULL;
    if (values && numbers_in(values + strlen("\nTcp:"), tcp, COUNT_OF(tcp)) == COUNT_OF(tcp))
        host->values[METRIC_RETRANSMITS] = tcp[RETRANSMITTED];
}

static void sample_host(struct probe *probe)
{
    static int pressures[3];
    struct sample host = sample_new(PART_HOST, 0, SOURCE_QUICK);
    read_cpu(&host);
    read_thermal_throttles(&host);
    read_memory(&host);
    read_network(&host);
    host.values[METRIC_CPU_PRESSURE] = pressure_in(&pressures[0], "/proc/pressure/cpu");
    host.values[METRIC_MEMORY_PRESSURE] = pressure_in(&pressures[1], "/proc/pressure/memory");
    host.values[METRIC_IO_PRESSURE] = pressure_in(&pressures[2], "/proc/pressure/io");
    probe_send_sample(probe, &host);
}

const struct collector host_collector = {.sample = sample_host};
