/* What a profiler recorded of a job's communication, and the channels that it makes. */
#pragma once

#include "analysis/model/model.h"

struct profiled_group {
    uint64_t hash;
    char name[CHANNEL_NAME_BYTES];
    int *ranks, size; /* with no metadata, those that were seen to use it */
    bool is_listed;
};

/* A rank's time inside one group's collectives, in one step. */
struct profiled_time {
    int step, group, rank; /* the group is -1 for all its communication, and `span` is the step's */
    double inside, span;   /* nanoseconds */
    uint64_t operations;   /* a sum of hashes: members are compared only where theirs agree */
};

struct profiled_flow {
    char channel[32]; /* "HCCS collective" */
    int from, to;
    double bytes, nanoseconds;
};

struct profile {
    struct profiled_group *groups;
    struct profiled_time *times;
    struct profiled_flow *flows;
    int group_count, time_count, flow_count;
    bool has_local_ranks; /* some flows could not be given global ones */
};

/* Adds the channels, calls `after_step` each time that they have new windows, and frees the
 * profile. */
void intake_profile(struct profile *profile, struct model *model, const char *job_name,
                    void (*after_step)(struct model *model));
