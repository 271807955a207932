/*
 * A job's life. It outlasts the job's processes: a restart adds an attempt to it, and it stays once
 * the job has ended.
 */
#pragma once

#include "analysis/model/facts.h"
#include "analysis/model/job_log.h"
#include "analysis/model/time_use.h"
#include "probes/common/counters.h"

/* A later one is preferred. */
enum step_source { STEPS_UNKNOWN, STEPS_LOG, STEPS_STACKS, STEPS_COLLECTIVES, STEPS_OPTIMIZER };

/* The time from one sign of progress to the next. */
struct stretch {
    int64_t end, span;
    double steps;  /* 0 where they cannot be counted */
    int64_t pause; /* the part of the span that its steps do not explain */
    bool is_first; /* it ends with the job's first step */
    bool is_anew;  /* its steps are counted otherwise than those before */
};

/* What the newest sample showed of a job's progress. */
struct progress {
    enum step_source source;
    struct stretch *stretches;
    int count;
    /* What only intake reads. */
    uint64_t pacer; /* the token of the counter file whose steps are followed */
    struct mark counted;
    int64_t moved_at;
    bool has_stood_still; /* since then. A starved sampler also closes no windows */
    int collectives_in_step;
    struct rhythm *rhythm;
};

enum raising { RAISED_NOTHING, RAISED_ITS_OWN, RAISED_FOR_A_PEER, RAISED_FOR_A_SIGNAL };
enum { STATUS_NOT_READ = -1 };

/* How a rank's process ended, or as much of that as one witness knows. */
struct ending {
    int host, pid, rank; /* the rank once it is part of a life */
    int64_t time;
    int status; /* as wait() gives it */
    bool is_out_of_memory;
    bool left_counters; /* it did not close them, as an orderly exit does */
    enum raising raising;
    char *exception; /* "ValueError in load (data.py:8)"; may be NULL */
};

struct endings {
    struct ending *items;
    int count;
};

struct attempt {
    int job_id, rank_count, ranks_seen;
    int64_t began, progress_at; /* the latter is 0 until it has made some */
    struct endings endings;     /* one for each rank that has ended */
    int movements;
    bool has_stepped; /* and not only set itself up */
    bool has_counters;
    bool was_hung;         /* when it was last seen whole */
    struct ids hung_ranks; /* and on these */
};

/* The newest time in which a job made no steps: where it was, and whether that got anywhere. */
struct pause {
    int64_t since, moved_at; /* the latter is 0 unless its ranks were seen to work */
    struct ids ranks;        /* those that the others wait for; none where all take part */
    char *place;             /* "save (train.py:8)"; may be NULL */
    uint64_t stack_hash;
    int samples;
    bool goes_on, is_checkpoint, is_writing;
    bool is_working; /* so it is no hang, however long the others have waited */
};

enum job_state {
    JOB_UNKNOWN, /* as a file may leave it */
    JOB_STARTING,
    JOB_RUNNING,
    JOB_PAUSED,
    JOB_HUNG,
    JOB_FINISHED,
    JOB_FAILED,
    JOB_STATES
};

/* The lines of the goodput table. Those from stragglers on are what findings explain. */
enum spending {
    SPENT_USEFUL,
    SPENT_START_UP,
    SPENT_CHECKPOINTS,
    SPENT_PAUSES,
    SPENT_SHUT_DOWN,
    SPENT_STRAGGLERS,
    SPENT_IMBALANCE,
    SPENT_SLOWDOWN,
    SPENT_HANGS,
    SPENT_RESTARTS,
    SPENDINGS
};

/* findings/goodput.c keeps it. Times are in nanoseconds. */
struct account {
    enum job_state state;
    double spent[SPENDINGS]; /* all 0 where the job's progress cannot be seen */
    double lost_share;       /* what findings explain; NaN where nothing was judged */
    bool was_judged;         /* its ranks were compared at some time */

