/* The probe's side of check --links: it loads its ports as it is told, in a worker. */
#pragma once

#include "probes/node/rdma/verbs.h"
#include "probes/node/worker.h"

extern struct worker load_worker;

void load_request(struct cursor *request); /* a RECORD_LOAD */

/* How a peer reaches a port. Over TCP the GID is its address, and the queue pair its listener. */
struct load_address {
    struct port_address port;
    uint64_t buffer, remote_key;
};
_Static_assert(sizeof(struct load_address) == PORT_ADDRESS_BYTES, "it goes over the wire");

/* One port's part in one step. Each has a thread, and ends by itself. */
struct flow {
    int slot;
    uint64_t tag, secret; /* the console's number for the peer; and what only the pair knows */
    struct load_address peer;
    bool sends;
    int64_t counts_from, ends_at; /* the time before the first lets the rate settle */
    int64_t first_at, last_at;
    uint64_t first_bytes, last_bytes;
    int error; /* of this host's own making, so that the flow says nothing of the link */
};

void flow_note(struct flow *flow, uint64_t bytes); /* that have been acknowledged so far */

struct carrier {
    /* Appends the entries of a RECORD_PORTS. */
    void (*open)(struct buffer *ports, const struct subnet *allowed, int port,
                 struct buffer *problem);
    void (*connect)(struct flow *flow); /* may be NULL */
    void (*run)(struct flow *flow);
};

extern const struct carrier write_carrier, stream_carrier;
