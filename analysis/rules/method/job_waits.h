/*
 * Each rank's waits in all its groups together. A rank that is late only because it waited in
 * another group has waited as much as its peers in all, so the sum leaves only the first cause.
 */
#pragma once

#include "analysis/model/model.h"

/* By global rank. Channels end their windows at different samples, so they are gathered here. */
struct job_waits {
    int size;
    double *waited;     /* only differences count; NaN where a rank was not seen */
    double *waited_for; /* the most that others can have waited for it */
    double *most;       /* of that in one channel */
    int *channel_ids;   /* where that was, the last time that there was any */
    int64_t taken_until, began;
    double length; /* the seconds in the busiest channels' windows */
    bool is_whole;
};

/*
 * Takes in the windows that are new. Once the groups have all been heard, it returns their length
 * in seconds, with the sums as shares of that; the next call then starts anew. Otherwise it returns
 * 0.
 */
double job_waits_gather(struct job_waits *waits, const struct model *model, const struct job *job);
void job_waits_free(struct job_waits *waits);
