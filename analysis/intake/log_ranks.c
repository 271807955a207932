/*
 * Gives messages their global ranks, and makes standings of those that tell of waits. A local rank,
 * a task or a member of a group is taken for a rank only where the log itself shows that it is one.
 */
#include <stdio.h>
#include <string.h>

#include "analysis/intake/intake.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"

enum { NO_OFFSET = INT32_MIN, MANY_OFFSETS = INT32_MIN + 1, FEWEST_ON_A_HOST = 4 };

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void note_offset(int *offset, int own)
{
    *offset = *offset == NO_OFFSET || *offset == own ? own : MANY_OFFSETS;
}

static int by_launcher(const void *left, const void *right)
{
    const struct message *a = *(struct message *const *)left, *b = *(struct message *const *)right;
    return a->file != b->file   ? a->file - b->file
           : a->task != b->task ? a->task - b->task
                                : a->line - b->line;
}

/* What one torchrun wrote, in one file or as one task, maps local ranks and pids to ranks. */
static void place_launched(struct job_log *log, struct message **first, struct message **end,
                           int *job_offset)
{
    struct ids pids = {0};
    const char *host = NULL;
    int offset = NO_OFFSET;
    bool has_one_host = true;
    for (struct message **at = first; at < end; at++) {
        const struct message *own = *at;
        enum message_role role = own->meaning->role;
        if (own->rank >= 0 && own->local_rank >= 0)
            note_offset(&offset, own->rank - own->local_rank);
        if (own->pid >= 0 && (role == SAYS_EXIT || role == SAYS_STOPPED) &&
            own->age == MESSAGE_LAST)
            ids_add(&pids, own->pid);
        if (role == SAYS_EXIT && own->pid >= 0 && own->host) {
            has_one_host &= !host || strcmp(host, own->host) == 0;
            host = own->host;
        }
    }
    if (offset != NO_OFFSET)
        note_offset(job_offset, offset);
    for (struct message **at = first; offset >= 0 && has_one_host && at < end; at++) {
        struct message *own = *at;
        if (own->rank < 0 && own->local_rank >= 0 && own->local_rank + offset < LIMIT_RANKS)
            own->rank = own->local_rank + offset;
    }
    /* After a restart there are more pids than ranks, but never more than the summary has failures.
     */
    int exits = 0;
    for (struct message **at = first; at < end; at++)
        exits += (*at)->meaning->role == SAYS_EXIT && (*at)->pid >= 0 && (*at)->rank >= 0 &&
                 !(*at)->host;
    for (int i = 0;
         offset >= 0 && has_one_host && !exits && i < pids.count && offset + i < LIMIT_RANKS; i++)
        ids_add(&log->timeouts.expected, offset + i);
    ids_free(&pids);
}

static int by_pid(const void *left, const void *right)
{
    const struct message *a = *(struct message *const *)left, *b = *(struct message *const *)right;
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid) : b->rank - a->rank;
}

/* NCCL and the kernel name a process by its pid. In containers, pids repeat from host to host. */
static void place_by_pid(struct message **all, int count)
{
    qsort(all, (size_t)count, sizeof(struct message *), by_pid);
    for (int first = 0, end = 0; first < count; first = end) {
        const struct message *known = all[first];
        bool is_sure = known->pid >= 0 && known->rank >= 0;
        for (; end < count && all[end]->pid == known->pid; end++)
            is_sure &= (all[end]->rank < 0 || all[end]->rank == known->rank) &&
                       (!all[end]->host || !known->host ||
                        strncmp(all[end]->host, known->host, strcspn(known->host, ".")) == 0);
        for (int i = first; is_sure && i < end; i++)
            all[i]->rank = known->rank;
    }
}

/* Tasks are ranks where no torchrun stands between, and they are MPI's or a line shows it. */
static void place_tasks(struct job_log *log)
{
    bool agree = log->has_mpi_tasks;
    EACH_MESSAGE (own, log) {
        if (own->meaning->role == SAYS_STOPPED || own->local_rank >= 0 ||
            (own->task >= 0 && own->rank >= 0 && own->task != own->rank))
            return;
        agree |= own->task > 0 && own->task == own->rank;
    }
    /* Without labels: several tasks on one host are no launchers of their own. */
    const struct message *last = NULL;
    EACH_MESSAGE (own, log) {
        if (own->meaning->role != SAYS_EXIT || !own->host)
            continue;
        agree |= last && last->task != own->task && strcmp(last->host, own->host) == 0;
        last = own;
    }
    EACH_MESSAGE (own, log)
        own->rank = agree && own->rank < 0 ? own->task : own->rank;
}

