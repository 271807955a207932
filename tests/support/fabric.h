/* A simulated RDMA fabric. It plays its hosts' probes: it takes the console's targets and answers.
 */
#pragma once

#include "analysis/model/ports.h"
#include "tests/support/feed.h"

/* What a round trip between two ports suffers. */
struct harm {
    double delay; /* nanoseconds */
    double loss;  /* of echoes, 0 to 1 */
};

struct fabric {
    struct model model;
    int hosts, rails;
    bool is_rail_only, is_unstamped, is_loaded;
    double nominal; /* Gb/s; 0 where the ports have no counters */
    struct harm (*harm)(const struct port *from, const struct port *to,
                        uint32_t flow_label); /* may be NULL */
    int most_targets;                         /* that any host was given in a second */
    int64_t crossing;                         /* bursts between rails so far */
};

void fabric_feed_part(struct model *model, int host, struct sample *sample); /* and frees it */
void fabric_start(struct fabric *fabric);    /* its ports are mlx5_0 and so on, of h0 and so on */
void fabric_exchange(struct fabric *fabric); /* a second's echoes, without the tick */
/* Returns after how many of these seconds it first had a finding, or 0. */
int fabric_run(struct fabric *fabric, int seconds);
