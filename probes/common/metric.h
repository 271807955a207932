/* The one table of metrics, which the probe, the model, the reports and the manual all read. */
#pragma once

/* These numbers go over the wire: add at the end. */
enum metric_id {
    METRIC_CPU_PERCENT,
    METRIC_CPU_COUNT,
    METRIC_LOAD,
    METRIC_MEMORY_USED,
    METRIC_MEMORY_TOTAL,
    METRIC_RECEIVED,
    METRIC_SENT,
    METRIC_ERRORS,
    METRIC_DROPS,
    METRIC_RETRANSMITS,
    METRIC_CPU_PRESSURE,
    METRIC_MEMORY_PRESSURE,
    METRIC_IO_PRESSURE,
    METRIC_CPU_THERMAL_THROTTLES,

    METRIC_UTILIZATION,
    METRIC_VECTOR_UTILIZATION,
    METRIC_AI_CPU_UTILIZATION,
    METRIC_MEMORY_BANDWIDTH,
    METRIC_CLOCK,
    METRIC_RATED_CLOCK,
    METRIC_CLOCK_REASONS,
    METRIC_POWER,
    METRIC_POWER_LIMIT,
    METRIC_TEMPERATURE,
    METRIC_MEMORY_TEMPERATURE,
    METRIC_HEALTH,
    METRIC_LOST,
    METRIC_LAST_XID,
    METRIC_XIDS,
    METRIC_ECC_CORRECTED,
    METRIC_ECC_UNCORRECTED,
    METRIC_REMAPPED_ROWS,
    METRIC_REMAP_TROUBLE,
    METRIC_PCIE_WIDTH,
    METRIC_PCIE_MAX_WIDTH,
    METRIC_PCIE_REPLAYS,
    METRIC_PCIE_ERRORS,
    METRIC_NUMA_NODE,
    METRIC_LINKS_UP,
    METRIC_LINK_LANES,
    METRIC_LINK_FAULT,
    METRIC_LINK_SENT,
    METRIC_LINK_RECEIVED,
    METRIC_LINK_CRC_ERRORS,
    METRIC_LINK_RETRIES,

    METRIC_UP,
    METRIC_REACHABLE,
    METRIC_RATE,
    METRIC_LINK_DOWNS,
    METRIC_PAUSES_RECEIVED,
    METRIC_PAUSES_SENT,
    METRIC_CONGESTION_NOTICES,
    METRIC_SEND_WAITS,
    METRIC_OPTICS_RECEIVED,
    METRIC_OPTICS_ALARMS,

    METRIC_CPU_TIME,
    METRIC_RUN_QUEUE_WAIT,
    METRIC_CGROUP_THROTTLED,
    METRIC_LAST_CPU,
    METRIC_WRITTEN,
    METRIC_COUNT
};

enum metric_kind {
    METRIC_GAUGE,
    METRIC_COUNTER, /* sent as a total, and reported also as its growth in a second */
    METRIC_TIME,    /* sent as a total of nanoseconds, and reported as a percentage of the time */
};

struct metric {
    const char *name; /* in reports */
    enum metric_kind kind;
    int scale; /* the wire carries the value times this, as an integer */
    const char *description;
};

extern const struct metric metrics[METRIC_COUNT];

/* NVML's reasons for a low clock. */
enum {
    CLOCK_POWER_CAP = 0x4,
    CLOCK_HARDWARE_SLOWDOWN = 0x8,
    CLOCK_THERMAL = 0x60,
    CLOCK_POWER_BRAKE = 0x80
};

#define MEBIBYTE 1048576.0
