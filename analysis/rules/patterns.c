/*
 * Turns the patterns in a window into suspects: drops the victims and what costs too little, and
 * puts the rest into words that a tired person understands.
 */
#include "analysis/rules/patterns.h"

#include <stdio.h>

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

/* Shares of the step: below these a finding does not go on, or starts slowly. */
static const double STILL_MATTERS = 0.02, URGENT = 0.15;
static const double CRITICAL_SHARE = 0.2, CRITICAL_RATIO = 4;

/* Nanoseconds, or NaN. The C API's channels count their own steps, and so know it first. */
static double step_of(const struct model *model, const struct channel *channel)
{
    const struct life *life = life_of(model, channel->job->id);
    if (channel_cells_compare(channel) && !channel->traits && channel->window.rate > 0 &&
        !(life && life->source == STEPS_OPTIMIZER))
        return SECOND / channel->window.rate;
    return life ? life->step : NAN;
}

/* A wait in a window, as people think of it: for each step, or else as a share of the time. */
static struct phrase phrase_wait(const struct channel *channel, double step, double wait)
{
    struct phrase phrase = {""};
    double share = channel->window.span > 0
                       ? wait * channel->unit->nanoseconds / (double)channel->window.span
                       : 0;
    if (!(channel->window.span > 0 && channel->unit->nanoseconds > 0))
        return channel_phrase(channel, channel->unit->is_bandwidth ? 1 / wait : wait);
    if (step > 0)
        snprintf(phrase.text, sizeof phrase.text, "%.30s a step", phrase_time(share * step).text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*f%% of the time", share < 0.01,
                 100 * fmin(share, 1));
    return phrase;
}

static void describe_culprit(struct buffer *out, const struct channel *channel,
                             const struct pattern *pattern, enum finding_kind kind)
{
    if (pattern->shape != PATTERN_LINK) {
        buffer_printf(out, "%s", kind == FINDING_COMM_SLOW ? "the connection of " : "");
        describe_members(out, channel, &pattern->members);
        return;
    }
    buffer_printf(out, "the link %s ", pattern->both_ways ? "between" : "from");
    describe_members(out, channel, &pattern->from);
    buffer_printf(out, " %s ", pattern->both_ways ? "and" : "to");
    describe_members(out, channel, &pattern->to);
}

/* A ratio misleads where the usual wait is near zero, so it is given only for transfers. */
static void describe_effect(struct buffer *out, const struct channel *channel,
                            const struct pattern *pattern, const struct finding *finding,
                            double step)
{
    bool is_link = finding->kind == FINDING_COMM_SLOW,
         is_one = is_link || pattern->members.count == 1;
    struct phrase excess = phrase_wait(channel, step, pattern->excess);
    if (finding->kind == FINDING_MIXED_SLOW)
        buffer_printf(out, " %s longer than the others for every peer, by %s",
                      is_one ? "waits" : "wait", excess.text);
    else if (finding->share * step > 0)
        buffer_printf(out, " %s up each step by %s", is_one ? "holds" : "hold",
                      phrase_time(finding->share * step).text);
    else if (finding->share > 0)
        buffer_printf(out, " %s the others waiting for %s", is_one ? "keeps" : "keep", excess.text);
    else if (is_link)
        buffer_printf(out, " takes %s times as long as %s", phrase_times(finding->ratio).text,
                      pattern->is_boundary ? "it did" : "similar ones");
    else
        buffer_printf(out, " %s late: the others wait %s longer for %s than is usual",
                      is_one ? "is" : "are", excess.text, is_one ? "it" : "them");
}

static char *summarize(const struct channel *channel, const struct pattern *pattern,
                       const struct finding *finding, double step)
{
    struct buffer out = {0};
    describe_culprit(&out, channel, pattern, finding->kind);
    describe_effect(&out, channel, pattern, finding, step);
    if (channel->job->rank_count == 2)
        buffer_printf(&out, "; 2 ranks cannot settle whether a rank or their link is at fault");
    else if (channel->job->rank_count == 3)
        buffer_printf(&out, "; 3 ranks are too few to be sure who is at fault");
    return buffer_release(&out);
}

static const char *advise(const struct channel *channel, const struct pattern *pattern,
                          enum finding_kind kind)
{
    if (pattern->is_boundary)
        return ADVICE_FOR_A_BOUNDARY;
    if (pattern->shape == PATTERN_LINK)
        return topology_class(&channel->topology, pattern->to.items[0], pattern->from.items[0]) ==
                       PATH_INSIDE
                   ? "check the NVLink, HCCS or PCIe path between these devices"
                   : "check the cables, ports and switches on the route between these hosts";
    if (kind == FINDING_COMM_SLOW)
        return channel->benchmark
                   ? "check this device's PCIe width and speed, its riser and its NVLink or HCCS "
                     "links"
                   : "check this network port: its cable, link rate, error and pause counters";
    if (kind == FINDING_MIXED_SLOW)
        return "it has less work and starts to wait early, or too much traffic converges on it: "
               "check how work and experts are spread";
    return ADVICE_FOR_A_SLOW_RANK;
}

