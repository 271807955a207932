/* Turns records, and what readers give, into the model. It judges nothing. */
#pragma once

#include "analysis/model/model.h"

/* records.c: applies a probe's record. Returns what is wrong with it, or NULL. */
const char *intake_record(struct model *model, int host, struct record *record);
void intake_host_state(struct model *model, int host, enum host_state state, const char *error);
/* Writes the payload of a RECORD_PING_TARGETS, and returns how many targets it names. */
int mesh_plan(struct model *model, int host, struct buffer *payload);
/* Likewise of a RECORD_RDMA_TARGETS. Returns whether it names any. */
bool echoes_plan(struct model *model, int host, struct buffer *payload);

/* intake.c */
void intake_sample(struct model *model); /* once each host's sample is in */
void intake_recorded(struct model *model,
                     bool is_new_sample);  /* works out what a recording leaves out */
void intake_complete(struct model *model); /* before each conclusion */
struct job_log *intake_followed_log(struct model *model); /* valid until the next sample */

/* stored.c: jobs and channels of files and logs, whose windows arrive whole. */
struct job *intake_stored_job(struct model *model, const char *name); /* finds or makes it */
struct channel *intake_stored_channel(struct model *model, struct job *job, const char *name,
                                      const int *ranks, int size);
void intake_steps(struct model *model, struct job *job,
                  struct step_table *sorted); /* takes it over */

/* stack_samples.c: takes in what a reader has put in the `arriving` of a stored job's ranks. */
void intake_stacks(struct model *model, struct job *job);
/* A recorded moment has only its fresh samples. It takes over the sums of the moment before. */
void intake_carry_stacks(struct model *moment, struct model *before);

/* job_logs.c */
void intake_iteration(struct job_log *log, struct iteration iteration, int batch_size);
/* Takes over the log of one file: into the job of an earlier file of that run, or of its own. */
void intake_job_log(struct model *model, const char *name, struct job_log *log);

/* messages.c */
void intake_message(struct job_log *log, struct message message); /* takes it over */
void intake_retract(struct job_log *log,
                    const struct message *place); /* an exception, or a sign of health */
void intake_went_on(struct job_log *log, int file, enum message_age age, bool only_if_caught);
/* log_ranks.c: `size` is the job's, where something else says it. */
void intake_settle_log(struct job_log *log, int size);

/* transfers.c */
int transfers_clock(struct transfers *transfers, const char *name); /* finds or makes it */
/* Finds or makes it; NULL past the limits. `from` may be NULL. Valid until the next call. */
struct transfer_link *transfers_link(struct model *model, int clock, const char *from,
                                     const char *to);
void transfers_note_time(struct transfers *transfers, struct transfer_link *link,
                         double nanoseconds);
void transfers_note_failure(struct transfers *transfers, struct transfer_link *link,
                            const char *what, int status);
