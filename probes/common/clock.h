/* Clock readings in nanoseconds. */
#pragma once

#include <time.h>

#include "probes/common/basics.h"

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The timeout to give poll, rounded up so that it does not wake early and spin. */
static inline int clock_milliseconds_until(int64_t deadline)
{
    int64_t left = MIN(deadline - clock_now(), 3600 * SECOND);
    return left <= 0 ? 0 : (int)((left + MILLISECOND - 1) / MILLISECOND);
}
