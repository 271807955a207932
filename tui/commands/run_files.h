/* Puts the libraries that time a job where the job can load them. */
#pragma once

#include "probes/common/buffer.h"

/*
 * Unpacks into `chosen`, or where that is NULL into the user's cache. Returns the folder's full
 * path, to be freed, or NULL with the cause in `error`.
 */
char *run_files_unpack(const char *chosen, struct buffer *error);
/* Many ranks do this at once, while others run the file. Returns false, with errno. */
bool run_files_write(const char *path, const void *data, size_t length);
