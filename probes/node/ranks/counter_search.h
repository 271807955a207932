/* Finds the files that may be counter files. */
#pragma once

#include <stdbool.h>

typedef void counter_found(int folder, const char *name, bool follow_link);

/*
 * Looks in $RANKTOP_DIR alone where that is set. Otherwise looks in every user's folder under
 * /dev/shm, and goes on with a slow sweep of /proc/PID/fd, which finds the files of containers
 * and deleted ones. Returns the name of a folder that it was not allowed to read, or NULL.
 */
const char *counter_search(counter_found *found);
/* The counter folder, where it has too little room for a job's files; else NULL. */
const char *counter_search_full_folder(void);
