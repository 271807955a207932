/*
 * Parts a job's steps from the pauses between them. A long stretch is held back until the next: if
 * that is long too, the job has a new pace, and otherwise it had paused.
 */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

/* The step time is a mean over this much, so that a stall on every few steps is part of it. */
#define RECENT_TIME (10 * SECOND)
enum { RECENT_STEPS = 16 };
/* For so many samples a job that starts may use collectives, or merely move, and make no step. */
enum { SETTING_UP = 4, SETTING_UP_UNTIMED = 30 };

static double pace_of(const struct stretch *stretch)
{
    return (double)stretch->span / stretch->steps;
}

/* It reaches no further back than a change of pace. */
static double recent_step(const struct life *life)
{
    const struct iteration *own = life->steps + life->step_count - 1;
    double usual = life_usual_step(life), time = 0, steps = 0;
    for (int unlike = 0; own >= life->steps && (time < RECENT_TIME || steps < RECENT_STEPS);
         own--) {
        unlike = own > life->steps && fabs(own[-1].nanoseconds / usual - 1) > 0.3 &&
                 fabs(own->nanoseconds / usual - 1) > 0.3 && steps >= 4;
        if (unlike)
            break;
        double count = own > life->steps ? MAX(own->number - own[-1].number, 1) : 1;
        time += own->nanoseconds * count;
        steps += count;
    }
    return time / steps;
}

static void add_steps(struct life *life, const struct stretch *stretch)
{
    if (life->step_count == MOST_STEPS_KEPT) {
        /* Every other of the older half goes, so that a slow creep still has its beginning. */
        for (int i = 1; i < MOST_STEPS_KEPT * 3 / 4; i++)
            life->steps[i] = life->steps[i < MOST_STEPS_KEPT / 4 ? 2 * i : i + MOST_STEPS_KEPT / 4];
        life->step_count = MOST_STEPS_KEPT * 3 / 4;
    }
    PUSH(life->steps, life->step_count,
         (struct iteration){.number = (int)fmin(life->steps_made, INT32_MAX),
                            .nanoseconds = pace_of(stretch),
                            .time = stretch->end});
    life->step = recent_step(life);
}

static void settle(struct life *life, struct stretch stretch, double usual)
{
    life->steps_made += stretch.steps;
    if (usual > 0)
        stretch.pause = (int64_t)fmax((double)stretch.span - stretch.steps * usual, 0);
    else if (stretch.steps > 0 && stretch.span > 0)
        add_steps(life, &stretch);
    if (stretch.end > life->began)
        PUSH(life->stretches, life->stretch_count, stretch);
}

static bool is_long(const struct stretch *stretch, double pace, int64_t threshold)
{
    return (double)stretch->span - stretch->steps * pace > (double)threshold;
}

static void release_held(struct life *life, const struct stretch *next)
{
    struct stretch held = life->held;
    life->held = (struct stretch){0};
    double usual = life_usual_step(life), after = next && next->steps ? pace_of(next) : usual;
    bool is_pause = is_long(&held, after, (int64_t)fmin(fmax(after, SECOND), 1e18)) ||
                    (life->step_count && after < (usual + pace_of(&held)) / 2);
    /* What is slow before there is a pace is the job's warm-up. */
    held.is_first = is_pause && !life->step_count;
    settle(life, held, !is_pause ? 0 : life->step_count ? usual : after);
}

void life_settle_steps(struct life *life)
{
    if (life->held.span)
        release_held(life, NULL);
}

void life_take_progress(struct life *life, const struct progress *progress)
{
    if (progress->source > life->source ||
        (progress->source > STEPS_LOG && progress->source != life->source &&
         life->steps_made < EAGER_STEPS)) {
        life_settle_steps(life);
        life->step_count = 0;
        life->source = progress->source;
    }
    for (const struct stretch *own = progress->stretches;
         own && own < progress->stretches + progress->count; own++) {
        struct attempt *attempt = life_attempt(life);
        attempt->has_stepped |=
            own->is_first || own->steps > 0 || !life_was_seen_starting(life) ||
            ++attempt->movements > (attempt->has_counters ? SETTING_UP : SETTING_UP_UNTIMED);
        if (!attempt->has_stepped)
            continue;
        attempt->progress_at = MAX(attempt->progress_at, own->end);
        if (own->is_first && life->attempt_count == 1)
            time_use_free(&life->time_use);
        if (life->held.span)
            release_held(life, own);
        life->step_count = own->is_anew ? 0 : life->step_count;
        bool is_counted = own->steps > 0 && own->span > 0 && progress->source == life->source;
        if (is_counted &&
            (!life->step_count
                 ? own->span > SECOND && !life->steps_made && life->source == STEPS_OPTIMIZER
                 : is_long(own, life_usual_step(life), life_pause_threshold(life))))
            life->held = *own;
        else
            settle(life, is_counted ? *own : (struct stretch){own->end, .is_first = own->is_first},
                   0);
    }
}