static void add_evidence(struct finding *finding, const struct channel *channel,
                         const struct pattern *pattern, double step)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  !channel_cells_compare(channel) ? "its peers wait %s, and it waits %s"
                  : channel->benchmark            ? "%s, against a usual %s"
                                                  : "the wait is %s, against a usual %s",
                  phrase_wait(channel, step, pattern->usual + pattern->excess).text,
                  phrase_wait(channel, step, pattern->usual).text);
    strings_take(&finding->evidence, &text);
    if (pattern->is_change)
        strings_add(&finding->evidence, "this is new: the job's earlier windows did not have it");
    if (pattern->is_boundary)
        strings_add(&finding->evidence,
                    "the paths within each of these sets of hosts are as before");
    if (pattern->may_be_late_host)
        strings_add(&finding->evidence,
                    "with only two hosts, the sending host may be running late instead");
}

struct finding pattern_explain(const struct model *model, const struct channel *channel,
                               const struct pattern *pattern)
{
    double step = step_of(model, channel);
    enum finding_kind kind = FINDING_COMM_SLOW;
    if (!channel->benchmark && pattern->shape < PATTERN_PORT)
        kind = pattern->shape == PATTERN_LATE ? FINDING_COMP_SLOW : FINDING_MIXED_SLOW;
    struct finding finding = finding_on(channel, kind);
    finding_blame(&finding, &finding.ranks, channel, &pattern->members);
    finding_blame(&finding, &finding.from, channel, &pattern->from);
    finding_blame(&finding, &finding.to, channel, &pattern->to);
    finding.both_ways = pattern->both_ways;
    finding.excess = pattern->excess;
    if (pattern->usual > 0)
        finding.ratio = 1 + pattern->excess / pattern->usual;
    double span = (double)channel->window.span, nanoseconds = channel->unit->nanoseconds;
    if (span > 0 && nanoseconds > 0)
        finding.share = fmin(1, pattern->excess * nanoseconds / span);
    finding.critical =
        isnan(finding.share) ? finding.ratio >= CRITICAL_RATIO : finding.share >= CRITICAL_SHARE;
    finding.summary = summarize(channel, pattern, &finding, step);
    finding.advice = duplicate_text(advise(channel, pattern, kind));
    add_evidence(&finding, channel, pattern, step);
    return finding;
}

static double waiting_elsewhere(const struct channel *channel, const double *here, int member)
{
    return channel->job->ranks[channel->ranks[member]].waiting - here[member];
}

/* Drops late members that are late only because they wait in their other groups. */
static void excuse_victims(const struct model *model, const struct channel *channel,
                           struct patterns *patterns)
{
    const double *here =
        channel->stored ? channel->window.waiting : channel_recent_waiting(model, channel);
    if (!here || !patterns->count)
        return;
    /* Everyone may wait elsewhere, as in a pipeline's bubble: only waiting more is an excuse. */
    double *values = NEW(double, (size_t)channel->size);
    size_t count = 0;
    for (int i = 0; i < channel->size; i++)
        if (!isnan(waiting_elsewhere(channel, here, i)) && !patterns_name(patterns, i))
            values[count++] = waiting_elsewhere(channel, here, i);
    double peers = stats_lower_median(values, count);
    free(values);
    double span = (double)channel->window.span / channel->unit->nanoseconds;
    for (int s = patterns->count - 1; s >= 0; s--) {
        struct pattern *pattern = &patterns->items[s];
        if (pattern->shape != PATTERN_LATE)
            continue;
        struct ids guilty = {0};
        for (int k = 0; k < pattern->members.count; k++) {
            int member = pattern->members.items[k];
            if (!(waiting_elsewhere(channel, here, member) - peers > 0.4 * pattern->excess / span))
                ids_add(&guilty, member);
        }
        ids_free(&pattern->members);
        pattern->members = guilty;
        if (!guilty.count)
            patterns_remove(patterns, s);
    }
}

/* A file's window sums up many steps. A live one is short, and one stall can fill it. */
static int windows_to_start(const struct channel *channel, const struct pattern *pattern,
                            double share)
{
    if (share < MATTERS)
        return 0;
    /* A long history gives chance many tries at a faint change. */
    if (channel->stored && pattern->is_change && channel->window_count > 32 &&
        pattern->strength < 2)
        return 4;
    if (channel->stored)
        return pattern->strength > 1.3 || channel->window_count == 1 ? 1 : 2;
    /* A change is a median of three windows, so two odd ones make it show twice. */
    return share >= URGENT && !pattern->is_change ? 2 + (channel->window_count > 2) : 4;
}

void report_patterns(struct inquiry *inquiry, const struct channel *channel,
                     struct patterns *patterns)
{
    if (inquiry->model->settings.method != METHOD_ROBUST || channel->overview) {
        patterns_free(patterns);
        return;
    }
    excuse_victims(inquiry->model, channel, patterns);
    patterns_rank(patterns);
    inquiry->windows_to_end = channel->stored ? 2 : 3;
    for (int i = 0; i < patterns->count;) {
        struct finding draft = pattern_explain(inquiry->model, channel, &patterns->items[i]);
        if (draft.share < STILL_MATTERS) {
            finding_free(&draft);
            patterns_remove(patterns, i);
        } else {
            inquiry_suspect(inquiry, draft)->windows_to_start =
                windows_to_start(channel, &patterns->items[i++], draft.share);
        }
    }
}
