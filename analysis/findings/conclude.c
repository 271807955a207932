/* One finding for one cause, across all channels; and events for the causes that have ended. */
#include "analysis/findings/dossier.h"

#include <string.h>

#include "analysis/rules/rule.h"
#include "probes/common/memory.h"

enum { MOST_EVIDENCE = 6, MOST_NOTES = 6 };

/* Old windows are never passed off as the present. */
static bool has_gone_quiet(const struct model *model, const struct channel *channel)
{
    const struct window *window = &channel->window;
    if (channel->stored)
        return channel->has_ended ||
               (model->host_count && model->now - channel->moved_at > STORED_QUIET_AFTER);
    return (model->now - window->end) / 10 > MAX(window->span, model->settings.interval);
}

void diagnosis_add_event(struct diagnosis *diagnosis, struct finding event)
{
    struct findings *events = &diagnosis->events;
    if (events->count >= MOST_EVENTS_KEPT) {
        int at = 0; /* pauses must not crowd out faults */
        while (at < events->count / 2 && events->items[at].kind != FINDING_PAUSE)
            at++;
        at %= events->count / 2;
        finding_free(&events->items[at]);
        memmove(events->items + at, events->items + at + 1,
                (size_t)(--events->count - at) * sizeof event);
    }
    findings_add(events, event);
    diagnosis->events_ever++;
}

static void gather_tracks(struct inquiry *inquiry)
{
    const struct model *model = inquiry->model;
    int count;
    struct channel **channels = model_channels(model, &count);
    dossiers_keep(model->diagnosis, channels, count);
    free(channels);
    for (int d = 0; d < model->diagnosis->dossier_count; d++) {
        struct dossier *dossier = model->diagnosis->dossiers[d];
        bool is_quiet = has_gone_quiet(model, dossier->channel);
        if (is_quiet || (model->has_ended && !model->host_count))
            dossier_end_tracks(dossier, is_quiet);
        for (int t = 0; t < dossier->track_count; t++)
            if (dossier->tracks[t].reported)
                inquiry_suspect(inquiry, finding_copy(&dossier->tracks[t].finding));
        strings_add_all(&inquiry->unseen, &dossier->unjudged);
        if (inquiry->notes.count < MOST_NOTES)
            strings_add_all(&inquiry->notes, &dossier->notes);
    }
}

static void ask_rules(struct inquiry *inquiry)
{
    const struct model *model = inquiry->model;
    for (const struct rule *const *rule = rules; *rule; rule++) {
        if (model->settings.ignores_jobs && !(*rule)->judges_set_up)
            continue;
        for (int j = 0; (*rule)->judge_job && j < model->job_count; j++)
            (*rule)->judge_job(inquiry, model->jobs[j]);
        if ((*rule)->judge_cluster)
            (*rule)->judge_cluster(inquiry);
    }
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
    if (other->channel && !other->ports.count && kept->evidence.count < MOST_EVIDENCE)
        strings_addf(&kept->evidence, "also on %s: %s", other->channel, other->summary);
}

/* A slow rank slows the whole job, and those who wait for a dead one only follow. */
static bool is_explained(const struct model *model, const struct findings *all,
                         const struct finding *effect)
{
    const struct life *life = life_of(model, effect->job_id);
    for (const struct finding *own = all->items; life && own < all->items + all->count; own++) {
        if (life_of(model, own->job_id) != life)
            continue;
        if (effect->kind == FINDING_SLOWDOWN && own->kind <= FINDING_IMBALANCE &&
            own->share > effect->share / 2)
            return true;
        if (effect->kind == FINDING_HANG && own->kind == FINDING_FAILURE && !life->is_stored &&
            own->since >= life_attempt(life)->began && (own->ranks.count || !effect->ranks.count))
            return true;
    }
    return false;
}

static struct findings merge(const struct model *model, struct findings *all)
{
    struct findings merged = {0};
    for (int i = 0; i < all->count; i++) {
        const struct finding *finding = &all->items[i];
        struct finding *kept = findings_find_cause(&merged, finding);
        if (kept && (kept->channel_id != finding->channel_id || finding->ranks.count ||
                     finding->ports.count || finding->kind == FINDING_HANG))
            absorb(kept, finding);
        else if (!is_held_up(all, finding) && !is_explained(model, all, finding))
            findings_add(&merged, finding_copy(finding));
    }
    findings_free(all);
    return merged;
}

