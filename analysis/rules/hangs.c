/*
 * Who is waiting for whom? Counters, timeouts and dumps, and triage's look at the ranks' threads
 * are each searched as a wait-for graph, the surest witness first. Counters must have stood still
 * for --hang-after. Threads tell no numbers, only who is somewhere else than most, so they cannot
 * tell a hang from one rank's long checkpoint or from an idle server.
 */
#include <string.h>

#include "analysis/rules/method/first_cause.h"
#include "analysis/rules/method/still_stacks.h"
#include "analysis/rules/rule.h"
#include "analysis/rules/symptoms/symptoms.h"
#include "probes/common/memory.h"

enum { MOST_HOSTS_NAMED = 1024, MOST_LINES = 2 };
static const double LITTLE_TRAFFIC = 200e3; /* bytes in a second; ranktop's own is a tenth of it */

#define READ_ITS_END "read the end of its output, and the kernel's log"

/* Starts the summary with the culprits, if there are any. */
static struct finding blame(const struct model *model, const struct job *job,
                            const struct channel *channel, const struct ids *ranks,
                            struct buffer *summary)
{
    struct finding finding =
        channel ? finding_on(channel, FINDING_HANG) : finding_in(job, FINDING_HANG);
    ids_add_all(&finding.ranks, ranks);
    finding.critical = true;
    for (const int *rank = ranks->items; rank && rank < ranks->items + ranks->count; rank++)
        if (rank - ranks->items < MOST_HOSTS_NAMED && job_host_of(model, job, *rank))
            strings_add_once(&finding.hosts, job_host_of(model, job, *rank));
    if (ranks->count)
        ids_describe(summary, "rank", ranks);
    buffer_printf(summary, "%s", finding.hosts.count ? " (" : "");
    strings_describe(summary, &finding.hosts);
    buffer_printf(summary, "%s", finding.hosts.count ? ")" : "");
    return finding;
}

static void add_conditions(struct finding *finding, const struct model *model,
                           const struct job *job, const struct stall *stall)
{
    static const char *const phrases[CONDITIONS] = {
        [FREE] = "running, and in no timed operation",
        [DISK_WAIT] = "in disk wait (state D)",
        [UNSEEN] = "not seen: not started, or on a host that is down or not watched",
        [STOPPED] = "stopped by a signal or a debugger",
        [EXITED] = "gone: the process has ended",
        [DIED] = "gone: the process has died",
        [HOST_IS_DOWN] = "on a host that is down"};
    struct ids ranks[CONDITIONS] = {0};
    ids_add_all(&ranks[UNSEEN], &stall->unseen);
    for (int i = 0; i < stall->culprits.count; i++)
        ids_add(&ranks[condition_of(model, job, stall->culprits.items[i])],
                stall->culprits.items[i]);
    for (int condition = 0; condition < CONDITIONS; ids_free(&ranks[condition++])) {
        struct buffer text = {0};
        if (!ranks[condition].count)
            continue;
        ids_describe(&text, "rank", &ranks[condition]);
        buffer_printf(&text, " %s %s", ranks[condition].count == 1 ? "is" : "are",
                      phrases[condition]);
        strings_take(&finding->evidence, &text);
    }
}

/* Of the first two culprits, where the witness knows. */
static void add_places(struct finding *finding, const struct testimony *testimony, double sequence,
                       bool by_code)
{
    const struct ids first = {finding->ranks.items, MIN(finding->ranks.count, 2)};
    for (const struct standing *own = testimony->standings;
         own && own < testimony->standings + testimony->count; own++) {
        const char *place = by_code && own->code ? own->code : own->operation;
        if (place && own->sequence == sequence && ids_contain(&first, own->rank))
            strings_addf(&finding->evidence, "rank %d is in %.200s", own->rank, place);
    }
}

