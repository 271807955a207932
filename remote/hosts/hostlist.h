/* Hosts as the user names them: [user@]name[:port], lists, ranges and host files. */
#pragma once

#include "remote/kube/pod.h"

struct target {
    char *label; /* as written, once ranges are expanded */
    char *user;  /* may be NULL */
    char *name;
    int port;        /* 0 where it is not given */
    struct pod *pod; /* NULL unless Kubernetes listed it */
};

struct hostlist {
    struct target *items; /* in order, without repeats */
    int count;
    int *index; /* a hash table of 1 + position */
};

/* Each returns false, with the cause and the fix in `error`. */
bool hostlist_add(struct hostlist *list, const char *text, struct buffer *error);
bool hostlist_read(struct hostlist *list, const char *path, struct buffer *error);
/* Adds one host, with no ranges, unless it is there. Gives what is wrong with it, or NULL. */
const char *hostlist_add_one(struct hostlist *list, const char *label);
int hostlist_find(const struct hostlist *list, const char *label); /* -1 where it is absent */
/* Drops the hosts that `unwanted` has, whatever their user and port unless it gives those. */
void hostlist_exclude(struct hostlist *list, const struct hostlist *unwanted);
void hostlist_free(struct hostlist *list);
