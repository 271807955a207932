/* The folder that holds a user's counter files. */
#pragma once

#include <stdbool.h>

#include "probes/common/counters.h"

/* Finds or makes the folder. Fails, with errno, where it could be another user's. */
bool folder_prepare(char *path, size_t size);
/* The name of a counter file, from which folder_clear_ended_jobs reads its job and process. */
void folder_file_name(char *out, size_t size, const struct counter_header *header);
void folder_clear_ended_jobs(const char *path);