/* HCCL names a lost device by its host. The host of a group's root has the group's tag. */
static void place_devices(struct job_log *log)
{
    struct ids writers = {0};
    EACH_MESSAGE (lost, log) {
        if (lost->meaning->role != SAYS_PEER_LOST || !lost->host || !lost->device || writers.count)
            continue;
        bool are_devices_ranks = true;
        EACH_MESSAGE (own, log) {
            if (own->meaning->role != SAYS_WAIT)
                continue;
            are_devices_ranks &= own->device && strtol(own->device, NULL, 10) == own->rank &&
                                 same_text(own->peer, lost->host);
            ids_add(&writers, own->rank);
        }
        long device = strtol(lost->device, NULL, 10);
        if (are_devices_ranks && writers.count > 1 && device >= 0 && device < LIMIT_RANKS &&
            !ids_contain(&writers, (int)device))
            lost->rank = (int)device;
    }
    ids_free(&writers);
}

static bool is_standing(const struct message *message)
{
    return message->age == MESSAGE_LAST &&
           (message->meaning->role == SAYS_WAIT || message->meaning == &meaning_dump_signal);
}

/*
 * Old releases give only the rank within the group. Those are taken for the job's where no line has
 * a global rank, each comes once, and they are all from 0 up or are those that the launcher lists.
 */
static void place_members(struct job_log *log)
{
    struct ids members = {0}, aborted = {0};
    bool are_ranks = !log->is_folded, is_default = true;
    EACH_MESSAGE (own, log) {
        if (own->meaning->role == SAYS_EXIT && own->rank >= 0 && own->code == -6)
            ids_add(&aborted, own->rank);
        if (!is_standing(own) || own->member < 0)
            continue;
        if (own->rank < 0 && same_text(own->group, "0"))
            own->rank = own->member;
        are_ranks &=
            own->rank < 0 ? !own->group : own->rank == own->member && same_text(own->group, "0");
        is_default &= own->awaited >= 0 && !own->member;
        are_ranks &= !own->operation || own->awaited >= 0 || !ids_contain(&members, own->member);
        if (own->operation)
            ids_add(&members, own->member);
    }
    bool are_listed = aborted.count > 0;
    for (int i = 0; i < aborted.count; i++)
        are_listed &= ids_contain(&members, aborted.items[i]);
    bool are_all = members.count > 1 && members.items[members.count - 1] == members.count - 1 &&
                   !aborted.count;
    EACH_MESSAGE (own, log)
        if (are_ranks && (are_listed || are_all || is_default) && is_standing(own) && own->rank < 0)
            own->rank = own->member;
    ids_free(&members);
    ids_free(&aborted);
}

static char *copy_of(const char *text)
{
    return text ? duplicate_text(text) : NULL;
}

static int by_rank(const void *left, const void *right)
{
    const struct message *a = *(struct message *const *)left, *b = *(struct message *const *)right;
    return a->rank != b->rank   ? a->rank - b->rank
           : a->file != b->file ? a->file - b->file
                                : a->line - b->line;
}

/* A timeout has the operation, and the rank's next line has the group. */
static const struct message *partner_of(struct message **first, struct message **end,
                                        const struct message *own)
{
    for (struct message **at = first; at < end && at < first + 64; at++)
        if (is_standing(*at) && (*at)->sequence == own->sequence &&
            (own->group ? !(*at)->group && (*at)->operation : (*at)->group != NULL))
            return *at;
    return NULL;
}