static void describe_wait(struct buffer *out, const struct stall *stall)
{
    const struct standing *root = &stall->root;
    if (!root->channel)
        ids_describe(out, "rank", &stall->waiting);
    else
        buffer_printf(out, "%s have", stall->culprits.count ? "the others" : "they");
    buffer_printf(out, " waited %s%sin %s",
                  root->channel ? phrase_time((double)root->idle).text : "",
                  root->channel ? " " : "",
                  root->operation ? root->operation
                  : root->channel ? root->channel->name
                                  : "a collective");
    if (root->sequence >= !root->channel && !root->awaits_sender)
        buffer_printf(out, " number %.0f%s%s", root->sequence,
                      root->channel ? " of "
                      : root->group ? " of group "
                                    : "",
                      root->channel ? root->channel->name
                      : root->group ? root->group
                                    : "");
}

/* From a dump's "load (data.py:88)". */
static void set_where(struct where *where, const struct message *stack)
{
    const char *open = stack->place ? strstr(stack->place, " (") : NULL,
               *colon = open ? strrchr(open, ':') : NULL;
    if (colon && !where->function && stack->code >= 0 && stack->code < CODE_PHASES)
        *where = (struct where){.function = strndup(stack->place, (size_t)(open - stack->place)),
                                .file = strndup(open + 2, (size_t)(colon - open - 2)),
                                .line = (int)labs(strtol(colon + 1, NULL, 10) % INT32_MAX),
                                .phase = (enum code_phase)stack->code,
                                .share = NAN};
}

/* What the culprits said or where they were, a line for each operation that is waited in, and who
 * is unseen. */
static void add_lines(struct finding *finding, const struct job_log *log, const struct stall *stall)
{
    struct strings operations = {0};
    const struct message *end = log->messages + log->message_count;
    for (const struct message *own = log->messages;
         own && own < end && finding->evidence.count < MOST_LINES; own++) {
        if (own->age != MESSAGE_LAST || !ids_contain(&finding->ranks, own->rank))
            continue;
        job_log_quote(&finding->evidence, log, own);
        if (own->meaning == &meaning_stack)
            set_where(&finding->where, own);
    }
    for (const struct message *own = log->messages;
         own && own < end && operations.count < MOST_LINES; own++) {
        const char *operation = own->operation ? own->operation : "";
        if (own->age != MESSAGE_LAST ||
            (own->meaning->role != SAYS_WAIT && own->meaning != &meaning_stack) ||
            ids_contain(&finding->ranks, own->rank) || strings_find(&operations, operation) >= 0 ||
            (operations.count && !*operation))
            continue;
        strings_add(&operations, operation);
        job_log_quote(&finding->evidence, log, own);
    }
    strings_free(&operations);
    struct ids unheard = {0};
    for (int rank = 0; !finding->ranks.count && rank < stall->size; rank++)
        if (!ids_contain(&log->timeouts.heard, rank))
            ids_add(&unheard, rank);
    if (unheard.count) {
        struct buffer text = {0};
        buffer_printf(&text, "nothing here says where ");
        ids_describe(&text, "rank", &unheard);
        buffer_printf(&text, " stood");
        strings_take(&finding->evidence, &text);
        free(finding->advice);
        finding->advice =
            duplicate_text("give the logs of every host, or the flight recorder's dumps");
    }
    ids_free(&unheard);
}

