/* Lets a probe that is one task of a Slurm step have a stream of its own. */
#pragma once

#include <stdbool.h>

/* Forks. It returns only in the child, whose standard input and output are then that stream. */
bool step_relay_start(int task);
