/* `run --report`: the job and its monitor as two children, so that neither can take the other down.
 */
#pragma once

#include "tui/options/options.h"

/* Returns only in the process that is to become the job. This one ends as the job does. */
void run_with_monitor(struct options *options);
