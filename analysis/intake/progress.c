/*
 * How far has each job come? By its optimizer's steps where the hooks count them, and else by the
 * period of its collectives or of its stacks. Lengths of time are one rank's own.
 */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

/* Shorter steps are taken together, so that a fast job costs no more than a slow one. */
#define SHORTEST_STRETCH (150 * MILLISECOND)
/* A job that compiles or captures its step runs only the first few through the hook. */
#define LONGEST_EARLY_STEP (120 * SECOND)
enum { STEPS_LOOKED_BACK = 64, FIRST_PARTS = 7, LONGEST_PATTERN = (MARKS_PER_LEVEL - 1) / 2 };

static void add_stretch(struct progress *progress, struct stretch stretch)
{
    PUSH(progress->stretches, progress->count, stretch);
    progress->moved_at = stretch.end;
}

static int by_sequence(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void count_steps(const struct model *model, struct progress *progress,
                        const struct member *pacer)
{
    struct mark marks[MARK_COUNT];
    memcpy(marks, pacer->marks, sizeof marks);
    qsort(marks, MARK_COUNT, sizeof *marks, by_sequence);
    const struct mark *newest = &marks[MARK_COUNT - 1];
    if (progress->pacer != pacer->token)
        progress->counted = (struct mark){0};
    progress->pacer = pacer->token;
    int64_t stepped_at = model->now - MIN(pacer->idle, model->now);
    for (const struct mark *mark = marks; mark <= newest; mark++) {
        const struct mark *last = &progress->counted;
        if (mark->sequence <= last->sequence || mark->clock <= last->clock ||
            mark->clock > newest->clock || newest->clock - mark->clock > (uint64_t)stepped_at ||
            (!last->sequence && newest->sequence - mark->sequence > STEPS_LOOKED_BACK))
            continue;
        struct stretch stretch = {.end = stepped_at - (int64_t)(newest->clock - mark->clock),
                                  .is_first = mark->sequence == 1};
        if (last->sequence) {
            stretch.span = (int64_t)MIN(mark->clock - last->clock, (uint64_t)stretch.end);
            stretch.steps = (double)(mark->sequence - last->sequence);
        }
        if (last->sequence && stretch.span < SHORTEST_STRETCH && mark->sequence < newest->sequence)
            continue;
        add_stretch(progress, stretch);
        progress->counted = *mark;
    }
}

/* The ranks of a job step together, so one speaks for all: the same one, for as long as it can. */
static const struct member **find_pacers(struct model *model)
{
    const struct member **pacers = NEW(const struct member *, (size_t)model->job_count);
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; host->state == HOST_UP && i < host->handle_count; i++) {
            const struct member *member = host->members[i];
            if (!member || !(member->traits & TRAIT_LIFE) || !member->marks ||
                (member->newest_mark < EAGER_STEPS && member->idle > LONGEST_EARLY_STEP))
                continue;
            const struct job *job =
                membership_job(model, member->job, member->user, member->restart, false);
            for (int j = 0; job && j < model->job_count; j++)
                if (model->jobs[j] == job && (member->token == job->progress.pacer ||
                                              (!pacers[j] && member_is_alive(member))))
                    pacers[j] = member;
        }
    }
    return pacers;
}

/* The shortest pattern in the gaps between the last few collectives that also fits their rate. */
static int collectives_in_step(const struct member *member, double mean_gap)
{
    double gaps[MARKS_PER_LEVEL - 1];
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        const struct mark *later = marks_find(member->marks, member->newest_mark - i),
                          *earlier = marks_find(member->marks, member->newest_mark - i - 1);
        if (!later || !earlier)
            return 0;
        gaps[i] = (double)later->clock - (double)earlier->clock;
    }
    for (size_t length = 1; length <= LONGEST_PATTERN; length++) {
        double step = 0, misfit = 0;
        for (size_t i = 0; i < length; i++)
            step += gaps[i];
        for (size_t i = length; i < COUNT_OF(gaps); i++)
            misfit = fmax(misfit, fabs(gaps[i] - gaps[i - length]));
        if (misfit < 0.15 * step && fabs(step / (double)length / mean_gap - 1) < 0.25)
            return (int)length;
    }
    return 0;
}

