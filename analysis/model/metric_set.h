/* Figures under the names that a profiler or a service gives them, outside the table of metrics. */
#pragma once

#include "analysis/util/words.h"

struct measure {
    char *name;
    double value;
    int count; /* of the values that it is the mean of */
    bool is_outlier;
};

struct metric_set {
    char source[128]; /* a host, a folder or a file */
    char subject[96]; /* "npu 3", "rank 0", "mooncake master" */
    char note[128];
    int device;      /* -1 unless msprof measured it */
    uint64_t origin; /* a hash of the folder that it came from */
    int64_t read_at; /* 0 for a file */
    struct measure *items;
    int count;
};

struct model;

struct metric_set *metric_set_find(const struct model *model, const char *source,
                                   const char *subject);
/* Finds or makes it. These accept and give NULL past the limits. */
struct metric_set *metric_set_for(struct model *model, const char *source, const char *subject);
struct measure *measure_find(const struct metric_set *set, const char *name);
void measure_set(struct metric_set *set, const char *name, double value);
void measure_average(struct metric_set *set, const char *name, double value);
void measures_free(struct model *model);
/* Appends "Tx (MB/s)" as "_tx_mb_per_s", without the first '_' at the start. */
void measure_name_add(struct buffer *name, const char *words);

/* rules/outliers.c: the measures that the table of devices shows and compares. Ends with a NULL
 * name. */
extern const struct headline {
    const char *name, *heading;
    double floor; /* below which a difference does not matter */
} headlines[];
