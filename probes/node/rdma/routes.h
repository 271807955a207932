/*
 * Address handles. On RoCE, making one waits up to a second for a neighbour that may be dead, so
 * threads make them: a probe that stood still meanwhile would seem to lose its other peers' pings.
 */
#pragma once

#include <stdatomic.h>

#include "probes/node/rdma/verbs.h"

enum route_state {
    ROUTE_QUEUED = 1,
    ROUTE_RESOLVING,
    ROUTE_READY,
    ROUTE_UNREACHABLE,
    ROUTE_FAILED
};

struct route {
    _Atomic enum route_state state;
    struct ibv_ah *handle; /* once it is ready */
    int error;             /* once it has failed */
    struct ibv_pd *domain;
    struct ibv_ah_attr attributes;
    _Atomic int64_t wanted_at;
    bool is_for_answer;
};

/* Returns a descriptor that can be read when a route for an answer is done, or -1. */
int routes_open(void);
/* Finds it or starts to make it, and may give NULL. It stays for ROUTE_KEPT. */
struct route *route_to(const struct verbs_port *port, const struct port_address *to,
                       uint32_t flow_label, bool is_for_answer);

#define ROUTE_KEPT (2 * SECOND)
