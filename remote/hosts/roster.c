#include "remote/hosts/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void exclude(struct roster *roster, const struct roster_settings *settings)
{
    struct hostlist unwanted = {0};
    for (int i = 0; !roster->error.length && i < settings->exclusions.count; i++)
        hostlist_add(&unwanted, settings->exclusions.items[i], &roster->error);
    hostlist_exclude(&roster->hosts, &unwanted);
    hostlist_free(&unwanted);
}

void roster_end_named(struct roster *roster, const struct roster_settings *settings)
{
    exclude(roster, settings);
    roster->named = roster->hosts.count;
}

bool roster_update(struct roster *roster, const struct roster_settings *settings)
{
    if (settings->kube.selector)
        kube_find_pods(roster, settings);
    else if (roster->slurm_job[0])
        slurm_find_nodes(roster, settings);
    exclude(roster, settings);
    return !roster->error.length;
}

static const char *slurm_job_of(const struct roster_settings *settings)
{
    if (settings->slurm_job || settings->lists.count || settings->files.count ||
        settings->kube.selector || settings->only_here)
        return settings->slurm_job;
    const char *own = getenv("SLURM_JOB_ID");
    return own && *own ? own : NULL;
}

static const char *contradiction(const struct roster_settings *settings, const char *job)
{
    const struct kube_settings *kube = &settings->kube;
    if (kube->selector && job)
        return "give --slurm or --kube, not both";
    if (!kube->selector && (kube->namespace || kube->container))
        return "--namespace and --container need --kube SELECTOR";
    if (settings->follow && !job && !kube->selector)
        return "--follow goes on across a job's requeues, so it needs --slurm JOBID";
    if (job && strcmp(job, "me") != 0 && (job[strspn(job, "0123456789_+")] || strlen(job) > 30))
        return "--slurm takes a job's id, such as 81234, or me";
    return NULL;
}

bool roster_make(struct roster *roster, const struct roster_settings *settings)
{
    const char *job = slurm_job_of(settings), *problem = contradiction(settings, job);
    *roster = (struct roster){.may_change = settings->follow || settings->kube.selector};
    buffer_printf(&roster->error, "%s", problem ? problem : "");
    snprintf(roster->slurm_job, sizeof roster->slurm_job, "%s", job ? job : "");
    for (int i = 0; !roster->error.length && i < settings->lists.count; i++)
        hostlist_add(&roster->hosts, settings->lists.items[i], &roster->error);
    for (int i = 0; !roster->error.length && i < settings->files.count; i++)
        hostlist_read(&roster->hosts, settings->files.items[i], &roster->error);
    roster_end_named(roster, settings);
    if (roster->error.length || !roster_update(roster, settings))
        return false;
    if (!roster->hosts.count && settings->kube.selector)
        buffer_printf(&roster->error, "%s: check the selector, --namespace and --exclude",
                      roster->gap.length ? roster->gap.data : "no pod is left");
    else if (!roster->hosts.count && settings->exclusions.count && !roster->gap.length)
        buffer_printf(&roster->error, "--exclude leaves no host to watch");
    return !roster->error.length;
}

void roster_prepare_update(struct roster *roster, const struct roster *earlier)
{
    *roster = (struct roster){.named = earlier->named, .may_change = true};
    memcpy(roster->slurm_job, earlier->slurm_job, sizeof roster->slurm_job);
    for (int i = 0; i < earlier->named; i++)
        hostlist_add_one(&roster->hosts, earlier->hosts.items[i].label);
}

void roster_free(struct roster *roster)
{
    hostlist_free(&roster->hosts);
    buffer_free(&roster->gap);
    buffer_free(&roster->error);
}
