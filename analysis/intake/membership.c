/* Sorts the members that probes announce into jobs and channels, and ends what has ended. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

enum { MOST_CONFLICTS = 8 };

void membership_withdraw(struct host *host, int handle)
{
    if (handle >= host->handle_count)
        return;
    member_free(host->members[handle]);
    host->members[handle] = NULL;
}

void membership_announce(struct host *host, int handle, struct member *member)
{
    membership_withdraw(host, handle);
    while (host->handle_count <= handle)
        PUSH(host->members, host->handle_count, NULL);
    host->members[handle] = member;
    for (int i = 0; i < host->orphan_count; i++) {
        struct member *orphan = host->orphans[i];
        if (orphan->token == member->token && orphan->identity == member->identity) {
            host->members[handle] = orphan;
            host->orphans[i] = host->orphans[--host->orphan_count];
            member_free(member);
            return;
        }
    }
}

void membership_orphan_all(struct host *host)
{
    for (int i = 0; i < host->handle_count; i++)
        if (host->members[i])
            PUSH(host->orphans, host->orphan_count, host->members[i]);
    host->handle_count = 0;
}

void membership_drop_orphans(struct host *host)
{
    while (host->orphan_count)
        member_free(host->orphans[--host->orphan_count]);
    free(host->orphans);
    host->orphans = NULL;
}

struct job *membership_job(struct model *model, const char *name, unsigned user, unsigned restart,
                           bool may_add)
{
    for (int i = 0; i < model->job_count; i++) {
        struct job *job = model->jobs[i];
        if (!job->stored && job->user == user && job->restart == restart &&
            strncmp(job->name, name, JOB_NAME_BYTES - 1) == 0)
            return job;
    }
    struct job *job = may_add ? model_add_job(model, name) : NULL;
    if (job) {
        job->user = user;
        job->restart = restart;
    }
    return job;
}

static int *listed_ranks(const struct member *member)
{
    int *ranks = NEW(int, (size_t)member->size), size = 0;
    for (const struct member_run *run = member->runs; run < member->runs + member->run_count; run++)
        for (int k = 0; k < run->count; k++)
            ranks[size++] = run->first + k * run->stride;
    return ranks;
}

/* Each member of an unlisted channel tells its own rank. Gives NULL until all have. */
static int *gathered_ranks(const struct model *model, const struct member *first)
{
    int *ranks = NEW(int, (size_t)first->size), found = 0;
    bool *known = NEW(bool, (size_t)first->size);
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; i < host->handle_count; i++) {
            const struct member *member = host->members[i];
            if (member && member->identity == first->identity && member->size == first->size &&
                !known[member->position] && strcmp(member->job, first->job) == 0) {
                ranks[member->position] = member->rank;
                known[member->position] = true;
                found++;
            }
        }
    }
    free(known);
    if (found == first->size)
        return ranks;
    free(ranks);
    return NULL;
}

static bool is_channel_of(const struct channel *channel, const struct member *member)
{
    return channel->members && channel->identity == member->identity &&
           channel->size == member->size && channel->basis == member->basis;
}

static struct channel *channel_of(struct model *model, struct job *job, const struct member *member)
{
    for (int i = 0; i < job->channel_count; i++)
        if (is_channel_of(job->channels[i], member))
            return job->channels[i];
    if (!member_is_alive(member))
        return NULL;
    int *ranks = !(member->traits & TRAIT_UNLISTED) ? listed_ranks(member)
                 : member->position == 0            ? gathered_ranks(model, member)
                                                    : NULL;
    if (!ranks) {
        job->unplaced++;
        return NULL;
    }
    struct channel *channel =
        job_add_channel(model, job, member->name, member->basis, ranks, member->size);
    free(ranks);
    channel->identity = member->identity;
    channel->traits = member->traits;
    channel->unit = member->unit == WAIT_CYCLES ? &unit_cycles : &unit_nanoseconds;
    channel->members = NEW(struct member *, (size_t)member->size);
    return channel;
}

static bool same_process(const struct member *a, const struct member *b)
{
    return a->host == b->host && a->pid == b->pid && a->process_start == b->process_start;
}

/* To the rest of the model it is another job: its findings end, and its history starts again. */
static void restart(struct model *model, struct job *job)
{
    job->id = ++model->last_id;
    job_code_free(&job->code);
    progress_free(&job->progress);
    for (int c = 0; c < job->channel_count; c++) {
        struct channel *channel = job->channels[c];
        channel_forget(channel);
        for (int i = 0; channel->members && i < channel->size; i++)
            if (channel->members[i] && !member_is_alive(channel->members[i]))
                member_unseat(channel->members[i]);
    }
}

/* Decides whether `member` takes the place that `holder` has. */
static bool displaces(struct model *model, struct job *job, const struct member *member,
                      const struct member *holder)
{
    if (!member_reports(model, member))
        return false;
    if (member->token == holder->token) /* one rank, seen through two host names */
        return !member_reports(model, holder);
    if (!member_reports(model, holder)) {
        if (!same_process(member, holder))
            restart(model, job);
        return true;
    }
    if (job->conflicts.count < MOST_CONFLICTS) {
        struct buffer text = {0};
        buffer_printf(&text,
                      "two processes claim rank %d of job %s: pid %d on %s, which is shown, and "
                      "pid %d on %s. Give each job its own RANKTOP_JOB",
                      member->rank, job->name, holder->pid, model->hosts[holder->host].name,
                      member->pid, model->hosts[member->host].name);
        strings_add_once(&job->conflicts, buffer_text(&text));
        buffer_free(&text);
    }
    return false;
}

