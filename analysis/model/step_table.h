/* Each rank's time for each step, as a table gives it. */
#pragma once

#include "analysis/util/ids.h"

struct step_time {
    int64_t step;
    int rank, stage;
    double compute, wait; /* seconds; the wait may be NaN */
    long line;
    double usual; /* its rule fills this in: the median of its stage in this step */
};

struct step_table {
    struct step_time *times;
    size_t count;
    char **hosts;       /* by rank; NULL where no row names one */
    struct ids untimed; /* ranks with a row that has no time */
};

struct step_table *step_table_new(void);
void step_table_add(struct step_table *table, struct step_time time, const char *host);
/* By rank and step. Returns a row that repeats a step of its rank or moves it to another stage. */
const struct step_time *step_table_sort(struct step_table *table);
struct ids step_table_ranks(const struct step_table *table);
void step_table_free(struct step_table *table); /* accepts NULL */
