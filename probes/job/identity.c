#include "probes/job/identity.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void identity_job_name(char *out, size_t size)
{
    const char *own = variable("RANKTOP_JOB"), *pmix = variable("PMIX_NAMESPACE");
    const char *slurm = variable("SLURM_JOB_ID"), *step = variable("SLURM_STEP_ID");
    const char *master = variable("MASTER_ADDR"), *port = variable("MASTER_PORT");
    const char *torchrun = variable("TORCHELASTIC_RUN_ID");
    if (own)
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

unsigned identity_restart_count(void)
{
    const char *text = variable("TORCHELASTIC_RESTART_COUNT");
    int count;
    return text && text_to_int(text, 0, INT_MAX, &count) ? (unsigned)count : 0;
}
