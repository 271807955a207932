/* Plays the probes of a cluster: writes their records and gives them to a model. */
#pragma once

#include "analysis/engine.h"

/* One rank's counter file. */
struct fed {
    int host, handle, rank;
    const char *job, *name;
    struct member_run members;
    enum basis basis;
    unsigned traits;
    int pid; /* 0 for one that follows from the rank */
    bool counts_cycles;
    struct mark mark;
};

struct fed_progress {
    enum process_state state;
    uint64_t entered, finished;
    int64_t idle;
    int awaited; /* 1 + an index among the members, or 0 */
};

void feed_start(struct model *model, int hosts); /* named h0, h1 and so on, and all up */
/* Returns the first problem, as a session would find it. */
const char *feed_bytes(struct model *model, int host, const void *data, size_t length);
void feed_record(struct model *model, int host, enum record_type type,
                 struct buffer *payload); /* frees it */
void feed_member(struct model *model, const struct fed *fed);
void feed_progress(struct model *model, const struct fed *fed, struct fed_progress progress);
void feed_waits(struct model *model, const struct fed *fed, const double *row); /* of a second */
/* Collectives that took a second in all, of which the rank spent `inside` in them. */
void feed_collectives(struct model *model, struct fed *fed, int count, int64_t inside);
void feed_tick(struct model *model); /* ends the second, and diagnoses it */
void feed_moment(struct model *again, const struct model *model); /* as a recording would */
/* Gives host 0 a real probe's records up to a sample's end, and ticks. False at their end. */
bool feed_next_sample(struct model *model, struct cursor *stream);
