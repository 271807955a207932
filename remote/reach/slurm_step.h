/* Probes as the tasks of a step inside a Slurm job. Hosts that ask together share one srun. */
#pragma once

#include "remote/hosts/roster.h"
#include "remote/transport/bootstrap.h"

struct step_request {
    const struct roster *roster;
    const char *node;
    const struct probe_launch *launch;
    bool is_suspect; /* it has failed a step before, and must not take the good ones down with it */
    int64_t timeout;
};

/*
 * It fails with FAILURE_NEEDS_PROGRAM where srun cannot start a task on this node, and with
 * FAILURE_BUSY where another node has spoilt the step.
 */
struct transport *transport_slurm_step(const struct step_request *request);
void slurm_steps_service(void); /* starts the steps, and sends what waits */
