/* What could not be seen. Without this list, "no findings" would not mean "healthy". */
#include <string.h>

#include "analysis/findings/dossier.h"
#include "analysis/model/mesh.h"
#include "analysis/util/fold.h"
#include "probes/common/memory.h"

enum { MOST_REASONS = 32 };

/* Hosts that say the same thing share a line. */
struct reasons {
    struct strings texts, hosts[MOST_REASONS];
};

static void reasons_add(struct reasons *reasons, const char *text, const char *host)
{
    int at = strings_find(&reasons->texts, text);
    if (at < 0 && reasons->texts.count >= MOST_REASONS - 1) {
        text = "other problems, which each host's own entry gives";
        at = strings_find(&reasons->texts, text);
    }
    if (at < 0) {
        at = reasons->texts.count;
        strings_add(&reasons->texts, text);
    }
    strings_add(&reasons->hosts[at], host);
}

static bool has_unranked_work(const struct host *host)
{
    for (int i = 0; i < host->part_count; i++)
        if (part_is_device(host->parts[i]) && host->parts[i]->process && !host->parts[i]->job)
            return true;
    return false;
}

static void add_hosts(struct strings *unseen, const struct model *model)
{
    struct reasons reasons = {0};
    struct buffer text = {0};
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        if (policy_mutes_host(&model->settings.policy, host->name))
            continue;
        if (host->state != HOST_UP && host->state != HOST_GONE) {
            buffer_clear(&text);
            if (host->state == HOST_CONNECTING)
                buffer_printf(&text, "still connecting");
            else
                buffer_printf(&text, "%s: %s", host_state_name(host), host->error);
            reasons_add(&reasons, buffer_text(&text), host->name);
        }
        if (host->state == HOST_UP && !model->settings.ignores_jobs && has_unranked_work(host))
            reasons_add(&reasons,
                        "processes with no known rank use its devices, and give no timings: start "
                        "them with ranktop run",
                        host->name);
        for (int i = 0; host->state == HOST_UP && i < NOTICE_TOPICS; i++)
            if (host->notices[i])
                reasons_add(&reasons, host->notices[i], host->name);
    }
    buffer_free(&text);
    for (int i = 0; i < reasons.texts.count; i++)
        tell_of_hosts(unseen, &reasons.hosts[i], 200, reasons.texts.items[i]);
    strings_free(&reasons.texts);
}

/* Adds a line about `ranks`, if there are any, and frees them. */
static void add_ranks(struct strings *unseen, const struct job *job, const char *channel,
                      struct ids *ranks, const char *what)
{
    if (!ranks->count)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "job %s%s%s: %s ", job->name, channel ? ", " : "", channel ? channel : "",
                  what);
    ids_describe(&text, "rank", ranks);
    strings_take(unseen, &text);
    ids_free(ranks);
}

static bool row_is_missing(const struct channel *channel, int index)
{
    const struct window *window = &channel->window;
    if (!channel->stored) /* a rank opens this kind only when it first uses it */
        return ids_contain(&channel->absent, index) && !(channel->traits & TRAIT_POINT_TO_POINT);
    return window->durations ? isnan(window->durations[index])
                             : !window->matrix.size || !window->matrix.rows[index];
}

static void add_channel(struct strings *unseen, const struct channel *channel)
{
    const struct job *job = channel->job;
    struct ids missing = {0};
    for (int i = 0; channel->window_count && i < channel->size; i++) {
        const struct rank *rank = &job->ranks[channel->ranks[i]];
        if (row_is_missing(channel, i) &&
            (channel->stored || (rank->host >= 0 && rank->state < PROCESS_CLOSED)))
            ids_add(&missing, channel->ranks[i]);
    }
    add_ranks(unseen, job, channel->name, &missing, "no row from");
    if (channel->unmeasured) {
        struct buffer text = {0};
        buffer_printf(&text, "job %s, %s: not measured: %s", job->name, channel->name,
                      channel->unmeasured);
        strings_add_once(unseen, buffer_text(&text));
        buffer_free(&text);
    }
}

static void tell_of_pause(struct strings *lines, const struct model *model, const struct life *life)
{
    struct buffer text = {0};
    buffer_printf(&text, "job %s: no step for %s", life->name,
                  phrase_time((double)(model->sampled_at - life->pause.since)).text);
    pause_describe(&text, &life->pause, false);
    strings_take(lines, &text);
}

/* Any other job that stands still may be idle, or not yet long enough in a hang. */
static bool is_seen_at_work(const struct life *life)
{
    return life->pause.is_working && life->pause.moved_at;
}

/* A rule may have said so already. */
static void add_too_few(struct strings *unseen, const struct job *job)
{
    struct buffer text = {0};
    buffer_printf(&text, TOO_FEW_STEPS, job->name);
    strings_add_once(unseen, text.data);
    buffer_free(&text);
}

