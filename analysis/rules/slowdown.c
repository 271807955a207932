/*
 * A job whose log shows slower iterations: one change point, at the greatest cumulative sum of
 * signs from the end, and a test of the medians on either side of it against their noise. Where the
 * iterations after it still grow, it is a creep. It names no culprit, does not see a slowdown that
 * has ended, and cannot tell one from a job that does more in each iteration without saying so.
 */
#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { WARM_UP = 2, LEAST_ITERATIONS = 3, RECENT = 5, LONGEST_BASELINE = 200 };
/* A step of 5% must be found through a little noise. One under 10% must have lasted RECENT. */
static const double SLOWER = 1.04, MUCH_SLOWER = 1.1;
/* Many change points are tried, and neighbouring iterations are not independent. */
static const double STANDARD_ERRORS = 5;

struct span {
    const struct iteration *first;
    int count;
};

static struct span last_of(struct span span, int count)
{
    return (struct span){span.first + span.count - count, count};
}

static double statistic_of(struct span span, double (*statistic)(double *values, size_t count))
{
    double *values = NEW(double, (size_t)span.count);
    for (int i = 0; i < span.count; i++)
        values[i] = span.first[i].nanoseconds;
    double value = statistic(values, (size_t)span.count);
    free(values);
    return value;
}

static double median_of(struct span span)
{
    return statistic_of(span, stats_lower_median);
}

/* From the differences of neighbours, which neither a step nor a creep inflates. */
static double noise_of(struct span span)
{
    double *changes = NEW(double, (size_t)span.count);
    for (int i = 1; i < span.count; i++)
        changes[i - 1] = fabs(span.first[i].nanoseconds - span.first[i - 1].nanoseconds);
    double noise = 1.05 * stats_upper_median(changes, (size_t)span.count - 1);
    free(changes);
    return noise;
}

static bool is_slower(struct span before, struct span after, double noise)
{
    double usual = median_of(before), now = median_of(after);
    noise = fmax(noise, statistic_of(before, stats_spread));
    return now > usual * (after.count < RECENT ? MUCH_SLOWER : SLOWER) &&
           now - usual >
               STANDARD_ERRORS * 1.25 * noise * sqrt(1.0 / before.count + 1.0 / after.count);
}

/* The start of the run at the end that is most clearly above `threshold`. */
static int find_onset(struct span all, double threshold)
{
    int onset = all.count;
    for (int i = all.count - 1, score = 0, best = 0; i >= LEAST_ITERATIONS; i--) {
        score += all.first[i].nanoseconds > threshold ? 1 : -1;
        onset = score > best ? i : onset;
        best = MAX(best, score);
    }
    return onset;
}

/* As a progress bar's moving mean does after one long checkpoint. */
static bool is_recovering(struct span all)
{
    const struct iteration *last = all.first + all.count - 1;
    bool falls = true;
    for (int i = 0; i < LEAST_ITERATIONS; i++)
        falls &= last[-i].nanoseconds < 0.995 * last[-i - 1].nanoseconds;
    double drop = last[-3].nanoseconds - last[-2].nanoseconds,
           next = last[-2].nanoseconds - last[-1].nanoseconds;
    return falls && fabs(next / drop - 0.7) < 0.15; /* tqdm's own weight */
}

struct change {
    struct span before, after;
    int onset;
    bool is_creep;
};

static bool find_change(struct span all, int recent, struct change *change)
{
    struct span early = {all.first, MAX(MIN(all.count / 4, LONGEST_BASELINE), LEAST_ITERATIONS)};
    double noise = noise_of(all), now = median_of(last_of(all, recent));
    /* A step may come within the first quarter. */
    double usual =
        fmin(median_of(early), median_of((struct span){all.first, MIN(early.count, RECENT)}));
    int onset = find_onset(all, (usual + now) / 2);
    if (all.count - onset < LEAST_ITERATIONS)
        return false;
    *change = (struct change){{all.first, onset}, last_of(all, all.count - onset), onset, false};
    struct span after = change->after, third = {after.first, MAX(after.count / 3, 1)};
    struct span start = {all.first, MAX(all.count / 8, LEAST_ITERATIONS)},
                end = last_of(all, MAX(third.count, LEAST_ITERATIONS));
    double growth = median_of(end) - median_of(third);
    if (third.count >= LEAST_ITERATIONS && growth > 0.2 * (median_of(end) - median_of(start)) &&
        growth > 3 * noise / sqrt(third.count) && is_slower(start, end, noise)) {
        double left = median_of(start) + fmax(noise, 0.05 * (median_of(end) - median_of(start)));
        *change = (struct change){start, end, MIN(find_onset(all, left), onset), true};
        return true;
    }
    return is_slower(change->before, after, noise) &&
           median_of(last_of(all, MIN(RECENT, after.count))) >
               (median_of(change->before) + median_of(after)) / 2 - noise;
}

static void judge_iterations(struct inquiry *inquiry, const struct job *job)
{
    const struct job_log *log = &job->log;
    if (log->iteration_count < WARM_UP + 2 * LEAST_ITERATIONS)
        return;
    struct span all = {log->iterations + WARM_UP, log->iteration_count - WARM_UP};
    struct change change;
    if (is_recovering(all) || (!find_change(all, MIN(RECENT, all.count / 2), &change) &&
                               !find_change(all, MAX(all.count / 8, LEAST_ITERATIONS), &change)))
        return;
    const struct iteration *onset = all.first + change.onset, *last = all.first + all.count - 1;
    double before = median_of(change.before), after = median_of(change.after);
    struct buffer text = {0};
    buffer_printf(&text,
                  change.is_creep ? "iterations have grown %.0f%% longer since number %d: %s"
                                  : "iterations take %.0f%% longer since number %d: %s",
                  100 * (after / before - 1), onset->number, phrase_time(after).text);
    buffer_printf(&text, "%s%s, and %s before", *log->timed_unit ? " a " : "", log->timed_unit,
                  phrase_time(before).text);
    struct finding finding = finding_in(job, FINDING_SLOWDOWN);
    finding.summary = buffer_release(&text);
    finding.ratio = after / before;
    finding.since = onset->time;
    finding.until = last->time;
    finding.advice = duplicate_text(
        change.is_creep ? "look for what grows: memory, a cache or a list, the sequences' length, "
                          "or a device's heat"
                        : "ask what changed then; to name a rank, watch the job with ranktop");
    strings_addf(&finding.evidence, "its log has %d iterations since, the last being number %d",
                 all.count - change.onset, last->number);
    inquiry_suspect(inquiry, finding);
}

const struct rule slowdown_rule = {.judge_job = judge_iterations};
