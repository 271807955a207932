/* The order in which intake works. */
#include "analysis/intake/sources.h"

/* Jobs come and go, and the followed log outlives them. */
static struct job_log take_followed_log(struct model *model, bool from_own_job)
{
    struct job_log log = {0};
    for (int j = 0; j < model->job_count; j++) {
        struct job *job = model->jobs[j];
        if (job->log.is_followed && job->stored == from_own_job) {
            log = job->log;
            job->log = (struct job_log){0};
            if (from_own_job)
                model_remove_job(model, j);
        }
    }
    return log;
}

static struct job *only_live_job(const struct model *model)
{
    struct job *only = NULL;
    for (int j = 0, live = 0; j < model->job_count; j++)
        if (!model->jobs[j]->stored)
            only = live++ ? NULL : model->jobs[j];
    return only;
}

/* With no job or several, the log could be any one's, and stands as a job of its own. */
struct job_log *intake_followed_log(struct model *model)
{
    for (int j = 0; j < model->job_count; j++)
        if (model->jobs[j]->log.is_followed)
            return &model->jobs[j]->log;
    struct job *job = only_live_job(model);
    if (!job)
        (job = model_add_job(model, "log"))->stored = true;
    job->log.is_followed = true;
    return &job->log;
}

void intake_sample(struct model *model)
{
    model->sampled_at = model->now;
    model->began = model->began ? model->began : model->now;
    parts_sweep(model);
    struct job_log log = take_followed_log(model, false);
    membership_update(model);
    if (!log.is_followed && only_live_job(model))
        log = take_followed_log(model, true);
    if (log.is_followed)
        *intake_followed_log(model) = log;
    for (int j = 0; j < model->job_count; j++) {
        if (!model->jobs[j]->stored) {
            windows_close(model, model->jobs[j]);
            sockets_close(model, model->jobs[j]);
            standings_from_counters(model, model->jobs[j]);
        }
    }
    stacks_tick(model);
    mesh_tick(model);
    echoes_tick(model);
    endings_free(&model->endings);
    model->endings = model->new_endings;
    model->new_endings = (struct endings){0};
    progress_update(model);
    lives_update(model);
}

void intake_recorded(struct model *model, bool is_new_sample)
{
    for (int j = 0; j < model->job_count; j++)
        if (!model->jobs[j]->stored)
            windows_complete(model, model->jobs[j]);
    if (is_new_sample)
        lives_update(model);
}

void intake_complete(struct model *model)
{
    transfers_update_channel(model);
    for (int j = 0; j < model->job_count; j++)
        intake_settle_log(&model->jobs[j]->log,
                          model->jobs[j]->stored ? 0 : model->jobs[j]->rank_count);
    lives_of_files(model);
    for (int j = 0; model->was_examined && j < model->job_count; j++)
        standings_from_threads(model, model->jobs[j]);
}
