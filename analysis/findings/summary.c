/* The verdict on jobs that have ended. */
#include "analysis/findings/diagnosis.h"

/* A crash that a restart got over, or what was last seen within a few windows of the last step. */
static bool is_part_of_verdict(const struct model *model, const struct finding *event)
{
    const struct life *life = life_of(model, event->job_id);
    if (!life || !life->ended || life->account.state != JOB_FINISHED ||
        event->kind == FINDING_PAUSE)
        return false;
    if (event->kind == FINDING_FAILURE)
        return true;
    return event->job_id == life->job_id &&
           (double)(life_attempt(life)->progress_at - event->until) <
               3 * fmax(life_usual_step(life), (double)model->settings.interval);
}

void diagnosis_sum_up(struct model *model)
{
    struct diagnosis *diagnosis = model->diagnosis;
    struct findings *events = &diagnosis->events;
    int kept = 0;
    for (int i = 0; i < events->count; i++) {
        if (is_part_of_verdict(model, &events->items[i]))
            findings_add(&diagnosis->findings, events->items[i]);
        else
            events->items[kept++] = events->items[i];
    }
    events->count = kept;
    findings_sort(&diagnosis->findings);
    policy_apply(model);
    for (int i = 0; i < model->life_count; i++)
        if (model->lives[i]->ended && !model->lives[i]->account.was_judged)
            strings_addf(&model->gaps, "job %s ended before its ranks could be compared",
                         model->lives[i]->name);
}
