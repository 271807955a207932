/* A job's life and a finding's cost, in the words that the screen and the reports share. */
#pragma once

#include "analysis/model/model.h"

/* "running, 420 ms a step (by its optimizer), 2 restarts" */
void write_life(struct buffer *out, const struct life *life);
/* "costs 22% of the job, 3.5 device-hours an hour". Writes nothing where that is not known. */
void write_cost(struct buffer *out, const struct finding *finding);
const char *spending_words(enum spending line); /* "useful steps" */
