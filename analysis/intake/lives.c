/* Joins the jobs that come and go into lives, and finds whose ranks the ended processes were. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

/* A job that is first seen later than this has started while it was watched. */
#define FIRST_LOOK (3 * SECOND)
enum { LOGGED_STEPS = 21 };

static void remove_life(struct model *model, int index)
{
    life_free(model->lives[index]);
    memmove(model->lives + index, model->lives + index + 1,
            (size_t)(--model->life_count - index) * sizeof(struct life *));
}

static struct life *add_life(struct model *model, const struct job *job)
{
    struct life *life = NEW(struct life, 1);
    *life = (struct life){.id = job->id,
                          .user = job->user,
                          .job_id = job->id,
                          .step = NAN,
                          .account.lost_share = NAN};
    text_copy(life->name, sizeof life->name, job->name);
    for (int phase = 0; phase < CODE_PHASES; phase++)
        life->phases[phase] = NAN;
    PUSH(model->lives, model->life_count, life);
    return life;
}

/* An exception comes before the exit that it causes, and a status is news only when it is read. */
static void merge(struct ending *known, const struct ending *news)
{
    if (news->raising && !known->raising) {
        known->raising = news->raising;
        known->exception = news->exception ? duplicate_text(news->exception) : NULL;
        known->time = news->time;
    }
    if (news->status != STATUS_NOT_READ) {
        known->status = news->status;
        known->is_out_of_memory = news->is_out_of_memory;
    }
    known->left_counters |= news->left_counters;
    known->time = MIN(known->time, news->time);
}

static int by_process(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    return a->host != b->host ? a->host - b->host : (a->pid > b->pid) - (a->pid < b->pid);
}

/* `news` is in order of process. */
static void take_endings(struct life *life, const struct endings *news)
{
    struct endings *known = &life_attempt(life)->endings;
    for (int r = 0; r < life->rank_count; r++) {
        struct life_rank *rank = &life->ranks[r];
        struct ending blank = {rank->host, rank->pid, r, INT64_MAX, .status = STATUS_NOT_READ};
        const struct ending *own =
            bsearch(&blank, news->items, (size_t)news->count, sizeof blank, by_process);
        while (own && own > news->items && !by_process(own - 1, &blank))
            own--;
        for (; rank->pid && own && own < news->items + news->count && !by_process(own, &blank);
             own++) {
            if (!rank->ending) {
                PUSH(known->items, known->count, blank);
                rank->ending = known->count;
            }
            merge(&known->items[rank->ending - 1], own);
        }
    }
}

static bool has_same_processes(const struct life *life, const struct job *job)
{
    for (int r = 0; r < MIN(life->rank_count, job->rank_count); r++)
        if (life->ranks[r].pid && !life->ranks[r].ending && job->ranks[r].state < PROCESS_CLOSED &&
            life->ranks[r].pid == job->ranks[r].pid && life->ranks[r].host == job->ranks[r].host)
            return true;
    return false;
}

static bool has_other_processes(const struct life *life, const struct job *job)
{
    const struct rank *rank = job->ranks;
    return job->rank_count && life->rank_count && rank->host >= 0 && rank->state < PROCESS_CLOSED &&
           rank->pid != life->ranks->pid;
}

static bool has_ended_cleanly(const struct life *life)
{
    const struct attempt *attempt = life_attempt(life);
    bool is_clean = life->ended && !attempt->was_hung;
    for (int i = 0; i < attempt->endings.count; i++)
        is_clean &= ending_is_clean(&attempt->endings.items[i]);
    return is_clean;
}

static void begin_attempt(struct life *life, const struct job *job, int64_t now)
{
    life_settle_steps(life);
    if (life->attempt_count == MOST_ATTEMPTS_KEPT) {
        attempt_free(&life->attempts[0]);
        memmove(life->attempts, life->attempts + 1,
                (size_t)--life->attempt_count * sizeof *life->attempts);
    }
    life->restarts =
        MAX(life->restarts + (life->attempt_count > 0), (int)MIN(job->restart, INT32_MAX / 2));
    PUSH(life->attempts, life->attempt_count, (struct attempt){.began = now});
    life->rank_count = 0;
}

/* NULL for what is left of an attempt that another has followed. */
static struct life *life_for(struct model *model, const struct job *job)
{
    struct life *life = life_of(model, job->id);
    if (life && !life->is_stored && life->job_id != job->id)
        return NULL;
    if (life && !life->is_stored) {
        /* A script round each rank keeps the job there, and may start the rank again. */
        if (life->ended && job->progress.count && has_other_processes(life, job))
            begin_attempt(life, job, life->ended);
        life_attempt(life)->job_id = job->id;
        return life;
    }
    life = NULL;
    for (int i = 0; i < model->life_count; i++)
        if (!model->lives[i]->is_stored && model->lives[i]->user == job->user &&
            strcmp(model->lives[i]->name, job->name) == 0)
            life = model->lives[i];
    if (!life || !has_same_processes(life, job)) {
        if (!life || (has_ended_cleanly(life) && !job->restart)) {
            bool is_ours = model->settings.starts_job && !model->life_count;
            life = add_life(model, job);
            life->began = is_ours ? model->began : model->sampled_at;
            life->began_in_sight = is_ours || model->sampled_at - model->began > FIRST_LOOK;
        }
        begin_attempt(life, job, life->attempt_count ? model->sampled_at : life->began);
    }
    life->job_id = life_attempt(life)->job_id = job->id;
    return life;
}