static const struct channel *widest_timed(const struct job *job)
{
    const struct channel *widest = NULL;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        if (channel->members && channel->window.rate > 0 &&
            (!widest || channel->size > widest->size))
            widest = channel;
    }
    return widest;
}

static void count_collectives(const struct model *model, struct job *job)
{
    struct progress *progress = &job->progress;
    const struct channel *channel = widest_timed(job);
    if (!channel || channel->window.end != model->now)
        return;
    const struct member *member = NULL;
    for (int i = 0; !member && i < channel->size; i++)
        member = member_reports(model, channel->members[i]) ? channel->members[i] : NULL;
    int found =
        member && member->marks ? collectives_in_step(member, SECOND / channel->window.rate) : 0;
    /* The C API's channels count their own rounds. */
    if (channel_cells_compare(channel) && !channel->traits)
        found = 1;
    progress->collectives_in_step = found ? found : progress->collectives_in_step;
    if (!progress->collectives_in_step)
        return;
    progress->source = STEPS_COLLECTIVES;
    double collectives = channel->window.rate * (double)channel->window.span / SECOND;
    add_stretch(progress, (struct stretch){.end = model->now,
                                           .span = MIN(channel->window.span, model->now),
                                           .steps = collectives / progress->collectives_in_step});
}

/* What the last period does not explain of a standstill is a pause. */
static void count_by_stacks(const struct model *model, struct progress *progress)
{
    struct stretch stretch = {.end = model->now};
    int64_t interval = model->settings.interval;
    double period = rhythm_period(progress->rhythm, model->now, &stretch.is_anew);
    /* A first period holds for all the time that it took to find, which is the job's baseline. */
    int64_t past = period > 0 && progress->source < STEPS_STACKS
                       ? MIN(rhythm_span(progress->rhythm), model->now / 2) / FIRST_PARTS
                       : 0;
    for (int left = FIRST_PARTS; past && left > 0; left--)
        add_stretch(progress, (struct stretch){model->now - (left - 1) * past, past,
                                               .steps = (double)past / period});
    progress->source = period > 0 ? STEPS_STACKS : progress->source;
    if (past)
        return;
    double span = (double)(model->now - progress->moved_at);
    bool has_paused = progress->has_stood_still && span > period + 2.5 * (double)interval;
    if (period > 0 && progress->moved_at) {
        stretch.span = (int64_t)span;
        stretch.steps = has_paused ? fmax((double)interval / 3 / period, 1) : span / period;
    }
    if (period > 0 && has_paused)
        rhythm_forget_visits(progress->rhythm);
    add_stretch(progress, stretch);
}

static void note_movement(const struct model *model, struct job *job)
{
    struct progress *progress = &job->progress;
    bool has_moved = false;
    for (int c = 0; c < job->channel_count; c++)
        has_moved |= job->channels[c]->members && job->channels[c]->window.end == model->now;
    /* A job that only imports and loads moves too, but has nobody to wait for. */
    for (int r = 0;
         job->sampled && job->sampled->window.end == model->now && r < job->sampled->size; r++)
        has_moved |= job->sampled->window.waiting[r] > 0;
    if (has_moved)
        count_by_stacks(model, progress);
    progress->has_stood_still =
        !has_moved && (progress->has_stood_still ||
                       job_shows_standstill(model, job, model->now - progress->moved_at));
}

void progress_update(struct model *model)
{
    const struct member **pacers = find_pacers(model);
    for (int j = 0; j < model->job_count; j++) {
        struct job *job = model->jobs[j];
        struct progress *progress = &job->progress;
        progress->count = 0;
        if (job->stored)
            continue;
        if (pacers[j]) {
            progress->source = STEPS_OPTIMIZER;
            count_steps(model, progress, pacers[j]);
            continue;
        }
        count_collectives(model, job);
        if (!progress->count && !progress->collectives_in_step)
            note_movement(model, job);
    }
    free(pacers);
}
