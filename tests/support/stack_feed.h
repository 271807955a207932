/* Plays the probes of a job that has no hooks, and whose stacks are sampled. */
#pragma once

#include "tests/support/feed.h"

/* Frames are "function file line" or a mark, outermost first, with ';' between them. */
#define IN_MAIN "main /job/train.py 40;"
#define IN_FORWARD IN_MAIN "Net.forward /job/net.py 12"
#define IN_ALL_REDUCE \
    IN_MAIN "all_reduce /env/site-packages/torch/distributed/distributed_c10d.py 2900"

struct fed_stack {
    const char *frames;
    double share; /* of the rank's time; 0 for the rest of it */
};

struct sampled_job {
    struct model *model;
    int ranks, per_host;
    bool has_devices;
    bool is_exact;        /* otherwise each sample is drawn by chance */
    int64_t *stills;      /* by rank */
    struct strings *sent; /* by host */
};

void sampled_job_start(struct sampled_job *job);
/* One second of a rank. The list ends with its entry of share 0. `helper` may be NULL. */
void sampled_job_feed(struct sampled_job *job, int rank, const struct fed_stack *stacks,
                      const char *helper);
void sampled_job_feed_process(const struct sampled_job *job, int rank); /* with no samples */
void sampled_job_free(struct sampled_job *job);

#define STACKS(...) ((const struct fed_stack[]){__VA_ARGS__})
