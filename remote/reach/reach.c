#include "remote/reach/reach.h"

#include <stdlib.h>
#include <string.h>

extern const struct way exec_way, local_way, pod_way, slurm_way, ssh_way;

/* A host is reached by the first that leads to it. */
static const struct way *const all_ways[] = {&exec_way, &local_way, &pod_way, &slurm_way, &ssh_way};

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

static const struct way *choose_way(const struct reach *reach)
{
    const struct way *way = reach->way;
    for (size_t i = 0; !way; i++)
        if (!all_ways[i]->leads_to || all_ways[i]->leads_to(reach))
            way = all_ways[i];
    return way;
}

struct transport *reach_open(struct reach *reach)
{
    reach->way = choose_way(reach);
    return reach->way->open(reach);
}

void reach_spell(const struct reach *reach, const char *command, struct buffer *line)
{
    choose_way(reach)->spell(reach, command, line);
}

void reach_service(struct reach *reach)
{
    gate_expire(&reach->place);
    gate_expire(&reach->ssh.place);
}

void reach_note_success(struct reach *reach, const struct transport *transport)
{
    gate_leave(&reach->place);
    if (reach->way->note_success)
        reach->way->note_success(reach, transport);
    else
        reach_forget(reach);
}

bool reach_note_failure(struct reach *reach, struct transport *transport)
{
    return reach->way->note_failure && reach->way->note_failure(reach, transport);
}

void reach_end_attempt(struct reach *reach)
{
    gate_leave(&reach->place);
    if (reach->way && reach->way->end_attempt)
        reach->way->end_attempt(reach);
    reach->way = NULL;
}

void reach_forget(struct reach *reach)
{
    free(reach->detour.reason);
    reach->detour = (struct detour){0};
}

void ways_service(void)
{
    for (size_t i = 0; i < COUNT_OF(all_ways); i++)
        if (all_ways[i]->service)
            all_ways[i]->service();
}

void ways_close(struct ways *ways)
{
    for (size_t i = 0; i < COUNT_OF(all_ways); i++)
        if (all_ways[i]->close)
            all_ways[i]->close();
    free(ways->command);
}
