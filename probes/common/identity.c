#include "probes/common/identity.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/text.h"

const char *identity_variable(char *const *variables, const char *name)
{
    size_t length = strlen(name);
    for (; variables && *variables; variables++)
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return (*variables)[length + 1] ? *variables + length + 1 : NULL;
    return NULL;
}

#define variable(name) identity_variable(variables, name)

/*
 * `ranktop run` makes up a name, which is right if that one command starts all the ranks. But
 * torchrun and its kind are started once on each node, and there the name would differ.
 */
static bool spans_several_launches(char *const *variables, const char *own)
{
    const char *made_up = variable("RANKTOP_JOB_MADE_UP"), *master = variable("MASTER_ADDR");
    const char *here = variable("LOCAL_WORLD_SIZE"), *everywhere = variable("WORLD_SIZE");
    if (!made_up || strcmp(made_up, own) != 0 || !master || variable("OMPI_COMM_WORLD_RANK") ||
        variable("PMI_RANK"))
        return false;
    if (here && everywhere)
        return strcmp(here, everywhere) != 0;
    return strcmp(master, "localhost") != 0 && !text_starts_with(master, "127.");
}

void identity_job_name(char *const *variables, char *out, size_t size)
{
    const char *own = variable("RANKTOP_JOB"), *pmix = variable("PMIX_NAMESPACE");
    const char *slurm = variable("SLURM_JOB_ID"), *step = variable("SLURM_STEP_ID");
    const char *master = variable("MASTER_ADDR"), *port = variable("MASTER_PORT");
    if (!master) { /* MindSpore's */
        master = variable("MS_SCHED_HOST");
        port = variable("MS_SCHED_PORT");
    }
    const char *torchrun = variable("TORCHELASTIC_RUN_ID");
    if (own && !spans_several_launches(variables, own))
        snprintf(out, size, "%s", own);
    else if (slurm)
        snprintf(out, size, "%s%s%s", slurm, step ? "." : "", step ? step : "");
    else if (torchrun && strcmp(torchrun, "none") != 0) /* static rendezvous has no id */
        snprintf(out, size, "%s", torchrun);
    else if (master && port)
        snprintf(out, size, "%s:%s", master, port);
    else
        snprintf(out, size, "%s", pmix ? pmix : "default");
}

unsigned identity_restart_count(char *const *variables)
{
    const char *text = variable("TORCHELASTIC_RESTART_COUNT");
    int count;
    return text && text_to_int(text, 0, INT_MAX, &count) ? (unsigned)count : 0;
}

bool identity_launched_rank(char *const *variables, int *rank, int *size)
{
    /* Launchers nest, so the innermost comes first. A Slurm batch script is not a rank. */
    static const char *const names[][2] = {{"RANK", "WORLD_SIZE"},
                                           {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"MS_NODE_ID", "MS_WORKER_NUM"},
                                           {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    const char *role = variable("MS_ROLE");
    for (size_t i = 0; (!role || strcmp(role, "MS_SCHED") != 0) && i < sizeof names / sizeof *names;
         i++) {
        const char *own = variable(names[i][0]), *all = variable(names[i][1]);
        if (own && all && text_to_int(all, 1, LIMIT_RANKS, size) &&
            text_to_int(own, 0, *size - 1, rank))
            return true;
    }
    return false;
}
