/*
 * A table of steps. Ranks are compared within their pipeline stage, step by step, and a Bernoulli
 * CUSUM finds the runs of steps in which a rank stands out too often for chance. Chance is how
 * often its peers do, so where uneven inputs make some rank stand out in every step, no machine is
 * blamed. A stage of one rank cannot tell heavy work from a slow device.
 */
#include <inttypes.h>

#include "analysis/model/step_table.h"
#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

/* Shares of the usual compute time. Healthy ranks differ by a few percent. */
static const double STANDS_OUT = 0.08, HEAVY_STAGE = 0.15, UNEVEN_STEP = 0.1;
/* A slow rank stands out in this share of steps, and a healthy one in at least that. */
static const double WHEN_SLOW = 0.9, LEAST_CHANCE = 0.002;
enum { LEAST_STEPS = 3, STEPS_TO_END = 4, MOST_REPORTED = 256 };

/* One rank's rows. */
struct series {
    struct step_time *times;
    int count, outliers;
    struct stage *stage;
    bool was_slow;
};

struct stage {
    int number;
    struct ids members;
    struct step_time **times; /* by step */
    size_t count;
    double level, bar;    /* its usual compute time, and the ratio to that which stands out */
    int outliers, trials; /* among the members that stand out less than half of the time */
};

struct study {
    struct inquiry *inquiry;
    struct channel *channel;
    struct series *series; /* by member */
    int *member_of;        /* by rank */
    struct stage *stages;
    int stage_count;
    size_t row_count;
    double *scratch;
    struct findings current;
};

static int by_stage_and_step(const void *left, const void *right)
{
    const struct step_time *a = *(struct step_time *const *)left,
                           *b = *(struct step_time *const *)right;
    return a->stage != b->stage ? a->stage - b->stage : (a->step > b->step) - (a->step < b->step);
}

static size_t step_end(const struct stage *stage, size_t first)
{
    size_t end = first;
    while (end < stage->count && stage->times[end]->step == stage->times[first]->step)
        end++;
    return end;
}

static void measure_stage(struct stage *stage, double *scratch)
{
    for (size_t first = 0, end; first < stage->count; first = end) {
        end = step_end(stage, first);
        for (size_t i = first; i < end; i++)
            scratch[i - first] = stage->times[i]->compute;
        double usual = stats_lower_median(scratch, end - first);
        for (size_t i = first; i < end; i++)
            stage->times[i]->usual = usual;
    }
    for (size_t i = 0; i < stage->count; i++)
        scratch[i] = stage->times[i]->usual;
    stage->level = stats_lower_median(scratch, stage->count);
    for (size_t i = 0; i < stage->count; i++)
        scratch[i] = stage->times[i]->compute / stage->times[i]->usual;
    stage->bar = 1 + fmax(STANDS_OUT, 1.5 * stats_spread(scratch, stage->count));
}

static bool stands_out(const struct series *series, int index)
{
    return series->times[index].compute > series->stage->bar * series->times[index].usual;
}

static bool is_ordinary(const struct series *series)
{
    return 2 * series->outliers <= series->count;
}

static void count_outliers(struct study *study, struct stage *stage)
{
    for (size_t i = 0; i < stage->count; i++)
        ids_add(&stage->members, study->member_of[stage->times[i]->rank]);
    for (int k = 0; k < stage->members.count; k++) {
        struct series *series = &study->series[stage->members.items[k]];
        series->stage = stage;
        for (int i = 0; i < series->count; i++)
            series->outliers += stands_out(series, i);
        stage->outliers += is_ordinary(series) ? series->outliers : 0;
        stage->trials += is_ordinary(series) ? series->count : 0;
    }
}

static void sort_into_stages(struct study *study, struct step_time **order,
                             struct step_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        order[i] = &table->times[i];
    qsort(order, table->count, sizeof(struct step_time *), by_stage_and_step);
    for (size_t i = 0; i < table->count; i++) {
        if (!i || order[i]->stage != order[i - 1]->stage)
            PUSH(study->stages, study->stage_count,
                 (struct stage){.number = order[i]->stage, .times = order + i});
        study->stages[study->stage_count - 1].count++;
    }
    for (int s = 0; s < study->stage_count; s++) {
        measure_stage(&study->stages[s], study->scratch);
        count_outliers(study, &study->stages[s]);
    }
}