/* `guess` may point to NULL. It saves a search among the thousands of groups of a large job. */
static void seat(struct model *model, struct member *member, struct channel **guess)
{
    /* A dead member joins what exists, and starts nothing. */
    struct job *job =
        membership_job(model, member->job, member->user, member->restart, member_is_alive(member));
    if (!*guess || (*guess)->job != job || !is_channel_of(*guess, member))
        *guess = job ? channel_of(model, job, member) : NULL;
    struct channel *channel = *guess;
    if (!channel)
        return;
    struct member *holder = channel->members[member->position];
    if (holder && !displaces(model, job, member, holder))
        return;
    if (holder)
        member_unseat(holder);
    channel->members[member->position] = member;
    member->channel = channel;
    member->base = (struct mark){0};
    topology_free(&channel->topology);
}

/* Copies what the members say into the job's table of ranks. Returns whether any lives. */
static bool note_ranks(struct job *job, const struct channel *channel, bool alive_ones)
{
    bool any = false;
    for (int i = 0; i < channel->size; i++) {
        const struct member *member = channel->members[i];
        any |= member_is_alive(member);
        if (member && member_is_alive(member) == alive_ones)
            job->ranks[channel->ranks[i]] =
                (struct rank){member->host, member->pid, member->state, NAN, NULL};
    }
    return any;
}

void membership_place(const struct model *model, struct channel *channel)
{
    int *labels = NEW(int, (size_t)channel->size);
    for (int i = 0; i < channel->size; i++)
        labels[i] = channel->job->ranks[channel->ranks[i]].host + 1;
    struct topology *topology = &channel->topology;
    *topology = topology_from_labels(labels, channel->size, model->host_count + 1);
    for (int h = 0; h < topology->host_count; h++) {
        int label = labels[topology->members[h].items[0]];
        strings_add(&topology->names, label ? model->hosts[label - 1].name : "");
    }
    free(labels);
}

/* A job gets an overview where no single channel shows whom each of its ranks waits for. */
static void keep_overview(struct model *model, struct job *job)
{
    int groups = 0, at = -1;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        if (channel->overview)
            at = c;
        else if (channel->basis == BASIS_DERIVED || channel->traits & TRAIT_POINT_TO_POINT)
            groups++;
    }
    if (at >= 0 && (groups < 2 || job->channels[at]->size != job->rank_count)) {
        job_remove_channel(job, at);
        at = -1;
    }
    if (at < 0 && groups >= 2)
        job_add_channel(model, job, "job", BASIS_DERIVED, NULL, job->rank_count)->overview = true;
}

static void update_job(struct model *model, struct job *job)
{
    /* A rank whose files have all gone has closed them. Where one lives, that one speaks. */
    for (int r = 0; r < job->rank_count; r++)
        job->ranks[r].state = MAX(job->ranks[r].state, PROCESS_CLOSED);
    for (int c = job->channel_count - 1; c >= 0; c--)
        if (job->channels[c]->members && !note_ranks(job, job->channels[c], false))
            job_remove_channel(job, c);
    bool moved = false;
    for (int c = 0; c < job->channel_count; c++) {
        if (job->channels[c]->members) {
            note_ranks(job, job->channels[c], true);
            moved |= !job->channels[c]->topology.size;
        }
    }
    keep_overview(model, job);
    for (int c = 0; c < job->channel_count; c++) {
        if (moved || !job->channels[c]->topology.size) {
            topology_free(&job->channels[c]->topology);
            membership_place(model, job->channels[c]);
        }
    }
}

static void seat_all(struct model *model)
{
    for (int j = 0; j < model->job_count; j++) {
        strings_free(&model->jobs[j]->conflicts);
        model->jobs[j]->unplaced = 0;
    }
    struct channel *guesses[1021] = {0};
    /* The living first, so that an earlier run's files never take a place from them. */
    for (int alive = 1; alive >= 0; alive--) {
        for (const struct host *host = model->hosts; host < model->hosts + model->host_count;
             host++)
            for (int i = 0; i < host->handle_count; i++) {
                struct member *member = host->members[i];
                if (member && !member->channel && !(member->traits & TRAIT_LIFE) &&
                    member_is_alive(member) == alive)
                    seat(model, member, &guesses[member->identity % COUNT_OF(guesses)]);
            }
    }
}

void membership_update(struct model *model)
{
    int last_id = model->last_id;
    seat_all(model);
    /* Only its first member opens an unlisted channel, and the others may have been met before. */
    if (model->last_id != last_id)
        seat_all(model);
    if (namesakes_part(model))
        seat_all(model);
    placement_find_jobs(model);
    for (int j = model->job_count - 1; j >= 0; j--) {
        if (model->jobs[j]->stored)
            continue;
        update_job(model, model->jobs[j]);
        if (!model->jobs[j]->channel_count && !model->jobs[j]->unplaced &&
            !model->jobs[j]->process_count)
            model_remove_job(model, j);
    }
    placement_link(model);
}

void intake_host_state(struct model *model, int index, enum host_state state, const char *error)
{
    struct host *host = &model->hosts[index];
    host->state = state;
    free(host->error);
    host->error = error ? printable_copy(error) : NULL;
    if (state != HOST_GONE)
        return;
    membership_orphan_all(host);
    membership_drop_orphans(host);
    for (int i = 0; i < host->part_count; i++)
        host->parts[i]->is_gone = true;
    host->address_count = 0;
    echoes_forget_host(model, index);
    model->networks_outdated = true;
}
