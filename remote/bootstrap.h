/* Gets the probe running at the far end of a transport, with nothing left on the node's disk. */
#pragma once

#include "remote/embedded.h"
#include "remote/transport.h"

/* For the user's login shell to run, whichever shell that is. */
extern const char bootstrap_command[];

struct bootstrap {
    const struct embedded *probe; /* once the architecture is known */
    bool sent;
    size_t noise; /* bytes that start-up files have printed */
};

/* Consumes transport->received. Returns true once the probe has greeted, and records follow. */
bool bootstrap_advance(struct bootstrap *bootstrap, struct transport *transport);
