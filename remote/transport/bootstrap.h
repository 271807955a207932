/* Gets the probe running at the far end of a transport, with nothing left on the node's disk. */
#pragma once

#include "remote/system/embedded.h"
#include "remote/transport/transport.h"

#define BOOTSTRAP_MARKER "@ranktop "

struct probe_launch {
    const char *path; /* of a probe that the site installed; may be NULL */
    bool sudo;
};

bool bootstrap_check(const struct probe_launch *launch, struct buffer *error);
/* For the user's login shell to run, whichever shell that is. The caller frees it. */
char *bootstrap_command(const struct probe_launch *launch);
/* The same for all tasks of a Slurm step, which share one input and cannot be asked for theirs. */
char *bootstrap_step_command(const struct probe_launch *launch, struct buffer *input);

struct bootstrap {
    const struct embedded *probe; /* once the architecture is known */
    bool sent;
    size_t noise; /* bytes that start-up files have printed */
};

/* Consumes transport->received. Returns true once the probe has greeted, and records follow. */
bool bootstrap_advance(struct bootstrap *bootstrap, struct transport *transport);