static void add_standing(struct job_log *log, const struct message *own,
                         const struct message *partner, int usual_size)
{
    const struct message *timeout = own->operation ? own : partner;
    struct buffer operation = {0}, group = {0};
    bool is_waiting = own->meaning->role == SAYS_WAIT || !isnan(own->sequence);
    bool counts_as_job = own->member < 0 || own->member == own->rank;
    if (timeout)
        buffer_printf(&operation, "%s", timeout->operation);
    if (timeout && timeout->code && timeout->code != usual_size && usual_size &&
        strcmp(timeout->operation, "ALLREDUCE") == 0)
        buffer_printf(&operation, " of %d elements", timeout->code);
    if (own->group ||
        !counts_as_job) /* members that are numbered differently are in different groups */
        buffer_printf(&group, own->group ? "%s" : "%swith rank %d", own->group ? own->group : "",
                      own->rank);
    bool has_no_number = isnan(own->sequence) && timeout && own->member >= 0 && own->awaited < 0;
    testimony_add(&log->timeouts,
                  (struct standing){.rank = own->rank,
                                    .awaited = own->member == own->rank ? own->awaited : -1,
                                    .group = copy_of(group.data),
                                    .operation = copy_of(operation.data),
                                    .entered = own->entered,
                                    .sequence = has_no_number ? 0 : own->sequence,
                                    .is_heard = true,
                                    .is_waiting = is_waiting});
    buffer_free(&operation);
    buffer_free(&group);
}

/* The size that most all-reduces have, by Boyer and Moore's vote. */
static int usual_size_of(const struct job_log *log)
{
    int size = 0, lead = 0;
    EACH_MESSAGE (own, log) {
        if (!is_standing(own) || !same_text(own->operation, "ALLREDUCE"))
            continue;
        size = lead ? size : own->code;
        lead += size == own->code ? 1 : -1;
    }
    return size;
}

static void add_standings(struct job_log *log, struct message **all, int count)
{
    int usual_size = usual_size_of(log);
    qsort(all, (size_t)count, sizeof(struct message *), by_rank);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end]->rank == all[first]->rank)
            end++;
        for (int i = first; all[first]->rank >= 0 && i < end; i++) {
            const struct message *own = all[i],
                                 *partner = is_standing(own)
                                                ? partner_of(all + first, all + end, own)
                                                : NULL;
            if (is_standing(own) && (own->group || !partner))
                add_standing(log, own, partner, usual_size);
            else if ((own->age == MESSAGE_LAST && own->meaning->role == SAYS_FOLLOWS) ||
                     (own->meaning->role == SAYS_EXIT &&
                      own->code == -6)) /* as its watchdog would */
                ids_add(&log->timeouts.heard, own->rank);
        }
    }
}

/* What over half of the stacks have as their text or their operation, or NULL. */
static const char *usual_of_stacks(const struct job_log *log, bool by_text, int *agreeing)
{
    const char *usual = NULL;
    int lead = 0, count = 0;
    for (int pass = 0; pass < 2; pass++) {
        *agreeing = count = 0;
        EACH_MESSAGE (own, log) {
            if (own->meaning != &meaning_stack)
                continue;
            const char *place = by_text ? own->text : own->operation;
            usual = lead || pass ? usual : place;
            lead += same_text(place, usual) ? 1 : -1;
            *agreeing += same_text(place, usual);
            count++;
        }
    }
    return 2 * *agreeing > count ? usual : NULL;
}

/*
 * A stack waits if it is in a collective, or where most are. One dump cannot tell a hang from work,
 * so they stand only where a few are somewhere else than all the others.
 */
static void add_stacks(struct job_log *log)
{
    struct ids ranks = {0};
    int count = 0, free_ranks = 0, alike, in_one_operation;
    const char *usual = usual_of_stacks(log, true, &alike),
               *operation = usual_of_stacks(log, false, &in_one_operation);
    EACH_MESSAGE (own, log) {
        if (own->meaning != &meaning_stack)
            continue;
        count++;
        free_ranks += !own->operation && !(usual && same_text(own->text, usual));
        if (own->rank >= 0)
            ids_add(&ranks, own->rank);
    }
    bool stand_out = free_ranks ? count > 1 && (free_ranks == 1 || 4 * free_ranks <= count)
                                : operation && count >= 4 && in_one_operation == count - 1;
    EACH_MESSAGE (own, log) {
        if (own->meaning != &meaning_stack || !stand_out || ranks.count != count)
            continue;
        bool is_waiting = own->operation || (usual && same_text(own->text, usual));
        testimony_add(&log->timeouts, (struct standing){.rank = own->rank,
                                                        .awaited = -1,
                                                        .group = duplicate_text(""),
                                                        .operation = copy_of(own->operation),
                                                        .entered = is_waiting - 1,
                                                        .is_heard = true,
                                                        .is_waiting = is_waiting});
        snprintf(log->timeouts.source, sizeof log->timeouts.source, "their stacks");
    }
    ids_free(&ranks);
}

