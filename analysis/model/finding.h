/* A finding, or a rule's draft of one. It holds all its own text, so that it outlives the job and
 * channel that it is about. */
#pragma once

#include "analysis/model/messages.h"
#include "analysis/model/stacks.h"
#include "analysis/util/ids.h"
#include "analysis/util/words.h"

enum finding_kind {
    FINDING_COMP_SLOW,
    FINDING_MIXED_SLOW,
    FINDING_COMM_SLOW,
    FINDING_IMBALANCE,
    FINDING_HANG,
    FINDING_DEVICE,
    FINDING_CONFIG,
    FINDING_SLOWDOWN,  /* of the whole job, with no culprit */
    FINDING_FAILURE,   /* a job or a rank that died, or an error that its log states */
    FINDING_PAUSE,     /* only ever an event, and no fault */
    FINDING_HOST_DOWN, /* only ever an alert: in a report it is something unseen */
};

/* The innermost function of the user's own code that accounts for a finding. */
struct where {
    char *function, *file; /* NULL where it is not known */
    int line;
    enum code_phase phase;
    double share; /* of the rank's time, beyond what its peers spend there */
};

struct finding {
    enum finding_kind kind;
    bool critical;
    enum whose_fault fault;  /* whose it is, where a log's message says so */
    bool is_from_log;        /* so its evidence is lines */
    bool is_muted, is_young; /* either keeps it out of alerts and the exit code */
    int job_id;              /* 0 between hosts, where `from` and `to` are indexes of hosts */
    int channel_id;
    char *job;     /* may be NULL */
    char *channel; /* may be NULL */
    const char
        *rule; /* a constant; NULL unless it comes from a check, or from counters on `host` */
    int host;  /* -1 for a source that is no watched host */
    struct ids ranks, from, to, devices;
    bool both_ways; /* the paths from `to` to `from` are slow as well */
    struct strings hosts;
    struct strings ports; /* "node3/mlx5_2" */
    /* Its size. Each is NaN where it is not known. */
    double ratio;             /* times the usual wait */
    double share;             /* of the time that passed */
    double excess;            /* over the usual wait, in the channel's unit */
    double loss;              /* of ping packets, 0 to 1 */
    double value;             /* the mean or cell that DeepXTrace gives */
    double seconds, sequence; /* of a hang: how long, and in which of the group's collectives */
    char *operation;          /* of a hang; may be NULL */
    int64_t since, until;     /* since the epoch; 0 where unknown */
    struct where where;
    bool clears_hosts; /* the cause is in the job's code, so its hosts are no suspects */
    int64_t unseen_at; /* while it stands without being seen: when it last could not be */
    double lost;       /* nanoseconds of the job's time so far; may be NaN */
    int job_ranks;     /* 0 where it is about no job */
    char *summary, *advice;
    struct strings evidence;
};

#define TOO_FEW_STEPS "job %s: too few steps to judge; watch for longer"

struct findings {
    struct finding *items;
    int count;
};

const char *finding_kind_name(enum finding_kind kind);
struct finding finding_new(enum finding_kind kind);
struct finding finding_copy(const struct finding *finding);
void finding_free(struct finding *finding);
/* From the user's innermost frame of `stack`, or its own where it has none. */
void where_set(struct where *where, const struct stack_tree *tree, uint32_t stack, double share);
void where_describe(struct buffer *out, const struct where *where); /* "load (data.py:88)" */
bool finding_same_cause(const struct finding *a, const struct finding *b);
uint64_t finding_key(const struct finding *finding); /* stays while it names the same */
bool finding_is_worse(const struct finding *a, const struct finding *b);
/* What it costs while it holds: a share of the job's time, and all of it for a hang. May be NaN. */
double finding_lost_share(const struct finding *finding);
double finding_lost_device_hours(const struct finding *finding); /* a rank is a device */
struct finding *findings_find_cause(const struct findings *list, const struct finding *finding);
void findings_add(struct findings *list, struct finding finding); /* takes it over */
void findings_sort(struct findings *list);                        /* worst first */
void findings_free(struct findings *list);

/* One from counters or a check repeats its summary as its first evidence. */
static inline int finding_first_evidence(const struct finding *finding)
{
    return finding->rule && finding->kind != FINDING_FAILURE && !finding->is_from_log;
}

static inline bool finding_counts(const struct finding *finding)
{
    return !finding->is_muted && !finding->is_young;
}
