/* One unreliable-datagram queue pair on a port, and when its packets left and arrived. */
#pragma once

#include "probes/node/rdma/verbs.h"

enum { DATAGRAM_BYTES = 64, ROUTING_HEADER_BYTES = 40, DATAGRAM_DEPTH = 128 };

struct datagrams {
    const struct verbs_port *port;
    struct ibv_comp_channel *events;
    struct ibv_cq *completions;
    struct ibv_cq_ex *stamped; /* the same, where the adapter stamps them; otherwise NULL */
    uint64_t kilohertz, stamp_mask;
    struct ibv_qp *queue_pair;
    struct ibv_mr *memory;
    uint32_t key;
    unsigned posted, completed; /* sends */
    bool is_broken;
    uint64_t posted_at[DATAGRAM_DEPTH];
    struct {
        uint8_t sent[DATAGRAM_DEPTH][DATAGRAM_BYTES];
        uint8_t received[DATAGRAM_DEPTH][ROUTING_HEADER_BYTES + DATAGRAM_BYTES];
    } buffers;
};

/* A packet that has arrived or left. */
struct datagram {
    bool has_arrived;
    int slot;       /* of one that has left, as datagrams_send gave it */
    uint64_t stamp; /* only for datagrams_between */
    uint8_t bytes[DATAGRAM_BYTES];
    size_t length; /* of one that has arrived */
};

/* `own` is all zero. After a failure it cannot be opened again. */
bool datagrams_open(struct datagrams *own, const struct verbs_port *port, uint32_t key,
                    struct buffer *problem);
void datagrams_repair(struct datagrams *own); /* where an error has stopped it */
/* Returns its slot, or -1 where the port takes no more. */
int datagrams_send(struct datagrams *own, struct ibv_ah *handle, uint32_t queue_pair,
                   const void *bytes, size_t length);
/* When `events` can be read. Then take every datagram, since only a new one makes another event. */
void datagrams_acknowledge(struct datagrams *own);
bool datagrams_next(struct datagrams *own, struct datagram *datagram);
int64_t datagrams_between(const struct datagrams *own, uint64_t earlier, uint64_t later);
