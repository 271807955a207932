/*
 * Why did it die? One finding for the first cause among the messages of a job's log, which
 * method/first_cause.c picks. Where ranks only waited, hangs.c follows the waits instead. It knows
 * only what was printed: a cause in a log that was not given is asked for, never guessed.
 */
#include <string.h>

#include "analysis/rules/method/first_cause.h"
#include "analysis/rules/rule.h"
#include "analysis/util/fold.h"
#include "probes/common/memory.h"

enum { MOST_HOSTS_NAMED = 1024, MOST_LINES = 3, MOST_OTHER_FAULTS = 16, ENOUGH_ITERATIONS = 8 };

/* "rank 3 (node1, device 3)", or as much of that as is known. */
static void describe_origin(struct buffer *out, const struct finding *finding,
                            const struct message *message, bool is_one)
{
    size_t start = out->length;
    enum message_role role = message->meaning->role;
    if (finding->ranks.count)
        ids_describe(out, "rank", &finding->ranks);
    else if (is_one && message->rank >= 0)
        buffer_printf(out, "rank %d", message->rank);
    else if (is_one && (message->local_rank >= 0 || (message->task >= 0 && role != SAYS_ENDED)))
        buffer_printf(out, message->local_rank >= 0 ? "local rank %d" : "task %d",
                      message->local_rank >= 0 ? message->local_rank : message->task);
    else if (is_one && message->pid >= 0 && !message->device && !finding->hosts.count)
        buffer_printf(out, "process %d", message->pid);
    bool is_named = out->length > start, has_device = is_one && message->device;
    buffer_printf(out, "%s", is_named && (finding->hosts.count || has_device) ? " (" : "");
    if (finding->hosts.count > 3)
        fold_names(out, &finding->hosts, 120);
    else
        strings_describe(out, &finding->hosts);
    if (has_device)
        buffer_printf(out, "%sdevice %s", finding->hosts.count ? ", " : "", message->device);
    if (is_named && (finding->hosts.count || has_device))
        buffer_printf(out, ")");
    else if (!is_named && finding->hosts.count && has_device)
        buffer_printf(out, ",");
    if (out->length == start)
        buffer_printf(
            out, role == SAYS_BROKEN || message->meaning->fault == FAULT_MACHINE    ? "the host"
                 : role == SAYS_ENDED || role == SAYS_NOTICED || role >= SAYS_VAGUE ? "the job"
                                                                                    : "a rank");
}

static void add_host(struct finding *finding, const char *host)
{
    if (host && finding->hosts.count < MOST_HOSTS_NAMED)
        strings_add_once(&finding->hosts, host);
}

static void add_followers(struct finding *finding, const struct job_log *log)
{
    struct ids followers = {0};
    EACH_MESSAGE (own, log) {
        enum message_role role = own->meaning->role;
        if (own->age == MESSAGE_LAST && own->rank >= 0 &&
            (role == SAYS_WAIT || role == SAYS_FOLLOWS || role == SAYS_EXIT) &&
            !ids_contain(&finding->ranks, own->rank))
            ids_add(&followers, own->rank);
    }
    if (followers.count) {
        struct buffer text = {0};
        ids_describe(&text, "rank", &followers);
        buffer_printf(&text, " only followed: %s waited, lost a peer or %s stopped",
                      followers.count > 1 ? "they" : "it", followers.count > 1 ? "were" : "was");
        strings_take(&finding->evidence, &text);
    }
    ids_free(&followers);
}

