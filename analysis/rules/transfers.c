/*
 * Mooncake's failed and slow links, by a ratio of medians. Logs give no sizes, and requests differ,
 * so a link is slow only where the median of its recent transfers is several times that of the
 * usual link. It cannot tell a slow link from one whose requests are all larger.
 */
#include <string.h>

#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { LEAST_TRANSFERS = 4, LEAST_LINKS = 3, SUCCESSES_TO_END = 3, MOST_FINDINGS = 64 };
static const double SLOW_RATIO = 3;

static const char *meaning_of(int status)
{
    static const struct {
        int status;
        const char *meaning;
    } meanings[] = {{103900, "bad parameter"},    {103901, "timeout"},
                    {103902, "not connected"},    {103903, "already connected"},
                    {103904, "notify failed"},    {103905, "unsupported"},
                    {203900, "out of resources"}, {503900, "general failure: see CANN's own log"}};
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].status == status)
            return meanings[i].meaning;
    return "see CANN's list of ADXL codes";
}

static int64_t age_of(const struct model *model, const struct transfer_link *link, int64_t time)
{
    const struct log_clock *clock = &model->transfers.clocks[link->clock];
    int64_t age = clock->newest - time;
    return (age < -24 * 3600 * SECOND ? age + SECOND * 366 * 24 * 3600 : age) +
           (clock->written_at ? model->now - clock->written_at : 0);
}

static int64_t date_of(const struct model *model, const struct transfer_link *link, int64_t time)
{
    const struct log_clock *clock = &model->transfers.clocks[link->clock];
    return clock->written_at ? model->now - age_of(model, link, time)
           : clock->year     ? clock->year + time
                             : 0;
}

static bool can_be_compared(const struct model *model, const struct transfer_link *link)
{
    return link->count >= LEAST_TRANSFERS &&
           age_of(model, link, link->used_at) <= STORED_QUIET_AFTER;
}

static void describe_side(struct buffer *out, const struct model *model, const struct ids *side)
{
    if (side->count == 1)
        transfers_describe(out, model, side->items[0]);
    else
        buffer_printf(out, "%d peers", side->count);
}

static void describe_failure(struct finding *finding, struct buffer *out, const struct model *model,
                             const struct transfer_link *link)
{
    buffer_printf(out, ": %s", link->failure);
    if (link->status)
        buffer_printf(out, ", status %d (%s)", link->status, meaning_of(link->status));
    strings_addf(&finding->evidence, "%lld in %s", (long long)link->failures,
                 model->transfers.clocks[link->clock].name);
    if (*link->workers)
        strings_addf(&finding->evidence, "requests failed on %s", link->workers);
    finding->critical = true;
    finding->since = date_of(model, link, link->first_failed_at);
    finding->until = date_of(model, link, link->failed_at);
    finding->advice = duplicate_text(
        "run ranktop check --fabric on the hosts at both ends, and see whether the peer lives");
}

static struct finding explain(const struct model *model, struct finding finding,
                              const struct transfer_link *link, double usual)
{
    struct buffer text = {0};
    buffer_printf(&text, "Mooncake ");
    if (finding.from.count) {
        buffer_printf(&text, "from ");
        describe_side(&text, model, &finding.from);
    }
    buffer_printf(&text, finding.from.count ? " to " : "in ");
    describe_side(&text, model, finding.from.count ? &finding.to : &finding.ranks);
    if (isnan(usual)) {
        describe_failure(&finding, &text, model, link);
    } else {
        finding.ratio = transfers_typical(link) / usual;
        finding.critical = finding.ratio >= 10;
        buffer_printf(&text, " takes %s times longer than on other links",
                      phrase_times(finding.ratio).text);
        strings_addf(&finding.evidence, "%s against a usual %s",
                     phrase_time(transfers_typical(link)).text, phrase_time(usual).text);
        finding.advice =
            duplicate_text("check the ports at both ends, and whether its requests are larger");
    }
    finding.summary = buffer_release(&text);
    return finding;
}

