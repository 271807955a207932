#include "analysis/model/model.h"

#include <string.h>

#include "analysis/model/mesh.h"
#include "analysis/model/ports.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

void member_unseat(struct member *member)
{
    if (member->channel)
        member->channel->members[member->position] = NULL;
    member->channel = NULL;
}

void member_free(struct member *member)
{
    if (!member)
        return;
    member_unseat(member);
    free(member->runs);
    free(member->waits);
    free(member->marks);
    free(member);
}

static void host_free(struct host *host)
{
    for (int i = 0; i < host->handle_count; i++)
        member_free(host->members[i]);
    for (int i = 0; i < host->orphan_count; i++)
        member_free(host->orphans[i]);
    free(host->orphans);
    for (int i = 0; i < NOTICE_TOPICS; i++)
        free(host->notices[i]);
    for (int i = 0; i < host->part_count; i++)
        part_free(host->parts[i]);
    for (int i = 0; i < host->subject_count; i++)
        facts_free(&host->subjects[i]);
    free(host->subjects);
    free(host->parts);
    free(host->members);
    free(host->code.names);
    free(host->code.stacks);
    free(host->addresses);
    free(host->connections.items);
    free(host->error);
    free(host->node);
    free(host->address);
    free(host->container);
    free(host->name);
}

void model_free(struct model *model)
{
    mesh_free(model);
    ports_free(model);
    for (int i = 0; i < model->host_count; i++)
        host_free(&model->hosts[i]);
    while (model->job_count)
        model_remove_job(model, model->job_count - 1);
    free(model->hosts);
    free(model->jobs);
    while (model->life_count)
        life_free(model->lives[--model->life_count]);
    free(model->lives);
    endings_free(&model->endings);
    endings_free(&model->new_endings);
    for (int i = 0; i < model->verdicts.count; i++) {
        free(model->verdicts.items[i].seen);
        ids_free(&model->verdicts.items[i].hosts);
    }
    free(model->verdicts.items);
    measures_free(model);
    tree_free(&model->stacks);
    transfers_free(&model->transfers);
    if (model->fabric)
        channel_free(model->fabric);
    strings_free(&model->gaps);
    strings_free(&model->outages);
    strings_free(&model->remarks);
}

int model_add_host(struct model *model, const char *name)
{
    struct host host = {.name = printable_copy(name)};
    mesh_free(model); /* its tables have a place for each host */
    model->networks_outdated = true;
    PUSH(model->hosts, model->host_count, host);
    return model->host_count - 1;
}

void model_place_host(struct model *model, int index, const char *node, const char *address,
                      const char *container)
{
    struct host *host = &model->hosts[index];
    free(host->node);
    free(host->address);
    free(host->container);
    host->container = container ? printable_copy(container) : NULL;
    host->node = node ? printable_copy(node) : NULL;
    host->address = address ? printable_copy(address) : NULL;
    model->networks_outdated = true;
}

int model_count_hosts(const struct model *model)
{
    int count = 0;
    for (int i = 0; i < model->host_count; i++)
        count += model->hosts[i].state != HOST_GONE;
    return count;
}

void model_set_notice(struct model *model, int host, enum notice_topic topic, const char *text)
{
    free(model->hosts[host].notices[topic]);
    model->hosts[host].notices[topic] = *text ? printable_copy(text) : NULL;
}

const char *host_state_name(const struct host *host)
{
    return host->state == HOST_UP ? "up" : host->state == HOST_STALE ? "stale" : "down";
}

bool model_has_devices(const struct model *model)
{
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++)
        for (int i = 0; i < host->part_count; i++)
            if (part_is_device(host->parts[i]))
                return true;
    return false;
}

struct job *model_job(const struct model *model, int id)
{
    for (int j = 0; j < model->job_count; j++)
        if (model->jobs[j]->id == id)
            return model->jobs[j];
    return NULL;
}

struct channel *model_channel(const struct model *model, int id)
{
    for (int j = 0; j < model->job_count; j++)
        for (int c = 0; c < model->jobs[j]->channel_count; c++)
            if (model->jobs[j]->channels[c]->id == id)
                return model->jobs[j]->channels[c];
    for (int j = 0; j < model->job_count; j++)
        if (model->jobs[j]->sampled && model->jobs[j]->sampled->id == id)
            return model->jobs[j]->sampled;
    for (int j = 0; j < model->job_count; j++)
        if (model->jobs[j]->sockets && model->jobs[j]->sockets->id == id)
            return model->jobs[j]->sockets;
    for (int n = 0; n < model->network_count; n++)
        if (model->networks[n]->channel->id == id)
            return model->networks[n]->channel;
    if (ports_channel(model) && ports_channel(model)->id == id)
        return ports_channel(model);
    return model->fabric && model->fabric->id == id ? model->fabric : NULL;
}

