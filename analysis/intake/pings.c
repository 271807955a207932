/* Whom each host is to ping, and what came back. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

enum { SUSPECT_TARGETS = PING_TARGETS / 2, BURSTS_BEFORE_GIVING_UP = 3 };

struct plan {
    struct model *model;
    int host, count;
    struct {
        const struct network *network;
        int peer;
    } targets[PING_TARGETS];
};

static void plan_add(struct plan *plan, const struct network *network, int peer)
{
    if (peer == plan->host || !mesh_has_host(plan->model, network, peer))
        return;
    /* Several hosts must have tried, or one bad pair would silence a host for everyone. */
    const struct endpoint *endpoint = network->endpoints[peer];
    int tries = BURSTS_BEFORE_GIVING_UP * MIN(network->channel->size - 1, PING_TARGETS);
    if (!endpoint->ever_answered && endpoint->unanswered_bursts >= tries)
        return;
    for (int i = 0; i < plan->count; i++)
        if (plan->targets[i].network == network && plan->targets[i].peer == peer)
            return;
    plan->targets[plan->count].network = network;
    plan->targets[plan->count++].peer = peer;
}

/* Each host starts after itself, so that the pings that a host receives are bounded too. */
static void plan_turn(struct plan *plan, int turn)
{
    for (int n = 0; n < plan->model->network_count; n++) {
        const struct network *network = plan->model->networks[n];
        const struct endpoint *own = network->endpoints[plan->host];
        int size = network->channel->size;
        if (own && turn < size - 1) {
            plan_add(plan, network, network->channel->ranks[(own->position + 1 + turn) % size]);
            return;
        }
        turn -= own ? size - 1 : 0;
    }
}

int mesh_plan(struct model *model, int host, struct buffer *payload)
{
    mesh_update_networks(model);
    struct plan plan = {.model = model, .host = host};
    for (int n = 0; n < model->network_count; n++) {
        const struct network *network = model->networks[n];
        const struct endpoint *own = network->endpoints[host];
        for (int i = 0; own && i < network->path_count && plan.count < SUSPECT_TARGETS; i++)
            if (own->paths[i].suspect)
                plan_add(&plan, network, own->paths[i].peer);
    }
    int peers = mesh_peer_count(model, host);
    for (int tried = 0; tried < peers && plan.count < PING_TARGETS; tried++)
        plan_turn(&plan, (int)(model->hosts[host].ping_turn++ % (unsigned)peers));

    if (plan.count)
        buffer_put_uint(payload, (uint64_t)plan.count);
    for (int i = 0; i < plan.count; i++) {
        const struct network *network = plan.targets[i].network;
        int peer = plan.targets[i].peer;
        buffer_put_uint(payload, (uint64_t)network->id);
        buffer_put_uint(payload, (uint64_t)peer);
        buffer_append(payload, network->endpoints[peer]->address.bytes, sizeof(struct address));
        buffer_put_uint(payload, (uint64_t)model->hosts[peer].ping_port);
    }
    return plan.count;
}

/* What was lost on the way to an earlier probe's port says nothing about the network. */
void mesh_note_new_port(struct model *model, int host)
{
    model->networks_outdated = true;
    for (int n = 0; n < model->network_count; n++) {
        struct network *network = model->networks[n];
        if (!network->endpoints[host])
            continue;
        network->endpoints[host]->unanswered_bursts = 0;
        for (int i = 0; i < network->channel->size; i++) {
            *network_path_slot(network, network->channel->ranks[i], host) = (struct path){0};
            *network_path_slot(network, host, network->channel->ranks[i]) = (struct path){0};
        }
    }
}

void mesh_note_result(struct model *model, int host, const struct ping_result *result)
{
    struct network *network = NULL;
    for (int n = 0; n < model->network_count; n++)
        if (model->networks[n]->id == result->network)
            network = model->networks[n];
    if (!network || result->peer == host || !network->endpoints[host] ||
        !mesh_has_host(model, network, result->peer))
        return;
    /* A peer that the console has not heard either is a frozen host, not a lossy path. */
    if (result->lost && model->now - model->hosts[result->peer].heard_at > 1500 * MILLISECOND)
        return;
    struct path *path = network_path_slot(network, host, result->peer);
    if (!path->bursts || path->peer != result->peer)
        *path = (struct path){.peer = result->peer, .round_trip = NAN};
    bool answered = result->lost < PING_ROUNDS;
    path->earlier_round_trip = path->round_trip;
    path->round_trip = answered ? (float)result->round_trip : NAN;
    memmove(path->lost + 1, path->lost, PATH_MEMORY - 1);
    path->lost[0] = (uint8_t)result->lost;
    path->bursts = (uint8_t)MIN(path->bursts + 1, PATH_MEMORY);
    path->ever_answered |= answered;
    path->window = (uint8_t)network->channel->window_count;
    struct endpoint *peer = network->endpoints[result->peer];
    peer->ever_answered |= answered;
    peer->unanswered_bursts += !peer->ever_answered && peer->unanswered_bursts < INT32_MAX;
    network->fresh = true;
}

void mesh_tick(struct model *model)
{
    mesh_update_networks(model);
    for (int n = 0; n < model->network_count; n++) {
        struct network *network = model->networks[n];
        if (network->fresh)
            channel_push(network->channel, (struct window){.end = model->now, .span = SECOND});
        network->fresh = false;
    }
}
