/* The console's side of --follow-log: picks a host for each file, and parses what it sends. */
#pragma once

#include "analysis/engine.h"

struct followed_logs;

/* `paths` must outlive it; nothing is said of gaps in those after `asked_for`. Adds the requests
 * that each probe needs to `opening`. */
struct followed_logs *followed_logs_open(struct model *model, const struct strings *paths,
                                         int asked_for, struct buffer *opening);
/* Takes a probe's record. Any answer to that probe goes into `reply`. */
void followed_logs_take(struct followed_logs *logs, int host, struct record *record,
                        struct buffer *reply);
/* Takes what a pod prints. No bytes say that it has fallen quiet. */
void followed_logs_take_output(struct followed_logs *logs, int host, enum log_start start,
                               struct cursor bytes);
void followed_logs_note_gaps(struct followed_logs *logs); /* replaces the model's */
void followed_logs_close(struct followed_logs *logs);
