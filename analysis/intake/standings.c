/* Where each rank stands, by its counters and by triage's look at its main thread. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

static bool awaits_sender(const struct channel *channel, const struct member *member)
{
    const struct member *root = member->awaited >= 0 ? channel->members[member->awaited] : NULL;
    return channel_basis(channel)->times_pairs ||
           (member->awaited >= 0 && (!root || root->entered < member->entered));
}

static struct standing standing_of(const struct model *model, const struct channel *channel,
                                   const struct member *member)
{
    bool is_heard = member_reports(model, member);
    bool is_waiting =
        is_heard && member->state != PROCESS_STOPPED && member->entered > member->finished;
    return (struct standing){
        .rank = channel->ranks[member->position],
        .awaited = member->awaited >= 0 ? channel->ranks[member->awaited] : -1,
        .channel = channel,
        .operation = is_waiting ? duplicate_text(member->operation) : NULL,
        .entered = (double)member->entered,
        .sequence = (double)member->entered,
        .idle = member->idle / MILLISECOND * MILLISECOND,
        .is_heard = is_heard,
        .is_waiting = is_waiting,
        .awaits_sender = awaits_sender(channel, member),
    };
}

void standings_from_counters(const struct model *model, struct job *job)
{
    testimony_free(&job->counters);
    for (int c = 0; c < job->channel_count; c++) {
        struct channel *channel = job->channels[c];
        free(channel->unmeasured);
        channel->unmeasured = NULL;
        ids_free(&channel->absent);
        for (int i = 0; channel->members && i < channel->size; i++) {
            const struct member *member = channel->members[i];
            if (member)
                testimony_add(&job->counters, standing_of(model, channel, member));
            else
                ids_add(&channel->absent, i);
            if (member && *member->unmeasured && !channel->unmeasured)
                channel->unmeasured = duplicate_text(member->unmeasured);
        }
    }
}

void standings_from_threads(const struct model *model, struct job *job)
{
    testimony_free(&job->threads);
    for (int r = 0; r < job->rank_count; r++) {
        const struct rank *rank = &job->ranks[r];
        const struct facts *facts =
            rank->host < 0 ? NULL : facts_of(&model->hosts[rank->host], rank->pid);
        const char *call = fact(facts, "blocked in"), *stack = fact(facts, "stack");
        /* A rank may sleep by choice, and one that runs with no device to wait for is computing. */
        bool is_waiting =
            call && fact_is(facts, "wakings", "0") && !strstr(call, "nanosleep") &&
            (strcmp(call, "running") != 0 || (rank->process && rank->process->device));
        if (call || stack)
            testimony_add(&job->threads,
                          (struct standing){.rank = r,
                                            .awaited = -1,
                                            .operation = call ? duplicate_text(call) : NULL,
                                            .code = stack ? duplicate_text(stack) : NULL,
                                            .is_heard = call && fact(facts, "wakings"),
                                            .is_waiting = is_waiting});
    }
}
