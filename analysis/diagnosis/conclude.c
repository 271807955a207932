/* One finding for one cause, across all channels; and events for the causes that have ended. */
#include "analysis/diagnosis/diagnose.h"

#include "analysis/causes/causes.h"
#include "analysis/diagnosis/rules/rules.h"
#include "probes/common/memory.h"

enum { MOST_EVIDENCE = 6 };

/* Old windows are never passed off as the present. */
static bool has_gone_quiet(const struct model *model, const struct channel *channel)
{
    const struct window *window = &channel->window;
    if (channel->stored)
        return model->host_count && model->now - channel->moved_at > STORED_QUIET_AFTER;
    return (model->now - window->end) / 10 > MAX(window->span, model->settings.interval);
}

static struct findings gather(struct model *model)
{
    struct findings all = {0};
    find_transfer_faults(model, false, &all);
    int count;
    struct channel **channels = model_channels(model, &count);
    for (int c = 0; c < count; c++) {
        struct tracks *tracks = &channels[c]->tracks;
        if (has_gone_quiet(model, channels[c]))
            tracks_free(tracks);
        for (int t = 0; t < tracks->count; t++)
            if (tracks->items[t].reported)
                findings_add(&all, finding_copy(&tracks->items[t].finding));
    }
    free(channels);
    for (int j = 0; j < model->job_count; j++)
        if (!model->jobs[j]->stored)
            find_hang(model, model->jobs[j], &all);
    find_in_clues(model, &all);
    for (int i = 0; i < model->given.count; i++)
        findings_add(&all, finding_copy(&model->given.items[i]));
    findings_sort(&all);
    return all;
}

/* A rank that a slow link holds up in one channel is late in the next. */
static bool is_held_up(const struct findings *all, const struct finding *late)
{
    for (const struct finding *link = all->items; link < all->items + all->count; link++)
        if (late->kind == FINDING_COMP_SLOW && link->job_id == late->job_id &&
            link->channel_id != late->channel_id && ids_overlap(&late->ranks, &link->to) &&
            link->excess > late->excess / 2)
            return true;
    return false;
}

static void absorb(struct finding *kept, const struct finding *other)
{
    if (other->since && other->since < kept->since)
        kept->since = other->since;
    kept->until = MAX(kept->until, other->until);
    if (kept->ranks.count) {
        ids_add_all(&kept->ranks, &other->ranks);
        for (int i = 0; i < other->hosts.count; i++)
            strings_add_once(&kept->hosts, other->hosts.items[i]);
    }
    if (other->channel && kept->evidence.count < MOST_EVIDENCE)
        strings_addf(&kept->evidence, "also on %s: %s", other->channel, other->summary);
}

static struct finding *find_cause(const struct findings *list, const struct finding *finding)
{
    for (int i = 0; i < list->count; i++)
        if (finding_same_cause(&list->items[i], finding))
            return &list->items[i];
    return NULL;
}

static struct findings merge(struct findings *all)
{
    struct findings merged = {0};
    for (int i = 0; i < all->count; i++) {
        const struct finding *finding = &all->items[i];
        struct finding *kept = find_cause(&merged, finding);
        if (kept && (kept->channel_id != finding->channel_id || finding->ranks.count))
            absorb(kept, finding);
        else if (!is_held_up(all, finding))
            findings_add(&merged, finding_copy(finding));
    }
    findings_free(all);
    return merged;
}

void diagnose_conclude(struct model *model)
{
    struct findings now = gather(model);
    if (model->settings.method == METHOD_ROBUST)
        now = merge(&now);
    causes_explain(model, &now);
    for (int i = 0; i < model->findings.count; i++) {
        const struct finding *before = &model->findings.items[i];
        struct finding *same = find_cause(&now, before);
        if (!same)
            model_add_event(model, finding_copy(before));
        else if (before->since && before->since < same->since)
            same->since = before->since;
    }
    findings_free(&model->findings);
    model->findings = now;
    policy_apply(model);
    if (model->concluded)
        model->concluded(model->context, model);
}

void diagnose_settle(struct model *model)
{
    for (int j = 0; j < model->job_count; j++)
        for (int c = 0; c < model->jobs[j]->channel_count; c++)
            tracks_settle(&model->jobs[j]->channels[c]->tracks);
    int before = model->events.count;
    find_transfer_faults(model, true, &model->events);
    model->events_ever += model->events.count - before;
    find_outliers(model);
    diagnose_conclude(model);
}
