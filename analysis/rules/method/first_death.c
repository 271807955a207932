/*
 * The earliest ending that needs no other to explain it. A rank that loses a peer raises, aborts or
 * is stopped by its launcher, and may well be gone before the one that it lost has freed its
 * memory. So an ending that proves a reason of its own counts as earlier than it was.
 */
#include "analysis/rules/method/first_death.h"

#include <signal.h>
#include <sys/wait.h>

#include "probes/common/memory.h"

/* Those from DEATH_VANISHED on may be an origin. */
enum death {
    DEATH_CLEAN,
    DEATH_FOLLOWED,
    DEATH_STOPPED,
    DEATH_VANISHED, /* with no status, and no closed counters to show an orderly exit */
    DEATH_EXITED,   /* by an exit code or an abort, as followers do too */
    DEATH_CRASHED,
    DEATH_PROVEN,
    DEATHS
};

static const int64_t head_starts[DEATHS] = {
    [DEATH_CRASHED] = 2 * SECOND, [DEATH_PROVEN] = 5 * SECOND};
#define TOGETHER (2 * SECOND)          /* a launcher has stopped the others by then */
#define CLEAR_LEAD (100 * MILLISECOND) /* of one exit over the next */
#define STANDSTILL (10 * SECOND) /* after which the first to go may be a waiter that gave up */

static bool is_stop(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP;
}

static enum death death_of(const struct attempt *attempt, const struct ending *ending)
{
    int status = ending->status;
    if (ending->raising == RAISED_ITS_OWN || ending->is_out_of_memory)
        return DEATH_PROVEN;
    if (ending->raising)
        return ending->raising == RAISED_FOR_A_PEER ? DEATH_FOLLOWED : DEATH_STOPPED;
    if (ending_is_clean(ending) && (!status || attempt->has_counters))
        return DEATH_CLEAN;
    if (status == STATUS_NOT_READ)
        return DEATH_VANISHED;
    if (is_stop(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128))
        return DEATH_STOPPED;
    return WIFSIGNALED(status) && WTERMSIG(status) != SIGABRT ? DEATH_CRASHED : DEATH_EXITED;
}

struct toll {
    const struct attempt *attempt;
    struct ids ranks[DEATHS];
    const struct ending *first[DEATHS];
    int64_t second_exit;
    int living;
    bool has_stood_still;
};

static struct toll count_toll(const struct life *life, const struct attempt *attempt)
{
    struct toll toll = {attempt, .second_exit = INT64_MAX,
                        .living = attempt->ranks_seen - attempt->endings.count};
    int64_t earliest = INT64_MAX;
    for (int i = 0; i < attempt->endings.count; i++) {
        const struct ending *own = &attempt->endings.items[i];
        enum death death = death_of(attempt, own);
        const struct ending **first = &toll.first[death];
        ids_add(&toll.ranks[death], own->rank);
        if (*first && death == DEATH_EXITED)
            toll.second_exit = MIN(toll.second_exit, MAX(own->time, (*first)->time));
        *first = *first && (*first)->time <= own->time ? *first : own;
        earliest = MIN(earliest, own->time);
    }
    toll.has_stood_still = attempt->progress_at && (double)(earliest - attempt->progress_at) >
                                                       fmax(STANDSTILL, 5 * life_usual_step(life));
    return toll;
}

static bool is_most(const struct toll *toll, const struct ids *ranks)
{
    return ranks->count > 1 && 2 * ranks->count > toll->attempt->ranks_seen;
}

static bool stands_out(const struct toll *toll, enum death death)
{
    const struct attempt *attempt = toll->attempt;
    if (!toll->first[death] || (attempt->was_hung && death != DEATH_PROVEN))
        return false;
    if (death >= DEATH_CRASHED)
        return death == DEATH_PROVEN || !is_most(toll, &toll->ranks[death]);
    if (toll->has_stood_still || attempt->ranks_seen < attempt->rank_count ||
        (toll->first[DEATH_FOLLOWED] &&
         toll->first[DEATH_FOLLOWED]->time + TOGETHER < toll->first[death]->time))
        return false;
    if (death == DEATH_EXITED)
        return toll->second_exit - toll->first[death]->time > CLEAR_LEAD &&
               (!toll->first[DEATH_STOPPED] ||
                toll->first[DEATH_STOPPED]->time > toll->first[death]->time);
    /* The rest can be an origin only where the others have outlived or missed them. */
    int missing = toll->ranks[DEATH_FOLLOWED].count + toll->ranks[DEATH_EXITED].count;
    bool is_first = !toll->first[DEATH_EXITED] || death != DEATH_CLEAN ||
                    toll->first[death]->time < toll->first[DEATH_EXITED]->time;
    return is_first && 2 * toll->ranks[death].count <= attempt->ranks_seen &&
           (missing || (death == DEATH_STOPPED && toll->living > toll->ranks[death].count)) &&
           (death != DEATH_VANISHED || toll->ranks[death].count == 1);
}

