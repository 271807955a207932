/* Moments in order, in memory or in recordings. Their numbers stay as old ones are dropped. */
#pragma once

#include "analysis/engine.h"
#include "remote/moments/moment.h"
#include "remote/moments/series.h"

#define RECORDING_MAGIC "\002RKTREC\n" /* the version, then the format's name */
#define BUNDLE_RECORDING "recording.rkt"

enum chunk_type { CHUNK_MOMENT = 1, CHUNK_EVENT = 2, CHUNK_EVIDENCE = 3 };

struct chunk_header {
    uint32_t type, length;
};

struct chunk {
    char *bytes; /* NULL for one that is in a file */
    int fd, version;
    uint32_t length, flags;
    int64_t offset;
    int64_t time; /* for an event or evidence, the number of the moment that follows it */
};

struct chunks {
    struct chunk *items;
    int count;
};

/* All zero is an empty one that keeps nothing. */
struct history {
    size_t budget, whole_bytes, summary_bytes;
    struct chunks moments, events, evidence;
    int64_t base;               /* the number of moments.items[0] */
    int64_t first, first_whole; /* before the latter, only summaries are left */
    int *files, file_count;
    bool is_cut_off;
    const struct policy
        *policy; /* for the moments that are loaded; NULL leaves them as they were */
};

void history_add(struct history *history, enum chunk_type type,
                 struct buffer *bytes); /* may take them over */
int64_t history_end(const struct history *history);
const struct chunk *history_moment(const struct history *history, int64_t number); /* may be NULL */
struct moment_source history_source(const struct history *history, int64_t number);
/* Gives a model that the caller frees, even where it returns false. */
bool history_load(const struct history *history, int64_t number, struct model *model);
struct cursor chunk_bytes(const struct chunk *chunk, char **copy); /* the caller frees *copy */
void history_free(struct history *history);

/* recording_read.c */
bool is_recording(const char *path);        /* or a bundle */
int recording_descriptor(const char *path); /* -1 unless it is one */
int64_t recording_first_time(int fd);
/* Adds the file's chunks, and takes the descriptor over. Returns false, with the cause. */
bool history_open_descriptor(struct history *history, int fd, const char *name,
                             struct buffer *error);

/* excerpt.c: a recording of the minutes up to a moment. `live` is NULL in a replay. */
void history_excerpt(struct buffer *out, const struct history *history, int64_t last,
                     const struct model *live);
/* rediagnose.c: runs the observations of a history of version 2 through the model's engine. */
void rediagnose(struct model *model, const struct history *recorded);
/* evidence.c: each chunk of evidence is a change to the one before, unless that is empty. */
void evidence_write_change(struct buffer *out, const struct buffer *before,
                           const struct buffer *now);
void evidence_apply_change(struct buffer *evidence, struct cursor change); /* or empties it */
