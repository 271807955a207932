/*
 * The writing end of a counter file, behind the C API and every timing hook. Nothing here exits,
 * prints or blocks, and every call accepts a NULL handle. One thread at a time uses a handle.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "probes/common/counters.h"
#include "probes/job/ranktop.h"

#define EXPORTED __attribute__((visibility("default")))

struct ranktop {
    struct wait_cell *cells; /* measured channels */
    unsigned cell_count, position;
    struct mark *marks; /* derived channels */
    struct counter_header *header;
    size_t bytes;
    int fd;
    pid_t owner;
    char *path;
};

struct channel_spec {
    const char *name;
    int rank;
    const int *members; /* NULL for 0 to size - 1 */
    int size;
    enum basis basis;
    enum wait_unit unit;
    unsigned traits;
};

struct ranktop *writer_open(const struct channel_spec *spec); /* NULL and errno on failure */
