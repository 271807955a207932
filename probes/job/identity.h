/* Which job this process belongs to, by its launcher's variables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void identity_job_name(char *out, size_t size);
unsigned identity_restart_count(void);
/* Returns false where no launcher started this process. */
bool identity_launched_rank(int *rank, int *size);