static struct finding new_finding(const struct study *study, enum finding_kind kind,
                                  const struct ids *members, double ratio, double share)
{
    struct finding finding = finding_on(study->channel, kind);
    finding_blame(&finding, &finding.ranks, study->channel, members);
    finding.ratio = ratio;
    finding.share = share;
    finding.critical = kind != FINDING_IMBALANCE && share >= 0.2;
    return finding;
}

static void word_slow_ranks(struct finding *finding, const struct study *study,
                            const struct ids *members)
{
    struct buffer text = {0};
    describe_members(&text, study->channel, members);
    buffer_printf(&text, " %s %s times as long as %s, which costs %.0f%% of the step",
                  members->count == 1 ? "computes" : "compute", phrase_times(finding->ratio).text,
                  study->stage_count > 1 ? "the rest of the stage" : "the others",
                  100 * finding->share);
    free(finding->summary);
    finding->summary = buffer_release(&text);
}

static void add_slow_run(struct study *study, int member, int first, int last, bool has_ended)
{
    struct series *series = &study->series[member];
    series->was_slow = true;
    if (study->current.count + study->inquiry->suspect_count >= MOST_REPORTED)
        return;
    double compute = 0, usual = 0, wait = 0;
    int outliers = 0;
    for (int i = first; i <= last; i++) {
        compute += series->times[i].compute;
        usual += series->times[i].usual;
        wait += isnan(series->times[i].wait) ? 0 : series->times[i].wait;
        outliers += stands_out(series, i);
    }
    struct ids members = {&member, 1};
    struct finding finding = new_finding(study, FINDING_COMP_SLOW, &members, compute / usual,
                                         (compute - usual) / (compute + wait));
    word_slow_ranks(&finding, study, &members);
    double steps = last - first + 1;
    strings_addf(
        &finding.evidence,
        "%s against a usual %s; it stood out in %d of the %.0f steps from %" PRId64 " to %" PRId64,
        phrase_time(compute / steps * SECOND).text, phrase_time(usual / steps * SECOND).text,
        outliers, steps, series->times[first].step, series->times[last].step);
    finding.advice = duplicate_text(ADVICE_FOR_A_SLOW_RANK);
    if (has_ended)
        inquiry_suspect(study->inquiry, finding)->has_ended = true;
    else
        findings_add(&study->current, finding);
}

/* Sums the log-likelihood of "slow" against "healthy" along the steps, restarting at zero. */
static void find_slow_runs(struct study *study, int member)
{
    const struct series *series = &study->series[member];
    double outliers = series->stage->outliers - (is_ordinary(series) ? series->outliers : 0);
    double trials = series->stage->trials - (is_ordinary(series) ? series->count : 0);
    double chance = fmax((outliers + 0.25) / (trials + 1), LEAST_CHANCE);
    double hit = log(WHEN_SLOW / chance), miss = log((1 - WHEN_SLOW) / (1 - chance));
    double enough = log((double)study->row_count) + 5, score = 0, peak = 0;
    int first = 0, last = 0, hits = 0, longest_gap = 0;
    for (int i = 0; i <= series->count; i++) {
        bool at_end = i == series->count, found = peak > enough && hits >= LEAST_STEPS;
        if (!at_end && stands_out(series, i)) {
            first = hits++ ? first : i;
            longest_gap = MAX(longest_gap, i - MAX(last, first) - 1);
            last = i;
            peak = fmax(peak, score += hit);
        } else if (at_end || (score += miss) <= 0 || i - last >= STEPS_TO_END + 2 * longest_gap) {
            if (found)
                add_slow_run(study, member, first, last, i - last - at_end > longest_gap + 1);
            score = peak = hits = longest_gap = 0;
        }
    }
}

