/*
 * Why did a watched job die? method/first_death.c picks the origin among its ranks' endings. The
 * failure holds until a restart makes progress or another job takes the hosts. Without the hooks
 * an exception is only an exit code, and before Linux 6.15 a status that the launcher has already
 * collected cannot be read: then the rule says so, and names nobody.
 */
#include <string.h>
#include <sys/wait.h>

#include "analysis/rules/method/first_death.h"
#include "analysis/rules/rule.h"
#include "probes/common/memory.h"

/* The origin may be gone later than its followers, and its host's word may come later. */
#define SETTLING (2 * SECOND)
enum { MOST_HOSTS_NAMED = 1024 };

#define READ_ITS_OUTPUT "give the job's output to ranktop analyze"

static int code_of(const struct ending *ending)
{
    return WIFSIGNALED(ending->status) ? -WTERMSIG(ending->status) : WEXITSTATUS(ending->status);
}

static void describe_ending(struct buffer *out, const struct ending *ending)
{
    if (ending->raising)
        buffer_printf(out, "raised %s", ending->exception ? ending->exception : "an exception");
    else if (ending->is_out_of_memory)
        buffer_printf(out, "was killed by the kernel for lack of memory");
    else if (ending->status == STATUS_NOT_READ)
        buffer_printf(out, "died");
    else
        describe_exit(out, code_of(ending));
}

static void classify(struct finding *finding, const struct ending *ending)
{
    bool lacks_memory =
        ending->is_out_of_memory || (ending->exception && strstr(ending->exception, "MemoryError"));
    const char *advice = READ_ITS_OUTPUT;
    finding->rule = "exit";
    if (lacks_memory) {
        finding->rule = ending->raising ? "out-of-memory" : "oom-kill";
        finding->fault = FAULT_SETTING;
        advice =
            "use less memory, as with a smaller batch or fewer loader workers, or ask for more";
    } else if (ending->raising) {
        finding->rule = "exception";
        finding->fault = FAULT_CODE;
        advice = "read its traceback, at the end of that rank's output";
    } else if (ending->status != STATUS_NOT_READ && code_of(ending) < 0) {
        finding->rule = "crash";
        advice = advice_for_exit(code_of(ending));
    }
    finding->advice = duplicate_text(advice);
}

static int host_of(const struct life *life, const struct attempt *attempt, int rank)
{
    if (attempt == life_attempt(life))
        return rank < life->rank_count ? life->ranks[rank].host : -1;
    for (int i = 0; i < attempt->endings.count; i++)
        if (attempt->endings.items[i].rank == rank)
            return attempt->endings.items[i].host;
    return -1;
}

static void describe_ranks(struct buffer *out, const struct finding *finding)
{
    ids_describe(out, "rank", &finding->ranks);
    buffer_printf(out, "%s", finding->hosts.count ? " (" : "");
    strings_describe(out, &finding->hosts);
    buffer_printf(out, "%s", finding->hosts.count ? ")" : "");
}

static void describe_origin(struct buffer *out, struct finding *finding,
                            const struct origin *origin)
{
    const char *advice = READ_ITS_OUTPUT;
    if (origin->kind == ORIGIN_RANKS || origin->kind == ORIGIN_MOST) {
        if (origin->kind == ORIGIN_RANKS)
            describe_ranks(out, finding);
        buffer_printf(out, origin->kind == ORIGIN_MOST ? "nearly every rank "
                           : finding->ranks.count > 1  ? " each "
                                                       : " ");
        describe_ending(out, origin->first);
        buffer_printf(out, "%s",
                      ending_is_clean(origin->first) ? " before the others were done" : "");
        classify(finding, origin->first);
        return;
    }
    if (origin->kind == ORIGIN_HANG) {
        finding->rule = "died-hung";
        buffer_printf(out, "the job died while it hung%s", finding->ranks.count ? " on " : "");
        if (finding->ranks.count)
            describe_ranks(out, finding);
        advice = "look at the hang that came before it";
    } else if (origin->kind == ORIGIN_HOST) {
        finding->rule = "host-lost";
        finding->fault = FAULT_MACHINE;
        strings_describe(out, &finding->hosts);
        buffer_printf(out, " stopped answering, and the job died");
        advice = "see whether that host is up, and read its kernel's log";
    } else {
        finding->rule = "died";
        buffer_printf(out, "the job died, and no rank was seen to have a reason of its own");
    }
    struct buffer line = {0};
    buffer_printf(&line, "rank %d ", origin->first->rank);
    describe_ending(&line, origin->first);
    strings_take(&finding->evidence, &line);
    finding->advice = duplicate_text(advice);
}

