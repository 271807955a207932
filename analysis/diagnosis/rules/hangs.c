/*
 * Follows the waits of a job that stands still, from each stuck rank to those that it waits for,
 * until they end at ranks that wait for nobody. A receive or a broadcast whose sender is alive
 * and free is how an idle server looks, so such a wait is a hang only if it leads to a broken
 * rank or back to itself.
 */
#include <inttypes.h>

#include "analysis/diagnosis/rules/rules.h"
#include "analysis/model/intake/membership.h"
#include "probes/common/memory.h"

enum condition { FREE, DISK_WAIT, UNSEEN, STOPPED, EXITED, DIED, HOST_IS_DOWN, CONDITIONS };

struct wait {
    const struct channel *channel;
    const struct member *member; /* NULL where the channel does not say who is waiting */
    int64_t time;
};

struct search {
    const struct model *model;
    const struct job *job;
    struct wait *waits; /* by rank: its longest; `member` is NULL for a rank that does not wait */
    bool *reached;
    int *queue, queued;
    struct ids culprits[CONDITIONS];
    bool has_open_end; /* some rank would take a message from anyone */
};

static enum condition condition_of(const struct search *search, int number)
{
    static const enum condition by_state[] = {[PROCESS_RUNNING] = FREE,
                                              [PROCESS_DISK_WAIT] = DISK_WAIT,
                                              [PROCESS_STOPPED] = STOPPED,
                                              [PROCESS_CLOSED] = EXITED,
                                              [PROCESS_GONE] = DIED};
    const struct rank *rank = &search->job->ranks[number];
    if (rank->host < 0)
        return UNSEEN;
    return search->model->hosts[rank->host].state == HOST_UP ? by_state[rank->state] : HOST_IS_DOWN;
}

static bool is_broken(enum condition condition)
{
    return condition == STOPPED || condition >= DIED;
}

static bool waits_for_a_sender(const struct channel *channel, const struct member *member)
{
    if (channel->basis != BASIS_DERIVED)
        return true;
    const struct member *root = member->awaited >= 0 ? channel->members[member->awaited] : NULL;
    return member->awaited >= 0 && (!root || root->entered < member->entered);
}

static void reach(struct search *search, int rank)
{
    if (!search->reached[rank])
        search->queue[search->queued++] = rank;
    search->reached[rank] = true;
}

static void reach_absent(struct search *search, const struct channel *channel, uint64_t entered)
{
    for (int i = 0; i < channel->size; i++)
        if (!channel->members[i] || channel->members[i]->entered < entered ||
            is_broken(condition_of(search, channel->ranks[i])))
            reach(search, channel->ranks[i]);
}

static void follow_waits(struct search *search)
{
    const struct wait *last = NULL;
    for (int next = 0; next < search->queued; next++) {
        int rank = search->queue[next];
        const struct wait *wait = &search->waits[rank];
        if (!wait->member)
            ids_add(&search->culprits[condition_of(search, rank)], rank);
        else if (waits_for_a_sender(wait->channel, wait->member) && wait->member->awaited >= 0)
            reach(search, wait->channel->ranks[wait->member->awaited]);
        else if (wait->channel->basis != BASIS_DERIVED)
            search->has_open_end = true;
        else if (!last || last->channel != wait->channel ||
                 last->member->entered < wait->member->entered)
            reach_absent(search, (last = wait)->channel, wait->member->entered);
    }
}

/* How long none of its members has moved, by their own clocks. */
static int64_t standstill_of(const struct model *model, const struct channel *channel)
{
    int64_t time = INT64_MAX;
    for (int i = 0; i < channel->size; i++)
        if (member_reports(model, channel->members[i]) && channel->members[i]->entered)
            time = MIN(time, channel->members[i]->idle);
    return time == INT64_MAX ? 0 : time;
}

/* Reaches the ranks whose waits of this sort have lasted, and returns the longest such wait. */
static struct wait reach_stuck(struct search *search, bool for_senders)
{
    struct wait longest = {0};
    for (int c = 0; c < search->job->channel_count; c++) {
        const struct channel *channel = search->job->channels[c];
        int64_t standstill = channel->members ? standstill_of(search->model, channel) : 0;
        for (int i = 0; channel->members && i < channel->size; i++) {
            const struct member *member = channel->members[i];
            if (!member_is_waiting(search->model, member) ||
                waits_for_a_sender(channel, member) != for_senders ||
                (for_senders ? member->idle : standstill) < search->model->settings.hang_after)
                continue;
            reach(search, channel->ranks[i]);
            if (member->idle > longest.time)
                longest = (struct wait){channel, member, member->idle};
        }
    }
    return longest;
}

