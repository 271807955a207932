/* Where a job's ranks stand, by any witness, and what the job writes of itself. */
#pragma once

#include "analysis/util/ids.h"

/* How far one rank has come in one group. Its texts are its own, and may be NULL. */
struct standing {
    int rank, awaited;              /* global; -1 unless it waits for that one rank */
    const struct channel *channel;  /* NULL where the witness does not list the group's members */
    char *group;                    /* the name of such a group */
    char *operation, *code;         /* what it waits in, and from where */
    double entered, sequence;       /* its newest operation, and the one it waits in; may be NaN */
    int64_t idle;                   /* since it last moved; 0 where the witness does not say */
    bool is_heard;                  /* it lives, on a host that answers */
    bool is_waiting, awaits_sender; /* the latter in a receive, or a broadcast before its root */
};

/* All that one witness says of who waits for whom. */
struct testimony {
    struct standing *standings;
    int count;
    struct ids heard; /* the ranks that have said anything, where not all must */
    int size;         /* of the job, where the witness says it */
    char source[32];  /* such as "the flight recorder" */
};

struct iteration {
    int number;
    double nanoseconds;
    int64_t time; /* 0 where the line has none */
};

struct job_log {
    struct iteration *iterations; /* the newest few thousand of one run, at one batch size */
    int iteration_count, batch_size;
    struct testimony timeouts; /* and flight-recorder dumps */
    int64_t timed_out_at;      /* since the start of some year; 0 where unknown */
    bool is_read;              /* some line of it was known */
    bool is_followed;          /* it goes on, and belongs to whichever job is the only one */
};

void testimony_add(struct testimony *testimony, struct standing standing); /* takes it over */
void standing_free(struct standing *standing);
void testimony_free(struct testimony *testimony);
void job_log_free(struct job_log *log);
