/* What the kernel says of a job's own TCP connections. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From one rank to another, over one connection. */
struct flow {
    int from, to; /* global ranks; as a probe reports it, the first is a pid */
    int route;    /* stands for the two addresses, and is the same both ways */
    float busy;   /* the share of the time that data waited to be acknowledged */
    float bytes, segments, retransmits; /* in a second */
    int timeouts;                       /* in a row, just now */
    float round_trip, variation;        /* smoothed, with the peer's delayed acknowledgements */
    float least_round_trip;             /* of the last minutes; 0 where unknown */
};

/* One end, until it is joined to the other. */
struct connection {
    uint64_t identity; /* the same at both ends */
    struct flow flow;
};

struct connections {
    struct connection *items;
    int count;
    int64_t read_at;
};

static inline int flow_order(const struct flow *flow, int from, int to)
{
    return flow->from != from ? flow->from - from : flow->to - to;
}
