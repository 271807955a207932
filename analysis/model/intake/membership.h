/* Sorts the members that probes announce into jobs and channels, and ends what has ended. */
#pragma once

#include "analysis/model/model.h"

/* Takes `member` over, and gives it the handle. */
void membership_announce(struct host *host, int handle, struct member *member);
void membership_withdraw(struct host *host, int handle);
void member_free(struct member *member);
/* A new connection numbers its members afresh. Those that it announces again keep their place. */
void membership_orphan_all(struct host *host);
void membership_drop_orphans(struct host *host);
void membership_update(struct model *model);
struct job *membership_job(struct model *model, const char *name, unsigned user, unsigned restart,
                           bool may_add);

/* placement.c: the first finds or makes each process's job, and the second fills in the ranks. */
void placement_find_jobs(struct model *model);
void placement_link(struct model *model);

static inline bool member_is_alive(const struct member *member)
{
    return member && member->state < PROCESS_CLOSED;
}

/* Alive, and on a host that is being heard. */
static inline bool member_reports(const struct model *model, const struct member *member)
{
    return member_is_alive(member) && model->hosts[member->host].state == HOST_UP;
}

/* Inside an operation, and able to leave it. */
static inline bool member_is_waiting(const struct model *model, const struct member *member)
{
    return member_reports(model, member) && member->state != PROCESS_STOPPED &&
           member->entered > member->finished;
}
