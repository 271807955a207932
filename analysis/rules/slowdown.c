/*
 * A job whose steps, as watched or in its log, have become slower: one change point, at the
 * greatest cumulative sum of signs from the end, and a test of the medians on either side of it
 * against their noise. Where the iterations after it still grow, it is a creep. It names no
 * culprit, does not see a slowdown that has ended, and cannot tell one from a job that does more in
 * each iteration without saying so.
 */
#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { WARM_UP = 2, LEAST_ITERATIONS = 3, RECENT = 5, LONGEST_BASELINE = 200 };
/* A step of 5% must be found through a little noise. One under 10% must have lasted RECENT. */
static const double SLOWER = 1.04, MUCH_SLOWER = 1.1;
/* Many change points are tried, and neighbouring iterations are not independent. */
static const double STANDARD_ERRORS = 5;

/* A watched job pages someone, and its host may be busy for a moment: the shorter it has lasted,
 * the more it takes. The rule for late ranks also has that long to find a culprit. */
#define LEAST_LASTING (6 * SECOND)
static const double LIVE_EXCESS = 0.15, BRIEF_EXCESS = 0.5;
static const double LEAST_PART = 0.4; /* of the growth, for one function to be named */
/* Where all loaders are slow, the ranks whose queue has run dry wait for input, and the rest for
 * those ranks. So while the workers never rest, a little of the growth is enough to name input. */
static const double LEAST_PART_OF_INPUT = 0.1;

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

static bool has_lasted(struct span before, struct span after, double noise)
{
    return median_of(last_of(after, MIN(RECENT, after.count))) >
           (median_of(before) + median_of(after)) / 2 - noise;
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
        growth > 3 * noise / sqrt(third.count) && is_slower(start, end, noise) &&
        has_lasted(start, end, noise)) {
        double left = median_of(start) + fmax(noise, 0.05 * (median_of(end) - median_of(start)));
        *change = (struct change){start, end, MIN(find_onset(all, left), onset), true};
        return true;
    }
    return is_slower(change->before, after, noise) && has_lasted(change->before, after, noise);
}

static bool is_worth_a_page(const struct life *life, struct span all, const struct change *change)
{
    double lasted = 0;
    for (const struct iteration *own = all.first + change->onset + 1; own < all.first + all.count;
         own++)
        lasted += fmin((double)(own->time - own[-1].time), own->nanoseconds + SECOND);
    double least = fmax(LIVE_EXCESS, BRIEF_EXCESS * sqrt(LEAST_LASTING / lasted));
    bool holds = life->account.slowed_by == SPENT_SLOWDOWN;
    return lasted >= LEAST_LASTING && change->before.count >= RECENT &&
           median_of(change->after) / median_of(change->before) - 1 > (holds ? least / 2 : least);
}

/* The function that accounts for most of the growth, if one does. */
static void find_growth(struct finding *finding, const struct life *life, double before,
                        double after)
{
    const struct time_use *use = &life->time_use;
    double earlier[MOST_SITES], later[MOST_SITES], most = 0, best = 0;
    if (!time_use_shares(use, 0, finding->since, earlier) ||
        !time_use_shares(use, finding->since, INT64_MAX, later))
        return;
    bool loaders_lag = life_loaders_busy(life, LOADER_LATELY, &(struct ids){0}) > LOADERS_SATURATED;
    const struct where *grown = NULL;
    for (int i = 0; i < use->site_count; i++) {
        bool is_starved = loaders_lag && use->sites[i].phase == CODE_INPUT;
        double growth = later[i] * after,
               least = (is_starved ? LEAST_PART_OF_INPUT : LEAST_PART) * (after - before);
        for (int k = 0; k < use->site_count && growth > least; k++)
            growth -= sites_match(&use->sites[i], &use->sites[k]) ? earlier[k] * before : 0;
        double claim = growth + (is_starved ? after : 0); /* it goes before all others */
        if (growth > least && claim > best) {
            best = claim;
            most = growth;
            grown = &use->sites[i];
        }
    }
    if (!grown || !grown->function)
        return;
    struct buffer text = {0};
    finding->where = (struct where){duplicate_text(grown->function), duplicate_text(grown->file),
                                    grown->line, grown->phase, fmin(most, after - before) / after};
    buffer_printf(&text, "%s; %s grew, in ", finding->summary,
                  grown->phase ? code_phase_name(grown->phase) : "the time");
    where_describe(&text, grown);
    free(finding->summary);
    finding->summary = buffer_release(&text);
}

