/* Follows what a pod prints, from the API server or else with `kubectl logs`. */
#pragma once

#include "remote/followed_logs.h"
#include "remote/hosts/roster.h"
#include "remote/transport/transport.h"

struct pod_output {
    struct model *model;
    struct followed_logs *logs;
    const struct roster_settings *settings;
    int host;
    struct transport *stream; /* NULL while there is none */
    bool by_kubectl;          /* for the next try */
    uint64_t run;             /* of the container that was last read */
    int64_t next_start, printed_at;
};

/* Keeps it going while the pod is up, and reads a dead one's once. `pod` may be NULL. */
void pod_output_service(struct pod_output *output, const struct pod *pod);
void pod_output_stop(struct pod_output *output);
