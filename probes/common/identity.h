/* Which job and rank a process is, by its launcher's variables. `variables` is like environ. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

const char *identity_variable(char *const *variables,
                              const char *name); /* NULL where it is empty */
void identity_job_name(char *const *variables, char *out, size_t size);
unsigned identity_restart_count(char *const *variables);
/* Returns false where no launcher started the process. */
bool identity_launched_rank(char *const *variables, int *rank, int *size);
