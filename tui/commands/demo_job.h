/*
 * A small real job: a process for each rank, which in every step works, sends a block to each
 * peer over loopback, waits for theirs, and reports its waits through the C API.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { DEMO_MOST_RANKS = 64 };

/* In memory that the ranks share with the console. */
struct demo_fault {
    _Atomic int rank;       /* -1 for none */
    _Atomic int64_t starts; /* on the monotonic clock */
    int percent;
};

struct demo_job {
    int size;
    pid_t pids[DEMO_MOST_RANKS];
    struct demo_fault *fault;
    char folder[PATH_MAX];
};

/* Sets RANKTOP_DIR to the job's own folder. Returns false, with errno. Stop it either way. */
bool demo_job_start(struct demo_job *job, int size, int slow_rank, int percent);
void demo_job_stop(struct demo_job *job);