/* The C API tells only finished waits. Its silence is a hang where a member cannot go on. */
static struct wait reach_broken_in_silence(struct search *search)
{
    const struct channel *silent = NULL;
    for (int c = 0; c < search->job->channel_count; c++) {
        const struct channel *channel = search->job->channels[c];
        if (channel->members &&
            search->model->now - channel->moved_at < search->model->settings.hang_after)
            return (struct wait){0};
        if (channel->members && channel->basis == BASIS_MEASURED && !channel->traits)
            silent = channel;
    }
    bool some_run = false;
    for (int i = 0; silent && i < silent->size; i++) {
        enum condition condition = condition_of(search, silent->ranks[i]);
        some_run |= condition == FREE && silent->members[i] && !silent->members[i]->unmeasured[0];
        if (condition == STOPPED || condition == DIED)
            reach(search, silent->ranks[i]);
    }
    return some_run && search->queued
               ? (struct wait){silent, NULL, search->model->now - silent->moved_at}
               : (struct wait){0};
}

/* Keeps the culprits that are broken. Returns whether the waits for senders are a hang. */
static bool is_more_than_idle(struct search *search)
{
    int all = 0, broken = 0;
    for (enum condition condition = FREE; condition < CONDITIONS; condition++) {
        all += search->culprits[condition].count;
        if (is_broken(condition))
            broken += search->culprits[condition].count;
        else
            ids_free(&search->culprits[condition]);
    }
    return broken || (!all && !search->has_open_end);
}

static void start_over(struct search *search)
{
    while (search->queued)
        search->reached[search->queue[--search->queued]] = false;
    for (int condition = 0; condition < CONDITIONS; condition++)
        ids_free(&search->culprits[condition]);
}

static void name_culprits(struct finding *finding, struct search *search)
{
    static const char *const phrases[CONDITIONS] = {
        [FREE] = "running, and in no timed operation",
        [DISK_WAIT] = "in disk wait (state D)",
        [UNSEEN] = "not seen: not started, or on a host that is down or not watched",
        [STOPPED] = "stopped by a signal or a debugger",
        [EXITED] = "gone: the process has ended",
        [DIED] = "gone: the process has died",
        [HOST_IS_DOWN] = "on a host that is down"};
    int seen = 0;
    for (enum condition condition = FREE; condition < CONDITIONS; condition++)
        seen += condition == UNSEEN ? 0 : search->culprits[condition].count;
    for (enum condition condition = FREE; condition < CONDITIONS; condition++) {
        const struct ids *ranks = &search->culprits[condition];
        if (!ranks->count)
            continue;
        struct buffer text = {0};
        ids_describe(&text, "rank", ranks);
        buffer_printf(&text, " %s %s", ranks->count == 1 ? "is" : "are", phrases[condition]);
        strings_take(&finding->evidence, &text);
        if (condition != UNSEEN || !seen) /* they may well be waiting too */
            ids_add_all(&finding->ranks, ranks);
    }
    for (int i = 0; i < finding->ranks.count; i++) {
        int host = search->job->ranks[finding->ranks.items[i]].host;
        if (host >= 0)
            strings_add_once(&finding->hosts, search->model->hosts[host].name);
    }
}

/* On a device the hosts run ahead by different amounts, so being inside the group is enough. */
static bool have_all_arrived(const struct search *search, const struct wait *wait)
{
    const struct channel *channel = wait->channel;
    bool arrived = wait->member && channel->basis == BASIS_DERIVED;
    for (int i = 0; arrived && i < channel->size; i++)
        arrived = channel->members[i] && (member_is_waiting(search->model, channel->members[i]) ||
                                          channel->members[i]->entered >= wait->member->entered);
    return arrived;
}

