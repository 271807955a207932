/* The rules that compare a part with its peers. man/ranktop-devices.7 lists them. */
#pragma once

#include "analysis/model/model.h"

/* Parts that should behave alike. */
struct peers {
    struct part **parts;
    int count;
    bool share_a_job; /* otherwise they are only the same product */
    struct median {
        bool is_known;
        double lower, upper;
    } medians[2][METRIC_COUNT]; /* of recent values and of growths, as they are asked for */
};

struct subject {
    const struct model *model;
    const struct part *part;
    struct peers *peers;
    struct peers *neighbours; /* of a port: the host's ports of that kind */
};

enum weight {
    STANDS_ALONE,   /* a fault in itself */
    STANDS_UNTIMED, /* a finding only where no timings say whether it matters */
    ONLY_EXPLAINS,
};

struct symptom_rule {
    const char *id;
    unsigned kinds; /* a bit for each part_kind */
    /* Writes what follows the part's name, where the symptom is there. */
    bool (*test)(const struct symptom_rule *rule, const struct subject *subject,
                 struct buffer *text);
    enum metric_id metric;
    double threshold;
    const char *words, *advice;
    enum weight weight;
    bool is_critical, is_hang, needs_peers;
    int samples; /* in which it must show, beyond the first */
};

extern const struct symptom_rule symptom_rules[]; /* the most telling first; ends with a NULL id */

/* peers.c. Both are NaN where fewer than two have the metric. */
const struct median *peers_level(struct peers *peers, enum metric_id id);
const struct median *peers_growth(struct peers *peers, enum metric_id id);

/* Compares every part with its peers, and updates its symptoms. */
void symptoms_examine(struct model *model);

/* predicates.c */
typedef bool symptom_test(const struct symptom_rule *rule, const struct subject *subject,
                          struct buffer *text);
symptom_test is_at_least, has_grown, is_below_peers, is_above_peers, is_throttled, has_slow_clock,
    has_xid, has_narrow_pcie, is_down, is_shared, is_idle, has_odd_power, has_little_traffic,
    uses_one_port, is_starved, is_in_state;
