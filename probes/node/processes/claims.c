/* Finds the ranks of a job that has no counter files. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/identity.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "probes/node/numbers.h"
#include "probes/node/processes/environment.h"
#include "probes/node/processes/processes.h"
#include "probes/node/worker.h"

enum { MOST_ANCESTORS = 32 };

/* "VLLM::Worker_DP0_TP3" and "sglang::scheduler_TP0". The title has overwritten their variables. */
static bool read_title(const struct process *process, const char *title, struct claim *claim)
{
    const char *kind = strstr(title, "::Worker")                      ? "vllm"
                       : text_starts_with(title, "sglang::scheduler") ? "sglang"
                                                                      : NULL;
    if (!kind || strstr(title, "::") > title + strcspn(title, " /"))
        return false;
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    double tensor = number_after(title, "_TP"), data = number_after(title, "_DP");
    snprintf(claim->job, sizeof claim->job, "%s-%s-%d", kind, host, (int)process->stat.parent);
    claim->rank = number_as_index(!isnan(tensor) ? tensor : !isnan(data) ? data : 0) % 4096;
    claim->stage = number_as_index(number_after(title, "_PP")) % 256;
    claim->title = hash_bytes(HASH_START, title, strlen(title));
    return claim->rank >= 0;
}

static bool read_variables(struct process *process, struct claim *claim)
{
    struct environment environment = environment_read(process->pid);
    process->is_hidden = environment.is_hidden;
    bool found = identity_launched_rank(environment.variables, &claim->rank, &claim->size) &&
                 !environment_is_foreign(&environment);
    identity_job_name(environment.variables, claim->job, sizeof claim->job);
    claim->restart = identity_restart_count(environment.variables);
    environment_free(&environment);
    return found;
}

void claims_read(struct process *process)
{
    struct buffer command = {0};
    struct claim claim = {.stage = -1};
    process_read_file(process->pid, "cmdline", &command, 4096);
    bool found =
        read_title(process, buffer_text(&command), &claim) || read_variables(process, &claim);
    process->is_helper =
        text_starts_with(process->stat.name, "pt_data") ||
        (command.length && memmem(command.data, command.length, "from multiprocessing", 20));
    free(process->claim);
    process->claim = found ? duplicate(&claim, 1, sizeof claim) : NULL;
    buffer_free(&command);
}

static bool claim_the_same(const struct process *a, const struct process *b)
{
    return a->claim && b->claim && a->claim->rank == b->claim->rank &&
           a->claim->size == b->claim->size && a->user == b->user &&
           a->claim->restart == b->claim->restart && a->claim->title == b->claim->title &&
           strcmp(a->claim->job, b->claim->job) == 0;
}

/* Failing all else the largest wins: a shell or a profiler around a rank is small beside it. */
static double standing_of(const struct process_table *table, const struct process *process)
{
    const struct process *parent = process_table_find(table, process->stat.parent);
    bool is_helper =
        process->is_helper || (process->stat.is_fork && parent && claim_the_same(process, parent));
    return (pid_list_has(&board->counting, process->pid) * 4 +
            pid_list_has(&board->holding, process->pid) * 2 + !is_helper) *
               1e15 +
           (double)process->stat.resident_pages * (process->was_reported ? 2 : 1);
}

/* srun gives torchrun a rank, and torchrun gives its workers others: the outer one is no rank. */
static void drop_launchers(struct process_table *table, const struct process *process)
{
    const struct process *above = process;
    for (int depth = 0;
         depth < MOST_ANCESTORS && (above = process_table_find(table, above->stat.parent));
         depth++) {
        bool is_launcher = above->is_rank && !claim_the_same(above, process) &&
                           !pid_list_has(&board->holding, above->pid);
        for (int i = 0; is_launcher && i < table->count; i++)
            table->items[i].is_rank &= !claim_the_same(&table->items[i], above);
    }
}

void claims_choose_ranks(struct process_table *table)
{
    struct process *end = table->items + table->count;
    for (struct process *process = table->items; process < end; process++) {
        const struct process *parent = process_table_find(table, process->stat.parent);
        bool shares_claim = parent && claim_the_same(process, parent);
        /* A fork has its parent's variables, so this parent is not the one that it came from. */
        bool is_orphan =
            process->stat.is_fork && process->claim && !process->claim->title && !shares_claim;
        process->has_served =
            (process->is_helper || process->stat.is_fork) &&
            (process->has_served || is_orphan || (shares_claim && parent->was_reported)) &&
            !pid_list_has(&board->counting, process->pid) &&
            !pid_list_has(&board->holding, process->pid);
        process->is_rank = process->claim && process->stat.state != 'Z' && !process->has_served;
    }
    for (const struct process *process = table->items; process < end; process++)
        if (process->claim)
            drop_launchers(table, process);
    for (struct process *process = table->items; process < end; process++) {
        if (!process->claim)
            continue;
        for (struct process *other = process + 1; process->is_rank && other < end; other++) {
            bool is_twin = process->claim->title && other->stat.parent == process->stat.parent;
            if (other->is_rank && !is_twin && claim_the_same(process, other))
                (standing_of(table, other) > standing_of(table, process) ? process : other)
                    ->is_rank = false;
        }
        /* An interactive shell under srun is a job of one. */
        if (process->is_rank && process->claim->size == 1 &&
            !pid_list_has(&board->holding, process->pid))
            process->is_rank = false;
    }
}

struct claim claims_resolve(const struct process_table *table, const struct process *process)
{
    struct claim claim = *process->claim;
    int width = 0, twins = 0;
    for (const struct process *other = table->items;
         claim.title && other < table->items + table->count; other++) {
        if (other->is_rank && strcmp(other->claim->job, claim.job) == 0) {
            width = MAX(width, other->claim->rank + 1);
            twins += other < process && other->claim->title == claim.title;
        }
    }
    claim.rank += width * MAX(claim.stage, 0);
    if (twins) /* one parent has started several instances */
        snprintf(claim.job + strlen(claim.job), sizeof claim.job - strlen(claim.job), ".%d", twins);
    return claim;
}
