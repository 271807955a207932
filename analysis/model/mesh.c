#include "analysis/model/mesh.h"

#include <stdio.h>

#include "probes/common/memory.h"

enum { MOST_PATHS = 1024 };

struct path *network_path_slot(const struct network *network, int from, int to)
{
    int distance = (to - from + network->host_count) % network->host_count;
    return &network->endpoints[from]->paths[distance % network->path_count];
}

bool mesh_has_host(const struct model *model, const struct network *network, int host)
{
    return network->endpoints[host] && model->hosts[host].state == HOST_UP &&
           model->hosts[host].ping_port;
}

struct path *mesh_path(const struct model *model, const struct network *network, int from, int to)
{
    if (!mesh_has_host(model, network, from) || !mesh_has_host(model, network, to))
        return NULL;
    struct path *path = network_path_slot(network, from, to);
    return path->bursts && path->peer == to ? path : NULL;
}

double path_loss(const struct path *path)
{
    int lost = 0;
    for (int i = 0; i < path->bursts; i++)
        lost += path->lost[i];
    return (double)lost / (path->bursts * PING_ROUNDS);
}

int mesh_peer_count(const struct model *model, int host)
{
    int peers = 0;
    for (int n = 0; n < model->network_count; n++)
        if (model->networks[n]->endpoints[host])
            peers += model->networks[n]->channel->size - 1;
    return peers;
}

int mesh_sweep_seconds(const struct model *model, const struct network *network)
{
    int most = 0;
    for (int i = 0; i < network->channel->size; i++) {
        int peers = mesh_peer_count(model, network->channel->ranks[i]);
        most = MAX(most, peers);
    }
    return (most + PING_TARGETS - 1) / PING_TARGETS * MAX(model->settings.ping_stride, 1);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    for (int host = 0; host < network->host_count; host++) {
        if (network->endpoints[host])
            free(network->endpoints[host]->paths);
        free(network->endpoints[host]);
    }
    free(network->endpoints);
    channel_free(network->channel);
    free(network);
}

struct network *network_new(const struct model *model, int id, const char *name)
{
    struct network *network = NEW(struct network, 1);
    *network = (struct network){.id = id,
                                .endpoints = NEW(struct endpoint *, (size_t)model->host_count),
                                .host_count = model->host_count,
                                .path_count = MIN(model->host_count, MOST_PATHS)};
    snprintf(network->name, sizeof network->name, "%s", name);
    network->channel = channel_new(network->id, name, BASIS_PING, NULL, 0);
    network->channel->network = network;
    return network;
}

void mesh_free(struct model *model)
{
    for (int n = 0; n < model->network_count; n++)
        network_free(model->networks[n]);
    free(model->networks);
    model->networks = NULL;
    model->network_count = 0;
}