static void add_live_job(struct strings *unseen, const struct model *model, const struct job *job)
{
    const struct life *life = life_of(model, job->id);
    struct ids silent = {0}, gone = {0}, stopped = {0};
    int64_t windows = 0;
    bool undecided = false;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        if (channel->overview)
            continue;
        const struct dossier *dossier = dossier_find(model->diagnosis, channel);
        windows = MAX(windows, dossier ? dossier->windows : 0);
        undecided |= dossier_is_undecided(dossier);
        for (int i = 0; i < channel->size; i++) {
            const struct rank *rank = &job->ranks[channel->ranks[i]];
            if (rank->host < 0 || model->hosts[rank->host].state != HOST_UP)
                ids_add(&silent, channel->ranks[i]);
            else if (rank->state == PROCESS_GONE || rank->state == PROCESS_STOPPED)
                ids_add(rank->state == PROCESS_GONE ? &gone : &stopped, channel->ranks[i]);
        }
    }
    add_ranks(unseen, job, NULL, &silent, "no watched host gives timings for");
    add_ranks(unseen, job, NULL, &gone, "the process has died for");
    add_ranks(unseen, job, NULL, &stopped, "a signal has stopped");
    bool is_starting = !job->channel_count && life && life->account.state == JOB_STARTING;
    bool is_sampled = !is_starting && (job->sampled || !job->channel_count) &&
                      unseen_by_stacks(unseen, model, job);
    if (is_starting)
        strings_addf(unseen, "job %s is starting, and no step has been seen yet", job->name);
    else if (!job->channel_count && !is_sampled && !(life && life_attempt(life)->has_counters))
        strings_addf(unseen, "job %s gives no timings, only counters: start it with ranktop run",
                     job->name);
    else if (job->channel_count && !is_sampled && (windows < 2 || undecided))
        add_too_few(unseen, job);
    if (life && life->pause.goes_on && !is_seen_at_work(life) && life->account.state != JOB_HUNG)
        tell_of_pause(unseen, model, life);
    if (job->unplaced)
        strings_addf(unseen, "job %s: some NCCL communicators are not shown: watch all their hosts",
                     job->name);
    strings_add_all(unseen, &job->conflicts);
}

static void add_network(struct strings *unseen, const struct model *model,
                        const struct network *network)
{
    struct strings deaf = {0};
    int answering = 0, up = 0;
    for (int i = 0; i < network->channel->size; i++) {
        int host = network->channel->ranks[i];
        if (model->hosts[host].state != HOST_UP)
            continue;
        up++;
        answering += network->endpoints[host]->ever_answered;
        if (!network->endpoints[host]->ever_answered && network->endpoints[host]->unanswered_bursts)
            strings_add(&deaf, model->hosts[host].name);
    }
    struct buffer text = {0};
    if (deaf.count) {
        buffer_printf(&text, "%s: no answer from ", network->name);
        if (answering)
            strings_describe(&text, &deaf);
        buffer_printf(&text,
                      "%s. A firewall probably blocks UDP: open a port and give it to "
                      "--ping-port, or use --no-ping",
                      answering ? "" : "any host");
        strings_take(unseen, &text);
    } else if (up > 1 && network->channel->window_count < 2) {
        strings_addf(unseen, "%s: too few pings to judge; watch for longer", network->name);
    }
    strings_free(&deaf);
}

struct strings diagnosis_unseen(const struct model *model)
{
    struct strings unseen = {0};
    bool is_past = model->diagnosis->is_past;
    if (!is_past)
        add_hosts(&unseen, model);
    strings_add_all(&unseen, &model->outages);
    strings_add_all(&unseen, &model->gaps);
    strings_add_all(&unseen, &model->diagnosis->unjudged);
    if (is_past)
        return unseen;
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        if (!job->stored && model->settings.ignores_jobs)
            continue;
        const struct life *life = life_of(model, job->id);
        if (!job->stored && !(life && life->ended))
            add_live_job(&unseen, model, job);
        for (int c = 0; c < job->channel_count; c++)
            if (!job->channels[c]->overview)
                add_channel(&unseen, job->channels[c]);
    }
    for (int n = 0; n < model->network_count; n++)
        add_network(&unseen, model, model->networks[n]);
    return unseen;
}

struct strings diagnosis_notes(const struct model *model)
{
    struct strings notes = {0};
    strings_add_all(&notes, &model->remarks);
    strings_add_all(&notes, &model->diagnosis->notes);
    for (int i = 0; !model->diagnosis->is_past && i < model->life_count; i++)
        if (is_seen_at_work(model->lives[i]))
            tell_of_pause(&notes, model, model->lives[i]);
    return notes;
}

enum status diagnosis_status(const struct model *model, const struct strings *unseen)
{
    for (int i = 0; i < model->diagnosis->findings.count; i++)
        if (finding_counts(&model->diagnosis->findings.items[i]))
            return STATUS_FINDINGS;
    return unseen->count ? STATUS_INCOMPLETE : STATUS_OK;
}
