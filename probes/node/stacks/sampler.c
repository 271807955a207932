/*
 * A host's ranks are read at the same moments. The gaps vary by a fifth: no step time can keep step
 * with that, and it measures a share twice as well as points that are wholly random. A rank's
 * helpers, which are its other threads and its children, are read in turn: seldom, except while the
 * rank waits for one of them.
 */
#include "probes/node/stacks/sampler.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/processes/environment.h"
#include "probes/node/stacks/inferior.h"

enum { MOST_CHILDREN = 128, GENERATIONS = 3, HELPERS_WHILE_AWAITED = 2, TURNS_PER_HELPER = 16 };

enum { MOST_CHANGE_BYTES = 2048, PACER_SAMPLES = 3, FASTEST_PACED_RATE = 50 };

struct counts {
    struct count {
        uint16_t stack;
        uint32_t samples;
    } * items;
    int count;
};

struct child {
    struct inferior inferior;
    bool is_due; /* for an update, which is put off until its turn */
};

struct rank {
    struct inferior inferior;
    struct child *children;
    int child_count;
    unsigned turns, next_helper;
    int64_t counted_since;
    struct counts own, helpers;
    uint32_t unread;
    uint16_t last_stack;
    int64_t still_since, last_seen_at;
    struct buffer changes; /* when its stack changed, and to which */
    int64_t changed_at;
    uint16_t changed_to;
};

static struct rank *ranks;
static int rank_count;
static struct walk walk;

/* Returns the walk's stack, or 0. */
static uint16_t name_walk(void)
{
    uint16_t stack = 0;
    for (int i = walk.depth - 1; i >= 0; i--)
        if (!walk.frames[i].function || !(stack = names_add_stack(stack, walk.frames[i])))
            return 0;
    return stack;
}

static uint16_t count_walk(struct counts *counts)
{
    uint16_t stack = name_walk();
    int at = 0;
    while (at < counts->count && counts->items[at].stack != stack)
        at++;
    if (stack && at == counts->count)
        PUSH(counts->items, counts->count, (struct count){.stack = stack});
    if (stack)
        counts->items[at].samples++;
    return stack;
}

static void sample_helper(struct rank *rank, int64_t now)
{
    int threads = MAX(rank->inferior.threads.count - 1, 0), count = threads + rank->child_count;
    if (!count)
        return;
    int turn = (int)(rank->next_helper++ % (unsigned)count);
    struct child *child = turn < threads ? NULL : &rank->children[turn - threads];
    if (child && child->is_due) {
        inferior_update(&child->inferior);
        child->is_due = false;
    }
    if (!inferior_walk(child ? &child->inferior : &rank->inferior, child ? 0 : turn + 1, now,
                       &walk) ||
        !walk.depth)
        return;
    walk.frames[walk.depth++] =
        (struct frame){.function = names_add(child ? FRAME_CHILD : FRAME_THREAD)};
    count_walk(&rank->helpers);
}

static void note_stack(struct rank *rank, uint16_t stack, int64_t now)
{
    if (!stack)
        return;
    if (stack != rank->last_stack)
        rank->still_since = now;
    rank->last_stack = stack;
    rank->last_seen_at = now;
    if (stack == rank->changed_to || rank->changes.length >= MOST_CHANGE_BYTES)
        return;
    buffer_put_uint(&rank->changes, (uint64_t)(now / 1000 - rank->changed_at));
    buffer_put_uint(&rank->changes, stack);
    rank->changed_at = now / 1000;
    rank->changed_to = stack;
}

/* Its stacks tell the step time of a job with no hooks, and that takes more samples than shares. */
static struct rank *pacer(void)
{
    return ranks && rank_count && ranks->inferior.attachment == ATTACHED &&
                   board->stack_rate <= FASTEST_PACED_RATE &&
                   !pid_list_has(&board->counting, ranks->inferior.pid)
               ? ranks
               : NULL;
}

/* Returns whether it waits for a helper. */
static bool sample_rank(struct rank *rank, int64_t now)
{
    uint16_t stack = inferior_walk_main(&rank->inferior, now, &walk) ? count_walk(&rank->own) : 0;
    rank->unread += !stack;
    note_stack(rank, stack, now);
    return stack &&
           stack_file_blocks(names_text(walk.frames[walk.depth > 1 && !walk.frames[0].file].file));
}

static void sample_all(void)
{
    int64_t now = clock_now();
    bool awaits[STACK_RANKS] = {0};
    for (int r = 0; r < rank_count; r++)
        awaits[r] = ranks[r].inferior.attachment == ATTACHED && sample_rank(&ranks[r], now);
    for (int r = 0; r < rank_count; r++) {
        int helpers = awaits[r] ? HELPERS_WHILE_AWAITED : ranks[r].turns++ % TURNS_PER_HELPER == 0;
        while (helpers-- > 0 && ranks[r].inferior.attachment == ATTACHED)
            sample_helper(&ranks[r], now);
    }
}

/* Only a main thread's children: reading those of every thread would cost more than the stacks. */
static void list_children(pid_t parent, int generations, pid_t *pids, int *count)
{
    char name[48], *end;
    struct buffer text = {0};
    snprintf(name, sizeof name, "task/%d/children", (int)parent);
    process_read_file(parent, name, &text, 4096);
    for (const char *at = buffer_text(&text); *count < MOST_CHILDREN; at = end) {
        pid_t pid = (pid_t)strtol(at, &end, 10);
        if (pid <= 0)
            break;
        if (pid_list_has(&board->ranks, pid))
            continue;
        pids[(*count)++] = pid;
        if (generations > 1)
            list_children(pid, generations - 1, pids, count);
    }
    buffer_free(&text);
}

