/* Follows what a pod prints, with `kubectl logs`. */
#pragma once

#include "remote/followed_logs.h"
#include "remote/hosts/roster.h"
#include "remote/transport/transport.h"

struct pod_output {
    struct model *model;
    struct followed_logs *logs;
    int host;
    struct transport *kubectl; /* NULL while it does not run */
    int64_t next_start, printed_at;
};

/* Starts it while the pod is up, and starts it again after it has ended. */
void pod_output_service(struct pod_output *output, const struct kube_settings *settings,
                        const char *pod);
void pod_output_stop(struct pod_output *output);
