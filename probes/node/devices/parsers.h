/* What the vendors' tools print. Each goes by headers and keys, and never by column offsets. */
#pragma once

#include "probes/common/sample.h"

struct listed_device {
    struct sample sample;
    char bus[32];
    int card, chip; /* as npu-smi takes them */
    bool is_950;
};

/* All zero is an empty list. */
struct device_list {
    struct listed_device *devices;
    int count;
};

/* listed_devices.c */
struct listed_device *device_list_add(struct device_list *list, enum part_kind kind, int index);
void device_list_free(struct device_list *list);

/* These change `text`. The first of each tool returns false for a layout that it does not know. */
bool nvidia_smi_parse_gpus(char *text, struct device_list *list);
void nvidia_smi_parse_processes(char *text, struct device_list *list);
void nvidia_smi_parse_links(char *text, struct device_list *list);
bool npu_smi_parse_info(char *text, struct device_list *list);
/* The output of any of `info -t usages`, `common`, `ecc`, `hccs` and `health`. */
void npu_smi_parse_details(const char *text, int chip_block, struct sample *npu);
/* In the output of `info -m`; -1 where it has none for that chip. */
int npu_smi_logic_id(const char *map, int card, int chip);
/* Sums up `info -t topo` as "4 SIO, 24 HCCS_SW", counting pairs. Returns the count of NPUs. */
int npu_smi_parse_topology(const char *text, struct buffer *links);
/* The output of any of -link, -speed, -net_health, -link_stat, -stat and -optical. */
void hccn_parse(const char *text, struct sample *port);

enum { MOST_UB_PORTS = 32 };
struct ub_port {
    int die, number;
    bool is_up;
};
/* The output of a 950's -dev_info. Returns the count. */
int hccn_parse_ub_ports(const char *text, struct ub_port ports[MOST_UB_PORTS]);

/* An NPU port's counters, in the order in which DCMI gives them. */
enum { ROCE_COUNTERS = 48 };
void roce_add_counters(struct sample *port, const double counters[ROCE_COUNTERS]);

struct round;
/* Sends the devices, and as lost those of `seen` that are no longer there. */
void device_list_send(struct device_list *list, struct round *round, bool seen[MOST_DEVICES]);
