/*
 * Each message has a role, which the table gives. One is struck out if it could itself follow from
 * another: its writer had already waited or lost a peer, the launcher sent the signal, or the job
 * was being ended. Of the rest the best witness wins, and among equals the earliest. Order is known
 * only within a file, as hosts' clocks are never compared.
 */
#include "analysis/rules/method/first_cause.h"

#include <signal.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"

enum { NEVER = INT32_MAX, STRUCK_OUT = 100 };
#define KILLED_AFTER (20 * SECOND) /* torchrun gives its ranks 30 s between SIGTERM and SIGKILL */

struct search {
    const struct job_log *log;
    enum message_age age;
    int (*first_lines)[SAYS_HARMLESS + 1]; /* for each file and role */
    int *first_task_exits;                 /* for each file */
    int64_t *first_exit_times;             /* likewise; 0 where no line has one */
    const struct message **followed;       /* by rank: its first wait or lost peer */
    struct ids stopped;                    /* pids */
    int waits, followers, nameless_followers, ranked_waits;
};

static bool counts(const struct search *search, const struct message *message)
{
    return message->age <= search->age;
}

static bool is_earlier(const struct message *a, const struct message *b)
{
    return a->file != b->file ? a->file < b->file : a->line < b->line;
}

static void survey(struct search *search)
{
    const struct job_log *log = search->log;
    int ranks = 0;
    for (int i = 0; i < log->message_count; i++)
        ranks = MAX(ranks, log->messages[i].rank + 1);
    search->followed = NEW(const struct message *, (size_t)ranks);
    search->first_lines = allocate((size_t)log->files.count, sizeof *search->first_lines);
    search->first_task_exits = NEW(int, (size_t)log->files.count);
    search->first_exit_times = NEW(int64_t, (size_t)log->files.count);
    for (int f = 0; f < log->files.count; f++) {
        search->first_task_exits[f] = NEVER;
        for (int role = 0; role <= SAYS_HARMLESS; role++)
            search->first_lines[f][role] = NEVER;
    }
    EACH_MESSAGE (own, log) {
        enum message_role role = own->meaning->role;
        if (!counts(search, own))
            continue;
        search->first_lines[own->file][role] = MIN(search->first_lines[own->file][role], own->line);
        if (role == SAYS_EXIT && own->pid < 0)
            search->first_task_exits[own->file] =
                MIN(search->first_task_exits[own->file], own->line);
        int64_t *first_exit = &search->first_exit_times[own->file];
        if (role == SAYS_EXIT && message_has_year(own) && (!*first_exit || own->time < *first_exit))
            *first_exit = own->time;
        if (role == SAYS_STOPPED)
            ids_add(&search->stopped, own->pid);
        if (role != SAYS_WAIT && role != SAYS_FOLLOWS)
            continue;
        search->waits += role == SAYS_WAIT;
        search->ranked_waits += role == SAYS_WAIT && own->rank >= 0;
        search->followers++;
        search->nameless_followers += own->rank < 0;
        if (own->rank >= 0 &&
            (!search->followed[own->rank] || is_earlier(own, search->followed[own->rank])))
            search->followed[own->rank] = own;
    }
}

static bool comes_after(const struct search *search, const struct message *message,
                        enum message_role role)
{
    return search->first_lines[message->file][role] < message->line;
}

static bool is_crash(const struct message *exit)
{
    return exit->code == -SIGKILL || exit->code == -SIGSEGV || exit->code == -SIGBUS ||
           exit->code == -SIGFPE || exit->code == -SIGILL;
}

static bool was_stopped(const struct search *search, const struct message *exit)
{
    bool by_launcher = exit->code == -SIGKILL || exit->code == -SIGTERM;
    bool is_late =
        exit->time - search->first_exit_times[exit->file] > KILLED_AFTER && message_has_year(exit);
    if (exit->pid >= 0) /* torchrun names twice the one that it saw fail first */
        return by_launcher && (ids_contain(&search->stopped, exit->pid) ||
                               ((exit->code == -SIGTERM || is_late) && exit->count < 2));
    return exit->code == -SIGTERM || comes_after(search, exit, SAYS_VAGUE) ||
           search->first_task_exits[exit->file] < exit->line;
}

/* An abort or an exit code is what a follower ends with too, so it needs all others to be named. */
static int weigh_exit(const struct search *search, const struct message *exit)
{
    if (!exit->code || was_stopped(search, exit) ||
        (exit->rank >= 0 && search->followed[exit->rank]))
        return STRUCK_OUT;
    if (is_crash(exit))
        return search->waits > search->ranked_waits || (exit->rank < 0 && search->waits)
                   ? STRUCK_OUT
                   : 2;
    bool is_chosen = exit->code > 1 && exit->count > 1; /* Python gives a follower 1 */
    return exit->rank >= 0 && (search->followers || is_chosen) && !search->nameless_followers &&
                   !search->waits
               ? 5
               : STRUCK_OUT;
}

