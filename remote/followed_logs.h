/* The console's side of --follow-log: picks a host for each file, and parses what it sends. */
#pragma once

#include "analysis/engine.h"

struct followed_logs;

struct followed_logs *followed_logs_open(struct model *model);
/* Adds the request that each probe needs to `opening`. Those that must be there come first. */
void followed_logs_add(struct followed_logs *logs, const char *path, bool must_be_there,
                       struct buffer *opening);
/* Says that the logs are of a Slurm job that is over, and not of what runs on its hosts now. */
void followed_logs_take_ending(struct followed_logs *logs, const char *job, const char *state);
/* Reads such a job's file on this machine. Blocks, and gives false unless it reached the end. */
bool followed_logs_take_file(struct followed_logs *logs, const char *path, int64_t deadline);
/* Takes a probe's record. Any answer to that probe goes into `reply`. */
void followed_logs_take(struct followed_logs *logs, int host, struct record *record,
                        struct buffer *reply);
/* Takes what a pod prints. No bytes say that it has fallen quiet. */
void followed_logs_take_output(struct followed_logs *logs, int host, enum log_start start,
                               struct cursor bytes);
void followed_logs_note_gaps(struct followed_logs *logs); /* replaces the model's */
void followed_logs_close(struct followed_logs *logs);
