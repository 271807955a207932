/* The host's CPU, memory and network counters. What cannot be read is left out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/metric.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "probes/node/probe.h"

static size_t read_numbers(const char *text, double *numbers, size_t most)
{
    size_t count = 0;
    for (char *end; count < most; text = end) {
        numbers[count] = strtod(text, &end);
        if (end == text)
            break;
        count++;
    }
    return count;
}

static void put_cpu(struct buffer *payload)
{
    enum { IDLE = 3, IO_WAIT = 4, FIELDS = 8 };
    static double last_busy, last_total;
    char text[256];
    double ticks[FIELDS], total = 0, load;
    if (read_small_file("/proc/stat", text, sizeof text) && text_starts_with(text, "cpu ") &&
        read_numbers(text + 4, ticks, FIELDS) == FIELDS) {
        for (int i = 0; i < FIELDS; i++)
            total += ticks[i];
        double busy = total - ticks[IDLE] - ticks[IO_WAIT];
        if (last_total > 0 && total > last_total && busy >= last_busy)
            metric_put(payload, METRIC_CPU_PERCENT,
                       MIN(100, 100 * (busy - last_busy) / (total - last_total)));
        last_busy = busy;
        last_total = total;
    }
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (cpus > 0)
        metric_put(payload, METRIC_CPU_COUNT, (double)cpus);
    if (read_small_file("/proc/loadavg", text, sizeof text) && read_numbers(text, &load, 1))
        metric_put(payload, METRIC_LOAD, load);
}

static bool find_kibibytes(const char *text, const char *label, double *value)
{
    const char *at = strstr(text, label);
    return at && read_numbers(at + strlen(label), value, 1);
}

static void put_memory(struct buffer *payload)
{
    char text[512];
    double total, available;
    if (!read_small_file("/proc/meminfo", text, sizeof text) ||
        !find_kibibytes(text, "MemTotal:", &total))
        return;
    metric_put(payload, METRIC_MEMORY_TOTAL, total * 1024);
    if (find_kibibytes(text, "MemAvailable:", &available))
        metric_put(payload, METRIC_MEMORY_USED, (total - available) * 1024);
}

/* A bond's or bridge's ports would count its traffic a second time. */
static bool counts_own_traffic(const char *interface)
{
    char path[128];
    snprintf(path, sizeof path, "/sys/class/net/%.32s/bonding", interface);
    if (strcmp(interface, "lo") == 0 || access(path, F_OK) == 0)
        return false;
    snprintf(path, sizeof path, "/sys/class/net/%.32s/bridge", interface);
    return access(path, F_OK) != 0;
}

static void put_network(struct buffer *payload)
{
    enum { BYTES = 0, ERRORS = 2, DROPS = 3, SENT = 8, FIELDS = 16 };
    FILE *file = fopen("/proc/net/dev", "re");
    if (!file)
        return;
    double total[FIELDS] = {0}, fields[FIELDS];
    for (char line[512]; fgets(line, sizeof line, file);) {
        char *colon = strchr(line, ':');
        if (!colon || read_numbers(colon + 1, fields, FIELDS) != FIELDS)
            continue;
        *colon = '\0';
        if (counts_own_traffic(text_trim(line)))
            for (int i = 0; i < FIELDS; i++)
                total[i] += fields[i];
    }
    fclose(file);
    metric_put(payload, METRIC_NETWORK_RECEIVED, total[BYTES]);
    metric_put(payload, METRIC_NETWORK_SENT, total[SENT + BYTES]);
    metric_put(payload, METRIC_NETWORK_ERRORS, total[ERRORS] + total[SENT + ERRORS]);
    metric_put(payload, METRIC_NETWORK_DROPS, total[DROPS] + total[SENT + DROPS]);
}

static void sample_host(struct probe *probe)
{
    buffer_put_uint(&probe->payload, METRIC_OF_HOST);
    buffer_put_uint(&probe->payload, 0);
    buffer_put_uint(&probe->payload, (uint64_t)clock_now());
    put_cpu(&probe->payload);
    put_memory(&probe->payload);
    put_network(&probe->payload);
    probe_send(probe, RECORD_METRICS);
}

const struct collector host_collector = {.sample = sample_host};
