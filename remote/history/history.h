/* Moments in order, in memory or in recordings. Their numbers stay as old ones are dropped. */
#pragma once

#include "analysis/moments/moment.h"
#include "analysis/moments/series.h"

#define RECORDING_MAGIC "\001RKTREC\n" /* the version, then the format's name */
#define BUNDLE_RECORDING "recording.rkt"

enum chunk_type { CHUNK_MOMENT = 1, CHUNK_EVENT = 2 };

struct chunk_header {
    uint32_t type, length;
};

struct chunk {
    char *bytes; /* NULL for one that is in a file */
    int fd;
    uint32_t length, flags;
    int64_t offset;
    int64_t time; /* for an event, the number of the moment that follows it */
};

struct chunks {
    struct chunk *items;
    int count;
};

/* All zero is an empty one that keeps nothing. */
struct history {
    size_t budget, whole_bytes, summary_bytes;
    struct chunks moments, events;
    int64_t base;               /* the number of moments.items[0] */
    int64_t first, first_whole; /* before the latter, only summaries are left */
    int *files, file_count;
    bool is_cut_off;
};

void history_add(struct history *history, enum chunk_type type, const struct buffer *bytes);
int64_t history_end(const struct history *history);
const struct chunk *history_moment(const struct history *history, int64_t number); /* may be NULL */
struct moment_source history_source(const struct history *history, int64_t number);
/* Gives a model that the caller frees, even where it returns false. */
bool history_load(const struct history *history, int64_t number, struct model *model);
void history_free(struct history *history);

/* recorded.c */
bool is_recording(const char *path); /* or a bundle */
/* These return false, with the cause in `error`. The second takes the descriptor over. */
bool history_open(struct history *history, const struct strings *paths, struct buffer *error);
bool history_open_descriptor(struct history *history, int fd, const char *name,
                             struct buffer *error);
