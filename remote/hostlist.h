/* Hosts as the user names them: [user@]name[:port], lists, ranges and host files. */
#pragma once

#include "probes/common/buffer.h"

struct target {
    char *label; /* as written, once ranges are expanded */
    char *user;  /* may be NULL */
    char *name;
    int port; /* 0 where it is not given */
};

struct hostlist {
    struct target *items; /* in order, without repeats */
    int count;
    int *index; /* a hash table of 1 + position */
};

/* Each returns false, with the cause and the fix in `error`. */
bool hostlist_add(struct hostlist *list, const char *text, struct buffer *error);
bool hostlist_read(struct hostlist *list, const char *path, struct buffer *error);
void hostlist_free(struct hostlist *list);
