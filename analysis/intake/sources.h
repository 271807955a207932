/* What the parts of intake share. */
#pragma once

#include "analysis/intake/intake.h"
#include "analysis/model/mesh.h"

/* membership.c: takes `member` over, and gives it the handle. */
void membership_announce(struct host *host, int handle, struct member *member);
void membership_withdraw(struct host *host, int handle);
/* A new connection numbers its members afresh. Those that it announces again keep their place. */
void membership_orphan_all(struct host *host);
void membership_drop_orphans(struct host *host);
void membership_update(struct model *model);
struct job *membership_job(struct model *model, const char *name, unsigned user, unsigned restart,
                           bool may_add);

/* placement.c: the first finds or makes each process's job, and the second fills in the ranks. */
void placement_find_jobs(struct model *model);
void placement_link(struct model *model);

/* parts.c and named_values.c: each applies a record, and returns what is wrong with it, or NULL. */
const char *parts_ingest(struct model *model, int host, struct cursor *payload);
const char *facts_ingest(struct host *host, struct cursor *payload);
void measures_ingest(struct model *model, int host, struct cursor *payload);
void parts_sweep(struct model *model);

/* stack_records.c */
void stacks_ingest_names(struct model *model, struct host *host, struct cursor *payload);
void stacks_ingest_frames(struct model *model, struct host *host, struct cursor *payload);
void stacks_ingest_counts(struct model *model, int host, struct cursor *payload);
void stacks_tick(struct model *model); /* stack_samples.c */
void sampled_update(struct model *model,
                    struct job *job); /* sampled.c: makes or ends the channel */
void sampled_close(const struct model *model, struct job *job); /* its window, if that is whole */

/* membership.c: the hosts that a channel's ranks are on. */
void membership_place(const struct model *model, struct channel *channel);
/* endings.c: each adds to what the next sample will hold. */
void endings_ingest(struct model *model, int host, struct cursor *payload);
void endings_from_member(struct model *model, const struct member *member);
/* progress.c: what each live job has done since the sample before. */
void progress_update(struct model *model);
/* lives.c: the first follows the live jobs, once for each sample, and the second the stored. */
void lives_update(struct model *model);
void lives_of_files(struct model *model);
/* step_times.c */
enum { EAGER_STEPS = 8 };
void life_take_progress(struct life *life, const struct progress *progress);
void life_settle_steps(struct life *life); /* no more will follow in this attempt */
/* life_code.c */
void life_take_code(struct life *life, const struct model *model, const struct job *job);
/* rhythm.c. The period is in nanoseconds, and 0 where there is none. */
void rhythm_ingest(const struct model *model, const struct part *process, struct cursor *payload);
double rhythm_period(struct rhythm *rhythm, int64_t now, bool *is_anew);
int64_t rhythm_span(const struct rhythm *rhythm); /* for which a period that it gave has held */
void rhythm_forget_visits(struct rhythm *rhythm); /* a pause breaks the beat */
/* namesakes.c: gives other names to jobs that run side by side under one. */
bool namesakes_part(struct model *model); /* returns whether it found any */

/* pings.c */
struct ping_result {
    int network, peer, lost;
    int64_t round_trip;
};

void mesh_note_new_port(struct model *model, int host);
void mesh_note_result(struct model *model, int host, const struct ping_result *result);
void mesh_tick(struct model *model);
/* sockets.c */
void sockets_ingest(struct model *model, int host, struct cursor *payload);
void sockets_close(struct model *model, struct job *job); /* a window, where there is traffic */
/* echoes.c */
void echoes_ingest_ports(struct model *model, int host, struct cursor *payload);
void echoes_ingest_results(struct model *model, int host, struct cursor *payload);
void echoes_ingest_flows(struct model *model, int host, struct cursor *payload);
void echoes_forget_host(struct model *model, int host);
void echoes_tick(struct model *model);
/* networks.c: works out the networks again, where addresses have changed. */
void mesh_update_networks(struct model *model);

void windows_close(struct model *model, struct job *job); /* windows.c: those that hold progress */
void windows_complete(const struct model *model, struct job *job); /* with what follows from them */
void standings_from_counters(const struct model *model, struct job *job); /* standings.c */
void standings_from_threads(const struct model *model, struct job *job);
void transfers_update_channel(struct model *model); /* transfers.c */

static inline bool member_is_alive(const struct member *member)
{
    return member && member->state < PROCESS_CLOSED;
}

/* Alive, and on a host that is being heard. */
static inline bool member_reports(const struct model *model, const struct member *member)
{
    return member_is_alive(member) && model->hosts[member->host].state == HOST_UP;
}
