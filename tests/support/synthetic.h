/* A simulated cluster that feeds a model through the real decoder, a second at a time. */
#pragma once

#include "tests/support/feed.h"
#include "tests/support/simulate.h"

struct synthetic {
    struct model *model;
    struct simulation group; /* the first has its faults, and the others none */
    int groups, channels;    /* dispatch, and with 2 combine */
    int restart;
    struct buffer *records; /* for each host */
};

void synthetic_start(struct synthetic *cluster);
void synthetic_restart_job(struct synthetic *cluster);
void synthetic_prepare(struct synthetic *cluster); /* writes one second's records */
void synthetic_deliver(struct synthetic *cluster); /* gives them to the model, and diagnoses */
void synthetic_free(struct synthetic *cluster);