/* The lower, the better a witness. */
static int weigh(const struct search *search, const struct message *own)
{
    const struct message *followed = own->rank >= 0 ? search->followed[own->rank] : NULL;
    bool has_followed = followed && followed->file == own->file && followed->line < own->line,
         is_late = comes_after(search, own, SAYS_WAIT);
    if (!counts(search, own) ||
        (comes_after(search, own, SAYS_ENDED) && own->meaning != &meaning_oom_kill &&
         own->meaning->role != SAYS_BROKEN))
        return STRUCK_OUT;
    switch (own->meaning->role) {
    case SAYS_ORIGIN:
    case SAYS_NOTICED:
        return has_followed || (own->rank < 0 && is_late && own->meaning != &meaning_oom_kill)
                   ? STRUCK_OUT
                   : 1;
    case SAYS_EXIT:
        return weigh_exit(search, own);
    case SAYS_EXCEPTION:
        /* Where PyTorch names ranks at all, it names that of an exception that was not caught. */
        return has_followed || (own->rank < 0 && (is_late || search->ranked_waits ||
                                                  comes_after(search, own, SAYS_FOLLOWS) ||
                                                  comes_after(search, own, SAYS_EXIT)))
                   ? STRUCK_OUT
                   : 3;
    case SAYS_PEER_LOST:
        return 4;
    case SAYS_LINK:
        return is_late || has_followed || (search->waits && !own->peer) ? STRUCK_OUT
                                                                        : 6 + !own->peer;
    case SAYS_ENDED:
        return is_late || (search->waits && search->first_lines[own->file][SAYS_WAIT] == NEVER)
                   ? STRUCK_OUT
                   : 8;
    default:
        return STRUCK_OUT;
    }
}

/* A kernel's log may tell of an old fault, so one explains only what has no reason of its own. */
static const struct message *choose(const struct search *search)
{
    const struct job_log *log = search->log;
    const struct message *best = NULL, *broken = NULL;
    int least = STRUCK_OUT;
    EACH_MESSAGE (own, log) {
        int weight = weigh(search, own);
        if (weight < least || (best && weight == least && is_earlier(own, best)))
            best = own;
        least = MIN(least, weight);
        if (own->meaning->role == SAYS_BROKEN && counts(search, own) &&
            (!broken || is_earlier(own, broken)))
            broken = own;
    }
    return broken && (!best || best->meaning->fault == FAULT_UNKNOWN ||
                      (broken->file == best->file && broken->line < best->line))
               ? broken
               : best;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_alike(const struct search *search, const struct message *own,
                     const struct message *cause)
{
    if (own->meaning != cause->meaning || !counts(search, own))
        return false;
    if (own->meaning->role == SAYS_BROKEN)
        return same_text(own->host, cause->host) && same_text(own->device, cause->device) &&
               own->file == cause->file;
    return weigh(search, own) != STRUCK_OUT && same_text(own->operation, cause->operation) &&
           (own->meaning->role != SAYS_EXIT || own->code == cause->code);
}

/* A cause without a rank is that of the only rank that failed by itself, if nobody else could be.
 */
static const struct message *find_exit(const struct search *search, const struct message *message,
                                       const struct ids *ranks)
{
    const struct job_log *log = search->log;
    const struct message *only = NULL;
    bool is_signal = message->meaning == &meaning_oom_kill || message->meaning == &meaning_crash;
    EACH_MESSAGE (own, log) {
        if (own->meaning->role != SAYS_EXIT || !counts(search, own) || own->rank < 0)
            continue;
        if (ranks->count && own->rank == ranks->items[0])
            return own;
        if (ranks->count || was_stopped(search, own) || search->followed[own->rank] ||
            (is_signal && !is_crash(own)))
            continue;
        if (only && only->rank != own->rank)
            return NULL;
        only = own;
    }
    return is_signal || (!search->nameless_followers && only && only->file == message->file &&
                         only->task == message->task)
               ? only
               : NULL;
}

struct first_cause first_cause_find(const struct job_log *log, enum message_age age)
{
    struct search search = {.log = log, .age = age};
    struct first_cause cause = {0};
    if (!log->message_count)
        return cause;
    survey(&search);
    const struct message *chosen = cause.message = choose(&search);
    enum message_role role = cause.message ? cause.message->meaning->role : SAYS_VAGUE;
    bool names_origin = chosen && role <= SAYS_PEER_LOST && role != SAYS_NOTICED;
    for (const struct message *own = log->messages;
         cause.message && own < log->messages + log->message_count; own++) {
        if (!is_alike(&search, own, cause.message))
            continue;
        cause.alike = make_room(cause.alike, (size_t)cause.alike_count, sizeof(struct message *));
        cause.alike[cause.alike_count++] = own;
        if (names_origin && own->rank >= 0)
            ids_add(&cause.ranks, own->rank);
    }
    if (names_origin && (cause.ranks.count || role == SAYS_ORIGIN || role == SAYS_EXCEPTION))
        cause.exit = find_exit(&search, chosen, &cause.ranks);
    if (cause.exit)
        ids_add(&cause.ranks, cause.exit->rank);
    free(search.followed);
    free(search.first_lines);
    free(search.first_task_exits);
    free(search.first_exit_times);
    ids_free(&search.stopped);
    return cause;
}

const struct message *first_with_role(const struct job_log *log, enum message_role role)
{
    const struct message *first = NULL;
    EACH_MESSAGE (own, log)
        if (own->meaning->role == role && own->age == MESSAGE_LAST && own->text &&
            (!first || is_earlier(own, first)))
            first = own;
    return first;
}

struct first_cause first_cause_of_end(const struct job_log *log)
{
    struct first_cause cause = first_cause_find(log, MESSAGE_LAST);
    /* A rank's buffered steps reach the file only as it exits, after its error. */
    if (cause.message || first_with_role(log, SAYS_WAIT) ||
        !(first_with_role(log, SAYS_EXIT) || first_with_role(log, SAYS_FOLLOWS)))
        return cause;
    return first_cause_find(log, MESSAGE_SURVIVED);
}

void first_cause_free(struct first_cause *cause)
{
    free(cause->alike);
    ids_free(&cause->ranks);
}