/* No host holds part of such a block, so where some of its ranks were read, all were. */
static void expect_neighbours(struct testimony *timeouts)
{
    const struct ids *heard = &timeouts->heard;
    int size = MAX(timeouts->size, heard->count ? heard->items[heard->count - 1] + 1 : 0);
    for (int i = 1; i < heard->count; i++) {
        int block = heard->items[i] / FEWEST_ON_A_HOST * FEWEST_ON_A_HOST;
        for (int rank = block;
             heard->items[i - 1] >= block && rank < MIN(block + FEWEST_ON_A_HOST, size); rank++)
            ids_add(&timeouts->expected, rank);
    }
}

/* Where all waits are in smaller groups, keeps the ranks that their members' numbers point to. */
static void expect_only_members(struct job_log *log)
{
    struct ids members = {0};
    const struct message *last = NULL;
    bool is_in_job = log->dumps.count > 0;
    EACH_MESSAGE (own, log) {
        if (!is_standing(own) || own->meaning->role != SAYS_WAIT || own->rank < 0)
            continue;
        is_in_job |= own->member < 0 || own->member == own->rank;
        if (last && own->group && same_text(own->group, last->group) &&
            own->member != last->member) {
            int stride = (own->rank - last->rank) / (own->member - last->member);
            for (int member = 0;
                 stride > 0 && member <= MIN(MAX(own->member, last->member) + 1, 512); member++)
                ids_add(&members, (int)MIN(own->rank + (int64_t)(member - own->member) * stride,
                                           LIMIT_RANKS));
        }
        last = own->group ? own : last;
    }
    struct ids *expected = &log->timeouts.expected;
    int kept = 0;
    for (int i = 0; i < expected->count; i++)
        if (is_in_job || ids_contain(&members, expected->items[i]))
            expected->items[kept++] = expected->items[i];
    expected->count = kept;
    ids_free(&members);
}

void intake_settle_log(struct job_log *log, int size)
{
    if (log->is_settled)
        return;
    log->is_settled = true;
    struct testimony *timeouts = &log->timeouts;
    testimony_free(timeouts);
    int count = log->message_count, offset = NO_OFFSET;
    struct message **all = NEW(struct message *, (size_t)count);
    for (int i = 0; i < count; i++)
        all[i] = &log->messages[i];
    qsort(all, (size_t)count, sizeof(struct message *), by_launcher);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end]->file == all[first]->file &&
               all[end]->task == all[first]->task)
            end++;
        place_launched(log, all + first, all + end, &offset);
    }
    place_by_pid(all, count);
    place_tasks(log);
    place_members(log);
    place_devices(log);
    add_standings(log, all, count);
    free(all);
    snprintf(timeouts->source, sizeof timeouts->source, "%s",
             log->dumps.count ? log->dumps.source : "the timeouts in its log");
    add_stacks(log);
    log->has_dumps = log->dumps.count > 0;
    for (const struct standing *own = log->dumps.standings;
         own && own < log->dumps.standings + log->dumps.count; own++) {
        struct standing copy = *own;
        copy.group = copy_of(own->group);
        copy.operation = copy_of(own->operation);
        copy.code = copy_of(own->code);
        testimony_add(timeouts, copy);
    }
    timeouts->size = MAX(MAX(log->size, log->dumps.size), size);
    ids_add_all(&timeouts->expected, &log->ranks_read);
    for (int i = 0; offset >= 0 && i < log->local_ranks_read.count; i++)
        ids_add(&timeouts->expected, MIN(offset + log->local_ranks_read.items[i], LIMIT_RANKS - 1));
    if (timeouts->expected.count)
        timeouts->size =
            MAX(timeouts->size, timeouts->expected.items[timeouts->expected.count - 1] + 1);
    expect_neighbours(timeouts);
    expect_only_members(log);
    if (log->is_folded)
        ids_free(&timeouts->expected);
}
