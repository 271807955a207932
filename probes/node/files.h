/* Opening files whose names someone else chose. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* stat and fstat themselves would need glibc 2.33. */
bool file_status_at(int folder, const char *name, bool follow_link, struct stat *status);
bool file_status(int fd, struct stat *status);
/* Opens a regular file to read, and never a FIFO or a device, whose opening has effects. */
int file_open_regular(int folder, const char *name, bool follow_link, struct stat *status);
