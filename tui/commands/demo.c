#include <errno.h>
#include <string.h>

#include "tui/commands/commands.h"
#include "tui/commands/demo_job.h"
#include "tui/commands/monitor.h"

static void move_fault(void *context)
{
    struct demo_job *job = context;
    job->fault->rank = (job->fault->rank + 1) % job->size;
    job->fault->starts = 0;
}

static void clear_fault(void *context)
{
    ((struct demo_job *)context)->fault->rank = -1;
}

static int run_demo(struct options *options)
{
    int size = options->demo_ranks;
    int slow_rank =
        options->demo_slow_rank == DEMO_DEFAULT_RANK ? size / 2 : options->demo_slow_rank;
    if (options->operands.count)
        return complain("demo runs on this machine and takes no '%s': see ranktop demo --help",
                        options->operands.items[0]);
    if (slow_rank >= size)
        return complain("--slow-rank %d is not among ranks 0 to %d: lower it, or raise --ranks",
                        slow_rank, size - 1);
    static const struct extension_key keys[] = {
        {'f', "move fault", "slow the next rank", move_fault},
        {'x', "clear fault", "make every rank healthy", clear_fault},
    };
    options->cluster.only_counters = options->cluster.roster.only_here = true;
    struct demo_job job;
    int code;
    if (!demo_job_start(&job, size, slow_rank, (options->slowdown ? options->slowdown : 50)))
        code = complain("cannot start the demo's job: %s", strerror(errno));
    else
        code = watch_or_report(
            options,
            &(struct screen_extension){.keys = keys, .count = COUNT_OF(keys), .context = &job},
            10 * SECOND);
    demo_job_stop(&job);
    return code;
}

const struct command demo_command = {
    .name = "demo",
    .bit = FOR_DEMO,
    .operands = "",
    .summary = "run a small job here, slow one rank and watch it",
    .example = "demo --ranks 16 --slow-rank 5",
    .page = "ranktop-screen",
    .run = run_demo,
};
