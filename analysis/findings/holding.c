/* Not seeing a fault is never its end: a finding stands, as unseen, until it can be looked at. */
#include <string.h>

#include "analysis/findings/diagnosis.h"
#include "probes/common/memory.h"

/* The rules need some windows to find it again. */
#define LEAST_GRACE (10 * SECOND)
enum { GRACE_STEPS = 5 };

static bool is_silent(const struct host *host)
{
    return host->state != HOST_UP && host->state != HOST_GONE;
}

static bool has_silent_host(const struct model *model, const struct finding *finding)
{
    for (int h = 0; h < model->host_count; h++)
        if (is_silent(&model->hosts[h]) && strings_find(&finding->hosts, model->hosts[h].name) >= 0)
            return true;
    return false;
}

static bool misses_ranks(const struct model *model, const struct life *life)
{
    for (int i = 0; i < life->hosts.count && life->hosts.items[i] < model->host_count; i++)
        if (is_silent(&model->hosts[life->hosts.items[i]]))
            return true;
    return false;
}

static bool is_hidden(const struct model *model, const struct life *life,
                      const struct finding *finding)
{
    if (model->diagnosis->was_away)
        return true;
    if (!life)
        return has_silent_host(model, finding);
    if (finding->kind == FINDING_HANG)
        return misses_ranks(model, life);
    bool stands_still =
        life_attempt(life)->progress_at <= finding->until + model->settings.interval;
    return has_silent_host(model, finding) || life->pause.goes_on ||
           (stands_still && misses_ranks(model, life));
}

static bool has_failure(const struct findings *now, const struct life *life)
{
    for (int i = 0; i < now->count; i++)
        if (now->items[i].kind == FINDING_FAILURE && now->items[i].job_id == life->id)
            return true;
    return false;
}

static bool stands(const struct model *model, struct finding *finding, const struct findings *now,
                   bool is_found)
{
    const struct life *life = life_of(model, finding->job_id);
    if (finding->job_id && (!life || life->is_stored || life->ended ||
                            life->job_id != finding->job_id || finding->kind == FINDING_FAILURE))
        return false;
    if (life && finding->kind == FINDING_HANG && life_attempt(life)->progress_at > finding->until)
        return false;
    /* While a hung job is killed, those that go first would look like its culprits. */
    if (life && finding->kind == FINDING_HANG && life_attempt(life)->was_hung &&
        life_attempt(life)->endings.count)
        return !has_failure(now, life);
    /* With ranks missing, the search for a hang's culprit ends at them. */
    if (is_found && !(life && finding->kind == FINDING_HANG && misses_ranks(model, life)))
        return false;
    if (is_hidden(model, life, finding))
        finding->unseen_at = model->sampled_at;
    double step = fmax(life ? life_usual_step(life) : 0, (double)model->settings.interval);
    return finding->unseen_at &&
           (double)(model->sampled_at - finding->unseen_at) < fmax(LEAST_GRACE, GRACE_STEPS * step);
}

void findings_hold(struct model *model, struct findings *now)
{
    struct diagnosis *diagnosis = model->diagnosis;
    if (model->sampled_at != diagnosis->held_at)
        diagnosis->was_away = diagnosis->held_at && model->sampled_at - diagnosis->held_at >
                                                        3 * model->settings.interval + 2 * SECOND;
    diagnosis->held_at = model->sampled_at;
    for (int i = 0; model->host_count && i < diagnosis->findings.count; i++) {
        struct finding *before = &diagnosis->findings.items[i],
                       *found = findings_find_cause(now, before);
        if (!stands(model, before, now, found))
            continue;
        if (found) {
            finding_free(found);
            *found = finding_copy(before);
        } else {
            findings_add(now, finding_copy(before));
        }
    }
}
