/* Diagnosis from each rank's time for each step, where there is no matrix. */
#pragma once

#include "analysis/model/model.h"

struct step_time {
    int64_t step;
    int rank, stage;
    double compute, wait; /* seconds; the wait may be NaN */
    long line;
    double usual; /* the diagnosis fills this in: the median of its stage in this step */
};

/* All zero is an empty table. */
struct step_table {
    struct step_time *times;
    size_t count;
    char **hosts;       /* by rank; NULL where no row names one */
    struct ids untimed; /* ranks with a row that has no time */
};

void step_table_add(struct step_table *table, struct step_time time, const char *host);
/* Returns a row that repeats a step of its rank or moves it to another stage, or NULL. */
const struct step_time *step_table_sort(struct step_table *table);
void step_table_free(struct step_table *table);

/* Adds a channel to the job, and the findings and events to the model. The table is sorted. */
void diagnose_steps(struct model *model, struct job *job, struct step_table *table);
