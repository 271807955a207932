/* The user's file of defaults and named clusters. */
#pragma once

#include "analysis/util/words.h"

struct config_entry {
    char *section; /* "" before the first */
    char *name, *value;
    long line;
};

struct config {
    struct config_entry *entries;
    int count;
    struct strings sections;
    char *path;
};

void config_folder(struct buffer *out);
/* A file that is absent is empty. Returns false, with the line and the cause in `error`. */
bool config_read(struct config *config, const char *path, struct buffer *error);
void config_free(struct config *config);
