/* Opening files whose names someone else chose, and reading the kernel's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* stat and fstat themselves would need glibc 2.33. */
bool file_status_at(int folder, const char *name, bool follow_link, struct stat *status);
bool file_status(int fd, struct stat *status);
/* Opens a regular file to read, and never a FIFO or a device, whose opening has effects. */
int file_open_regular(int folder, const char *name, bool follow_link, struct stat *status);

/*
 * Reads the start of a file of /proc as a string, and keeps it open: looking it up again would cost
 * more than reading it. `kept` starts as 0. Returns false where it cannot.
 */
bool file_read_kept(int *kept, const char *path, char *out, size_t size);
void file_close_kept(int *kept);
