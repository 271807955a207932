#include "analysis/engine.h"

#include <string.h>

#include "analysis/findings/dossier.h"
#include "analysis/model/mesh.h"
#include "analysis/model/ports.h"
#include "analysis/rules/rule.h"
#include "probes/common/memory.h"

void engine_open(struct model *model, const struct model_settings *settings)
{
    *model = (struct model){.settings = *settings, .diagnosis = NEW(struct diagnosis, 1)};
}

void engine_close(struct model *model)
{
    diagnosis_free(model->diagnosis);
    model_free(model);
}

static bool judge_sample(struct model *model)
{
    if (model->diagnosis->examined_at == model->sampled_at)
        return false;
    model->diagnosis->examined_at = model->sampled_at;
    for (const struct rule *const *rule = rules; *rule; rule++)
        if ((*rule)->judge_sample)
            (*rule)->judge_sample(model);
    return true;
}

void engine_tick(struct model *model)
{
    intake_sample(model);
    if (model->settings.ignores_jobs) /* it is not stepped */
        judge_sample(model);
}

static struct channel *next_due(const struct model *model)
{
    int *last = &model->diagnosis->last_judged; /* or each search would pass all those before */
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        for (int c = 0; c < job->channel_count; c++)
            if (job->channels[(*last + c) % job->channel_count]->due)
                return job->channels[*last = (*last + c) % job->channel_count];
    }
    *last = 0;
    for (int j = 0; j < model->job_count; j++)
        if (model->jobs[j]->sampled && model->jobs[j]->sampled->due)
            return model->jobs[j]->sampled;
    for (int j = 0; j < model->job_count; j++)
        if (model->jobs[j]->sockets && model->jobs[j]->sockets->due)
            return model->jobs[j]->sockets;
    for (int n = 0; n < model->network_count; n++)
        if (model->networks[n]->channel->due)
            return model->networks[n]->channel;
    return ports_channel(model) && ports_channel(model)->due ? ports_channel(model) : NULL;
}

bool engine_step(struct model *model)
{
    struct channel *channel = model->settings.ignores_jobs ? NULL : next_due(model);
    if (channel)
        dossier_judge(model, channel);
    if (channel || judge_sample(model))
        return true;
    intake_complete(model);
    diagnosis_conclude(model);
    return false;
}

void engine_run(struct model *model)
{
    while (engine_step(model))
        continue;
}

void engine_take_window(struct model *model, struct channel *channel, struct window window)
{
    channel_push(channel, window);
    engine_run(model);
}

void engine_finish(struct model *model)
{
    model->has_ended = true;
    engine_run(model);
}

static void carry_paths(struct network *network, const struct network *before)
{
    for (int h = 0; network->host_count == before->host_count && h < network->host_count; h++)
        for (int i = 0; network->endpoints[h] && before->endpoints[h] && i < network->path_count;
             i++)
            if (!network->endpoints[h]->paths[i].bursts &&
                network->channel->size > MESH_WHOLLY_RECORDED)
                network->endpoints[h]->paths[i] = before->endpoints[h]->paths[i];
}

/* A large mesh's moment has only the newest results, which join those of the moments before. */
static void carry_port_paths(const struct model *observed, const struct model *before)
{
    const struct channel *channel = ports_channel(observed);
    for (int i = 0; channel && channel->size > PORTS_WHOLLY_RECORDED && i < channel->size; i++) {
        struct port *port = channel->ports[i], *earlier = port_find(before, port_id(port));
        if (!earlier || earlier->listed_at != port->listed_at)
            continue;
        for (int k = 0; k < port->path_count; k++)
            *port_path_for(observed, earlier, port->paths[k].peer) = port->paths[k];
        free(port->paths);
        port->paths = earlier->paths;
        port->path_count = earlier->path_count;
        earlier->paths = NULL;
        earlier->path_count = 0;
    }
}

/* What the rules have marked must be of this diagnosis, and not of the one that was recorded. */
static void carry_channel(struct channel *channel, const struct dossier *dossier)
{
    struct channel *before = dossier ? dossier->channel : NULL;
    channel->due = (channel->window_count || channel->window.verdicts) &&
                   (!dossier || dossier->updates != channel->updates);
    if (channel->topology.is_assumed)
        topology_free(&channel->topology);
    if (!before || before->size != channel->size)
        return;
    if (before->topology.is_assumed && !channel->topology.size) {
        channel->topology = before->topology;
        before->topology = (struct topology){0};
    }
    memcpy(channel->usual, before->usual, sizeof channel->usual);
    channel->noticeable = before->noticeable;
    channel->delay = before->delay;
    if (channel->network && before->network)
        carry_paths(channel->network, before->network);
}

static void carry_symptoms(struct part *part, struct part *before)
{
    while (part->symptom_count)
        free(part->symptoms[--part->symptom_count].text);
    for (int s = 0; before && s < before->symptom_count; s++)
        PUSH(part->symptoms, part->symptom_count, before->symptoms[s]);
    if (before)
        before->symptom_count = 0;
}

void engine_take_moment(struct model *model, struct model *observed)
{
    struct model before = *model;
    struct model_settings *settings = &observed->settings;
    settings->method = before.settings.method;
    settings->deepxtrace = before.settings.deepxtrace;
    settings->policy = before.settings.policy;
    if (before.began != observed->began && before.began)
        diagnosis_end_all(before.diagnosis);
    intake_carry_stacks(observed, model);
    before = *model;
    int count;
    struct channel **channels = model_channels(observed, &count);
    for (int c = 0; c < count; c++)
        carry_channel(channels[c], dossier_find(before.diagnosis, channels[c]));
    free(channels);
    carry_port_paths(observed, &before);
    for (int h = 0; h < observed->host_count; h++) {
        for (int i = 0; i < observed->hosts[h].part_count; i++) {
            struct part *part = observed->hosts[h].parts[i];
            carry_symptoms(part, h < before.host_count && before.began == observed->began
                                     ? part_find(&before, h, part->kind, part->index)
                                     : NULL);
        }
    }
    struct life **shown = observed->lives; /* as they were concluded then */
    int shown_count = observed->life_count;
    observed->lives = before.lives;
    observed->life_count = before.life_count;
    before.lives = shown;
    before.life_count = shown_count;
    *model = *observed;
    model->diagnosis = before.diagnosis;
    before.diagnosis = observed->diagnosis;
    *observed = before;
    intake_recorded(model, model->sampled_at != before.sampled_at);
    engine_run(model);
}