/* Where all of a host's ranks are slow, the host is the one cause. */
static void report_slow_ranks(struct study *study)
{
    const struct topology *topology = &study->channel->topology;
    int *slow = NEW(int, (size_t)topology->host_count);
    int *hosts = NEW(int, (size_t)study->current.count);
    for (int i = 0; i < study->current.count; i++)
        slow[hosts[i] = topology->host_of[channel_position(
                 study->channel, study->current.items[i].ranks.items[0])]]++;
    for (int i = 0; i < study->current.count; i++) {
        struct finding *finding = &study->current.items[i];
        const struct ids *host = &topology->members[hosts[i]];
        if (slow[hosts[i]] == host->count) {
            finding_blame(finding, &finding->ranks, study->channel, host);
            word_slow_ranks(finding, study, host);
            slow[hosts[i]] = -1;
        } else if (slow[hosts[i]] < 0) {
            continue;
        }
        inquiry_suspect(study->inquiry, finding_copy(finding));
    }
    findings_free(&study->current);
    free(hosts);
    free(slow);
}

static void find_heavy_stages(struct study *study)
{
    for (int s = 0; s < study->stage_count; s++)
        study->scratch[s] = study->stages[s].level;
    double usual = stats_lower_median(study->scratch, (size_t)study->stage_count);
    for (int s = 0; s < study->stage_count && study->inquiry->suspect_count < MOST_REPORTED; s++) {
        const struct stage *stage = &study->stages[s];
        if (!(stage->level > (1 + HEAVY_STAGE) * usual))
            continue;
        struct finding finding = new_finding(study, FINDING_IMBALANCE, &stage->members,
                                             stage->level / usual, 1 - usual / stage->level);
        struct buffer text = {0};
        buffer_printf(&text,
                      "pipeline stage %d is heavy: it computes %s times as long as the others, on ",
                      stage->number, phrase_times(finding.ratio).text);
        describe_members(&text, study->channel, &stage->members);
        finding.summary = buffer_release(&text);
        strings_addf(&finding.evidence, "%s against %s, so the other stages idle for %.0f%% of it",
                     phrase_time(stage->level * SECOND).text, phrase_time(usual * SECOND).text,
                     100 * finding.share);
        if (stage->members.count == 1)
            strings_add(&finding.evidence,
                        "a stage of one rank cannot tell heavy work from a slow device");
        finding.advice =
            duplicate_text("move layers out of this stage; the last one also computes the loss");
        inquiry_suspect(study->inquiry, finding);
    }
}

static void find_moving_culprit(struct study *study)
{
    const int *member_of = study->member_of;
    int *was_last = NEW(int, (size_t)study->channel->size), culprits = 0, most = 0;
    size_t steps = 0;
    for (const struct stage *stage = study->stages; stage < study->stages + study->stage_count;
         stage++) {
        for (size_t first = 0, end; first < stage->count; first = end) {
            const struct step_time *last = NULL;
            end = step_end(stage, first);
            for (size_t i = first; i < end; i++)
                if (!study->series[member_of[stage->times[i]->rank]].was_slow &&
                    (!last || stage->times[i]->compute > last->compute))
                    last = stage->times[i];
            if (!last || end - first < 2)
                continue;
            study->scratch[steps++] = last->compute / last->usual;
            int times = ++was_last[member_of[last->rank]];
            culprits += times == 1;
            most = MAX(most, times);
        }
    }
    free(was_last);
    double ratio = stats_lower_median(study->scratch, steps);
    if (!(ratio > 1 + UNEVEN_STEP) || steps < (size_t)LEAST_STEPS * (size_t)study->stage_count ||
        culprits <= study->stage_count)
        return;
    struct finding finding =
        new_finding(study, FINDING_IMBALANCE, &(struct ids){0}, ratio, 1 - 1 / ratio);
    struct buffer text = {0};
    buffer_printf(&text,
                  "the slowest rank moves from step to step, so work is uneven and no machine is "
                  "at fault; it costs %.0f%% of the compute time",
                  100 * finding.share);
    finding.summary = buffer_release(&text);
    strings_addf(&finding.evidence,
                 "%d different ranks were the slowest of their stage, none more than %d times",
                 culprits, most);
    finding.advice = duplicate_text(
        "even out sequence lengths between ranks, and look for garbage collection pauses");
    inquiry_suspect(study->inquiry, finding);
}