static struct finding explain(const struct inquiry *inquiry, const struct job *job,
                              const struct first_cause *cause, enum finding_kind kind)
{
    const struct job_log *log = &job->log;
    const struct message *message = cause->message;
    const struct meaning *meaning = message->meaning;
    struct finding finding = finding_in(job, kind);
    bool is_one = true;
    finding.rule = meaning->role == SAYS_EXIT && message->code < 0 ? "signal" : meaning->name;
    finding.fault = meaning->fault;
    finding.is_from_log = true;
    finding.clears_hosts = meaning->fault != FAULT_MACHINE;
    finding.critical = meaning->role != SAYS_WARNING;
    finding.since = finding.until = message_has_year(message) ? message->time : 0;
    ids_add_all(&finding.ranks, &cause->ranks);
    for (int i = 0; i < cause->alike_count; i++) {
        const struct message *own = cause->alike[i];
        is_one &= own->rank == message->rank && own->pid == message->pid &&
                  own->task == message->task && own->local_rank == message->local_rank &&
                  (!own->host || !message->host || strcmp(own->host, message->host) == 0);
        add_host(&finding, own->host);
        if (own->text && (own == message || finding.evidence.count < MOST_LINES - 1))
            job_log_quote(&finding.evidence, log, own);
    }
    for (int i = 0; !finding.hosts.count && i < MIN(cause->ranks.count, 64); i++)
        add_host(&finding, job_host_of(inquiry->model, job, cause->ranks.items[i]));
    struct buffer text = {0};
    describe_origin(&text, &finding, message, is_one);
    buffer_printf(&text, " ");
    if (meaning->role == SAYS_EXIT)
        describe_exit(&text, message->code);
    else if (meaning == &meaning_exception)
        buffer_printf(&text, "raised %.160s", message->text ? message->text : "an exception");
    else
        buffer_printf(&text, "%s", meaning->words);
    if (meaning == &meaning_xid)
        buffer_printf(&text, " %d", message->code);
    if (message->peer && meaning->role == SAYS_LINK)
        buffer_printf(&text, " to %s", message->peer);
    if (message->place)
        buffer_printf(&text, ", in %s", message->place);
    lines_repair(&text, 0);
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(meaning->role == SAYS_EXIT ? advice_for_exit(message->code)
                                                               : meaning->advice);
    if (message->count > 1 && message->rank < 0 && message->local_rank < 0 &&
        meaning->role == SAYS_EXCEPTION)
        strings_addf(&finding.evidence,
                     "%d lines say this without a rank, so others may have raised it too",
                     message->count);
    if (cause->exit && cause->exit->meaning != meaning)
        job_log_quote(&finding.evidence, log, cause->exit);
    return finding;
}

/* Faults of other devices, and what only makes the job worse. */
static void add_others(struct inquiry *inquiry, const struct job *job, const struct message *cause)
{
    const struct job_log *log = &job->log;
    const struct message *told[MOST_OTHER_FAULTS] = {cause};
    int count = cause != NULL;
    EACH_MESSAGE (own, log) {
        enum message_role role = own->meaning->role;
        bool is_new = count < MOST_OTHER_FAULTS && own->age == MESSAGE_LAST &&
                      (role == SAYS_BROKEN || role == SAYS_WARNING) &&
                      (own->meaning != &meaning_tcp_fallback || log->has_many_hosts);
        for (int i = 0; is_new && i < count; i++)
            is_new =
                role == SAYS_WARNING
                    ? own->meaning != told[i]->meaning
                    : told[i]->meaning->role != role ||
                          (own->host && told[i]->host && strcmp(own->host, told[i]->host) != 0) ||
                          (own->device && told[i]->device &&
                           strncasecmp(own->device, told[i]->device, strlen("0000:00:00")) != 0);
        if (!is_new)
            continue;
        struct first_cause other = {.message = told[count++] = own};
        EACH_MESSAGE (like, log) {
            if (like != own && (role != SAYS_WARNING || like->meaning != own->meaning))
                continue;
            other.alike =
                make_room(other.alike, (size_t)other.alike_count, sizeof(struct message *));
            other.alike[other.alike_count++] = like;
        }
        inquiry_suspect(inquiry, explain(inquiry, job, &other,
                                         role == SAYS_BROKEN                    ? FINDING_FAILURE
                                         : own->meaning->fault == FAULT_SETTING ? FINDING_CONFIG
                                                                                : FINDING_DEVICE));
        first_cause_free(&other);
    }
}

