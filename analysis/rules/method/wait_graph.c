/*
 * A breadth-first search of the wait-for graph, from each stuck rank to those that it waits for,
 * until it ends at ranks that wait for nobody. A receive or a broadcast whose sender is alive and
 * free is how an idle server looks, so such a wait is a hang only if it leads to a broken rank or
 * back to itself.
 */
#include "analysis/rules/method/wait_graph.h"

#include <string.h>

#include "probes/common/memory.h"

enum { HEARD_FOR_EACH_SILENT = 7 };

struct group {
    const struct standing *first, *end;
    double searched; /* those behind this sequence number have been reached */
};

struct node {
    const struct standing *wait; /* its longest; NULL for a rank that does not wait */
    struct group *group;
    bool is_reached, is_behind;
};

struct search {
    const struct model *model;
    const struct job *job;
    const struct testimony *testimony;
    struct group *groups, *groups_end;
    struct node *nodes; /* by rank */
    int *queue, queued;
    bool has_open_end; /* some rank would take a message from anyone */
    struct stall stall;
};

enum condition condition_of(const struct model *model, const struct job *job, int number)
{
    static const enum condition by_state[] = {[PROCESS_RUNNING] = FREE,
                                              [PROCESS_DISK_WAIT] = DISK_WAIT,
                                              [PROCESS_STOPPED] = STOPPED,
                                              [PROCESS_CLOSED] = EXITED,
                                              [PROCESS_GONE] = DIED};
    const struct rank *rank = number < job->rank_count ? &job->ranks[number] : NULL;
    if (!rank || rank->host < 0)
        return ids_contain(&job->log.timeouts.heard, number) ? FREE : UNSEEN;
    return model->hosts[rank->host].state == HOST_UP ? by_state[rank->state] : HOST_IS_DOWN;
}

static bool is_broken(const struct search *search, int rank)
{
    enum condition condition = condition_of(search->model, search->job, rank);
    return condition == STOPPED || condition >= DIED;
}

/* Only counters tell how long a wait has been. A watchdog speaks once it has been too long. */
static bool has_lasted(const struct standing *standing, int64_t time, int64_t least)
{
    return standing->is_waiting && (!standing->channel || time >= least);
}

static void reach(struct search *search, int rank)
{
    if (!search->nodes[rank].is_reached)
        search->queue[search->queued++] = rank;
    search->nodes[rank].is_reached = true;
}

static void follow(struct search *search, const struct standing *wait, struct group *group)
{
    const struct channel *channel = wait->channel;
    if (wait->awaited >= 0 && (wait->awaits_sender || !channel))
        reach(search, wait->awaited);
    search->has_open_end |= wait->awaits_sender && wait->awaited < 0;
    if (wait->awaits_sender || !(wait->sequence > group->searched))
        return;
    group->searched = wait->sequence;
    for (const struct standing *other = group->first; other < group->end; other++) {
        search->nodes[other->rank].is_behind |= other->entered < wait->sequence;
        if (other->entered < wait->sequence || (channel && is_broken(search, other->rank)))
            reach(search, other->rank);
    }
    for (int i = 0; channel && i < channel->absent.count; i++)
        reach(search, channel->ranks[channel->absent.items[i]]);
}

static void find_ends(struct search *search)
{
    struct stall *stall = &search->stall;
    for (int next = 0; next < search->queued; next++) {
        int rank = search->queue[next];
        const struct node *node = &search->nodes[rank];
        if (node->wait)
            follow(search, node->wait, node->group);
        ids_add(node->wait                                                 ? &stall->waiting
                : condition_of(search->model, search->job, rank) == UNSEEN ? &stall->unseen
                                                                           : &stall->culprits,
                rank);
    }
}

/* Starts from the waits of this sort that have lasted. Returns whether there are any. */
static bool search_from_stuck(struct search *search, bool for_senders)
{
    struct stall *stall = &search->stall;
    for (struct group *group = search->groups; group < search->groups_end; group++) {
        int64_t standstill =
            INT64_MAX; /* how long none of its members has moved, by their clocks */
        for (const struct standing *own = group->first; own < group->end; own++)
            standstill =
                own->is_heard && own->entered > 0 ? MIN(standstill, own->idle) : standstill;
        for (const struct standing *own = group->first; own < group->end; own++) {
            if (own->awaits_sender != for_senders ||
                !has_lasted(own, for_senders ? own->idle : standstill,
                            search->model->settings.hang_after))
                continue;
            reach(search, own->rank);
            stall->longest = MAX(stall->longest, own->idle);
            if (!own->channel) /* none of its waits is known to be the longest */
                follow(search, own, group);
        }
    }
    find_ends(search);
    return search->queued;
}