/* The wait at the root of the others: for a culprit itself, or in a group that all have reached. */
static struct wait root_wait(const struct search *search, const struct ids *culprits,
                             struct wait wait)
{
    const struct channel *tried = NULL;
    for (int next = 0; next < search->queued; next++) {
        const struct wait *other = &search->waits[search->queue[next]];
        if (!other->member || (tried && other->channel == tried && tried->basis == BASIS_DERIVED))
            continue;
        tried = other->channel;
        if (!culprits->count
                ? have_all_arrived(search, other)
                : (other->channel->basis == BASIS_DERIVED
                       ? channel_position(other->channel, culprits->items[0]) >= 0
                       : other->member->awaited >= 0 &&
                             ids_contain(culprits, other->channel->ranks[other->member->awaited])))
            return *other;
    }
    return wait;
}

static struct finding explain(struct search *search, struct wait longest)
{
    struct finding finding = finding_new(FINDING_HANG);
    name_culprits(&finding, search);
    struct wait wait = root_wait(search, &finding.ranks, longest);
    finding_place(&finding, wait.channel);
    finding.critical = true;
    finding.until = search->model->now;
    finding.since = search->model->now - longest.time;
    finding.seconds = (double)wait.time / SECOND;
    struct buffer operation = {0}, text = {0};
    buffer_printf(&operation, "%s", wait.member ? wait.member->operation : wait.channel->name);
    if (wait.member)
        finding.operation = duplicate_text(wait.member->operation);
    if (wait.member && wait.channel->basis == BASIS_DERIVED) {
        finding.sequence = (double)wait.member->entered;
        buffer_printf(&operation, " number %" PRIu64 " of %s", wait.member->entered,
                      wait.channel->name);
    }
    struct phrase time = phrase_time((double)wait.time);
    const char *advice =
        "look at that process: its log, its stack (py-spy dump, gdb -p) and its host";
    if (finding.ranks.count) {
        ids_describe(&text, "rank", &finding.ranks);
        buffer_printf(&text, "%s", finding.hosts.count ? " (" : "");
        strings_describe(&text, &finding.hosts);
        buffer_printf(&text, "%s never arrived: the others have waited %s in %s",
                      finding.hosts.count ? ")" : "", time.text, buffer_text(&operation));
    } else if (!have_all_arrived(search, &wait)) {
        buffer_printf(&text,
                      "deadlock: ranks wait for each other in different operations, for %s in %s",
                      time.text, buffer_text(&operation));
        advice = "check that all ranks call the same operations in the same order";
    } else {
        buffer_printf(
            &text,
            "all ranks arrived in %s and none has left for %s: the fabric or the library is stuck",
            buffer_text(&operation), time.text);
        advice = "check the links and the library's log, and that all ranks pass the same sizes";
    }
    if (wait.channel->traits & TRAIT_ASYNCHRONOUS && !finding.ranks.count)
        strings_add(
            &finding.evidence,
            "they have queued it on their devices; one device may be stuck in earlier work");
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(advice);
    buffer_free(&operation);
    return finding;
}

static void note_waits(struct search *search)
{
    for (int c = 0; c < search->job->channel_count; c++) {
        const struct channel *channel = search->job->channels[c];
        for (int i = 0; channel->members && i < channel->size; i++) {
            const struct member *member = channel->members[i];
            struct wait *wait = &search->waits[channel->ranks[i]];
            if (member_is_waiting(search->model, member) &&
                member->idle > MAX(wait->time, search->model->settings.hang_after / 8))
                *wait = (struct wait){channel, member, member->idle};
        }
    }
}

void find_hang(const struct model *model, const struct job *job, struct findings *found)
{
    size_t count = (size_t)job->rank_count;
    struct search search = {.model = model,
                            .job = job,
                            .waits = NEW(struct wait, count),
                            .reached = NEW(bool, count),
                            .queue = NEW(int, count)};
    note_waits(&search);
    struct wait longest = reach_stuck(&search, false);
    follow_waits(&search);
    if (!longest.channel) {
        longest = reach_stuck(&search, true);
        follow_waits(&search);
        if (!longest.channel || !is_more_than_idle(&search)) {
            start_over(&search);
            longest = reach_broken_in_silence(&search);
            follow_waits(&search);
        }
    }
    if (longest.channel)
        findings_add(found, explain(&search, longest));
    start_over(&search);
    free(search.waits);
    free(search.reached);
    free(search.queue);
}