/* A noisy spell does not end it: only steps that are quick again do. */
static bool still_holds(const struct life *life, struct span all, struct change *change)
{
    int onset = 0;
    while (onset < all.count && all.first[onset].time <= life->account.slowed_from)
        onset++;
    if (life->account.slowed_by != SPENT_SLOWDOWN || !onset || all.count - onset < RECENT)
        return false;
    *change = (struct change){{all.first, onset}, last_of(all, RECENT), onset, false};
    return median_of(change->after) > (1 + LIVE_EXCESS) * median_of(change->before);
}

static void judge_span(struct inquiry *inquiry, const struct job *job, const struct life *life,
                       struct span all)
{
    const struct job_log *log = &job->log;
    bool is_watched = life != NULL;
    if (all.count < WARM_UP + 2 * LEAST_ITERATIONS)
        return;
    all = last_of(all, all.count - WARM_UP);
    struct change change;
    bool is_found = !is_recovering(all) &&
                    (find_change(all, MIN(RECENT, all.count / 2), &change) ||
                     find_change(all, MAX(all.count / 8, LEAST_ITERATIONS), &change)) &&
                    (!is_watched || is_worth_a_page(life, all, &change));
    if (!is_found && !(is_watched && still_holds(life, all, &change)))
        return;
    const struct iteration *onset = all.first + change.onset, *last = all.first + all.count - 1;
    double before = median_of(change.before), after = median_of(change.after);
    struct buffer text = {0};
    buffer_printf(&text, "%s %s %.0f%% longer", is_watched ? "steps" : "iterations",
                  change.is_creep ? "have grown" : "take", 100 * (after / before - 1));
    if (!is_watched)
        buffer_printf(&text, " since number %d", onset->number);
    buffer_printf(&text, ": %s%s%s, and %s before", phrase_time(after).text,
                  *log->timed_unit && !is_watched ? " a " : "", is_watched ? "" : log->timed_unit,
                  phrase_time(before).text);
    struct finding finding = finding_in(job, FINDING_SLOWDOWN);
    finding.summary = buffer_release(&text);
    finding.ratio = after / before;
    finding.share = 1 - before / after;
    finding.since = onset->time - (is_watched ? (int64_t)onset->nanoseconds : 0);
    finding.until = last->time;
    finding.advice = duplicate_text(
        change.is_creep ? "look for what grows: memory, a cache or a list, the sequences' length, "
                          "or a device's heat"
        : is_watched ? "no one rank is behind, so ask what changed then for all: storage, the data "
                       "or the network"
                     : "ask what changed then; to name a rank, watch the job with ranktop");
    if (is_watched)
        find_growth(&finding, life, before, after);
    else
        strings_addf(&finding.evidence, "its log has %d iterations since, the last being number %d",
                     all.count - change.onset, last->number);
    inquiry_suspect(inquiry, finding);
}

/* Its newest steps would still be those of the attempt before. */
static bool has_just_restarted(const struct life *life, struct span all)
{
    return life->attempt_count > 1 &&
           last_of(all, MIN(all.count, RECENT)).first->time < life_attempt(life)->began;
}

static void judge_steps(struct inquiry *inquiry, const struct job *job)
{
    const struct life *life = life_of(inquiry->model, job->id);
    if (!life || life->source <= STEPS_LOG || life->step_count < job->log.iteration_count) {
        judge_span(inquiry, job, NULL,
                   (struct span){job->log.iterations, job->log.iteration_count});
        return;
    }
    struct iteration *steps = NEW(struct iteration, (size_t)life->step_count);
    int count = 0;
    for (int i = 0; i < life->step_count; i++)
        if (!life->steps[i].is_explained)
            steps[count++] = life->steps[i];
    /* The last few before a slow rank's may be slow too, and never get a successor. */
    if (count && !life->steps[life->step_count - 1].is_explained &&
        !has_just_restarted(life, (struct span){steps, count}))
        judge_span(inquiry, job, life, (struct span){steps, count});
    free(steps);
}

const struct rule slowdown_rule = {.judge_job = judge_steps};
