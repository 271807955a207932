/* A channel: one series of square matrices, and what the diagnosis remembers about it. */
#pragma once

#include "analysis/diagnosis/baseline.h"
#include "analysis/diagnosis/track.h"
#include "analysis/model/topology.h"
#include "probes/common/counters.h"

struct unit {
    const char *name;   /* NULL where the source does not say */
    double nanoseconds; /* in one of it; 0 where it is not a time */
    bool is_bandwidth;  /* low is bad */
};

extern const struct unit unit_nanoseconds, unit_microseconds, unit_cycles,
    unit_gigabytes_per_second, unit_unknown;

struct window {
    int64_t end;          /* since the epoch; 0 where a file does not say */
    int64_t span;         /* 0 where unknown */
    struct matrix matrix; /* measured channels */
    struct matrix losses; /* stored pings: the share of packets */
    double *durations;    /* derived channels: each member's time inside the same collectives */
    double *waiting;      /* the share of the span that each member waited; NULL if unknown */
    double rate;          /* of steps or collectives, in a second; 0 where unknown */
    double scale;         /* its typical wait, by which windows are made comparable */
};

struct channel {
    int id;
    struct job *job; /* NULL for ping */
    char name[CHANNEL_NAME_BYTES];
    const char *noun; /* for a member */
    enum basis basis;
    const struct unit *unit;
    unsigned traits;
    bool stored;    /* its windows come whole, from a file or a log */
    bool benchmark; /* it times transfers alone, so nothing in it is computation */
    bool overview;  /* it sums up the job's other channels, and is not diagnosed itself */
    int size;
    int *ranks; /* each member's global rank; for ping, its index among the hosts */
    struct topology topology;

    uint64_t identity;       /* live channels: a hash of the name, members and order */
    struct member **members; /* live channels: NULL where a member has not been seen */
    int64_t moved_at;        /* when a member was last seen to make progress */
    int64_t logged_at;       /* channels of a log: the time that it gives for the last window */
    struct network *network; /* ping channels */

    struct window window; /* the newest */
    int64_t window_count;
    bool due; /* its newest window has not been diagnosed */

    double usual[PATH_CLASSES]; /* what each kind of path takes when it is healthy */
    double noticeable;          /* an excess over that which would be a finding */
    struct baseline baseline;
    struct tracks tracks;
};

/* `ranks` is copied, and may be NULL for 0 to size - 1. */
struct channel *channel_new(int id, const char *name, enum basis basis, const int *ranks, int size);
void channel_free(struct channel *channel);
void channel_push(struct channel *channel, struct window window); /* takes the window over */
void channel_forget(struct channel *channel);                     /* starts a new history */
const char *channel_basis_name(const struct channel *channel);
int channel_position(const struct channel *channel, int rank); /* -1 for a rank outside it */
struct phrase channel_phrase(const struct channel *channel, double value); /* with its unit */
