/* The worker that samples the ranks' stacks, and sends how often it saw each. */
#pragma once

#include "probes/node/worker.h"

extern struct worker stack_worker;

void sampler_configure(struct cursor *settings);
