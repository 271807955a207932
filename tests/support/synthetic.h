/* A simulated cluster that feeds a model through the real decoder, a second at a time. */
#pragma once

#include "tests/support/feed.h"
#include "tests/support/simulate.h"

struct synthetic {
    struct model *model;
    struct simulation group;         /* the first has its faults, and the others none */
    int groups, channels;            /* dispatch, and with 2 combine */
    bool has_collectives, has_pings; /* a derived group on each host; one network */
    bool has_stacks; /* with no measured channel, the fault shows in these and the collectives */
    int restart, second;
    int variants;         /* of the waits, which then repeat; 0 for new ones each second */
    struct buffer *waits; /* for each variant and host */
    void (*between)(void *context); /* after each slice of the work; may be NULL */
    void *context;
    struct buffer *records; /* for each host */
};

void synthetic_start(struct synthetic *cluster);
void synthetic_restart_job(struct synthetic *cluster);
void synthetic_prepare(struct synthetic *cluster); /* writes one second's records */
void synthetic_deliver(struct synthetic *cluster); /* gives them to the model, and diagnoses */
void synthetic_free(struct synthetic *cluster);
