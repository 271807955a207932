/* A node of a Slurm job, through a step inside that job. Where that fails, SSH has its turn. */
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/reach/reach.h"
#include "remote/reach/slurm_step.h"

/* Each step uses up one of the 40,000 that Slurm allows a job. */
#define LONGEST_REST (600 * SECOND)

static bool may_step(const struct reach *reach)
{
    return reach->ways->roster->may_step && !reach->is_named && clock_now() >= reach->detour.until;
}

static struct transport *join_step(struct reach *reach)
{
    const struct reach_settings *settings = reach->ways->settings;
    return transport_slurm_step(&(struct step_request){reach->ways->roster, reach->target.name,
                                                       &settings->probe, reach->detour.failures > 0,
                                                       settings->ssh.timeout / 2});
}

static void spell(const struct reach *reach, const char *command, struct buffer *line)
{
    const struct roster *roster = reach->ways->roster;
    buffer_printf(line, "srun --overlap --mem=0 -N1 -n1 --jobid=%s%s -w %s sh -c ",
                  roster->slurm_job, roster->is_heterogeneous ? " --het-group=0" : "",
                  reach->target.name);
    shell_quote(line, command);
}

static bool take_detour(struct reach *reach, struct transport *transport)
{
    struct detour *detour = &reach->detour;
    if (transport->failure != FAILURE_NEEDS_PROGRAM)
        return false;
    detour->failures = MIN(detour->failures + 1, 10);
    detour->until = clock_now() + MIN(5 * SECOND << detour->failures, LONGEST_REST);
    free(detour->reason);
    detour->reason = duplicate_text(transport->reason);
    return true;
}

const struct way slurm_way = {
    .leads_to = may_step,
    .open = join_step,
    .spell = spell,
    .note_failure = take_detour,
    .service = slurm_steps_service,
    .close = slurm_steps_service,
    .ends_with_job = true,
};