/* One rank each time points to its data or device, and one host to the machine. */
static void add_repeats(struct buffer *out, const struct model *model, const struct life *life,
                        const struct attempt *latest, const struct origin *origin)
{
    int failures = 1, same_rank = 1, same_host = 1;
    int host = origin->ranks.count ? host_of(life, latest, origin->ranks.items[0]) : -1;
    for (const struct attempt *attempt = life->attempts; attempt < latest; attempt++) {
        struct origin earlier = first_death(model, life, attempt);
        failures += earlier.kind >= ORIGIN_RANKS;
        same_rank += ids_overlap(&earlier.ranks, &origin->ranks);
        same_host += host >= 0 && earlier.ranks.count &&
                     host_of(life, attempt, earlier.ranks.items[0]) == host;
        origin_free(&earlier);
    }
    if (same_host > same_rank && life->hosts.count > 1 && host < model->host_count)
        buffer_printf(out, "; %s has failed %d times", model->hosts[host].name, same_host);
    else if (same_rank > 1)
        buffer_printf(out, "; this rank has failed %d times", same_rank);
    else if (failures > 1)
        buffer_printf(out, "; the job has failed %d times", failures);
}

static struct finding explain(const struct model *model, const struct life *life,
                              const struct attempt *attempt, const struct origin *origin)
{
    struct finding finding = finding_of_life(life, FINDING_FAILURE);
    struct buffer text = {0};
    finding.job_id = life->id; /* so that it is one finding while restarts fail alike */
    finding.critical = true;
    finding.since = origin->first->time;
    finding.until = model->sampled_at;
    ids_add_all(&finding.ranks, &origin->ranks);
    for (int i = 0; i < MIN(origin->ranks.count, MOST_HOSTS_NAMED); i++) {
        int host = host_of(life, attempt, origin->ranks.items[i]);
        if (host >= 0 && host < model->host_count)
            strings_add_once(&finding.hosts, model->hosts[host].name);
    }
    describe_origin(&text, &finding, origin);
    finding.clears_hosts = finding.fault != FAULT_MACHINE;
    add_repeats(&text, model, life, attempt, origin);
    finding.summary = buffer_release(&text);
    if (origin->followers.count) {
        ids_describe(&text, "rank", &origin->followers);
        buffer_printf(&text, " only followed");
        strings_take(&finding.evidence, &text);
    }
    if (attempt->ranks_seen < attempt->rank_count)
        strings_addf(&finding.evidence, "only %d of its %d ranks were watched", attempt->ranks_seen,
                     attempt->rank_count);
    return finding;
}

static bool has_settled(const struct model *model, const struct life *life,
                        const struct attempt *attempt, const struct origin *origin)
{
    return attempt != life_attempt(life) || attempt->endings.count >= attempt->ranks_seen ||
           model->has_ended || model->sampled_at - origin->first->time >= SETTLING;
}

static void judge_life(struct inquiry *inquiry, const struct life *life)
{
    const struct model *model = inquiry->model;
    bool is_told = life->is_succeeded;
    for (int a = life->attempt_count - 1; life->attempts && a >= 0 && !is_told; a--) {
        const struct attempt *attempt = &life->attempts[a];
        struct origin origin = first_death(model, life, attempt);
        bool is_over = life->ended && attempt == life_attempt(life);
        is_told = origin.kind >= ORIGIN_RANKS && has_settled(model, life, attempt, &origin);
        if (is_told)
            inquiry_suspect(inquiry, explain(model, life, attempt, &origin));
        else if (is_over && origin.kind == ORIGIN_STOPPED)
            strings_addf(&inquiry->notes, "job %s was told to stop, by a signal", life->name);
        else if (is_over && origin.kind == ORIGIN_UNREAD)
            strings_addf(&inquiry->unseen,
                         "job %s has ended, and how could not be read: " READ_ITS_OUTPUT,
                         life->name);
        is_told |= attempt->has_stepped;
        origin_free(&origin);
    }
}

static void judge_deaths(struct inquiry *inquiry)
{
    for (int i = 0; i < inquiry->model->life_count; i++)
        judge_life(inquiry, inquiry->model->lives[i]);
}

const struct rule deaths_rule = {.judge_cluster = judge_deaths};
