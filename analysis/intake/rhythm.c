/*
 * The period of one rank's stacks. The times at which it was seen to enter a part of the step are
 * tested for each frequency by Rayleigh's test, the lowest first, since the harmonics pass too.
 * That needs no even samples, and works for steps shorter than the gap between them.
 */
#include <complex.h>
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

/* In the order of trust: only the optimizer's is the same with gradient accumulation. */
enum landmark {
    AT_OPTIMIZER,
    AT_BACKWARD,
    AT_INPUT,
    AFTER_COMPUTE,
    AFTER_OTHER,
    AT_WAIT,
    LANDMARKS
};
enum {
    VISITS = 32,
    FEWEST_VISITS = 10,
    CONFIRMING_VISITS = 6,
    SCANS_IN_PEAK = 8,
    RAREST_VISIT = 40
};
/* The chance of a false period is e to the minus this. */
static const double SURENESS = 6, SURENESS_AT_FIRST = 11;
static const double FASTEST = 40; /* steps in a second */
#define DOUBT (30 * SECOND)       /* for so long and VISITS steps, a period stands unconfirmed */

struct rhythm {
    int host, pid;
    int64_t heard_at, confirmed_at;
    enum landmark last, trusted;
    double period, clock;
    struct visits {
        double times[VISITS]; /* seconds, by the probe's clock */
        int count, since_candidate;
        double period, candidate;
    } visits[LANDMARKS];
};

static enum landmark part_of(const struct stack_tree *tree, uint32_t id)
{
    const struct code_stack *leaf = tree_at(tree, id);
    for (const struct code_stack *own = leaf; own->caller; own = tree_at(tree, own->caller))
        if (strstr(tree_text(tree, own->file), "/optim"))
            return AT_OPTIMIZER;
    return leaf->awaited == AWAITS_BACKWARD ? AT_BACKWARD
           : leaf->awaited                  ? AT_WAIT
           : leaf->phase == CODE_INPUT      ? AT_INPUT
           : leaf->phase == CODE_COMPUTE    ? AFTER_COMPUTE
                                            : AFTER_OTHER;
}

static void add_visit(struct visits *visits, double time)
{
    if (visits->count == VISITS)
        memmove(visits->times, visits->times + 1, (size_t)--visits->count * sizeof time);
    visits->times[visits->count++] = time;
    visits->since_candidate = MIN(visits->since_candidate + 1, VISITS);
}

/* The long parts are marked where they are left: their first sample may be anywhere in them. */
static void note_change(struct rhythm *rhythm, enum landmark part, double time)
{
    if (part == rhythm->last)
        return;
    if (part != AFTER_COMPUTE && part != AFTER_OTHER)
        add_visit(&rhythm->visits[part], time);
    if (rhythm->last == AFTER_COMPUTE || rhythm->last == AFTER_OTHER)
        add_visit(&rhythm->visits[rhythm->last], time);
    rhythm->last = part;
}

void rhythm_ingest(const struct model *model, const struct part *process, struct cursor *payload)
{
    const struct host_code *code = &model->hosts[process->host].code;
    struct progress *progress = &process->job->progress;
    struct rhythm *rhythm =
        progress->rhythm ? progress->rhythm : (progress->rhythm = NEW(struct rhythm, 1));
    bool is_followed = rhythm->host == process->host && rhythm->pid == process->index;
    if (!is_followed && (model->now - rhythm->heard_at) / 3 < MAX(model->settings.interval, SECOND))
        return;
    if (!is_followed)
        *rhythm =
            (struct rhythm){process->host, process->index, .last = LANDMARKS, .trusted = LANDMARKS};
    rhythm->heard_at = model->now;
    for (double time = 0; cursor_left(payload) && !payload->failed;) {
        time += (double)cursor_time(payload) / 1e6;
        int id = cursor_up_to(payload, code->stack_count);
        if (id && time > rhythm->clock)
            note_change(rhythm, part_of(&model->stacks, code->stacks[id - 1]), time);
        rhythm->clock = fmax(rhythm->clock, time);
    }
}

static double power_at(const double *times, int count, double frequency)
{
    double complex sum = 0;
    for (int i = 0; i < count; i++)
        sum += cexp(2 * M_PI * I * frequency * (times[i] - times[0]));
    return (creal(sum) * creal(sum) + cimag(sum) * cimag(sum)) / count;
}

