/*
 * Welch's test on batch means: neighbouring steps are alike, so their own spread would make the
 * mean look surer than it is. It sees the noise within the two runs, and not that between days.
 */
#include "analysis/findings/comparison.h"

#include <string.h>

#include "analysis/util/fold.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { WARM_UP = 2, FEWEST_STEPS = 3, BATCHES = 10, MOST_SITES_TOLD = 8 };
static const double LONGEST = 3; /* times the median: where such steps are rare, they are pauses */
static const double NOTABLE = 0.02;    /* of a step, for a function's change */
static const double LEAST_SAMPLED = 2; /* seconds */

static const struct life *longest_life(const struct model *model)
{
    const struct life *longest = NULL;
    for (int i = 0, most = -1, count; i < model->life_count; i++) {
        life_steps(model, model->lives[i], &count);
        longest = count > most ? model->lives[i] : longest;
        most = MAX(most, count);
    }
    return longest;
}

bool run_measure(struct run *run, const struct model *model)
{
    int count = 0;
    *run = (struct run){.life = longest_life(model), .unit = "step"};
    const struct iteration *steps = run->life ? life_steps(model, run->life, &count) : NULL;
    if (count < FEWEST_STEPS)
        return false;
    int skipped = MIN(WARM_UP, count / (2 * FEWEST_STEPS));
    steps += skipped;
    count -= skipped;
    double *values = NEW(double, (size_t)count), times[BATCHES] = {0}, weights[BATCHES] = {0};
    for (int i = 0; i < count; i++)
        values[i] = steps[i].nanoseconds;
    double longest = LONGEST * stats_upper_median(values, (size_t)count), squares = 0;
    free(values);
    int long_ones = 0;
    for (int i = 0; i < count; i++)
        long_ones += steps[i].nanoseconds > longest;
    longest = long_ones > MAX(count / 20, 1) ? INFINITY : longest;
    bool is_logged = run->life->source == STEPS_LOG;
    run->batches = MIN(count, BATCHES);
    for (int i = 0; i < count; i++) {
        double weight = is_logged || !i ? 1 : MAX(steps[i].number - steps[i - 1].number, 1);
        weight *= steps[i].nanoseconds <= longest;
        times[i * run->batches / count] += weight * steps[i].nanoseconds;
        weights[i * run->batches / count] += weight;
        run->step += weight * steps[i].nanoseconds;
        run->steps += weight;
    }
    run->step /= run->steps;
    for (int b = 0; b < run->batches; b++)
        squares += weights[b] > 0 ? pow(times[b] / weights[b] - run->step, 2) : 0;
    run->error = sqrt(squares / (run->batches - 1) / run->batches);
    const struct job *job = is_logged ? model_job(model, run->life->job_id) : NULL;
    run->unit = job && *job->log.timed_unit ? job->log.timed_unit : run->unit;
    return true;
}

/* Student's t for 99%, both sides, to within a twentieth from 2 degrees of freedom on. */
static double student(double freedom)
{
    return 2.576 + 4.9 / freedom + 19 / pow(freedom, 2.5) + 9 / pow(freedom, 3);
}

static void compare_steps(struct comparison *comparison, double least)
{
    const struct run *runs = comparison->runs;
    double variance = 0, spread = 0;
    for (int side = 0; side < SIDES; side++) {
        variance += pow(runs[side].error, 2);
        spread += pow(runs[side].error, 4) / (runs[side].batches - 1);
    }
    comparison->change = runs[AFTER].step / runs[BEFORE].step - 1;
    comparison->margin =
        spread > 0 ? student(variance * variance / spread) * sqrt(variance) / runs[BEFORE].step : 0;
    if (fabs(comparison->change) > fmax(comparison->margin, least))
        comparison->verdict = comparison->change > 0 ? 1 : -1;
}

static double growth_of(const struct code_change *change)
{
    return change->times[AFTER] - change->times[BEFORE];
}

static int largest_first(const void *left, const void *right)
{
    double a = fabs(growth_of(left)), b = fabs(growth_of(right));
    return (a < b) - (a > b);
}

static void add_site(struct comparison *comparison, const struct where *site, int side, double time)
{
    int at = 0;
    while (at < comparison->site_count && !sites_match(comparison->sites[at].site, site))
        at++;
    if (at == comparison->site_count)
        PUSH(comparison->sites, comparison->site_count, (struct code_change){0});
    comparison->sites[at].site = site;
    comparison->sites[at].times[side] += time;
}

/* A trace's operators nest, so they are times of a step and make no phases. */
static bool add_code(struct comparison *comparison, const struct model *model, int side)
{
    const struct run *run = &comparison->runs[side];
    const struct job *job = model_job(model, run->life->job_id);
    bool is_traced = job && job->operators.site_count;
    const struct time_use *use = is_traced ? &job->operators : &run->life->time_use;
    double shares[MOST_SITES], seconds = time_use_shares(use, 0, INT64_MAX, shares);
    bool is_sampled = !is_traced && seconds >= LEAST_SAMPLED;
    for (int phase = 0; phase < CODE_PHASES; phase++)
        comparison->phases[phase][side] = is_sampled ? 0 : run->life->phases[phase] * run->step;
    for (int i = 0; i < use->site_count && (is_traced || is_sampled); i++) {
        double time = shares[i] * (is_traced ? seconds * SECOND : run->step);
        comparison->phases[use->sites[i].phase][side] += is_sampled ? time : 0;
        if (time > 0 && use->sites[i].function)
            add_site(comparison, &use->sites[i], side, time);
    }
    return is_traced || is_sampled;
}