/* Keeps the culprits that are broken. Returns whether the waits for senders are a hang. */
static bool is_more_than_idle(struct search *search)
{
    struct ids *culprits = &search->stall.culprits;
    int all = culprits->count + search->stall.unseen.count, broken = 0;
    for (int i = 0; i < culprits->count; i++)
        if (is_broken(search, culprits->items[i]))
            culprits->items[broken++] = culprits->items[i];
    culprits->count = broken;
    search->stall.unseen.count = 0;
    return broken || (!all && !search->has_open_end);
}

/* The C API tells only finished waits. Its silence is a hang where a member cannot go on. */
static void search_silence(struct search *search)
{
    const struct model *model = search->model;
    const struct group *silent = NULL;
    struct stall *stall = &search->stall;
    for (const struct group *group = search->groups; group < search->groups_end; group++) {
        const struct channel *channel = group->first->channel;
        if (!channel || model->sampled_at - channel->moved_at < model->settings.hang_after)
            return;
        silent = channel_basis(channel)->times_pairs && !channel->traits && !channel->unmeasured
                     ? group
                     : silent;
    }
    if (!silent)
        return;
    for (const struct standing *own = silent->first; own < silent->end; own++) {
        enum condition condition = condition_of(model, search->job, own->rank);
        if (condition == FREE || condition == STOPPED || condition == DIED)
            ids_add(condition == FREE ? &stall->waiting : &stall->culprits, own->rank);
    }
    stall->kind = stall->waiting.count && stall->culprits.count ? STALL_ABSENT : STALL_NONE;
    stall->longest = model->sampled_at - silent->first->channel->moved_at;
    stall->root = (struct standing){
        .channel = silent->first->channel, .sequence = NAN, .idle = stall->longest};
}

/* Boyer and Moore's vote. */
const char *usual_place(const struct standing *standings, int count, bool by_code, struct ids *odd)
{
    const struct standing *end = standings + count;
    const char *usual = NULL;
    double sequence = NAN;
    int lead = 0;
    for (const struct standing *own = standings; own < end; own++)
        sequence = own->is_waiting || own->code ? fmax(sequence, own->sequence) : sequence;
    for (int pass = 0; pass < 2; pass++) {
        lead = 0;
        for (const struct standing *own = standings; own < end; own++) {
            const char *place = by_code ? own->code : own->operation;
            if (!place || !*place || own->sequence != sequence || own->awaits_sender)
                continue;
            usual = usual && (pass || lead) ? usual : place;
            lead += strcmp(place, usual) ? -1 : 1;
            if (pass && strcmp(place, usual) != 0)
                ids_add(odd, own->rank);
        }
    }
    if (lead <= 0)
        ids_free(odd);
    return lead > 0 ? usual : NULL;
}

static void find_odd(struct search *search)
{
    struct stall *stall = &search->stall;
    for (int by_code = 1; by_code >= 0 && !stall->culprits.count; by_code--) {
        for (const struct group *group = search->groups; group < search->groups_end; group++) {
            struct ids odd = {0};
            if (!isinf(group->searched))
                usual_place(group->first, (int)(group->end - group->first), by_code, &odd);
            ids_add_all(&stall->culprits, &odd);
            ids_free(&odd);
        }
        stall->differs_in_code = by_code;
    }
}

/* On a device the hosts run ahead by different amounts, so being inside the group is enough. */
static bool have_all_arrived(const struct group *group)
{
    const struct channel *channel = group->first->channel;
    bool arrived = !isinf(group->searched) &&
                   (channel ? !channel->absent.count : group->end - group->first > 1);
    for (const struct standing *own = group->first; own < group->end; own++)
        arrived &= own->is_waiting || own->entered >= group->searched;
    return arrived;
}

static bool holds(const struct group *group, int rank)
{
    for (const struct standing *own = group->first; own < group->end; own++)
        if (own->rank == rank)
            return true;
    return group->first->channel && channel_position(group->first->channel, rank) >= 0;
}

/* A wait for a culprit itself, or in a group that all have reached. Returns whether it is one. */
static bool find_root(struct search *search)
{
    struct stall *stall = &search->stall;
    const struct ids *culprits = &stall->culprits;
    int best = -1;
    for (const struct group *group = search->groups; group < search->groups_end; group++) {
        bool is_root = culprits->count ? holds(group, culprits->items[0]) : have_all_arrived(group);
        for (const struct standing *own = group->first; own < group->end; own++) {
            if (!search->nodes[own->rank].is_reached ||
                !has_lasted(own, own->idle, search->model->settings.hang_after / 8))
                continue;
            int score = 8 * (own->awaits_sender ? ids_contain(culprits, own->awaited) : is_root) +
                        4 * !ids_contain(culprits, own->rank) + 2 * (own->operation != NULL) +
                        (own->sequence == group->searched);
            if (score > best || (score == best && own->idle > stall->root.idle))
                stall->root = *own;
            best = MAX(best, score);
        }
    }
    return best >= 8;
}

