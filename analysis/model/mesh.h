/* The ping mesh: the networks that hosts share, and what each host has seen of its peers. */
#pragma once

#include "analysis/model/model.h"

enum { PATH_MEMORY = 8 };            /* bursts */
enum { MESH_WHOLLY_RECORDED = 128 }; /* hosts; of more, a moment has only the newest results */

/* What one host has seen of one peer. */
struct path {
    int peer;
    float round_trip, earlier_round_trip; /* NaN where nothing came back */
    uint8_t lost[PATH_MEMORY];            /* newest first */
    uint8_t bursts;
    uint8_t window; /* the channel's count, when it was last pinged */
    bool ever_answered;
    bool suspect; /* the diagnosis wants it pinged out of turn */
};

struct endpoint {
    struct address address;
    int position; /* in the channel */
    bool ever_answered;
    int unanswered_bursts;
    struct path *paths; /* a large cluster's older results make way for newer ones */
};

struct network {
    char name[CHANNEL_NAME_BYTES];
    int id;
    struct channel *channel;
    struct endpoint **endpoints; /* by host; NULL for a host that is not on it */
    int host_count, path_count;
    bool fresh; /* results have come since the last window */
};

/* How many seconds the busiest host takes to ping all its peers. */
int mesh_sweep_seconds(const struct model *model, const struct network *network);
int mesh_peer_count(const struct model *model, int host);
bool mesh_has_host(const struct model *model, const struct network *network, int host);
void mesh_free(struct model *model);

/* NULL unless it has been measured and both hosts are up. */
struct path *mesh_path(const struct model *model, const struct network *network, int from, int to);
struct path *network_path_slot(const struct network *network, int from,
                               int to);    /* may hold another's */
double path_loss(const struct path *path); /* 0 to 1 */

struct network *network_new(const struct model *model, int id, const char *name);
void network_free(struct network *network);