/* The job has died, and nothing here says why. Whoever says so is not blamed for it. */
static bool add_unexplained(struct inquiry *inquiry, const struct job *job)
{
    static const enum message_role roles[] = {SAYS_WAIT,  SAYS_FOLLOWS,   SAYS_LINK,  SAYS_EXIT,
                                              SAYS_VAGUE, SAYS_EXCEPTION, SAYS_ORIGIN};
    const struct job_log *log = &job->log;
    const struct message *first = NULL;
    for (size_t i = 0; !first && i < COUNT_OF(roles); i++)
        first = first_with_role(log, roles[i]);
    for (int i = 0; i < log->timeouts.count; i++)
        if (log->timeouts.standings[i].is_waiting)
            return true;
    if (!first)
        return false;
    const struct meaning *meaning = first->meaning;
    bool hangs = meaning->role == SAYS_WAIT || meaning == &meaning_dump_signal;
    struct finding finding = finding_in(job, hangs ? FINDING_HANG : FINDING_FAILURE);
    struct buffer text = {0};
    if (meaning->role != SAYS_VAGUE ||
        meaning == &meaning_nccl_error) /* to say who wrote it, and not to blame it */
        add_host(&finding, first->host);
    describe_origin(&text, &finding, first, true);
    strings_free(&finding.hosts);
    buffer_printf(&text, " ");
    if (meaning->role == SAYS_EXIT && first->code)
        describe_exit(&text, first->code);
    else
        buffer_printf(&text, "%s", meaning->words);
    if (hangs && first->operation)
        buffer_printf(&text, ", %s", first->operation);
    if (first->peer && !hangs)
        buffer_printf(&text, ", at %s", first->peer);
    buffer_printf(&text, hangs ? "; the lines do not say for whom"
                               : "; the first cause is not in these lines");
    finding.summary = buffer_release(&text);
    finding.rule = hangs ? NULL : "unexplained";
    finding.operation = hangs && first->operation ? duplicate_text(first->operation) : NULL;
    finding.critical = finding.is_from_log = true;
    finding.advice = duplicate_text(meaning->role == SAYS_EXIT
                                        ? "give the whole output of every host: the rank that a "
                                          "launcher names first is often a follower"
                                        : meaning->advice);
    job_log_quote(&finding.evidence, log, first);
    EACH_MESSAGE (own, log)
        if (own->meaning == &meaning_unknown && finding.evidence.count <= MOST_LINES)
            job_log_quote(&finding.evidence, log, own);
    inquiry_suspect(inquiry, finding);
    return true;
}

static void add_prefixed(struct strings *list, const char *prefix, const struct job_log *log,
                         const struct message *message)
{
    struct strings quote = {0};
    job_log_quote(&quote, log, message);
    if (quote.count)
        strings_addf(list, "%s: %s", prefix, quote.items[0]);
    strings_free(&quote);
}

/* What the job lived through. One that died and started again is well now. */
static void note_survived(struct inquiry *inquiry, const struct job_log *log, bool has_failed)
{
    const struct message *died = NULL, *error = NULL;
    EACH_MESSAGE (own, log) {
        enum message_role role = own->meaning->role;
        if (own->age == MESSAGE_LAST || !message_tells_of_failure(own) || !own->text)
            continue;
        error = error ? error : own;
        if (!died && (own->age == MESSAGE_EARLIER_RUN || role == SAYS_WAIT || role == SAYS_EXIT ||
                      role == SAYS_ENDED))
            died = own;
    }
    if (died)
        add_prefixed(&inquiry->notes, "an earlier run failed", log, error);
    else if (error && !has_failed)
        add_prefixed(&inquiry->unseen, "an error that the job may have lived through", log, error);
}

static void judge_messages(struct inquiry *inquiry, const struct job *job)
{
    const struct job_log *log = &job->log;
    int before = inquiry->suspect_count, shown = 0;
    struct first_cause cause = first_cause_of_end(log);
    if (cause.message)
        add_followers(
            &inquiry_suspect(inquiry, explain(inquiry, job, &cause, FINDING_FAILURE))->draft, log);
    bool has_failed = cause.message || add_unexplained(inquiry, job);
    add_others(inquiry, job, cause.message);
    if (!cause.message || cause.message->age == MESSAGE_LAST)
        note_survived(inquiry, log, has_failed);
    first_cause_free(&cause);
    EACH_MESSAGE (own, log)
        if (!has_failed && own->meaning == &meaning_unknown && shown++ < MOST_LINES)
            add_prefixed(&inquiry->unseen, "an error that ranktop does not know", log, own);
    if (!job->stored || !log->is_read || has_failed || inquiry->suspect_count > before ||
        job->channel_count || log->has_dumps || log->iteration_count >= ENOUGH_ITERATIONS ||
        first_with_role(log, SAYS_HEALTH))
        return;
    const struct message *stack = first_with_role(log, SAYS_HARMLESS);
    if (stack && stack->meaning == &meaning_stack)
        add_prefixed(&inquiry->unseen,
                     stack->rank < 0
                         ? "stacks need their ranks, so name each file as in rank3.txt"
                         : "no few ranks stand apart, and one dump cannot tell a hang from work",
                     log, stack);
    else
        strings_addf(&inquiry->unseen, "%s: too few iterations or collectives to judge%s",
                     job->name,
                     log->iteration_count ? "" : "; --step-pattern reads steps in another form");
}

const struct rule failures_rule = {.judge_job = judge_messages};
