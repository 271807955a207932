/* Ways to write a file that leave it whole when the disk is full. Each sets errno on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool file_write_all(int fd, const void *bytes, size_t length);
bool file_append_whole(int fd, const void *bytes,
                       size_t length); /* or takes back what was written */
bool file_replace(const char *path, const void *bytes, size_t length); /* atomically */