static void free_children(struct rank *rank)
{
    for (int i = 0; i < rank->child_count; i++)
        inferior_free(&rank->children[i].inferior);
    free(rank->children);
}

static void update_rank(struct rank *rank)
{
    pid_t pids[MOST_CHILDREN];
    int count = 0;
    inferior_update(&rank->inferior);
    if (rank->inferior.attachment == ATTACHED)
        list_children(rank->inferior.pid, GENERATIONS, pids, &count);
    struct child *children = NEW(struct child, (size_t)count);
    for (int i = 0; i < count; i++) {
        children[i] = (struct child){inferior_new(pids[i]), true};
        for (int old = 0; old < rank->child_count; old++) {
            if (rank->children[old].inferior.pid == pids[i]) {
                children[i].inferior = rank->children[old].inferior;
                rank->children[old].inferior = inferior_new(0);
            }
        }
    }
    free_children(rank);
    rank->children = children;
    rank->child_count = count;
}

static void follow_the_board(void)
{
    for (int r = rank_count - 1; r >= 0; r--) {
        if (pid_list_has(&board->ranks, ranks[r].inferior.pid))
            continue;
        inferior_free(&ranks[r].inferior);
        free_children(&ranks[r]);
        free(ranks[r].own.items);
        free(ranks[r].helpers.items);
        buffer_free(&ranks[r].changes);
        ranks[r] = ranks[--rank_count];
    }
    for (int i = 0; i < board->ranks.count && rank_count < STACK_RANKS; i++) {
        pid_t pid = board->ranks.pids[i];
        int r = 0;
        while (r < rank_count && ranks[r].inferior.pid != pid)
            r++;
        if (r < rank_count)
            continue;
        PUSH(ranks, rank_count, (struct rank){.inferior = inferior_new(pid)});
        update_rank(&ranks[r]);
        ranks[r].counted_since = clock_now();
    }
}

/* Samples until the console asks for the counts. */
static void sample_meanwhile(int socket)
{
    static int64_t due, pacer_due;
    static uint64_t chance;
    for (struct pollfd asked = {.fd = socket, .events = POLLIN};;) {
        int64_t now = clock_now(), period = SECOND / MAX(board->stack_rate, 1);
        if (now >= due) {
            follow_the_board();
            sample_all();
            chance = hash_number(chance, (uint64_t)now);
            /* Samples that fell due while it could not run are not made up for. */
            due = MAX(due, now - period / 2) + period / 5 * 4 +
                  (int64_t)((chance >> 16) % (uint64_t)(period / 5 * 2));
            now = clock_now();
            pacer_due = now + period / PACER_SAMPLES;
        } else if (now >= pacer_due && pacer()) {
            if (inferior_walk_main(&pacer()->inferior, now, &walk))
                note_stack(pacer(), name_walk(), now);
            pacer_due = now + period / PACER_SAMPLES;
        }
        int64_t left = MAX((pacer() && pacer_due < due - period / 8 ? pacer_due : due) - now, 0);
        struct timespec timeout = {left / SECOND, left % SECOND};
        /* With no ranks it sleeps, once it has waited for the first scan of the processes. */
        bool is_needed = rank_count || !board->has_scanned || board->ranks.count;
        if (ppoll(&asked, 1, is_needed && board->stack_rate ? &timeout : NULL, NULL) > 0)
            return;
    }
}

static void put_counts(struct buffer *payload, struct counts *counts)
{
    buffer_put_uint(payload, (uint64_t)counts->count);
    for (int i = 0; i < counts->count; i++) {
        buffer_put_uint(payload, counts->items[i].stack);
        buffer_put_uint(payload, counts->items[i].samples);
    }
    counts->count = 0;
}

static void send_counts(struct probe *probe, bool costly_too)
{
    int64_t now = clock_now();
    names_send_new(probe);
    bool is_renumbered = names_make_room();
    if (is_renumbered)
        code_forget();
    for (struct rank *rank = ranks; rank < ranks + rank_count; rank++) {
        buffer_put_uint(&probe->payload, (uint64_t)rank->inferior.pid);
        buffer_put_string(&probe->payload, rank->inferior.problem);
        buffer_put_uint(&probe->payload, (uint64_t)(now - rank->counted_since));
        buffer_put_uint(&probe->payload, rank->unread);
        buffer_put_uint(&probe->payload, rank->last_stack);
        buffer_put_uint(&probe->payload, (uint64_t)(rank->last_seen_at - rank->still_since));
        put_counts(&probe->payload, &rank->own);
        put_counts(&probe->payload, &rank->helpers);
        buffer_append(&probe->payload, rank->changes.data, rank->changes.length);
        buffer_clear(&rank->changes);
        rank->changed_at = 0;
        record_put(&probe->out, RECORD_STACK_COUNTS,
                   &probe->payload); /* sent with the round's end */
        rank->counted_since = now;
        rank->unread = 0;
        rank->last_stack = is_renumbered ? 0 : rank->last_stack;
        if (costly_too || !rank->inferior.was_read)
            update_rank(rank);
    }
}

struct worker stack_worker = {.read = send_counts, .meanwhile = sample_meanwhile};

void sampler_configure(struct cursor *settings)
{
    uint64_t rate = cursor_uint(settings);
    board->stack_rate = (int)MIN(rate, STACK_FASTEST_RATE);
    stack_worker.costly_period = rate ? 2 * SECOND : 0;
    if (!rate)
        worker_stop(&stack_worker);
}
