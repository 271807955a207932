/* A channel: one series of square matrices. */
#pragma once

#include "analysis/model/flows.h"
#include "analysis/model/topology.h"
#include "probes/common/counters.h"

struct unit {
    const char *name;   /* NULL where the source does not say */
    double nanoseconds; /* in one of it; 0 where it is not a time */
    bool is_bandwidth;  /* low is bad */
};

extern const struct unit unit_nanoseconds, unit_microseconds, unit_cycles,
    unit_gigabytes_per_second, unit_unknown;

/* What a kind of channel can show. Code asks this, and not which basis it is. */
struct basis_traits {
    const char *name, *words; /* for programs, and for people */
    bool joins_hosts;         /* its members are hosts; otherwise a job's ranks */
    bool joins_ports;         /* and more exactly their ports, so one host can be several members */
    bool times_pairs;         /* each cell is measured by itself, so it can blame a link */
    bool is_echo; /* a cell is a round trip from its row to its column, and may be lost */
};

/* A column (with a row of -1), a row or a cell that DeepXTrace's log calls abnormal. */
struct logged_verdict {
    int row, column;
    double value, ratio; /* may be NaN */
};

struct window {
    int64_t end;          /* since the epoch; 0 where a file does not say */
    int64_t span;         /* 0 where unknown */
    struct matrix matrix; /* measured channels */
    struct matrix losses; /* stored pings: the share of packets */
    double *durations;    /* derived channels: each member's time inside the same collectives */
    double *waiting;      /* the share of the span that each member waited; NULL if unknown */
    double rate;          /* of steps or collectives, in a second; 0 where unknown */
    struct logged_verdict *verdicts; /* of a log that has no matrix */
    int verdict_count;
    struct flow *flows; /* the tcp channel has these, in order, and no matrix */
    int flow_count;
};

struct channel {
    int id;
    struct job *job; /* NULL where its members are hosts */
    char name[CHANNEL_NAME_BYTES];
    const char *noun; /* for a member */
    enum basis basis;
    const struct unit *unit;
    unsigned traits;
    bool stored;    /* its windows come whole, from a file or a log */
    bool benchmark; /* it times transfers alone, so nothing in it is computation */
    bool overview;  /* it sums up the job's other channels, and is not diagnosed itself */
    bool is_digest; /* a picture of other observations, which their own rule judges */
    int size;
    int *ranks; /* each member's global rank, or its index among the hosts */
    struct topology topology;

    uint64_t identity;        /* live channels: a hash of the name, members and order */
    struct member **members;  /* live channels: NULL where a member has not been seen */
    struct ids absent;        /* live channels: the places of those members */
    char *unmeasured;         /* what its members say that they do not time; may be NULL */
    int64_t moved_at;         /* when a member was last seen to make progress */
    int64_t logged_at;        /* channels of a log: the time that it gives for the last window */
    bool has_ended;           /* its log went on long after it */
    struct network *network;  /* where the paths are kept of a mesh, whose windows are empty */
    struct port **ports;      /* the members of a mesh of ports, whose windows are empty too */
    struct step_table *steps; /* of a table of steps */

    struct window window;          /* the newest */
    int64_t window_count, updates; /* the latter also counts windows that have only verdicts */
    bool due;                      /* its newest window has not been diagnosed */

    /* The heatmap's scale, which the channel's rule sets. */
    double usual[PATH_CLASSES]; /* what each kind of path takes when it is healthy */
    double noticeable;          /* an excess over that which would be a finding */
    double delay; /* by its latest member, in its unit for each nanosecond; set by the rule too */
};

/* `ranks` is copied, and may be NULL for 0 to size - 1. */
struct channel *channel_new(int id, const char *name, enum basis basis, const int *ranks, int size);
void channel_free(struct channel *channel);
void channel_push(struct channel *channel, struct window window); /* takes the window over */
void channel_forget(struct channel *channel);                     /* starts a new history */
const struct basis_traits *channel_basis(const struct channel *channel);
void channel_set_scale(struct channel *channel, double usual,
                       double noticeable);                     /* for all paths */
int channel_position(const struct channel *channel, int rank); /* -1 for a rank outside it */
struct phrase channel_phrase(const struct channel *channel, double value); /* with its unit */

static inline bool channel_joins_hosts(const struct channel *channel)
{
    return channel_basis(channel)->joins_hosts;
}

/* Whether one cell can be set against another, and not only the members' totals. */
static inline bool channel_cells_compare(const struct channel *channel)
{
    return channel_basis(channel)->times_pairs && !(channel->traits & TRAIT_POINT_TO_POINT);
}
