#include "probes/node/devices/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/process.h"
#include "probes/node/numbers.h"
#include "probes/node/worker.h"

#define AVOID_FOR (600 * SECOND)

/* Ports first: a device names its nearest port, and they still report when a device hangs. */
static const struct backend *const backends[] = {&rdma_backend, &interface_backend,
                                                 &nvml_backend, &dcmi_backend,
                                                 &hccn_backend, &amdgpu_backend};

void round_problem(struct round *round, const char *format, ...)
{
    if (round->problems.length > 300)
        return;
    va_list arguments;
    va_start(arguments, format);
    buffer_printf(&round->problems, "%s", round->problems.length ? "; " : "");
    buffer_vprintf(&round->problems, format, arguments);
    va_end(arguments);
}

bool round_take_device(struct round *round, const char *noun, int index)
{
    int place = round->place++;
    if (place >= MOST_DEVICES)
        return false;
    bool is_avoided = clock_now() < board->avoided_until[place];
    if (is_avoided)
        round_problem(round, "%s %d is not read: a call for it hung or crashed", noun, index);
    board->device_in_hand = is_avoided ? 0 : 1 + place;
    return !is_avoided;
}

static void avoid_device_in_hand(void)
{
    if (board->device_in_hand)
        board->avoided_until[board->device_in_hand - 1] = clock_now() + AVOID_FOR;
    board->device_in_hand = 0;
}

void round_add_bus(struct sample *device, const char *bus)
{
    unsigned long parts[4]; /* NVML gives the domain 8 digits, and npu-smi uses capitals */
    for (int i = 0; i < 4; i++) {
        char *end;
        parts[i] = strtoul(bus, &end, 16);
        if (end == bus || (i < 3 && !*end))
            return;
        bus = end + 1;
    }
    char folder[128], path[160], text[1024];
    snprintf(folder, sizeof folder, "/sys/bus/pci/devices/%04lx:%02lx:%02lx.%lx", parts[0],
             parts[1], parts[2], parts[3]);
    sample_label(device, LABEL_BUS, "%s", strrchr(folder, '/') + 1);
    if (isnan(device->values[METRIC_PCIE_WIDTH])) {
        double width = number_in_file("%s/current_link_width", folder);
        device->values[METRIC_PCIE_WIDTH] = width > 0 && width <= 32 ? width : NAN;
        device->values[METRIC_PCIE_MAX_WIDTH] =
            width > 0 && width <= 32 ? number_in_file("%s/max_link_width", folder) : NAN;
    }
    device->values[METRIC_NUMA_NODE] = number_in_file("%s/numa_node", folder);
    snprintf(path, sizeof path, "%s/aer_dev_correctable", folder);
    if (read_small_file(path, text, sizeof text))
        device->values[METRIC_PCIE_ERRORS] = number_after(text, "TOTAL_ERR_COR");
    const char *port = device->kind == PART_GPU ? rdma_nearest_port(folder, device->index) : NULL;
    if (port)
        sample_label(device, LABEL_PORT, "%s", port);
}

void round_send(struct round *round, struct sample *sample)
{
    for (int i = 0; i < sample->holder_count; i++)
        pid_list_add(&board->holding, &round->holder_count, sample->holders[i].pid);
    board->holding.count = MAX(board->holding.count, round->holder_count);
    round->device_count += sample->kind == PART_GPU || sample->kind == PART_NPU;
    probe_send_sample(round->probe, sample);
}

static void read_devices(struct probe *probe, bool costly_too)
{
    static int rounds;
    static bool uses_fallback[COUNT_OF(backends)];
    struct round round = {.probe = probe, .is_costly = costly_too, .is_first = !rounds};
    rounds = 1;
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        size_t problems = round.problems.length;
        if (costly_too || !uses_fallback[i])
            uses_fallback[i] = !backends[i]->read(&round);
        board->device_in_hand = 0;
        size_t with_own = round.problems.length;
        /* A tool that works makes up for a library that does not. */
        if (costly_too && uses_fallback[i] && backends[i]->fallback &&
            backends[i]->fallback->read(&round) && round.problems.length == with_own && with_own)
            round.problems.data[round.problems.length = problems] = '\0';
    }
    if (costly_too) {
        board->holding.count = round.holder_count;
        probe_notice(probe, NOTICE_DEVICES, buffer_text(&round.problems));
    }
    buffer_free(&round.problems);
}

struct worker device_worker = {.read = read_devices,
                               .trouble = "reading devices and ports %s: their values are stale",
                               .topic = NOTICE_DEVICE_WORKER,
                               .before_restart = avoid_device_in_hand};
