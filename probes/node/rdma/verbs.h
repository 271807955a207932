/* This host's RDMA ports, through libibverbs, which is opened at run time. Only in a worker. */
#pragma once

#include <infiniband/verbs.h>

#include "probes/common/address.h"
#include "probes/node/probe.h"

#define VERBS_FUNCTIONS(EACH)  \
    EACH(get_device_list);     \
    EACH(open_device);         \
    EACH(query_device);        \
    EACH(query_port);          \
    EACH(query_gid);           \
    EACH(alloc_pd);            \
    EACH(reg_mr);              \
    EACH(create_comp_channel); \
    EACH(create_cq);           \
    EACH(get_cq_event);        \
    EACH(ack_cq_events);       \
    EACH(create_qp);           \
    EACH(modify_qp);           \
    EACH(create_ah);           \
    EACH(destroy_ah)

/* The header's other functions are inline, and call the provider through its objects. */
extern struct verbs {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */
#define DECLARE(name) __typeof__(ibv_##name) *(name)
    VERBS_FUNCTIONS(DECLARE);
#undef DECLARE
} verbs;

/* How a peer reaches a queue pair. The console hands it on without looking inside. */
struct port_address {
    struct address gid;
    uint32_t queue_pair;
    uint16_t lid; /* 0 on RoCE */
    uint16_t mtu; /* an ibv_mtu */
};

struct verbs_port {
    char name[PORT_NAME_BYTES]; /* as its counters have it: "mlx5_0:1" */
    struct ibv_context *context;
    struct ibv_pd *domain;
    uint8_t number, gid_index, traffic_class, service_level;
    bool is_chosen; /* it has been active, has an address, and the job does not leave it out */
    bool gid_was_given;
    struct port_address address;
};

extern struct verbs_port verbs_ports[HOST_PORTS];
extern int verbs_port_count;

bool verbs_host_has_ports(void); /* active ones, by sysfs alone */
/* Finds new ports, and follows the job's variables. Says what is in the way in `problem`. */
void verbs_update(const struct subnet *allowed, struct buffer *problem);
/* False for an address that is not one port's, or lies outside the allowed network. */
bool verbs_route(const struct verbs_port *port, const struct port_address *to, uint32_t flow_label,
                 struct ibv_ah_attr *route);
/* The first of these is kept. It tells what errno means, and what would help. */
void verbs_explain(struct buffer *problem, const char *name, const char *action);
/* A port's entry in a RECORD_PORTS, with what its peers need to reach it. */
void ports_put_entry(struct buffer *payload, int slot, const char *name, enum port_kind kind,
                     bool is_stamped, const void *address, size_t length);
void verbs_put_port(struct buffer *payload, const struct verbs_port *port, bool is_stamped,
                    const void *address, size_t length);
