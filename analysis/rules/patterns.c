/*
 * Turns the patterns in a window into suspects: drops the victims and what costs too little, and
 * puts the rest into words that a tired person understands.
 */
#include "analysis/rules/patterns.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

/* Shares of the step: below these a finding does not go on, or starts slowly. */
static const double STILL_MATTERS = 0.02, URGENT = 0.15;
static const double CRITICAL_SHARE = 0.2, CRITICAL_RATIO = 4;

static void describe_late(struct buffer *out, const struct channel *channel,
                          const struct pattern *pattern, const struct finding *finding)
{
    int peers = channel->size - pattern->members.count;
    if (!channel_cells_compare(channel) || isnan(finding->ratio)) {
        describe_members(out, channel, &pattern->members);
        buffer_printf(out, " %s late, and %s", pattern->members.count == 1 ? "arrives" : "arrive",
                      peers == 1 ? "the other rank waits" : "the others wait");
        return;
    }
    buffer_printf(out, "%d %s %s times longer for ", peers,
                  peers == 1 ? "peer waits" : "peers wait", phrase_times(finding->ratio).text);
    describe_members(out, channel, &pattern->members);
}

static char *summarize(const struct channel *channel, const struct pattern *pattern,
                       const struct finding *finding)
{
    struct buffer out = {0};
    struct phrase times = phrase_times(finding->ratio);
    if (pattern->shape == PATTERN_LINK) {
        buffer_printf(&out, "data %s ", pattern->both_ways ? "between" : "from");
        describe_members(&out, channel, &pattern->from);
        buffer_printf(&out, " %s ", pattern->both_ways ? "and" : "to");
        describe_members(&out, channel, &pattern->to);
        buffer_printf(&out, " takes %s times longer than %s", times.text,
                      pattern->is_boundary ? "it did" : "on similar paths");
    } else if (finding->kind == FINDING_COMM_SLOW) {
        buffer_printf(&out, "the connection of ");
        describe_members(&out, channel, &pattern->members);
        buffer_printf(&out, " is slow: transfers over it take %s times longer", times.text);
    } else if (pattern->shape == PATTERN_EARLY) {
        describe_members(&out, channel, &pattern->members);
        buffer_printf(&out, " %s %s times longer than the others, for every peer",
                      pattern->members.count == 1 ? "waits" : "wait", times.text);
    } else {
        describe_late(&out, channel, pattern, finding);
    }
    if (!isnan(finding->share))
        buffer_printf(&out, ", which costs %.0f%% of the step", 100 * finding->share);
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
                         const struct pattern *pattern)
{
    double usual = pattern->usual, slow = usual + pattern->excess;
    if (channel->unit->is_bandwidth) {
        usual = 1 / usual;
        slow = 1 / slow;
    }
    struct buffer text = {0};
    bool totals = !channel_cells_compare(channel);
    buffer_printf(&text,
                  totals ? "its peers spend %s waiting, and it spends %s" : "%s against a usual %s",
                  channel_phrase(channel, slow).text, channel_phrase(channel, usual).text);
    if (channel->window.span)
        buffer_printf(&text, ", in a window of %s", phrase_time((double)channel->window.span).text);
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

static struct finding explain(const struct channel *channel, const struct pattern *pattern)
{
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
    finding.summary = summarize(channel, pattern, &finding);
    finding.advice = duplicate_text(advise(channel, pattern, kind));
    add_evidence(&finding, channel, pattern);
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
        struct finding draft = explain(channel, &patterns->items[i]);
        if (draft.share < STILL_MATTERS) {
            finding_free(&draft);
            patterns_remove(patterns, i);
        } else {
            inquiry_suspect(inquiry, draft)->windows_to_start =
                windows_to_start(channel, &patterns->items[i++], draft.share);
        }
    }
}
