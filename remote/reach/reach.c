#include "remote/reach/reach.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/reach/slurm_step.h"
#include "remote/ssh/jump.h"
#include "remote/ssh/secrets.h"

/* Each step uses up one of the 40,000 that Slurm allows a job. */
#define LONGEST_STEP_REST (600 * SECOND)

bool reach_check(const struct reach_settings *settings, const struct roster *roster,
                 struct buffer *error)
{
    bool names_host = settings->exec && strstr(settings->exec, "{}");
    if (names_host && !roster->hosts.count && !roster->may_change)
        buffer_printf(error, "--exec has {} for a host, but none is named");
    else if (settings->exec && !names_host && (roster->hosts.count > 1 || roster->may_change))
        buffer_printf(error, "--exec would reach the same place for every host: put {} where the "
                             "host's name goes");
    return !error->length && bootstrap_check(&settings->probe, error) &&
           ssh_options_check(&settings->ssh, error);
}

static struct transport *run(struct strings *command, transport_explainer *explain)
{
    struct transport *transport = transport_process(command, explain);
    strings_free(command);
    return transport;
}

static struct transport *run_script(const char *script, transport_explainer *explain)
{
    struct strings command = {0};
    strings_add_words(&command, "/bin/sh -c");
    strings_add(&command, script);
    return run(&command, explain);
}

static struct transport *run_template(const char *template, const char *host)
{
    struct buffer script = {0};
    /* A host's name holds nothing that a shell would act on, even inside the user's quotes. */
    for (const char *at; (at = strstr(template, "{}")); template = at + 2)
        buffer_printf(&script, "%.*s%s", (int)(at - template), template, host);
    buffer_printf(&script, "%s sh", template);
    struct transport *transport = run_script(script.data, transport_explain_end);
    buffer_free(&script);
    return transport;
}

/* The command goes on standard input, since some programs parse their arguments again. */
static struct transport *open_by_program(const struct reach *reach)
{
    const struct ways *ways = reach->ways;
    struct transport *transport;
    if (ways->settings->exec) {
        transport =
            run_template(ways->settings->exec, reach->target.name ? reach->target.name : "");
    } else {
        struct strings command = kube_command(ways->kube, "exec -i", reach->target.name);
        strings_add_words(&command, "-- sh");
        transport = run(&command, transport_explain_end);
    }
    buffer_printf(&transport->to_send, "%s\n", ways->command);
    return transport;
}

static void choose_way(struct reach *reach)
{
    const struct ways *ways = reach->ways;
    if (ways->settings->exec || (ways->kube->selector && !reach->is_named))
        reach->way = WAY_PROGRAM;
    else if (ways->roster->may_step && !reach->is_named && clock_now() >= reach->next_step_at)
        reach->way = WAY_STEP;
    else
        reach->way = WAY_SSH;
}

struct transport *reach_open(struct reach *reach)
{
    const struct ways *ways = reach->ways;
    const struct reach_settings *settings = ways->settings;
    if (!reach->target.name && !settings->exec)
        return run_script(ways->command, NULL);
    if (!reach->way)
        choose_way(reach);
    if (reach->way == WAY_PROGRAM)
        return gate_enter(&reach->place, GATE_PROGRAM) ? open_by_program(reach) : NULL;
    if (reach->way == WAY_SSH)
        return ssh_login_advance(&reach->ssh, &settings->ssh, &reach->target, ways->command);
    return transport_slurm_step(&(struct step_request){ways->roster, reach->target.name,
                                                       &settings->probe, reach->step_failures > 0,
                                                       settings->ssh.timeout / 2});
}

void reach_service(struct reach *reach)
{
    gate_expire(&reach->place);
    gate_expire(&reach->ssh.place);
}

void reach_note_success(struct reach *reach, const struct transport *transport)
{
    gate_leave(&reach->place);
    if (reach->way == WAY_SSH)
        ssh_login_note_success(&reach->ssh, transport);
    else
        reach_forget(reach);
}

bool reach_note_failure(struct reach *reach, struct transport *transport)
{
    if (reach->way == WAY_STEP && transport->failure == FAILURE_NEEDS_SSH) {
        reach->step_failures = MIN(reach->step_failures + 1, 10);
        reach->next_step_at =
            clock_now() + MIN(5 * SECOND << reach->step_failures, LONGEST_STEP_REST);
        free(reach->step_problem);
        reach->step_problem = duplicate_text(transport->reason);
        return true;
    }
    if (reach->way != WAY_SSH)
        return false;
    if (ssh_login_note_failure(&reach->ssh, &reach->ways->settings->ssh, transport))
        return true;
    size_t used = strlen(transport->reason);
    if (reach->step_problem)
        snprintf(transport->reason + used, sizeof transport->reason - used, " (over SSH, after %s)",
                 reach->step_problem);
    return false;
}

void reach_end_attempt(struct reach *reach)
{
    gate_leave(&reach->place);
    ssh_login_end(&reach->ssh);
    reach->way = WAY_NONE;
}

void reach_forget(struct reach *reach)
{
    free(reach->step_problem);
    reach->step_problem = NULL;
    reach->step_failures = 0;
    reach->next_step_at = 0;
}

void ways_service(void)
{
    slurm_steps_service();
    secrets_service();
}

void ways_close(struct ways *ways)
{
    slurm_steps_service();
    jumps_close();
    secrets_close();
    free(ways->command);
}
