/* Puts a suspect into words that a tired person understands. */
#include "analysis/diagnosis/rules/rules.h"

#include "probes/common/memory.h"

static const double CRITICAL_SHARE = 0.2, CRITICAL_RATIO = 4;

void finding_place(struct finding *finding, const struct channel *channel)
{
    finding->job_id = channel->job ? channel->job->id : 0;
    finding->job = channel->job ? duplicate_text(channel->job->name) : NULL;
    finding->channel_id = channel->id;
    finding->channel = duplicate_text(channel->name);
}

struct finding finding_on(const struct channel *channel, enum finding_kind kind)
{
    struct finding finding = finding_new(kind);
    const struct window *window = &channel->window;
    finding_place(&finding, channel);
    finding.since = window->end > window->span ? window->end - window->span : 0;
    return finding;
}

static void collect(const struct channel *channel, const struct ids *members, struct ids *ranks,
                    struct strings *hosts)
{
    for (int k = 0; k < members->count; k++) {
        ids_add(ranks, channel->ranks[members->items[k]]);
        const char *host = topology_name_of(&channel->topology, members->items[k]);
        if (host)
            strings_add_once(hosts, host);
    }
}

void finding_blame(struct finding *finding, struct ids *ranks, const struct channel *channel,
                   const struct ids *members)
{
    collect(channel, members, ranks, &finding->hosts);
}

static bool is_whole_host(const struct topology *topology, const struct ids *members)
{
    return members->count > 1 && topology->host_count > 1 &&
           ids_equal(members, &topology->members[topology->host_of[members->items[0]]]);
}

void describe_members(struct buffer *out, const struct channel *channel, const struct ids *members)
{
    struct ids ranks = {0};
    struct strings hosts = {0};
    collect(channel, members, &ranks, &hosts);
    ids_describe(out, channel->noun, &ranks);
    bool whole = !channel->benchmark && is_whole_host(&channel->topology, members);
    if (hosts.count) {
        buffer_printf(out, " (%s", whole ? "all of " : "");
        strings_describe(out, &hosts);
        buffer_printf(out, ")");
    } else if (whole) {
        buffer_printf(out, " (one whole host)");
    }
    ids_free(&ranks);
    strings_free(&hosts);
}

static void describe_late(struct buffer *out, const struct channel *channel,
                          const struct suspect *suspect, const struct finding *finding)
{
    int peers = channel->size - suspect->members.count;
    if (channel->basis == BASIS_DERIVED || channel->traits & TRAIT_POINT_TO_POINT ||
        isnan(finding->ratio)) {
        describe_members(out, channel, &suspect->members);
        buffer_printf(out, " %s late, and %s", suspect->members.count == 1 ? "arrives" : "arrive",
                      peers == 1 ? "the other rank waits" : "the others wait");
        return;
    }
    buffer_printf(out, "%d %s %s times longer for ", peers,
                  peers == 1 ? "peer waits" : "peers wait", phrase_times(finding->ratio).text);
    describe_members(out, channel, &suspect->members);
}

static char *summarize(const struct channel *channel, const struct suspect *suspect,
                       const struct finding *finding)
{
    struct buffer out = {0};
    struct phrase times = phrase_times(finding->ratio);
    if (suspect->pattern == PATTERN_LINK) {
        buffer_printf(&out, "data %s ", suspect->both_ways ? "between" : "from");
        describe_members(&out, channel, &suspect->from);
        buffer_printf(&out, " %s ", suspect->both_ways ? "and" : "to");
        describe_members(&out, channel, &suspect->to);
        buffer_printf(&out, " takes %s times longer than on similar paths", times.text);
    } else if (finding->kind == FINDING_COMM_SLOW) {
        buffer_printf(&out, "the connection of ");
        describe_members(&out, channel, &suspect->members);
        buffer_printf(&out, " is slow: transfers over it take %s times longer", times.text);
    } else if (suspect->pattern == PATTERN_EARLY) {
        describe_members(&out, channel, &suspect->members);
        buffer_printf(&out, " %s %s times longer than the others, for every peer",
                      suspect->members.count == 1 ? "waits" : "wait", times.text);
    } else {
        describe_late(&out, channel, suspect, finding);
    }
    if (!isnan(finding->share))
        buffer_printf(&out, ", which costs %.0f%% of the step", 100 * finding->share);
    if (channel->job->rank_count == 2)
        buffer_printf(&out, "; 2 ranks cannot settle whether a rank or their link is at fault");
    else if (channel->job->rank_count == 3)
        buffer_printf(&out, "; 3 ranks are too few to be sure who is at fault");
    return buffer_release(&out);
}

static const char *advise(const struct channel *channel, const struct suspect *suspect,
                          enum finding_kind kind)
{
    if (suspect->pattern == PATTERN_LINK)
        return topology_class(&channel->topology, suspect->to.items[0], suspect->from.items[0]) ==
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
                         const struct suspect *suspect)
{
    double usual = suspect->usual, slow = usual + suspect->excess;
    if (channel->unit->is_bandwidth) {
        usual = 1 / usual;
        slow = 1 / slow;
    }
    struct buffer text = {0};
    bool totals = channel->basis == BASIS_DERIVED || channel->traits & TRAIT_POINT_TO_POINT;
    buffer_printf(&text,
                  totals ? "its peers spend %s waiting, and it spends %s" : "%s against a usual %s",
                  channel_phrase(channel, slow).text, channel_phrase(channel, usual).text);
    if (channel->window.span)
        buffer_printf(&text, ", in a window of %s", phrase_time((double)channel->window.span).text);
    strings_take(&finding->evidence, &text);
    if (suspect->is_change)
        strings_add(&finding->evidence, "this is new: the job's earlier windows did not have it");
    if (suspect->may_be_late_host)
        strings_add(&finding->evidence,
                    "with only two hosts, the sending host may be running late instead");
}

struct finding explain_suspect(const struct channel *channel, const struct suspect *suspect)
{
    enum finding_kind kind = FINDING_COMM_SLOW;
    if (!channel->benchmark && suspect->pattern < PATTERN_PORT)
        kind = suspect->pattern == PATTERN_LATE ? FINDING_COMP_SLOW : FINDING_MIXED_SLOW;
    struct finding finding = finding_on(channel, kind);
    finding_blame(&finding, &finding.ranks, channel, &suspect->members);
    finding_blame(&finding, &finding.from, channel, &suspect->from);
    finding_blame(&finding, &finding.to, channel, &suspect->to);
    finding.both_ways = suspect->both_ways;
    finding.excess = suspect->excess;
    if (suspect->usual > 0)
        finding.ratio = 1 + suspect->excess / suspect->usual;
    double span = (double)channel->window.span, nanoseconds = channel->unit->nanoseconds;
    if (span > 0 && nanoseconds > 0)
        finding.share = fmin(1, suspect->excess * nanoseconds / span);
    finding.critical =
        isnan(finding.share) ? finding.ratio >= CRITICAL_RATIO : finding.share >= CRITICAL_SHARE;
    finding.summary = summarize(channel, suspect, &finding);
    finding.advice = duplicate_text(advise(channel, suspect, kind));
    add_evidence(&finding, channel, suspect);
    return finding;
}
