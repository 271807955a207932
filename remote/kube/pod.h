/* What Kubernetes says of a pod. */
#pragma once

#include <cJSON.h>

#include "analysis/util/words.h"

struct kube_settings {
    const char *selector, *namespace, *container;
};

struct pod {
    char *name, *namespace, *uid;
    char *container;      /* the one that is watched */
    char *node, *address; /* may be NULL */
    char *problem;        /* why no probe can run in it now; may be NULL */
};

/* From an item of a PodList. Gives NULL for one whose work is done. `container` may be NULL. */
struct pod *pod_read(const cJSON *item, const char *container);
void pod_free(struct pod *pod); /* accepts NULL */

/* The start of a command line for kubectl, with the namespace. */
struct strings kube_command(const struct kube_settings *settings, const char *verb);
/* The same, with a pod and its container. */
struct strings kube_pod_command(const struct kube_settings *settings, const char *verb,
                                const struct pod *pod);
