/* The collectors that run in the device worker. Each is a file here and a row in devices.c. */
#pragma once

#include "probes/node/probe.h"

/* Tools need several runs for each NPU. They take turns, for about this long in a round. */
#define DETAILS_TIME SECOND

/* One pass over all devices and ports. */
struct round {
    struct probe *probe;
    bool is_costly, is_first;
    struct buffer problems;
    int place, holder_count, device_count;
};

struct backend {
    /* Returns false where it is not installed or cannot start, so that `fallback` is tried. */
    bool (*read)(struct round *round);
    const struct backend *fallback;
};

extern const struct backend nvml_backend, nvidia_smi_backend, dcmi_backend, npu_smi_backend,
    hccn_backend, amdgpu_backend, rdma_backend, interface_backend;

void round_problem(struct round *round, const char *format, ...) PRINTF_LIKE(2);
/* Call it before a library's calls for each device. Returns false for one that hung before. */
bool round_take_device(struct round *round, const char *noun, int index);
/* Adds what sysfs knows of a device at this PCI address, in any spelling. */
void round_add_bus(struct sample *device, const char *bus);
void round_send(struct round *round, struct sample *sample); /* and frees it */

/* The NPUs that a backend has found, for hccn_tool to go through. */
struct known_npu;
void hccn_note_npu(const struct known_npu *npu);
/* rdma.c: the name of the active port that is nearest to a device's folder in sysfs, or NULL. */
const char *rdma_nearest_port(const char *device_folder, int turn);
/* queue_pairs.c: the ranks that have queue pairs on a port, such as "mlx5_0:1". */
void queue_pairs_update(void);
void queue_pairs_add_holders(struct sample *port, const char *name);
/* interfaces.c: adds the PFC counters of a network interface. */
void interface_add_pauses(struct sample *port, const char *interface);