static int busiest_endpoint(const struct transfers *transfers, const struct ids *links)
{
    int *counts = NEW(int, (size_t)transfers->endpoints.count), best = 0;
    for (int i = 0; i < links->count; i++) {
        const struct transfer_link *link = &transfers->links[links->items[i]];
        int ends[] = {link->to, link->from < 0 ? link->to : link->from};
        for (size_t side = 0; side < COUNT_OF(ends); side++)
            best = ++counts[ends[side]] > counts[best] ? ends[side] : best;
    }
    free(counts);
    return best;
}

/* The links of one endpoint are one finding. `usual` is NaN for failures. It empties `links`. */
static void report(struct inquiry *inquiry, const struct job *job, struct ids *links, double usual,
                   bool has_ended)
{
    const struct model *model = inquiry->model;
    const struct transfers *transfers = &model->transfers;
    for (int left = MOST_FINDINGS; links->count && left > 0; left--) {
        int endpoint = busiest_endpoint(transfers, links), kept = 0;
        struct finding finding = job->channel_count
                                     ? finding_on(job->channels[0], FINDING_COMM_SLOW)
                                     : finding_in(job, FINDING_COMM_SLOW);
        finding.since = 0;
        const struct transfer_link *first = NULL;
        for (int i = 0; i < links->count; i++) {
            const struct transfer_link *link = &transfers->links[links->items[i]];
            bool belongs = first ? (link->from < 0) == (first->from < 0) &&
                                       (first->to == endpoint ? link->to : link->from) == endpoint
                                 : link->to == endpoint || link->from == endpoint;
            if (!belongs) {
                links->items[kept++] = links->items[i];
                continue;
            }
            first = first ? first : link;
            ids_add(link->from < 0 ? &finding.ranks : &finding.to, link->to);
            if (link->from >= 0)
                ids_add(&finding.from, link->from);
        }
        links->count = kept;
        if (first)
            inquiry_suspect(inquiry, explain(model, finding, first, usual))->has_ended = has_ended;
        else
            finding_free(&finding);
    }
    ids_free(links);
}

static double usual_time(const struct model *model)
{
    const struct transfers *transfers = &model->transfers;
    double *times = NEW(double, (size_t)transfers->count);
    size_t count = 0;
    for (int i = 0; i < transfers->count; i++)
        if (can_be_compared(model, &transfers->links[i]))
            times[count++] = transfers_typical(&transfers->links[i]);
    double usual = stats_lower_median(times, count < LEAST_LINKS ? 0 : count);
    free(times);
    return usual;
}

static void judge_transfers(struct inquiry *inquiry, const struct job *job)
{
    const struct model *model = inquiry->model;
    const struct transfers *transfers = &model->transfers;
    struct ids failing = {0}, recovered = {0}, slow = {0};
    if (job->id != transfers->job_id)
        return;
    double usual = usual_time(model);
    if (job->channel_count)
        channel_set_scale(job->channels[0], usual, (SLOW_RATIO - 1) * usual);
    for (int i = 0; i < transfers->count; i++) {
        const struct transfer_link *link = &transfers->links[i];
        if (link->count && isnan(usual))
            strings_add_once(&inquiry->unseen, "Mooncake's links are not compared: that takes 3 "
                                               "links with 4 timed transfers each");
        bool is_failing = link->failures && link->successes < SUCCESSES_TO_END &&
                          age_of(model, link, link->failed_at) <= STORED_QUIET_AFTER;
        /* A followed log's failures were findings in their time. */
        if (link->failures && (is_failing || (model->has_ended && !model->host_count)))
            ids_add(is_failing ? &failing : &recovered, i);
        if (!is_failing && usual > 0 && can_be_compared(model, link) &&
            transfers_typical(link) >= SLOW_RATIO * usual)
            ids_add(&slow, i);
    }
    report(inquiry, job, &recovered, NAN, true);
    report(inquiry, job, &failing, NAN, false);
    report(inquiry, job, &slow, usual, false);
}

const struct rule transfers_rule = {.judge_job = judge_transfers};