    double booked[SPENDINGS]; /* `spent`, without the time since the last step */
    int64_t booked_until, attempt_began;
    bool is_starting;
    double useful_in_attempt; /* it turns out to be start-up if a first step follows */
    enum spending slowed_by;  /* SPENT_USEFUL while nothing slows it */
    int64_t slowed_since;     /* or since when nothing has */
    int64_t slowed_from;      /* when its steps grew, which a finding is later than */
    double slowed_for;        /* what that has cost */
    double healthy_step;      /* 0 where it is not known */
    int64_t longest_pause;
};

enum loader_memory { LOADER_LATELY, LOADER_USUALLY, LOADER_MEMORIES };
#define LOADERS_SATURATED 0.8
enum { MOST_STEPS_KEPT = 2048, MOST_ATTEMPTS_KEPT = 8, MOST_ENDED_LIVES = 16 };

struct life {
    int id;
    char name[JOB_NAME_BYTES];
    unsigned user;
    int job_id; /* of its newest attempt. The model has that job for as long as it runs */
    int rank_count, restarts;
    int64_t began, ended; /* the latter is 0 while any of its processes is left */
    bool is_stored;
    bool began_in_sight; /* so its start-up was seen */

    enum step_source source;
    double step;             /* nanoseconds, of late and without pauses; NaN where unknown */
    double steps_made;       /* while it was watched */
    struct iteration *steps; /* the newest; one may be the mean of several short ones */
    int step_count;
    struct stretch held;       /* a long one, until the next shows whether it is the new pace */
    struct stretch *stretches; /* those that are not in the account yet */
    int stretch_count;

    struct attempt *attempts; /* the newest few */
    int attempt_count;
    struct life_rank {
        int host, pid; /* a pid of 0 where it has not been seen alive */
        int ending;    /* 1 + its place among the attempt's, or 0 */
        float loader_busy[LOADER_MEMORIES], loader_seen[LOADER_MEMORIES]; /* its workers' samples */
    } * ranks;
    struct ids hosts;
    bool is_succeeded; /* it has ended, and another job has started on its hosts */

    double phases[CODE_PHASES]; /* shares of a rank's recent time; NaN where not told apart */
    struct time_use time_use;
    struct facts set_up; /* versions, and its first rank's variables */

    struct pause pause;
    struct account account;
};

struct model;

struct life *life_of(const struct model *model, int job_id); /* by any attempt; may give NULL */
/* Its own, or else those of its log. */
const struct iteration *life_steps(const struct model *model, const struct life *life, int *count);
const struct life_rank *life_first_rank(const struct life *life); /* that lives; may be NULL */
/* The share of samples in which the other ranks' loader workers were busy; NaN from too few. */
double life_loaders_busy(const struct life *life, enum loader_memory memory,
                         const struct ids *except);
double life_usual_step(const struct life *life);       /* a median; NaN before there are steps */
int64_t life_pause_threshold(const struct life *life); /* a step that is so much late is a pause */
double life_seconds(const struct life *life);          /* that are in its account */
const char *job_state_name(enum job_state state);      /* NULL where it is unknown */
const char *step_source_name(enum step_source source); /* likewise */
const char *spending_name(enum spending spending);
bool ending_is_clean(const struct ending *ending);
void attempt_free(struct attempt *attempt);
void endings_free(struct endings *endings);
/* ": rank 0 writes a checkpoint, in save (train.py:8)", or as much of that as is known. */
void pause_describe(struct buffer *out, const struct pause *pause, bool is_over);
void pause_free(struct pause *pause);
void progress_free(struct progress *progress);
void life_free(struct life *life);

/* NULL for a life that is only shown, as in a past moment. */
static inline struct attempt *life_attempt(const struct life *life)
{
    return life->attempt_count ? &life->attempts[life->attempt_count - 1] : NULL;
}

static inline bool life_was_seen_starting(const struct life *life)
{
    return life->began_in_sight || life->attempt_count > 1;
}
