/* What Kubernetes says of a pod. */
#pragma once

#include <cJSON.h>

#include "analysis/util/words.h"

struct kube_settings {
    const char *selector, *namespace, *container;
};

struct pod_death {
    char *text;          /* NULL where it has had none */
    const char *meaning; /* a name from analysis/model/messages.c */
    int code;            /* -1 where there is none */
    int64_t time;        /* in seconds since the epoch; 0 where unknown */
    bool is_past;        /* its container runs again, or another pod has taken its place */
};

struct pod {
    char *name, *namespace, *uid;
    char *container;      /* the one that is watched */
    char *node, *address; /* may be NULL */
    char *problem;        /* why no probe can run in it now; may be NULL */
    uint64_t run;         /* changes when its container starts again */
    uint64_t place;       /* shared with a pod that replaces it; 0 where nothing would */
    int64_t created;
    bool is_replaced;
    struct pod_death death;
};

/* From an item of a PodList. Gives NULL for one whose work is done. `container` may be NULL. */
struct pod *pod_read(const cJSON *item, const char *container);
bool pod_replaces(const struct pod *pod, const struct pod *dead);
void pod_free(struct pod *pod); /* accepts NULL */

/* The start of a command line for kubectl, with the namespace. */
struct strings kube_command(const struct kube_settings *settings, const char *verb);
/* The same, with a pod and its container. */
struct strings kube_pod_command(const struct kube_settings *settings, const char *verb,
                                const struct pod *pod);