/* A launcher stops the others once one has given up, so more than a few may just have been cut
 * short. */
static void find_silent(struct stall *stall, const struct testimony *testimony)
{
    for (int i = 0; i < testimony->expected.count; i++)
        if (!ids_contain(&testimony->heard, testimony->expected.items[i]))
            ids_add(&stall->culprits, testimony->expected.items[i]);
    if (stall->culprits.count > MAX(testimony->heard.count / HEARD_FOR_EACH_SILENT, 1) ||
        2 * testimony->heard.count < stall->size)
        ids_free(&stall->culprits);
}

/* The ways to a culprit, the surest first. */
static enum stall_kind name_culprits(struct search *search)
{
    struct stall *stall = &search->stall;
    const struct testimony *testimony = search->testimony;
    if (!stall->culprits.count)
        ids_add_all(&stall->culprits, &stall->unseen);
    if (stall->culprits.count)
        return STALL_ABSENT;
    find_silent(stall, testimony);
    if (stall->culprits.count)
        return STALL_SILENT;
    find_odd(search);
    if (stall->culprits.count)
        return STALL_ODD;
    for (int i = 0; i < stall->waiting.count; i++)
        if (search->nodes[stall->waiting.items[i]].is_behind)
            ids_add(&stall->culprits, stall->waiting.items[i]);
    struct ids behind = stall->culprits;
    stall->culprits = (struct ids){0};
    bool is_stuck = find_root(search) || (!behind.count && !stall->root.channel);
    if (!is_stuck && 2 * behind.count < stall->waiting.count)
        ids_add_all(&stall->culprits, &behind);
    ids_free(&behind);
    return is_stuck ? STALL_ALL_ARRIVED : STALL_CROSSED;
}

static int compare_groups(const struct standing *a, const struct standing *b)
{
    return a->channel ? a->channel != b->channel
                      : strcmp(a->group ? a->group : "", b->group ? b->group : "");
}

static int by_group(const void *left, const void *right)
{
    int order = compare_groups(left, right);
    return order ? order
                 : ((const struct standing *)left)->rank - ((const struct standing *)right)->rank;
}

static void build_graph(struct search *search, const struct standing *sorted, int count)
{
    int size = MAX(search->job->rank_count, search->testimony->size), nodes = 0;
    for (int i = 0; i < count; i++) {
        size = MAX(size, sorted[i].rank + 1);
        nodes = MAX(nodes, sorted[i].awaited + 1);
    }
    search->stall.size = size;
    search->nodes = NEW(struct node, (size_t)MAX(size, nodes));
    search->queue = NEW(int, (size_t)MAX(size, nodes));
    search->groups_end = search->groups = NEW(struct group, (size_t)count);
    for (const struct standing *own = sorted; own < sorted + count; own++) {
        if (own == sorted || compare_groups(own, own - 1) != 0)
            *search->groups_end++ = (struct group){own, own, -INFINITY};
        search->groups_end[-1].end++;
        struct node *node = &search->nodes[own->rank];
        if (has_lasted(own, own->idle, search->model->settings.hang_after / 8) &&
            (!node->wait || own->idle > node->wait->idle))
            *node = (struct node){.wait = own, .group = search->groups_end - 1};
    }
}

void stall_free(struct stall *stall)
{
    ids_free(&stall->culprits);
    ids_free(&stall->waiting);
    ids_free(&stall->unseen);
}

struct stall wait_graph_search(const struct model *model, const struct job *job,
                               const struct testimony *testimony)
{
    struct search search = {.model = model, .job = job, .testimony = testimony};
    size_t count = (size_t)testimony->count;
    if (!count)
        return search.stall;
    /* Counters come channel by channel. */
    struct standing *sorted =
        testimony == &job->counters ? NULL : duplicate(testimony->standings, count, sizeof *sorted);
    if (sorted)
        qsort(sorted, count, sizeof *sorted, by_group);
    build_graph(&search, sorted ? sorted : testimony->standings, testimony->count);
    if (search_from_stuck(&search, false) ||
        (search_from_stuck(&search, true) && is_more_than_idle(&search))) {
        search.stall.kind = name_culprits(&search);
        find_root(&search);
    } else {
        stall_free(&search.stall);
        search_silence(&search);
    }
    free(sorted);
    free(search.groups);
    free(search.nodes);
    free(search.queue);
    return search.stall;
}