static void compare_code(struct comparison *comparison, const struct model *models)
{
    bool has_before = add_code(comparison, &models[BEFORE], BEFORE);
    comparison->has_code = add_code(comparison, &models[AFTER], AFTER) && has_before;
    if (comparison->site_count)
        qsort(comparison->sites, (size_t)comparison->site_count, sizeof *comparison->sites,
              largest_first);
    int told = 0;
    while (comparison->has_code && told < MIN(comparison->site_count, MOST_SITES_TOLD) &&
           fabs(growth_of(&comparison->sites[told])) > NOTABLE * comparison->runs[BEFORE].step)
        told++;
    comparison->site_count = told;
    if (!comparison->has_code)
        strings_add(&comparison->unseen,
                    "which code changed: that takes stacks or traces of both runs");
}

/* Jobs and hosts have other numbers in another run. */
static bool is_like(const struct finding *a, const struct finding *b)
{
    if (a->kind != b->kind)
        return a->kind <= FINDING_MIXED_SLOW && b->kind <= FINDING_MIXED_SLOW &&
               ids_overlap(&a->ranks, &b->ranks);
    if (a->job_id && b->job_id && (a->ranks.count || a->from.count))
        return ids_overlap(&a->ranks, &b->ranks) ||
               (ids_overlap(&a->from, &b->from) && ids_overlap(&a->to, &b->to));
    return strcmp(a->rule ? a->rule : "", b->rule ? b->rule : "") == 0 &&
           (a->hosts.count ? strings_find(&b->hosts, a->hosts.items[0]) >= 0 : !b->hosts.count);
}

static bool has_like(const struct findings *list, const struct finding *finding)
{
    for (int i = 0; i < list->count; i++)
        if (is_like(finding, &list->items[i]))
            return true;
    return false;
}

static void compare_findings(struct comparison *comparison, const struct model *models, int side)
{
    const struct diagnosis *own = models[side].diagnosis, *other = models[!side].diagnosis;
    for (int i = 0; i < own->findings.count + own->events.count; i++) {
        const struct finding *finding = i < own->findings.count
                                            ? &own->findings.items[i]
                                            : &own->events.items[i - own->findings.count];
        if (finding->kind != FINDING_PAUSE && !has_like(&other->findings, finding) &&
            !has_like(&other->events, finding) && !has_like(&comparison->only_in[side], finding))
            findings_add(&comparison->only_in[side], finding_copy(finding));
    }
    findings_sort(&comparison->only_in[side]);
}

static void add_difference(struct comparison *comparison, const char *name, const char *before,
                           const char *after)
{
    if (before && after ? strcmp(before, after) != 0 : before != after)
        PUSH(comparison->differences, comparison->difference_count,
             (struct difference){
                 duplicate_text(name),
                 {before ? duplicate_text(before) : NULL, after ? duplicate_text(after) : NULL}});
}

static void compare_places(struct comparison *comparison, const struct model *models)
{
    struct buffer hosts[SIDES] = {0}, ranks[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        const struct life *life = comparison->runs[side].life;
        struct strings names = {0};
        for (int i = 0; i < life->hosts.count && life->hosts.items[i] < models[side].host_count;
             i++)
            strings_add(&names, models[side].hosts[life->hosts.items[i]].name);
        fold_names(&hosts[side], &names, 4096);
        strings_free(&names);
        if (life->rank_count)
            buffer_printf(&ranks[side], "%d", life->rank_count);
    }
    if (ranks[BEFORE].length && ranks[AFTER].length)
        add_difference(comparison, "ranks", ranks[BEFORE].data, ranks[AFTER].data);
    if (hosts[BEFORE].length && hosts[AFTER].length)
        add_difference(comparison, "hosts", hosts[BEFORE].data, hosts[AFTER].data);
    for (int side = 0; side < SIDES; side++) {
        buffer_free(&hosts[side]);
        buffer_free(&ranks[side]);
    }
}

static void compare_set_ups(struct comparison *comparison)
{
    const struct facts *before = &comparison->runs[BEFORE].life->set_up,
                       *after = &comparison->runs[AFTER].life->set_up;
    if (!before->keys.count || !after->keys.count) {
        strings_add(&comparison->unseen,
                    "versions and variables: only recordings and bundles hold them");
        return;
    }
    for (int i = 0; i < before->keys.count + after->keys.count; i++) {
        const char *key = i < before->keys.count ? before->keys.items[i]
                                                 : after->keys.items[i - before->keys.count];
        if (i < before->keys.count || !fact(before, key))
            add_difference(comparison, key + (*key == '$'), fact(before, key), fact(after, key));
    }
}

void comparison_make(struct comparison *comparison, const struct model models[SIDES], double least)
{
    compare_steps(comparison, least);
    compare_code(comparison, models);
    compare_findings(comparison, models, BEFORE);
    compare_findings(comparison, models, AFTER);
    compare_places(comparison, models);
    compare_set_ups(comparison);
}

void comparison_free(struct comparison *comparison)
{
    for (int i = 0; i < comparison->difference_count; i++) {
        free(comparison->differences[i].name);
        free(comparison->differences[i].values[BEFORE]);
        free(comparison->differences[i].values[AFTER]);
    }
    free(comparison->differences);
    free(comparison->sites);
    findings_free(&comparison->only_in[BEFORE]);
    findings_free(&comparison->only_in[AFTER]);
    strings_free(&comparison->unseen);
}