struct job *model_add_job(struct model *model, const char *name)
{
    struct job *job = NEW(struct job, 1);
    job->id = ++model->last_id;
    text_copy(job->name, sizeof job->name, name);
    PUSH(model->jobs, model->job_count, job);
    return job;
}

void model_remove_job(struct model *model, int index)
{
    struct job *job = model->jobs[index];
    while (job->channel_count)
        job_remove_channel(job, job->channel_count - 1);
    strings_free(&job->conflicts);
    testimony_free(&job->counters);
    testimony_free(&job->threads);
    job_log_free(&job->log);
    job_code_free(&job->code);
    if (job->sampled)
        channel_free(job->sampled);
    if (job->sockets)
        channel_free(job->sockets);
    progress_free(&job->progress);
    time_use_free(&job->operators);
    free(job->channels);
    free(job->ranks);
    free(job);
    for (model->job_count--; index < model->job_count; index++)
        model->jobs[index] = model->jobs[index + 1];
}

struct channel *job_add_channel(struct model *model, struct job *job, const char *name,
                                enum basis basis, const int *ranks, int size)
{
    struct channel *channel = channel_new(++model->last_id, name, basis, ranks, size);
    channel->job = job;
    channel->moved_at = model->now;
    PUSH(job->channels, job->channel_count, channel);
    int count = job->rank_count;
    for (int i = 0; i < size; i++)
        count = MAX(count, channel->ranks[i] + 1);
    job_add_ranks(job, count);
    return channel;
}

void job_add_ranks(struct job *job, int count)
{
    while (job->rank_count < count)
        PUSH(job->ranks, job->rank_count, (struct rank){.host = -1, .waiting = NAN});
}

bool job_shows_standstill(const struct model *model, const struct job *job, int64_t time)
{
    return (job->channel_count || job_code_stands_still(&job->code, SECOND)) &&
           (job->counters.count || !job_code_may_step_unseen(&job->code, &model->stacks, time));
}

void job_remove_channel(struct job *job, int index)
{
    struct channel *channel = job->channels[index];
    for (int i = 0; channel->members && i < channel->size; i++)
        if (channel->members[i])
            channel->members[i]->channel = NULL;
    channel_free(channel);
    for (job->channel_count--; index < job->channel_count; index++)
        job->channels[index] = job->channels[index + 1];
}

static int widest_first(const void *left, const void *right)
{
    const struct channel *a = *(struct channel *const *)left, *b = *(struct channel *const *)right;
    if (a->stored || b->stored) /* in the file's order */
        return a->id - b->id;
    int order = b->overview - a->overview;
    order = order ? order : (b->window_count > 0) - (a->window_count > 0);
    order = order ? order : b->size - a->size;
    order = order ? order : a->ranks[0] - b->ranks[0];
    return order ? order : a->id - b->id;
}

struct channel **model_channels(const struct model *model, int *count)
{
    struct channel **channels = NULL;
    *count = 0;
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        for (int c = 0; c < job->channel_count; c++)
            PUSH(channels, *count, job->channels[c]);
        if (job->channel_count > 1)
            qsort(channels + *count - job->channel_count, (size_t)job->channel_count,
                  sizeof(struct channel *), widest_first);
        if (job->sampled)
            PUSH(channels, *count, job->sampled);
        if (job->sockets)
            PUSH(channels, *count, job->sockets);
    }
    if (ports_channel(model))
        PUSH(channels, *count, ports_channel(model));
    for (int n = 0; n < model->network_count; n++)
        PUSH(channels, *count, model->networks[n]->channel);
    if (model->fabric)
        PUSH(channels, *count, model->fabric);
    return channels;
}

bool channel_is_recent(const struct model *model, const struct channel *channel)
{
    int64_t age = model->sampled_at - channel->window.end;
    return age / 2 <= MAX(channel->window.span, model->settings.interval);
}

const double *channel_recent_waiting(const struct model *model, const struct channel *channel)
{
    return channel_is_recent(model, channel) && !channel->overview ? channel->window.waiting : NULL;
}
