/* A host's own counters, a device, a port or a process, as last read. */
#pragma once

#include "analysis/util/words.h"
#include "probes/common/sample.h"

struct reading {
    uint8_t id, source;
    float covered; /* how much of the last few seconds `recent` rests on, from 0 to 1 */
    int64_t clock; /* the probe's */
    double value;  /* a gauge's, a counter's growth in a second, or a percentage of the time */
    double total;
    double recent; /* the value over the last few seconds */
    double growth; /* a counter's over about the last 20 s */
};

/* Something that sets a part apart. rules/symptoms says what, and keeps the list. */
struct symptom {
    const struct symptom_rule *rule;
    int level; /* rises with each sample that shows it, and falls with each that does not */
    bool is_active, is_explaining;
    int64_t since;
    char *text;
};

struct part {
    enum part_kind kind;
    int host, index;
    char *labels[LABELS];        /* NULL where empty */
    uint8_t slots[METRIC_COUNT]; /* 1 + the place of each metric's reading */
    struct reading *readings;
    int reading_count;
    struct holder *holders;
    int holder_count;
    bool has_holders;     /* the driver has listed them */
    int64_t read_at, gap; /* by the model's clock */
    bool is_gone;         /* it is freed at the next tick, when nothing points to it */

    /* Worked out at each tick. A rank's process, its device and their port point to each other. */
    struct job *job;
    int rank; /* -1 where it has none */
    struct part *process, *device, *port;
    bool is_repeat; /* another pod on the same node reports it too */

    struct symptom *symptoms;
    int symptom_count;
};

struct model;

void part_free(struct part *part);
struct part *part_find(const struct model *model, int host, enum part_kind kind, int index);

const struct reading *part_reading(const struct part *part, enum metric_id id); /* may be NULL */
struct reading *part_reading_for(struct part *part, enum metric_id id); /* finds or makes it */
/* NaN where it was not read. `part` may be NULL. */
double part_value(const struct part *part, enum metric_id id);
double part_recent(const struct part *part, enum metric_id id);
double part_growth(const struct part *part, enum metric_id id);
double part_trouble(const struct part *part); /* errors, drops and retries in about the last 20 s */
const char *part_label(const struct part *part, enum label label); /* "" where empty */
bool part_is_stale(const struct model *model, const struct part *part);
struct phrase part_name(const struct part *part); /* "npu 4", "mlx5_0:1", "rank 3" */
const char *part_kind_name(enum part_kind kind);

static inline bool part_is_device(const struct part *part)
{
    return part->kind == PART_GPU || part->kind == PART_NPU;
}

static inline bool part_is_port(const struct part *part)
{
    return part->kind >= PART_NPU_PORT && part->kind <= PART_INTERFACE;
}
