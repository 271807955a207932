/* Where a job's ranks stand, by any witness, and what the job writes of itself. */
#pragma once

#include "analysis/model/messages.h"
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
    struct ids heard;    /* the ranks that have said anything, where not all must */
    struct ids expected; /* those that would have been heard, had they waited too */
    int size;            /* of the job, where the witness says it */
    char source[32];     /* such as "the flight recorder" */
};

struct iteration {
    int number;
    double nanoseconds;
    int64_t time;      /* 0 where the line has none */
    bool is_explained; /* by a slow rank or link, or by imbalance */
};

struct job_log {
    struct iteration *iterations; /* the newest few thousand of one run, at one batch size */
    int iteration_count, batch_size;
    char timed_unit[8]; /* "token" where they are times for one of those; else empty */

    struct message *messages;
    int message_count;
    struct strings files;
    struct testimony timeouts; /* made of the messages and the dumps */
    bool has_dumps, has_many_hosts;

    /* What only intake reads. */
    struct testimony dumps;
    struct ids ranks_read, local_ranks_read; /* those whose own output was among the lines */
    int size;                                /* of the job, where a line says it */
    int *index, index_size, unknown_count;
    int64_t run;      /* its job's or attempt's number, where a file's name has one */
    bool is_of_ranks; /* its files are named for their ranks */
    bool is_folded;   /* lines are left out, so silence says nothing */
    bool has_mpi_tasks;
    bool is_settled;

    bool is_read;     /* some line of it was known */
    bool is_followed; /* it goes on, and belongs to whichever job is the only one */
};

#define EACH_MESSAGE(own, log)                     \
    for (struct message * (own) = (log)->messages; \
         (own) && (own) < (log)->messages + (log)->message_count; (own)++)

void testimony_add(struct testimony *testimony, struct standing standing); /* takes it over */
void standing_free(struct standing *standing);
void testimony_free(struct testimony *testimony);
int job_log_file(struct job_log *log, const char *name); /* finds or adds it */
/* Adds "job.log:412: ..." */
void job_log_quote(struct strings *lines, const struct job_log *log, const struct message *message);
void job_log_free(struct job_log *log);
