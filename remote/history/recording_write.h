/* Appends chunks to a recording, from a thread, so that a slow disk stalls nothing. */
#pragma once

#include "remote/history/history.h"

struct recording_settings {
    const char *path; /* NULL for no recording */
    bool overwrites;
    int64_t keep; /* bytes, in the file and its rotated ones together; 0 for no limit */
};

struct recording;

struct recording *recording_open(const struct recording_settings *settings, struct buffer *error);
/* Records to a new file too, or only there if `*recording` is NULL. */
bool recording_copy_to(struct recording **recording, const char *path, struct buffer *error);
/* In a file with no name, for a history to take over. */
struct recording *recording_open_scratch(int *fd, struct buffer *error);
/* These accept NULL. */
void recording_add(struct recording *recording, enum chunk_type type, const struct buffer *bytes);
void recording_wait(struct recording *recording); /* until all is written, or it seems stuck */
const char *recording_problem(const struct recording *recording); /* NULL while all is well */
bool recording_close(struct recording *recording, struct buffer *error);
