/*
 * The layout of a counter file, which one rank writes for one channel and the probe reads.
 * It is a header, the members as runs, and then a cell a peer (measured) or the marks (derived).
 * man/ranktop-records.5 describes it.
 */
#pragma once

#include "probes/common/basics.h"

#define COUNTER_MAGIC "\001RKTCNT" /* the version, then the format's name */
#define COUNTER_SUFFIX ".ranktop"
#define COUNTER_PARENT "/dev/shm"
#define COUNTER_FOLDER_PREFIX "ranktop-" /* and the user's id */

enum basis {
    BASIS_MEASURED,
    BASIS_DERIVED,
    BASIS_PING,
    BASIS_RDMA,
    BASIS_TCP,
    BASIS_LOAD,
    BASIS_SAMPLED
};
enum wait_unit { WAIT_NANOSECONDS, WAIT_CYCLES };

enum trait {
    TRAIT_POINT_TO_POINT = 1, /* pairs exchange different things, so cells do not compare */
    TRAIT_ASYNCHRONOUS =
        2,              /* the host queues operations, and learns later that a device ran them */
    TRAIT_UNLISTED = 4, /* members are numbered from 0, and each knows only its own global rank */
    TRAIT_NESTED = 8,   /* its waits are part of another channel's */
    TRAIT_LIFE = 16,    /* no channel: its marks are a rank's steps, and it tells of an exception */
};

/* The operation that such a file is left in by an exception, which `unmeasured` then names. */
#define LIFE_RAISED "raised"
#define LIFE_FOLLOWED "followed"       /* it lost a peer, or gave up waiting for one */
#define LIFE_INTERRUPTED "interrupted" /* by a signal */

enum process_state {
    PROCESS_RUNNING,
    PROCESS_DISK_WAIT,
    PROCESS_STOPPED,
    PROCESS_CLOSED, /* it closed the channel */
    PROCESS_GONE,   /* it died without closing */
};

enum { JOB_NAME_BYTES = 128, CHANNEL_NAME_BYTES = 64, OPERATION_BYTES = 32, REASON_BYTES = 160 };

struct counter_header {
    char magic[8];
    uint64_t token;         /* tells this file from every other, whichever host name shows it */
    uint64_t process_start; /* clock ticks after boot */
    uint32_t pid, restart;
    uint32_t rank, size, run_count;
    uint32_t order; /* among this rank's channels of the same name and members */
    uint32_t basis, unit, traits, closed;
    uint32_t global_rank, unused; /* differs from `rank` in an unlisted channel */
    char job[JOB_NAME_BYTES], name[CHANNEL_NAME_BYTES];
    char unmeasured[REASON_BYTES]; /* why some or all of the traffic is not timed */

    uint64_t entered, finished;
    uint64_t moved_at; /* CLOCK_MONOTONIC, when an operation last began or ended */
    uint64_t awaited;  /* 1 + the index of the one member that it waits for, else 0 */
    char operation[OPERATION_BYTES];
};

/* The members first, first + stride, and so on. */
struct member_run {
    int32_t first, stride, count, unused;
};

struct wait_cell {
    uint64_t waited, calls;
};

/* The totals when a rank had finished `sequence` collectives. */
struct mark {
    uint64_t sequence, inside, clock;
};

/*
 * Level k keeps the last 8 marks whose sequence is a multiple of 8^k. Ranks that are read at
 * different moments then share a mark, whether they finish one collective a minute or a million
 * a second.
 */
enum { MARK_LEVELS = 8, MARK_BITS = 3, MARKS_PER_LEVEL = 1 << MARK_BITS };
enum { MARK_COUNT = MARK_LEVELS * MARKS_PER_LEVEL };

static inline void marks_store(struct mark *marks, struct mark mark)
{
    uint64_t position = mark.sequence;
    for (int level = 0; level < MARK_LEVELS; level++, position >>= MARK_BITS) {
        marks[(uint64_t)level * MARKS_PER_LEVEL + position % MARKS_PER_LEVEL] = mark;
        if (position % MARKS_PER_LEVEL)
            break;
    }
}

static inline const struct mark *marks_find(const struct mark *marks, uint64_t sequence)
{
    uint64_t position = sequence;
    for (int level = 0; sequence && level < MARK_LEVELS; level++, position >>= MARK_BITS) {
        const struct mark *mark =
            &marks[(uint64_t)level * MARKS_PER_LEVEL + position % MARKS_PER_LEVEL];
        if (mark->sequence == sequence)
            return mark;
    }
    return NULL;
}

static inline size_t counter_body_offset(const struct counter_header *header)
{
    return sizeof *header + header->run_count * sizeof(struct member_run);
}

static inline size_t counter_body_bytes(const struct counter_header *header)
{
    return header->basis == BASIS_DERIVED ? MARK_COUNT * sizeof(struct mark)
                                          : header->size * sizeof(struct wait_cell);
}