static void place_on_hosts(struct channel *channel, char *const *hosts, int ranks_per_host)
{
    struct strings names = {0};
    int *labels = NEW(int, (size_t)channel->size);
    for (int i = 0; i < channel->size; i++) {
        const char *name = hosts[channel->ranks[i]] ? hosts[channel->ranks[i]] : "";
        bool joins_last =
            i && ranks_per_host &&
            channel->ranks[i] / ranks_per_host == channel->ranks[i - 1] / ranks_per_host;
        labels[i] = *name ? strings_find(&names, name) : joins_last ? labels[i - 1] : -1;
        if (labels[i] < 0) {
            labels[i] = names.count;
            strings_add(&names, name);
        }
    }
    topology_free(&channel->topology);
    channel->topology = topology_from_labels(labels, channel->size, names.count);
    channel->topology.names = names;
    channel->topology.is_assumed = true;
    free(labels);
}

static void note_gaps(const struct study *study, const struct step_table *table)
{
    const char *job = study->channel->job->name;
    struct ids lacking = {0};
    int steps = 0;
    for (int member = 0; member < study->channel->size; member++)
        steps = MAX(steps, study->series[member].count);
    ids_add_all(&lacking, &table->untimed);
    for (int member = 0; member < study->channel->size; member++)
        if (2 * study->series[member].count < steps)
            ids_add(&lacking, study->channel->ranks[member]);
    if (lacking.count) {
        struct buffer text = {0};
        buffer_printf(&text, "%s: some steps have no time for ", job);
        ids_describe(&text, "rank", &lacking);
        strings_take(&study->inquiry->unseen, &text);
    }
    if (steps < LEAST_STEPS || study->channel->size < 2)
        strings_addf(&study->inquiry->unseen,
                     "%s: too few steps or ranks to judge: give at least %d steps of 2 ranks", job,
                     LEAST_STEPS);
    ids_free(&lacking);
}

static void judge_steps(struct inquiry *inquiry, struct channel *channel)
{
    struct step_table *table = channel->steps;
    int size = channel->size;
    struct study study = {.inquiry = inquiry,
                          .channel = channel,
                          .series = NEW(struct series, (size_t)size),
                          .member_of = NEW(int, (size_t)channel->ranks[size - 1] + 1),
                          .row_count = table->count,
                          .scratch = NEW(double, table->count)};
    for (int member = 0; member < size; member++)
        study.member_of[channel->ranks[member]] = member;
    for (struct step_time *time = table->times; time < table->times + table->count; time++) {
        struct series *series = &study.series[study.member_of[time->rank]];
        series->times = series->count++ ? series->times : time;
    }
    place_on_hosts(channel, table->hosts, inquiry->model->settings.ranks_per_host);

    struct step_time **order = NEW(struct step_time *, table->count);
    sort_into_stages(&study, order, table);
    channel_set_scale(channel, 0, 0);
    for (int s = 0; s < study.stage_count; s++)
        channel->noticeable =
            fmax(channel->noticeable, STANDS_OUT * study.stages[s].level * SECOND);
    for (int member = 0; member < size; member++)
        find_slow_runs(&study, member);
    report_slow_ranks(&study);
    find_heavy_stages(&study);
    find_moving_culprit(&study);
    note_gaps(&study, table);

    for (int s = 0; s < study.stage_count; s++)
        ids_free(&study.stages[s].members);
    free(study.stages);
    free(study.series);
    free(study.scratch);
    free(order);
    free(study.member_of);
}

static bool takes(const struct model *model, const struct channel *channel)
{
    (void)model;
    return channel->steps;
}

const struct rule steps_rule = {.takes = takes, .judge_window = judge_steps};