/* Gives seconds, or 0. There is at most one visit in a step. */
static double find_period(const double *times, int count, double sureness)
{
    double span = times[count - 1] - times[0], scan = 1 / (SCANS_IN_PEAK * span);
    double lowest = 0.85 * (count - 1) / span, highest = fmin(FASTEST, RAREST_VISIT * lowest);
    double complex turns[VISITS], hands[VISITS];
    for (int i = 0; i < count; i++) {
        turns[i] = cexp(2 * M_PI * I * scan * (times[i] - times[0]));
        hands[i] = cexp(2 * M_PI * I * lowest * (times[i] - times[0]));
    }
    for (int at = 0; lowest + at * scan < highest; at++) {
        double complex sum = 0;
        for (int i = 0; i < count; i++) {
            sum += hands[i];
            hands[i] *= turns[i];
        }
        double frequency = lowest + at * scan, power = creal(sum * conj(sum)) / count;
        if (power < sureness || power < sureness + log(1 + (double)at / SCANS_IN_PEAK))
            continue;
        /* A side lobe may have passed first, so the top is sought a little further. */
        double best = frequency;
        for (int fine = 1; fine <= 16 * SCANS_IN_PEAK; fine++) {
            double own = power_at(times, count, frequency + fine * scan / 4);
            best = own > power ? frequency + fine * scan / 4 : best;
            power = fmax(power, own);
        }
        return 1 / best;
    }
    return 0;
}

/* After a change of pace, the newer half shows it first. */
static double period_of(const struct visits *visits, double now, double sureness)
{
    int count = visits->count, half = VISITS / 2;
    if (count < FEWEST_VISITS)
        return 0;
    const double *last = visits->times + count - 1;
    if (now - *last > 4 * (*last - visits->times[0]) / count)
        return 0;
    double whole = find_period(visits->times, count, sureness),
           newer = count > half ? find_period(last + 1 - half, half, sureness) : 0;
    return newer > 0 && !(fabs(whole / newer - 1) < 0.1) ? newer : whole;
}

static bool is_near(double a, double b)
{
    return fabs(a / b - 1) < 0.06;
}

/* So many frequencies are tried so often that some pass by chance. Those fail on the next visits.
 */
static bool confirm(struct visits *visits, double now)
{
    double period = period_of(visits, now, SURENESS);
    if (!(period > 0))
        return false;
    if (!is_near(period, visits->period) && !is_near(period, visits->candidate)) {
        visits->candidate = period;
        visits->since_candidate = 0;
    }
    if (!is_near(period, visits->period) &&
        (visits->since_candidate < CONFIRMING_VISITS ||
         !is_near(period_of(visits, now, SURENESS_AT_FIRST), period)))
        return false;
    visits->period = period;
    visits->candidate = 0;
    return true;
}

double rhythm_period(struct rhythm *rhythm, int64_t now, bool *is_anew)
{
    if (!rhythm)
        return 0;
    if ((double)(now - rhythm->confirmed_at) > DOUBT + VISITS * rhythm->period)
        rhythm->trusted = LANDMARKS;
    /* Only the optimizer's may be another period than the rest, so only it is kept to. */
    enum landmark mark = 0, end = rhythm->trusted == AT_OPTIMIZER ? AT_BACKWARD : LANDMARKS;
    while (mark < end && !confirm(&rhythm->visits[mark], rhythm->clock))
        mark++;
    if (mark < end) {
        double period = rhythm->visits[mark].period * SECOND;
        *is_anew = mark == AT_OPTIMIZER && rhythm->trusted != mark && period > 1.5 * rhythm->period;
        rhythm->trusted = mark;
        rhythm->period = period;
        rhythm->confirmed_at = now;
    }
    return rhythm->trusted < LANDMARKS ? rhythm->period : 0;
}

int64_t rhythm_span(const struct rhythm *rhythm)
{
    const struct visits *visits = &rhythm->visits[rhythm->trusted];
    double span =
        rhythm->clock - visits->times[MAX(visits->count - FEWEST_VISITS - CONFIRMING_VISITS, 0)];
    return (int64_t)(fmin(span, 1e9) * SECOND);
}

void rhythm_forget_visits(struct rhythm *rhythm)
{
    for (enum landmark mark = 0; rhythm && mark < LANDMARKS; mark++)
        rhythm->visits[mark].count = 0;
}
