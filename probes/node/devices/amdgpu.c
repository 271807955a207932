/*
 * AMD GPUs, from amdgpu's sysfs. Two of its files are left alone: reading xgmi_error clears the
 * hardware's count and can write to the kernel's log, and gpu_metrics changes its layout with
 * each generation.
 */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/old_glibc.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "probes/node/devices/devices.h"
#include "probes/node/numbers.h"

USE_OLDEST(glob);

#define KFD "/sys/class/kfd/kfd"
enum { AMD = 0x1002 };

static struct gpu {
    char bus[16], folder[96], sensors[160];
} gpus[MOST_DEVICES];
static int gpu_count;

/* Its text, or "". Valid until the next call. */
static char *text_in(const char *folder, const char *name)
{
    static char text[16384];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (!read_small_file(path, text, sizeof text))
        *text = '\0';
    return text;
}

static int by_bus(const void *left, const void *right)
{
    return strcmp(((const struct gpu *)left)->bus, ((const struct gpu *)right)->bus);
}

static void add_gpu(const char *folder)
{
    char *place = realpath(folder, NULL), pattern[128];
    struct gpu gpu = {0};
    snprintf(gpu.bus, sizeof gpu.bus, "%s", place ? strrchr(place, '/') + 1 : "");
    snprintf(gpu.folder, sizeof gpu.folder, "%s", folder);
    snprintf(pattern, sizeof pattern, "%s/hwmon/hwmon*", gpu.folder);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        snprintf(gpu.sensors, sizeof gpu.sensors, "%s", found.gl_pathv[0]);
    globfree(&found);
    free(place);
    int at = 0;
    while (at < gpu_count && by_bus(&gpus[at], &gpu) != 0)
        at++;
    if (at < MOST_DEVICES) {
        gpus[at] = gpu;
        gpu_count = MAX(gpu_count, at + 1);
    }
}

/* They are numbered by PCI address, as amd-smi does, and keep their numbers when one is lost. */
static void find_gpus(void)
{
    bool is_first = !gpu_count;
    glob_t cards = {0};
    if (glob("/sys/class/drm/card*[0-9]/device", 0, NULL, &cards) == 0)
        for (size_t i = 0; i < cards.gl_pathc; i++)
            if (strtol(text_in(cards.gl_pathv[i], "vendor"), NULL, 16) == AMD &&
                *text_in(cards.gl_pathv[i], "mem_info_vram_total"))
                add_gpu(cards.gl_pathv[i]);
    globfree(&cards);
    if (is_first)
        qsort(gpus, (size_t)gpu_count, sizeof *gpus, by_bus);
}

static double sensor(const struct gpu *gpu, const char *name, const char *otherwise)
{
    double value = number_in_file("%s/%s", gpu->sensors, name);
    return isnan(value) && otherwise ? number_in_file("%s/%s", gpu->sensors, otherwise) : value;
}

static void read_quick(const struct gpu *gpu, double *values)
{
    values[METRIC_UTILIZATION] = number_in_file("%s/gpu_busy_percent", gpu->folder);
    values[METRIC_MEMORY_BANDWIDTH] = number_in_file("%s/mem_busy_percent", gpu->folder);
    values[METRIC_MEMORY_USED] = number_in_file("%s/mem_info_vram_used", gpu->folder);
    values[METRIC_MEMORY_TOTAL] = number_in_file("%s/mem_info_vram_total", gpu->folder);
    values[METRIC_CLOCK] = sensor(gpu, "freq1_input", NULL) / 1e6;
    values[METRIC_POWER] = sensor(gpu, "power1_average", "power1_input") / 1e6;
    values[METRIC_TEMPERATURE] =
        sensor(gpu, "temp2_input", "temp1_input") / 1e3; /* else the edge */
    values[METRIC_MEMORY_TEMPERATURE] = sensor(gpu, "temp3_input", NULL) / 1e3;
}

/* Lines such as "1: 2100Mhz *", where the star marks the present one. */
static void read_clock_levels(const struct gpu *gpu, double *rated, double *present)
{
    for (char *rest = text_in(gpu->folder, "pp_dpm_sclk"), *line; (line = strsep(&rest, "\n"));) {
        double clock = number_after(line, ":");
        *rated = isnan(*rated) || clock > *rated ? clock : *rated;
        *present = strchr(line, '*') ? clock : *present;
    }
}

/* A line for each page, which ends with R where it is retired, P where it will be, and F. */
static void read_bad_pages(const struct gpu *gpu, double *values)
{
    char path[128], line[128];
    snprintf(path, sizeof path, "%s/ras/gpu_vram_bad_pages", gpu->folder);
    FILE *file = fopen(path, "re");
    int pages = 0, trouble = 0;
    for (; file && fgets(line, sizeof line, file); pages++)
        trouble = MAX(trouble, strstr(line, ": F") ? 2 : strstr(line, ": P") != NULL);
    if (file && !ferror(file)) {
        values[METRIC_REMAPPED_ROWS] = pages;
        values[METRIC_REMAP_TROUBLE] = trouble;
    }
    if (file)
        fclose(file);
}

