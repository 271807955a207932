/*
 * A job whose log shows slower iterations: one change point, at the greatest cumulative sum of
 * signs from the end, and the medians on either side of it. It names no culprit, and sees neither a
 * slow creep nor a slowdown that has ended.
 */
#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { WARM_UP = 2, LEAST_ITERATIONS = 3, RECENT = 5 };
/* Iterations of a healthy job vary by a few percent. */
static const double SLOWER = 1.1;

static double median_of(const struct iteration *iterations, int count)
{
    double *values = NEW(double, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = iterations[i].nanoseconds;
    double median = stats_lower_median(values, (size_t)count);
    free(values);
    return median;
}

/* The start of the run at the end that is most clearly slower than what came before it. */
static int find_onset(const struct iteration *all, int count)
{
    int early = MAX(MIN(count / 4, 50), LEAST_ITERATIONS), onset = count;
    double before = fmin(median_of(all, early), median_of(all, MIN(early, RECENT))),
           recent = median_of(all + count - MIN(RECENT, count - early), MIN(RECENT, count - early));
    for (int i = count - 1, score = 0, best = 0; recent > SLOWER * before && i >= LEAST_ITERATIONS;
         i--) {
        score += all[i].nanoseconds > (before + recent) / 2 ? 1 : -1;
        onset = score > best ? i : onset;
        best = MAX(best, score);
    }
    return onset;
}

static void judge_iterations(struct inquiry *inquiry, const struct job *job)
{
    const struct job_log *log = &job->log;
    if (job->stored && log->is_read && !log->timeouts.count &&
        log->iteration_count < WARM_UP + 2 * LEAST_ITERATIONS)
        strings_addf(&inquiry->unseen, "%s: too few iterations or collectives to judge", job->name);
    int count = log->iteration_count - WARM_UP;
    const struct iteration *all = count > 0 ? log->iterations + WARM_UP : NULL;
    int onset = count >= 2 * LEAST_ITERATIONS ? find_onset(all, count) : count;
    if (!all || count - onset < LEAST_ITERATIONS)
        return;
    double before = median_of(all, onset), after = median_of(all + onset, count - onset);
    if (!(after > SLOWER * before))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "iterations take %.0f%% longer since number %d: %s, and %s before",
                  100 * (after / before - 1), all[onset].number, phrase_time(after).text,
                  phrase_time(before).text);
    struct finding finding = finding_in(job, FINDING_SLOWDOWN);
    finding.summary = buffer_release(&text);
    finding.ratio = after / before;
    finding.since = all[onset].time;
    finding.until = all[count - 1].time;
    finding.advice =
        duplicate_text("ask what changed then; to name a rank, start the job with ranktop run");
    strings_addf(&finding.evidence, "its log has %d iterations since, the last being number %d",
                 count - onset, all[count - 1].number);
    inquiry_suspect(inquiry, finding);
}

const struct rule slowdown_rule = {.judge_job = judge_iterations};
