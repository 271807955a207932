/* What the MPI shim and the NCCL plugin share. */
#pragma once

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "probes/job/writer.h"

/* Each channel holds a descriptor, and the job needs its own. */
enum { HOOK_CHANNELS = 128 };

/* Held for a few instructions, and never across a call into the job's library that can wait. */
static inline void hook_lock(atomic_flag *lock)
{
    while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire))
        sched_yield();
}

static inline void hook_unlock(atomic_flag *lock)
{
    atomic_flag_clear_explicit(lock, memory_order_release);
}

/* As writer_open, and warns where it fails: once, and only on rank 0. */
static inline struct ranktop *hook_open(const struct channel_spec *spec)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    int jobs_errno = errno;
    struct ranktop *handle = writer_open(spec);
    if (!handle && spec->rank == 0 && !atomic_flag_test_and_set(&warned))
        fprintf(stderr,
                "ranktop: the job goes on, but '%s' is not timed: cannot write counters: %s. "
                "Set RANKTOP_DIR to a local folder\n",
                spec->name, strerror(errno));
    errno = jobs_errno;
    return handle;
}
