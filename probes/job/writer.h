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
    const char *operation; /* as last given, so that a repeat is not copied */
    uint64_t inside;       /* the time with any operation in flight */
    struct mark last_mark; /* of writer_mark_up_to */
};

struct channel_spec {
    const char *name;
    int rank;
    const int *members; /* NULL for 0 to size - 1 */
    int size;
    enum basis basis;
    enum wait_unit unit;
    unsigned traits;
    int global_rank; /* for an unlisted channel */
};

bool writer_is_disabled(void); /* by RANKTOP_DISABLE. A channel then opens, but has no file */
struct ranktop *writer_open(const struct channel_spec *spec); /* NULL and errno on failure */
void writer_note_unmeasured(struct ranktop *handle, const char *reason);

/* operations.c. `operation` must stay unchanged, and `awaited` is a member's index or -1. */
void writer_enter(struct ranktop *handle, const char *operation, int awaited);
/* Returns the time since some operation was entered or left. Overlaps count once in the marks. */
uint64_t writer_leave(struct ranktop *handle);
void writer_resume(struct ranktop *handle); /* goes back into the operation that was last left */
/* For devices: these say later what became of operations that were entered. */
void writer_confirm(struct ranktop *handle, uint64_t finished);
void writer_mark(struct ranktop *handle, uint64_t sequence, uint64_t inside, uint64_t clock);
/* Marks the operations since its last call too, evenly, so that ranks have marks in common. */
void writer_mark_up_to(struct ranktop *handle, uint64_t sequence, uint64_t inside, uint64_t clock);
/* Where the device is, whatever the host has entered. A NULL `operation` keeps the last. */
void writer_place(struct ranktop *handle, uint64_t entered, uint64_t finished,
                  const char *operation, int awaited);
