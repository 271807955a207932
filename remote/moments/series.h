/*
 * The numbers of a moment that are also read across many moments, for timelines and graphs. They
 * lie in blocks of fixed layout behind a sorted index, so that one value costs a few small reads.
 */
#pragma once

#include "remote/moments/gauges.h"

/* A moment that is cut down to save memory loses its channels' durations, matrices and losses. */
enum series_kind {
    SERIES_HEAT = 1,
    SERIES_CAUSED,
    SERIES_DEVICES,
    SERIES_DURATIONS,
    SERIES_MATRIX,
    SERIES_LOSSES,
    SERIES_PACE = 15,
    SERIES_GAUGES = 16, /* a host's own, then the memory of each device in SERIES_DEVICES */
    SERIES_SPREADS,
};

struct series_entry {
    uint32_t kind, owner; /* a job's id, a host's index or a channel's id */
    uint32_t offset, length;
};

/* SERIES_HEAT has a byte for each rank: 0 where unknown, else 1 more than its heat in steps. */
enum { HEAT_STEPS = 16, HEAT_IS_NAMED = 0x80 };

struct series_pace {
    float step;               /* nanoseconds; NaN where it made none of late */
    uint16_t state, restarts; /* enum job_state */
};

/* Appends the index and the blocks to a moment's header, and fills that in. */
void series_write(struct buffer *moment, const struct model *model);
bool series_read_window(struct cursor moment, struct channel *channel);

/* Copies bytes of one moment. Returns false where it does not have them. */
typedef bool moment_reader(const void *source, size_t offset, void *out, size_t length);
struct moment_source {
    moment_reader *read;
    const void *source;
};

struct series_entry series_find(struct moment_source moment, enum series_kind kind,
                                int owner); /* may be empty */
/* Each gives NaN where the moment does not have it. */
double series_caused(struct moment_source moment, const struct job *job, int rank);
double series_cell(struct moment_source moment, const struct channel *channel, int row, int column);
double series_heat(struct moment_source moment, const struct job *job, int rank);
double series_typical_caused(struct moment_source moment, const struct job *job);
double series_gauge(struct moment_source moment, const struct part *part, enum gauge gauge);
struct spread series_spread(struct moment_source moment, enum gauge gauge);
struct series_pace series_pace(struct moment_source moment, const struct life *life);
