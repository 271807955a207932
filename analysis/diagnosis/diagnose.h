/* Turns windows into the model's findings and events. One method serves live and stored data. */
#pragma once

#include "analysis/model/model.h"

/* Diagnoses the channel's newest window. */
void diagnose_channel(struct model *model, struct channel *channel);
/* Follows findings that were made elsewhere, as if they were a window of the channel. */
void diagnose_adopt(struct channel *channel, struct findings *found, int64_t end);
/*
 * One slice of the work after a tick: a channel that is due, or else the conclusion. Returns
 * false once it has concluded.
 */
bool diagnose_step(struct model *model);

/* conclude.c: merges all channels' findings into one a cause, and ends those that are over. */
void diagnose_conclude(struct model *model);
/* The same, where no more windows will come. */
void diagnose_settle(struct model *model);