static struct finding explain(const struct model *model, const struct job *job,
                              const struct testimony *testimony, const struct stall *stall)
{
    static const char look[] = "look at that process: its log, its stack and its host",
                      order[] = "check that all ranks call the same operations in the same order";
    static const struct {
        const char *deed, *advice;
    } words[] = {
        [STALL_ABSENT] = {" never arrived", look},
        [STALL_SILENT] = {" said nothing, and so probably never arrived", look},
        [STALL_ODD] = {" called another operation", order},
        [STALL_CROSSED] = {" went to wait in another group", order},
        [STALL_ALL_ARRIVED] =
            {"all ranks arrived, so the fabric or the library is stuck",
             "check the links and the library's log, and that all ranks pass the same sizes"},
    };
    const struct standing *root = &stall->root;
    struct buffer text = {0};
    struct finding finding = blame(model, job, root->channel, &stall->culprits, &text);
    buffer_printf(&text, "%s: ",
                  stall->kind == STALL_CROSSED && !stall->culprits.count
                      ? "deadlock, as ranks wait for each other in different operations"
                  : stall->kind == STALL_ALL_ARRIVED && !root->channel
                      ? "no rank that was heard is behind"
                      : words[stall->kind].deed);
    describe_wait(&text, stall);
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(words[stall->kind].advice);
    finding.operation = root->operation ? duplicate_text(root->operation) : NULL;
    finding.sequence =
        root->awaits_sender || (!root->channel && !root->sequence) ? NAN : root->sequence;
    finding.clears_hosts =
        job->stored || stall->kind == STALL_ODD; /* no log says why one is absent */
    finding.fault = stall->kind == STALL_ODD ? FAULT_CODE : FAULT_UNKNOWN;
    if (stall->kind == STALL_ODD)
        add_places(&finding, testimony, root->sequence, false);
    if (root->channel) {
        finding.until = model->sampled_at;
        finding.since = MAX(model->sampled_at - stall->longest, 0);
        finding.seconds = (double)root->idle / SECOND;
        if (stall->kind == STALL_ABSENT)
            add_conditions(&finding, model, job, stall);
        if (root->channel->traits & TRAIT_ASYNCHRONOUS && !finding.ranks.count)
            strings_add(
                &finding.evidence,
                "they have queued it on their devices; one device may be stuck in earlier work");
    } else {
        add_lines(&finding, &job->log, stall);
        strings_addf(&finding.evidence, "by %s, from %d of %d ranks", testimony->source,
                     testimony->heard.count, stall->size);
    }
    add_places(&finding, &job->threads, 0, true);
    return finding;
}

/* Takes `ranks` over. */
static struct finding *add_lost(struct inquiry *inquiry, const struct job *job, struct ids *ranks,
                                const char *what, const char *advice)
{
    struct buffer text = {0};
    struct finding finding = blame(inquiry->model, job, NULL, ranks, &text);
    buffer_printf(&text, "%s", what);
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(advice);
    ids_free(ranks);
    return &inquiry_suspect(inquiry, finding)->draft;
}

static bool find_broken(struct inquiry *inquiry, const struct job *job, enum condition condition,
                        const char *what, const char *advice)
{
    struct ids broken = {0};
    for (int r = 0; r < job->rank_count; r++)
        if (condition_of(inquiry->model, job, r) == condition)
            ids_add(&broken, r);
    return broken.count && add_lost(inquiry, job, &broken, what, advice);
}

/* Ranks are missing from a watched host where it has fewer than the others, or none. */
static bool find_absent(struct inquiry *inquiry, const struct job *job)
{
    const struct model *model = inquiry->model;
    struct ids absent = {0};
    int *counts = NEW(int, (size_t)model->host_count), most = 0, room = 0, short_host = -1,
        down = 0;
    for (int r = 0; r < job->rank_count; r++) {
        if (job->ranks[r].host < 0 || (!job->channel_count && !job->ranks[r].process))
            ids_add(&absent, r);
        else
            counts[job->ranks[r].host]++;
    }
    int hosts_in_use = 0;
    for (int h = 0; h < model->host_count; h++) {
        most = MAX(most, counts[h]);
        hosts_in_use += counts[h] > 0;
        down += model->hosts[h].state != HOST_UP;
    }
    for (int h = 0; h < model->host_count; h++) {
        room += most - counts[h];
        short_host = counts[h] < most || model->host_count == 1 ? h : short_host;
    }
    free(counts);
    bool fits = absent.count == room || (hosts_in_use == 1 && absent.count < most);
    if (!absent.count || !most || down || !fits || 2 * absent.count > job->rank_count) {
        ids_free(&absent);
        return false;
    }
    bool is_placed = absent.count == 1 && short_host >= 0;
    struct finding *finding = add_lost(
        inquiry, job, &absent, ": no such process is left, while the others live", READ_ITS_END);
    if (is_placed)
        strings_add_once(&finding->hosts, model->hosts[short_host].name);
    return true;
}