static const struct ending *find_first(const struct toll *toll)
{
    enum death best = DEATH_CLEAN;
    for (enum death death = DEATH_PROVEN; death >= DEATH_EXITED; death--)
        if (stands_out(toll, death) && (!best || toll->first[death]->time - head_starts[death] <
                                                     toll->first[best]->time - head_starts[best]))
            best = death;
    static const enum death lesser[] = {DEATH_VANISHED, DEATH_STOPPED, DEATH_CLEAN};
    for (size_t i = 0; i < COUNT_OF(lesser) && !best; i++)
        if (stands_out(toll, lesser[i]))
            return toll->first[lesser[i]];
    return best ? toll->first[best] : NULL;
}

static void add_alike(struct origin *origin, const struct attempt *attempt)
{
    const struct ending *first = origin->first;
    for (int i = 0; i < attempt->endings.count; i++) {
        const struct ending *own = &attempt->endings.items[i];
        if (own == first ||
            (death_of(attempt, own) == death_of(attempt, first) &&
             death_of(attempt, own) != DEATH_EXITED && own->time - first->time < TOGETHER &&
             (own->raising ? first->raising : own->status == first->status)))
            ids_add(&origin->ranks, own->rank);
    }
}

static void add_unheard(struct origin *origin, const struct model *model, const struct life *life)
{
    for (int r = 0; r < life->rank_count; r++)
        if (life->ranks[r].pid && !life->ranks[r].ending &&
            life->ranks[r].host < model->host_count &&
            model->hosts[life->ranks[r].host].state != HOST_UP)
            ids_add(&origin->ranks, r);
}

/* Where no rank's death stands out. */
static void explain_rest(struct origin *origin, const struct model *model, const struct life *life,
                         const struct toll *toll)
{
    static const enum death order[] = {DEATH_CRASHED, DEATH_FOLLOWED, DEATH_EXITED, DEATH_STOPPED,
                                       DEATH_VANISHED};
    static const enum origin_kind kinds[] = {ORIGIN_MOST, ORIGIN_UNSEEN, ORIGIN_UNSEEN,
                                             ORIGIN_STOPPED, ORIGIN_UNREAD};
    for (size_t i = 0; i < COUNT_OF(order) && !origin->first; i++) {
        origin->first = toll->first[order[i]];
        origin->kind = origin->first ? kinds[i] : ORIGIN_NONE;
    }
    if (origin->kind == ORIGIN_UNREAD && toll->ranks[DEATH_CLEAN].count)
        origin->kind = ORIGIN_NONE;
    if (toll->attempt->was_hung && (origin->first || life->ended)) {
        origin->kind = ORIGIN_HANG;
        origin->first = origin->first ? origin->first : toll->first[DEATH_CLEAN];
        ids_add_all(&origin->ranks, &toll->attempt->hung_ranks);
    } else if (origin->kind == ORIGIN_UNSEEN && toll->attempt == life_attempt(life)) {
        add_unheard(origin, model, life);
        origin->kind = origin->ranks.count ? ORIGIN_HOST : ORIGIN_UNSEEN;
    }
}

struct origin first_death(const struct model *model, const struct life *life,
                          const struct attempt *attempt)
{
    struct toll toll = count_toll(life, attempt);
    struct origin origin = {.kind = ORIGIN_RANKS, .first = find_first(&toll)};
    if (origin.first)
        add_alike(&origin, attempt);
    else
        explain_rest(&origin, model, life, &toll);
    if (origin.kind == ORIGIN_RANKS && is_most(&toll, &origin.ranks)) {
        origin.kind = ORIGIN_MOST;
        ids_free(&origin.ranks);
    }
    for (enum death death = 0; death < DEATHS; ids_free(&toll.ranks[death++]))
        for (int i = 0; death && origin.ranks.count && i < toll.ranks[death].count; i++)
            if (!ids_contain(&origin.ranks, toll.ranks[death].items[i]))
                ids_add(&origin.followers, toll.ranks[death].items[i]);
    origin.kind = origin.first ? origin.kind : ORIGIN_NONE;
    return origin;
}

void origin_free(struct origin *origin)
{
    ids_free(&origin->ranks);
    ids_free(&origin->followers);
}
