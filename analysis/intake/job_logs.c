/*
 * Keeps runs apart. The files of one run, one for each rank or host or rotated, make one job. Where
 * nothing shows that two files belong together, each is judged alone.
 */
#include <string.h>

#include "analysis/intake/intake.h"
#include "probes/common/memory.h"

enum { MOST_ITERATIONS = 4096 };
#define CLOCK_SKEW (60 * SECOND)
#define LONGEST_TIMEOUT (3600 * SECOND)

void intake_iteration(struct job_log *log, struct iteration iteration, int batch_size)
{
    struct iteration *all = log->iterations;
    if (log->iteration_count && all[log->iteration_count - 1].number == iteration.number)
        return;
    testimony_free(&log->timeouts); /* the job has gone on since */
    log->timed_out_at = 0;
    /* Neither a larger batch nor a run that starts afresh is a slowdown. */
    if (batch_size != log->batch_size || (log->iteration_count && iteration.number <= all->number))
        log->iteration_count = 0;
    log->batch_size = batch_size;
    if (log->iteration_count == MOST_ITERATIONS)
        memmove(all, all + MOST_ITERATIONS / 2, (size_t)(log->iteration_count /= 2) * sizeof *all);
    PUSH(log->iterations, log->iteration_count, iteration);
}

/* As a rotated log does: with the next iteration, and no time for a restart between. */
static bool continues(const struct job_log *log, const struct job_log *next)
{
    if (log->iteration_count < 2 || !next->iteration_count)
        return false;
    const struct iteration *last = &log->iterations[log->iteration_count - 1],
                           *first = next->iterations;
    int stride = last->number - last[-1].number;
    return last->time && first->time >= last->time && first->number - last->number == stride &&
           (double)(first->time - last->time) < 1.5 * stride * first->nanoseconds + 2 * SECOND;
}

/* As the logs of two ranks do, which both print each iteration. */
static bool repeats(const struct job_log *log, const struct job_log *other)
{
    int common = 0, alike = 0;
    for (int a = 0, b = 0; a < log->iteration_count && b < other->iteration_count;) {
        const struct iteration *own = &log->iterations[a], *its = &other->iterations[b];
        common += own->number == its->number;
        alike += own->number == its->number &&
                 fabs(own->nanoseconds / its->nanoseconds - 1) < 0.05 &&
                 (!own->time || !its->time || llabs(own->time - its->time) < CLOCK_SKEW);
        a += own->number <= its->number;
        b += its->number <= own->number;
    }
    return common && 10 * alike >= 9 * common;
}

static bool is_same_run(const struct job_log *log, const struct job_log *other)
{
    const struct testimony *own = &log->timeouts, *its = &other->timeouts;
    if (continues(log, other) || continues(other, log))
        return true;
    if (log->iteration_count && other->iteration_count ? !repeats(log, other)
                                                       : !own->count || !its->count)
        return false;
    /* A rank tells of a hang once in its log, and once in its dump. */
    return !(strcmp(own->source, its->source) == 0 && ids_overlap(&its->heard, &own->heard)) &&
           !(log->timed_out_at && other->timed_out_at &&
             llabs(log->timed_out_at - other->timed_out_at) > LONGEST_TIMEOUT);
}

static void swap(struct job_log *a, struct job_log *b)
{
    struct job_log kept = *a;
    *a = *b;
    *b = kept;
}

static void join(struct job_log *log, struct job_log *other)
{
    if (continues(other, log) ||
        (!continues(log, other) && other->iteration_count > log->iteration_count))
        swap(log, other);
    for (int i = 0, count = continues(log, other) ? other->iteration_count : 0; i < count; i++)
        intake_iteration(log, other->iterations[i], other->batch_size);
    for (int i = 0; i < other->timeouts.count; i++)
        testimony_add(&log->timeouts, other->timeouts.standings[i]);
    if (other->timeouts.count)
        memcpy(log->timeouts.source, other->timeouts.source, sizeof log->timeouts.source);
    log->timeouts.size = MAX(log->timeouts.size, other->timeouts.size);
    log->timed_out_at = MAX(log->timed_out_at, other->timed_out_at);
    log->is_read = true;
    other->timeouts.count = 0;
    job_log_free(other);
}

static bool share_folder(const char *a, const char *b)
{
    size_t length = (size_t)(basename(a) - a);
    return length == (size_t)(basename(b) - b) && strncmp(a, b, length) == 0;
}

void intake_job_log(struct model *model, const char *name, struct job_log *log)
{
    struct job *run = NULL;
    for (int j = model->job_count - 1; j >= 0 && !(run && share_folder(run->name, name)); j--)
        if ((!run || share_folder(model->jobs[j]->name, name)) &&
            is_same_run(&model->jobs[j]->log, log))
            run = model->jobs[j];
    run = run ? run : intake_stored_job(model, name);
    join(&run->log, log);
}