/* Each partition of a GPU is a node of its own, at the same address but for its function. */
static bool is_node_of(const char *node, const struct gpu *gpu)
{
    const char *text = text_in(node, "properties");
    int location = number_as_index(number_after(text, "\nlocation_id ")),
        domain = number_as_index(number_after(text, "\ndomain "));
    char start[32];
    snprintf(start, sizeof start, "%04x:%02x:%02x.", MAX(domain, 0), location >> 8 & 0xff,
             location >> 3 & 0x1f);
    return location >= 0 && text_starts_with(gpu->bus, start);
}

static void add_holders(struct sample *sample, double id)
{
    char pattern[96];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, KFD "/proc/*/vram_%.0f", id);
    sample->has_holders = true;
    if (glob(pattern, 0, NULL, &files) == 0) {
        for (size_t i = 0; i < files.gl_pathc; i++) {
            double bytes = number_in_file("%s", files.gl_pathv[i]);
            if (bytes > 0) /* a process has a file for each GPU that it could use */
                sample_hold(sample, number_as_index(number_after(files.gl_pathv[i], "/proc/")),
                            bytes);
        }
    }
    globfree(&files);
}

static void read_processes(const struct gpu *gpu, struct sample *sample)
{
    glob_t nodes = {0};
    if (glob(KFD "/topology/nodes/[0-9]*", 0, NULL, &nodes) == 0) {
        for (size_t i = 0; i < nodes.gl_pathc; i++) {
            double id = number_in_file("%s/gpu_id", nodes.gl_pathv[i]); /* 0 for a CPU */
            if (id > 0 && is_node_of(nodes.gl_pathv[i], gpu))
                add_holders(sample, id);
        }
    }
    globfree(&nodes);
}

static void read_costly(const struct gpu *gpu, struct sample *sample)
{
    double *values = sample->values;
    const char *text = text_trim(text_in(gpu->folder, "product_name"));
    if (*text)
        sample_label(sample, LABEL_NAME, "%s", text);
    else
        sample_label(sample, LABEL_NAME, "AMD %s", text_trim(text_in(gpu->folder, "device")));
    read_clock_levels(gpu, &values[METRIC_RATED_CLOCK], &(double){0});
    values[METRIC_POWER_LIMIT] = sensor(gpu, "power1_cap", NULL) / 1e6;
    values[METRIC_PCIE_REPLAYS] = number_in_file("%s/pcie_replay_count", gpu->folder);
    text = text_in(gpu->folder, "ras/umc_err_count");
    values[METRIC_ECC_CORRECTED] = number_after(text, "ce:");
    values[METRIC_ECC_UNCORRECTED] = number_after(text, "ue:");
    text = text_in(gpu->folder, "ras/xgmi_wafl_err_count");
    values[METRIC_LINK_CRC_ERRORS] = number_after(text, "ce:") + number_after(text, "ue:");
    read_bad_pages(gpu, values);
    round_add_bus(sample, gpu->bus);
    read_processes(gpu, sample);
}

static void read_gpu(struct round *round, int index)
{
    const struct gpu *gpu = &gpus[index];
    struct sample quick = sample_new(PART_GPU, index, SOURCE_QUICK),
                  costly = sample_new(PART_GPU, index, SOURCE_COSTLY);
    bool is_lost = access(gpu->folder, F_OK) != 0;
    /* Reading would wake one that sleeps. */
    bool is_awake =
        !is_lost && !text_starts_with(text_in(gpu->folder, "power/runtime_status"), "suspended");
    quick.values[METRIC_LOST] = is_lost;
    if (is_awake)
        read_quick(gpu, quick.values);
    if (is_awake && isnan(quick.values[METRIC_CLOCK]))
        read_clock_levels(gpu, &(double){0}, &quick.values[METRIC_CLOCK]);
    round_send(round, &quick);
    if (!round->is_costly)
        return;
    sample_label(&costly, LABEL_NOTE, "%s", is_awake || is_lost ? "" : "asleep");
    if (is_awake)
        read_costly(gpu, &costly);
    round_send(round, &costly);
}

/* Beside another maker's accelerators, an AMD GPU is there for a display. */
static bool read_gpus(struct round *round)
{
    static bool is_beside_others;
    is_beside_others |= round->device_count > 0;
    if (round->is_costly && !is_beside_others)
        find_gpus();
    for (int index = 0; !is_beside_others && index < gpu_count; index++)
        if (round_take_device(round, "gpu", index))
            read_gpu(round, index);
    return true;
}

const struct backend amdgpu_backend = {.read = read_gpus};