static void note_ranks(struct life *life, const struct job *job)
{
    struct attempt *attempt = life_attempt(life);
    while (life->rank_count < job->rank_count)
        PUSH(life->ranks, life->rank_count, (struct life_rank){.host = -1});
    for (int r = 0; r < job->rank_count; r++) {
        const struct rank *rank = &job->ranks[r];
        struct life_rank *own = &life->ranks[r];
        if (rank->host < 0 || rank->state >= PROCESS_CLOSED || own->ending ||
            (own->pid == rank->pid && own->host == rank->host))
            continue;
        attempt->ranks_seen += !own->pid;
        *own = (struct life_rank){.host = rank->host, .pid = rank->pid};
        ids_add(&life->hosts, rank->host);
    }
    attempt->rank_count = life->rank_count;
    for (int c = 0; c < job->channel_count && !attempt->has_counters; c++) {
        attempt->has_counters = job->channels[c]->basis <= BASIS_DERIVED;
        attempt->movements = attempt->has_counters ? 0 : attempt->movements;
    }
}

static bool have_all_ended(const struct life *life)
{
    const struct attempt *attempt = life_attempt(life);
    return attempt->endings.count && attempt->endings.count >= attempt->ranks_seen;
}

static void end_life(const struct model *model, struct life *life)
{
    int64_t now = model->sampled_at;
    struct attempt *attempt = life_attempt(life);
    for (int r = 0; r < life->rank_count; r++) {
        struct life_rank *rank = &life->ranks[r];
        if (!rank->pid || rank->ending || rank->host >= model->host_count ||
            model->hosts[rank->host].state != HOST_UP)
            continue;
        PUSH(attempt->endings.items, attempt->endings.count,
             (struct ending){rank->host, rank->pid, r, now, .status = STATUS_NOT_READ});
        rank->ending = attempt->endings.count;
    }
    int64_t last = attempt->endings.count ? attempt->progress_at : now;
    for (int i = 0; i < attempt->endings.count; i++)
        last = MAX(last, attempt->endings.items[i].time);
    life_settle_steps(life);
    life->ended = MAX(last, life->began);
}

static void sweep_ended(struct model *model)
{
    for (int i = model->life_count - 1, ended = 0; i >= 0; i--) {
        struct life *life = model->lives[i];
        if (life->is_stored || (model_job(model, life->job_id) && !have_all_ended(life)))
            continue;
        if (!life->ended)
            end_life(model, life);
        for (int k = 0; !life->is_succeeded && k < model->life_count; k++)
            life->is_succeeded = model->lives[k]->began > life->ended &&
                                 ids_overlap(&model->lives[k]->hosts, &life->hosts);
        if (!model_job(model, life->job_id) && ++ended > MOST_ENDED_LIVES)
            remove_life(model, i);
    }
}

static void take_all_endings(struct model *model)
{
    for (int i = 0; model->endings.count && i < model->life_count; i++)
        if (!model->lives[i]->is_stored && !model->lives[i]->is_succeeded)
            take_endings(model->lives[i], &model->endings);
}

void lives_update(struct model *model)
{
    if (model->endings.count)
        qsort(model->endings.items, (size_t)model->endings.count, sizeof(struct ending),
              by_process);
    take_all_endings(model);
    for (int j = 0; j < model->job_count && !model->settings.ignores_jobs; j++) {
        const struct job *job = model->jobs[j];
        struct life *life = job->stored ? NULL : life_for(model, job);
        if (!life)
            continue;
        note_ranks(life, job);
        life->ended = have_all_ended(life) ? life->ended : 0;
        life_take_progress(life, &job->progress);
        life_take_code(life, model, job);
    }
    sweep_ended(model);
}

static void take_logged_steps(struct life *life, const struct job_log *log)
{
    double values[LOGGED_STEPS];
    int count = MIN(log->iteration_count, LOGGED_STEPS);
    for (int i = 0; i < count; i++)
        values[i] = log->iterations[log->iteration_count - 1 - i].nanoseconds;
    life->source = STEPS_LOG;
    life->step = stats_lower_median(values, (size_t)count);
}

void lives_of_files(struct model *model)
{
    for (int i = model->life_count - 1; i >= 0; i--) {
        const struct job *job = model_job(model, model->lives[i]->job_id);
        if (model->lives[i]->is_stored && !(job && job->stored))
            remove_life(model, i);
    }
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        struct life *life = life_of(model, job->id);
        if (job->stored) {
            life = life ? life : add_life(model, job);
            if (life->attempt_count)
                continue;
            life->is_stored = true;
            life->rank_count = MAX(job->rank_count, job->log.timeouts.size);
            text_copy(life->name, sizeof life->name, job->name);
        }
        if (life && life->source <= STEPS_LOG && job->log.iteration_count)
            take_logged_steps(life, &job->log);
    }
}
