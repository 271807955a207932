/* Carries the hooks into the container that `srun --container-image` starts. */
#pragma once

#include "analysis/util/words.h"

/* Changes any such command. `folder` holds the hooks, and the variables name them already. */
void run_pyxis_adapt(struct strings *command, const char *folder);
