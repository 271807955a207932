/* The mesh of ports: those that the probes have opened, and what each has measured of its peers. */
#pragma once

#include "analysis/model/model.h"

enum { BURSTS_KEPT = 12, RAILS = 32 };
enum { LABEL_CYCLE = 4 };             /* flow labels that a suspect path goes round */
enum { PORTS_WHOLLY_RECORDED = 128 }; /* of more, a moment has only the newest results */

enum urgency { IN_TURN, SOON, AT_ONCE };
enum round_kind { ROUND_SWEEP, ROUND_RETEST, ROUND_ALONE, ROUND_KINDS }; /* of check --links */

/* From one port to one peer. */
struct port_path {
    int peer;                    /* a port's id */
    uint32_t flow_label;         /* of the newest burst */
    uint32_t pinged_at, turn_at; /* seconds since the epoch; the latter without any urgency */
    float quickest[BURSTS_KEPT]; /* round trips, newest first; NaN where nothing came back */
    float tail;                  /* the newest burst's slowest */
    float bandwidth;             /* under load: its best in GB/s, or 0 */
    float swept;                 /* and in its turn, where it had one; otherwise NaN */
    uint8_t lost[BURSTS_KEPT];   /* of PING_ROUNDS */
    uint8_t bursts;              /* that followed each other closely */
    uint8_t urgency;             /* the diagnosis may want it measured out of turn */
    uint8_t window;              /* the channel's count, when it was last measured */
    bool ever_answered;
    bool was_alone; /* under load: it has had the fabric to itself */
};

struct port {
    int host, slot;             /* the latter is its probe's number for it */
    char name[PORT_NAME_BYTES]; /* "mlx5_2", or "mlx5_2:2" for a device's second port */
    char *label;                /* "node3/mlx5_2", once it is a member of the channel */
    enum port_kind kind;
    bool is_listed;  /* by the probe that runs now */
    bool is_stamped; /* its adapter times the packets, so that a busy host does not show */
    uint8_t address[PORT_ADDRESS_BYTES]; /* only probes look inside */
    uint32_t listed_at;                  /* what was measured earlier was of another queue pair */
    int rail;                            /* ports of one name are taken to be one */
    int position;                        /* in the channel */
    uint32_t reaches;      /* a bit for each rail on which some peer has exchanged echoes with it */
    uint8_t silent[RAILS]; /* its bursts to each of the other rails */
    int unanswered_bursts; /* to it, while it reaches none */
    unsigned turns[2];     /* along its rail, and across */
    struct port_path *paths; /* in a large mesh, older results make way for newer ones */
    int path_count;
};

struct port_mesh {
    struct channel *channel; /* NULL until two hosts have ports */
    struct strings rail_names;
    struct ids all, rails[RAILS]; /* the listed ports' ids */
    bool is_outdated;             /* some host has listed other ports */
    bool fresh;                   /* results have come since the last window */
};

static inline int port_id(const struct port *port)
{
    return port->host * HOST_PORTS + port->slot;
}

struct port_mesh *ports_mesh(struct model *model);              /* finds or makes it */
struct channel *ports_channel(const struct model *model);       /* may be NULL */
struct port *port_find(const struct model *model, int id);      /* likewise */
struct port *port_for(struct model *model, int host, int slot); /* finds or makes it */
/* Makes the listed ports the channel's members, in order of host or of rail. */
void ports_arrange(struct model *model, bool by_rail);
void ports_free(struct model *model);

bool port_is_heard(const struct model *model, const struct port *port);
struct part *port_part(const struct model *model, const struct port *port); /* may be NULL */

struct ids ports_named(const struct model *model, const struct finding *finding);
bool finding_names_member(const struct finding *finding, const struct channel *channel, int member);
bool finding_names_path(const struct finding *finding, const struct channel *channel, int row,
                        int column);

struct port_path *port_path_find(const struct port *from, int peer); /* may be NULL */
/* Finds or makes it. Valid until the next call. */
struct port_path *port_path_for(const struct model *model, struct port *from, int peer);
/*
 * Its far end, where the path says something of the fabric: both ends are heard, and they are wired
 * to reach each other. Otherwise NULL.
 */
struct port *port_path_end(const struct model *model, const struct port *from,
                           const struct port_path *path);
double port_path_loss(const struct port_path *path); /* 0 to 1 */