/* The most that any host, port or device of the job sends; NaN where nothing was read. */
static double traffic_of(const struct model *model, const struct job *job)
{
    double most = NAN;
    for (int r = 0, last = -1; r < job->rank_count; last = job->ranks[r++].host) {
        const struct host *host = job->ranks[r].host < 0 || job->ranks[r].host == last
                                      ? NULL
                                      : &model->hosts[job->ranks[r].host];
        for (int i = 0; host && i < host->part_count; i++)
            most = fmax(most, fmax(part_recent(host->parts[i], METRIC_SENT),
                                   part_recent(host->parts[i], METRIC_LINK_SENT)));
    }
    return most;
}

static void find_standstill(struct inquiry *inquiry, const struct job *job)
{
    const struct testimony *threads = &job->threads;
    int still = 0, seen = 0;
    for (int i = 0; i < threads->count; i++) {
        seen += threads->standings[i].is_heard;
        still += threads->standings[i].is_waiting;
    }
    if (seen < 2 || 2 * still < seen || traffic_of(inquiry->model, job) > LITTLE_TRAFFIC)
        return;
    struct stall stall = wait_graph_search(inquiry->model, job, threads);
    bool has_odd = stall.kind == STALL_ODD,
         by_code = has_odd ? stall.differs_in_code : stall.root.code != NULL;
    struct finding *finding =
        add_lost(inquiry, job, &stall.culprits,
                 has_odd ? " is somewhere else, while the other ranks stand still"
                         : "the ranks stand still, and their traffic has stopped",
                 has_odd ? "look at that process, unless it is writing a checkpoint"
                         : "unless the job is idle, tell the ranks apart with --stacks");
    const char *usual = usual_place(threads->standings, threads->count, by_code, &stall.culprits);
    finding->critical = has_odd;
    add_places(finding, threads, 0, by_code);
    if (usual)
        strings_addf(&finding->evidence, "%s are in %.200s", has_odd ? "the others" : "they",
                     usual);
    strings_add(&finding->evidence,
                "most ranks' main threads did not wake in 4 s, and next to nothing was sent");
    stall_free(&stall);
}

static bool only_pauses(const struct model *model, const struct job *job, const struct stall *stall)
{
    const struct life *life = life_of(model, job->id);
    for (int i = 0; i < stall->culprits.count; i++)
        if (condition_of(model, job, stall->culprits.items[i]) > DISK_WAIT)
            return false;
    return life && life->pause.is_working;
}

/* Returns whether it names a culprit. */
static bool find_still_stacks(struct inquiry *inquiry, const struct job *job, bool *hangs)
{
    static const char *const deeds[] = {[STALL_ABSENT] = " never arrived: the others",
                                        [STALL_ODD] = " waits somewhere else: the others",
                                        [STALL_ALL_ARRIVED] = "all ranks that can be seen"};
    const struct model *model = inquiry->model;
    struct stall stall = still_stacks_search(model, job);
    if (only_pauses(model, job, &stall))
        stall.kind = STALL_NONE;
    bool is_named = stall.kind && stall.culprits.count;
    if (is_named || (stall.kind && !*hangs && !(traffic_of(model, job) > LITTLE_TRAFFIC))) {
        struct buffer text = {0};
        struct where waiters = {0};
        uint32_t usual = job->code.ranks[stall.root.rank].last;
        struct finding finding = blame(model, job, NULL, &stall.culprits, &text);
        where_set(&waiters, &model->stacks, usual, NAN);
        buffer_printf(&text, "%s have waited %s%sin ", deeds[stall.kind],
                      stall.longest ? phrase_time((double)stall.longest).text : "",
                      stall.longest ? " " : "");
        where_describe(&text, &waiters);
        finding.summary = buffer_release(&text);
        finding.advice = duplicate_text(
            stall.kind == STALL_ABSENT ? "look at that process: its log and its host"
            : stall.unseen.count       ? "watch all of the job's hosts"
                                 : "check the links and the library's log, and that all ranks "
                                   "call the same operations in the same order");
        ids_describe(&text, "rank", &stall.waiting);
        buffer_printf(&text, " wait, such as in ");
        tree_describe(&text, &model->stacks, usual, 4);
        strings_take(&finding.evidence, &text);
        if (!job->stored) {
            add_conditions(&finding, model, job, &stall);
            finding.until = model->sampled_at;
            finding.since = MAX(model->sampled_at - stall.longest, 0);
            finding.seconds = (double)stall.longest / SECOND;
        }
        inquiry_suspect(inquiry, finding);
        free(waiters.function);
        free(waiters.file);
        *hangs = true;
    }
    stall_free(&stall);
    return is_named;
}

