/*
 * Keeps runs apart. The files of one run, one for each rank or host or rotated, make one job. Where
 * nothing shows that two files belong together, each is judged alone.
 */
#include <string.h>
#include <time.h>

#include "analysis/intake/intake.h"
#include "probes/common/memory.h"

enum { MOST_ITERATIONS = 4096, MOST_COMPARED = 16 };
#define CLOCK_SKEW (60 * SECOND)
#define LONGEST_TIMEOUT (3 * 3600 * SECOND)

void intake_iteration(struct job_log *log, struct iteration iteration, int batch_size)
{
    struct iteration *all = log->iterations;
    if (log->iteration_count && all[log->iteration_count - 1].number == iteration.number)
        return;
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

static const struct message *first_failure(const struct job_log *log, bool with_time)
{
    EACH_MESSAGE (own, log)
        if ((message_tells_of_failure(own) || own->meaning == &meaning_stack) &&
            own->age == MESSAGE_LAST && (own->time || !with_time))
            return own;
    return NULL;
}

/* Some dates have no year, so only the time within it is compared. */
static bool are_far_apart(const struct message *a, const struct message *b)
{
    if (!a || !b)
        return false;
    time_t seconds[] = {a->time / SECOND, b->time / SECOND};
    for (size_t i = 0; message_has_year(a) != message_has_year(b) && i < COUNT_OF(seconds); i++) {
        struct tm parts;
        gmtime_r(&seconds[i], &parts);
        parts.tm_year = 72;
        seconds[i] = timegm(&parts);
    }
    return llabs(seconds[0] - seconds[1]) * SECOND > LONGEST_TIMEOUT;
}

/* A rank ends once, and tells of a wait once, though a launcher may copy the line to another file.
 */
static bool contradicts(const struct job_log *log, const struct job_log *other)
{
    for (const struct message *its = other->messages;
         its && its < other->messages + MIN(other->message_count, MOST_COMPARED); its++) {
        enum message_role role = its->meaning->role;
        bool is_copy = false, has_own = false;
        if (its->rank < 0 || !its->text || (role != SAYS_WAIT && role != SAYS_EXIT) ||
            (role == SAYS_WAIT && !ids_contain(&log->ranks_read, its->rank)))
            continue;
        EACH_MESSAGE (own, log) {
            if (own->rank != its->rank || own->meaning != its->meaning || !own->text)
                continue;
            has_own = true;
            is_copy |= strcmp(own->text, its->text) == 0;
        }
        if (has_own && !is_copy)
            return true;
    }
    return ids_overlap(&other->dumps.heard, &log->dumps.heard);
}

/* "job.out" and "job.err" */
static bool share_stem(const struct job_log *log, const struct job_log *other)
{
    const char *own = log->files.items[log->files.count - 1], *its = other->files.items[0],
               *dot = strrchr(own, '.');
    return dot && dot > basename(own) && strncmp(own, its, (size_t)(dot + 1 - own)) == 0 &&
           !strchr(its + (dot + 1 - own), '.');
}

static bool is_same_run(const struct job_log *log, const struct job_log *other)
{
    if (!log->is_read || (log->run && other->run && log->run != other->run))
        return false;
    if (continues(log, other) || continues(other, log))
        return true;
    bool are_named_alike = (log->run && other->run) || (log->is_of_ranks && other->is_of_ranks) ||
                           share_stem(log, other);
    if (log->iteration_count && other->iteration_count && !repeats(log, other) &&
        !(are_named_alike && other->is_of_ranks &&
          !ids_overlap(&other->ranks_read, &log->ranks_read)))
        return false;
    bool own_fails = first_failure(log, false) || log->dumps.count,
         its_fails = first_failure(other, false) || other->dumps.count;
    /* Steps that end well say nothing of another file's failure. */
    if (!are_named_alike && !repeats(log, other) &&
        ((log->iteration_count && !own_fails && its_fails) ||
         (other->iteration_count && !its_fails && own_fails)))
        return false;
    return !are_far_apart(first_failure(log, true), first_failure(other, true)) &&
           !contradicts(log, other);
}

static void join_iterations(struct job_log *log, struct job_log *other)
{
    if (continues(other, log) ||
        (!continues(log, other) && other->iteration_count > log->iteration_count)) {
        struct job_log kept = *log;
        log->iterations = other->iterations;
        log->iteration_count = other->iteration_count;
        log->batch_size = other->batch_size;
        memcpy(log->timed_unit, other->timed_unit, sizeof log->timed_unit);
        other->iterations = kept.iterations;
        other->iteration_count = kept.iteration_count;
        other->batch_size = kept.batch_size;
    }
    for (int i = 0, count = continues(log, other) ? other->iteration_count : 0; i < count; i++)
        intake_iteration(log, other->iterations[i], other->batch_size);
}

static void join(struct job_log *log, struct job_log *other)
{
    join_iterations(log, other);
    for (int i = 0; i < other->message_count; i++) {
        other->messages[i].file += log->files.count;
        PUSH(log->messages, log->message_count, other->messages[i]);
    }
    strings_add_all(&log->files, &other->files);
    for (int i = 0; i < other->dumps.count; i++)
        testimony_add(&log->dumps, other->dumps.standings[i]);
    if (other->dumps.count)
        memcpy(log->dumps.source, other->dumps.source, sizeof log->dumps.source);
    ids_add_all(&log->ranks_read, &other->ranks_read);
    ids_add_all(&log->local_ranks_read, &other->local_ranks_read);
    log->dumps.size = MAX(log->dumps.size, other->dumps.size);
    log->size = MAX(log->size, other->size);
    log->run = log->run ? log->run : other->run;
    log->is_of_ranks |= other->is_of_ranks;
    log->has_mpi_tasks |= other->has_mpi_tasks;
    log->is_folded |= other->is_folded;
    log->has_many_hosts |= other->has_many_hosts;
    log->is_read = true;
    log->is_settled = false;
    other->message_count = other->dumps.count = 0;
    job_log_free(other);
}

static bool share_folder(const char *a, const char *b)
{
    size_t length = (size_t)(basename(a) - a);
    return length == (size_t)(basename(b) - b) && strncmp(a, b, length) == 0;
}

/* "logs/rank*" */
static void name_for_both(struct job *run, const char *name)
{
    size_t length = 0;
    while (run->name[length] && run->name[length] == name[length])
        length++;
    if (length && run->name[length] && !run->channel_count && (name[length] & 0xc0) != 0x80)
        memcpy(run->name + length, "*", 2);
}

void intake_job_log(struct model *model, const char *name, struct job_log *log)
{
    struct job *run = NULL;
    if (!log->files.count)
        strings_add(&log->files, name);
    for (int j = model->job_count - 1; j >= 0 && !(run && share_folder(run->name, name)); j--)
        if ((!run || share_folder(model->jobs[j]->name, name)) &&
            is_same_run(&model->jobs[j]->log, log))
            run = model->jobs[j];
    if (run)
        name_for_both(run, name);
    run = run ? run : intake_stored_job(model, name);
    join(&run->log, log);
}