/* What is no fault alone is evidence for its host's findings, or else a note. */
static void attach(struct findings *findings, const struct findings *hints, struct strings *notes)
{
    for (int h = 0, noted = 0; h < hints->count; h++) {
        const struct finding *hint = &hints->items[h];
        int at = 0;
        while (at < findings->count &&
               strings_find(&findings->items[at].hosts, hint->hosts.items[0]) < 0)
            at++;
        if (at < findings->count ? findings->items[at].evidence.count < MOST_EVIDENCE + 2
                                 : noted++ < MOST_NOTES)
            strings_add(at < findings->count ? &findings->items[at].evidence : notes,
                        hint->summary);
    }
}

/* Traces say in what a late rank differs. */
static void add_standouts(const struct model *model, struct finding *finding)
{
    const struct job *job =
        finding->kind == FINDING_COMP_SLOW ? model_job(model, finding->job_id) : NULL;
    for (int i = 0; job && i < job->log.message_count && finding->evidence.count < MOST_EVIDENCE;
         i++)
        if (job->log.messages[i].meaning == &meaning_standout &&
            ids_contain(&finding->ranks, job->log.messages[i].rank))
            job_log_quote(&finding->evidence, &job->log, &job->log.messages[i]);
}

/* A fault often fades before it ends, so its event tells of it as it was at its worst. */
static void carry_on(struct diagnosis *diagnosis, struct findings now)
{
    struct findings worst = {0};
    for (int i = 0; i < now.count; i++)
        findings_add(&worst, finding_copy(&now.items[i]));
    for (int i = 0; i < diagnosis->worst.count; i++) {
        struct finding before = diagnosis->worst.items[i];
        struct finding *same = findings_find_cause(&now, &diagnosis->findings.items[i]);
        if (!same) {
            diagnosis_add_event(diagnosis, before);
            continue;
        }
        struct finding *kept = &worst.items[same - now.items], lesser = before;
        if (before.since && before.since < same->since)
            same->since = before.since;
        if (finding_is_worse(&before, kept)) {
            lesser = *kept;
            *kept = before;
        }
        kept->since = same->since;
        kept->until = same->until;
        kept->lost = same->lost;
        finding_free(&lesser);
    }
    free(diagnosis->worst.items);
    findings_free(&diagnosis->findings);
    diagnosis->worst = worst;
    diagnosis->findings = now;
}

void diagnosis_conclude(struct model *model)
{
    struct diagnosis *diagnosis = model->diagnosis;
    struct inquiry inquiry = {.model = model};
    struct findings now = {0}, hints = {0};
    gather_tracks(&inquiry);
    ask_rules(&inquiry);
    for (int i = 0; i < inquiry.suspect_count; i++)
        if (inquiry.suspects[i].has_ended)
            diagnosis_add_event(diagnosis, inquiry.suspects[i].draft);
        else if (where_all_loaders_lag(model, &inquiry.suspects[i].draft))
            finding_free(&inquiry.suspects[i].draft);
        else
            findings_add(inquiry.suspects[i].only_explains ? &hints : &now,
                         inquiry.suspects[i].draft);
    free(inquiry.suspects);
    ports_explain(model, &now);
    findings_sort(&now);
    if (model->settings.method == METHOD_ROBUST)
        now = merge(model, &now);
    where_explain(model, &now);
    if (!model->settings.ignores_jobs)
        causes_explain(model, &now);
    for (int i = 0; i < now.count; i++)
        add_standouts(model, &now.items[i]);
    attach(&now, &hints, &inquiry.notes);
    findings_free(&hints);
    findings_hold(model, &now);
    findings_sort(&now);
    goodput_update(model, &now);
    carry_on(diagnosis, now);
    strings_free(&diagnosis->unjudged);
    strings_free(&diagnosis->notes);
    diagnosis->unjudged = inquiry.unseen;
    diagnosis->notes = inquiry.notes;
    policy_apply(model);
    if (diagnosis->concluded)
        diagnosis->concluded(diagnosis->context, model);
}

void diagnosis_end_all(struct diagnosis *diagnosis)
{
    carry_on(diagnosis, (struct findings){0});
    dossiers_keep(diagnosis, NULL, 0);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    dossiers_keep(diagnosis, NULL, 0);
    findings_free(&diagnosis->findings);
    findings_free(&diagnosis->events);
    findings_free(&diagnosis->worst);
    strings_free(&diagnosis->unjudged);
    strings_free(&diagnosis->notes);
    free(diagnosis->dossiers);
    free(diagnosis);
}