static void note_stacks(struct strings *notes, const struct job *job)
{
    const struct testimony *threads = &job->threads;
    struct ids odd = {0};
    const char *usual =
        threads->count ? usual_place(threads->standings, threads->count, true, &odd) : NULL;
    if (usual)
        strings_addf(notes, "job %s: most ranks are in %.200s", job->name, usual);
    for (int i = 0; i < threads->count; i++)
        if (ids_contain(&(struct ids){odd.items, MIN(odd.count, 3)}, threads->standings[i].rank))
            strings_addf(notes, "rank %d is in %.200s", threads->standings[i].rank,
                         threads->standings[i].code);
    ids_free(&odd);
}

/* Such a symptom becomes the finding, where the job has no timings. */
static bool has_stopped_rank(const struct job *job)
{
    for (int r = 0; !job->channel_count && r < job->rank_count; r++)
        for (int s = 0; job->ranks[r].process && s < job->ranks[r].process->symptom_count; s++)
            if (job->ranks[r].process->symptoms[s].is_active &&
                job->ranks[r].process->symptoms[s].rule->is_hang)
                return true;
    return false;
}

static void judge_waits(struct inquiry *inquiry, const struct job *job)
{
    const struct model *model = inquiry->model;
    const struct testimony *witnesses[] = {&job->counters, &job->log.timeouts};
    struct first_cause cause = first_cause_of_end(&job->log);
    /* Those who wait for a rank that has died are its followers, and failures.c tells of them. */
    bool hangs = false, is_named = cause.message && (cause.ranks.count || job->stored);
    first_cause_free(&cause);
    for (size_t i = 0; i < COUNT_OF(witnesses) && !is_named; i++) {
        struct stall stall = wait_graph_search(model, job, witnesses[i]);
        if (stall.root.channel && only_pauses(model, job, &stall))
            stall.kind = STALL_NONE;
        is_named = stall.kind && stall.culprits.count;
        if (is_named || (stall.kind && !hangs))
            inquiry_suspect(inquiry, explain(model, job, witnesses[i], &stall));
        hangs |= stall.kind != STALL_NONE;
        stall_free(&stall);
    }
    is_named = is_named || find_still_stacks(inquiry, job, &hangs);
    note_stacks(&inquiry->notes, job);
    /* Outside an incident, a job whose ranks go one by one is merely ending. */
    if (is_named || !model->was_examined || job->stored || has_stopped_rank(job) ||
        find_broken(inquiry, job, DIED, ": the process has died", READ_ITS_END) ||
        find_broken(inquiry, job, STOPPED, ": stopped by a signal or a debugger",
                    "continue it with kill -CONT, or end the job") ||
        find_absent(inquiry, job) || hangs || only_pauses(model, job, &(struct stall){0}))
        return;
    find_standstill(inquiry, job);
}

const struct rule hangs_rule = {.judge_job = judge_waits};
