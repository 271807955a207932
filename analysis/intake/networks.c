/* Works out which networks the hosts share, from the addresses that their probes report. */
#include <stdio.h>
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

enum { MOST_NETWORKS = 256 };

struct claim {
    struct subnet subnet;
    struct address address;
    int host;
    bool login;
};

struct rebuild {
    struct model *model;
    struct network **networks;
    int network_count;
};

static int by_address(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    int order = memcmp(&a->address, &b->address, sizeof a->address);
    return order ? order : a->host - b->host;
}

static int compare_subnets(const struct claim *a, const struct claim *b)
{
    int order = memcmp(&a->subnet.address, &b->subnet.address, sizeof a->address);
    return order ? order : a->subnet.prefix - b->subnet.prefix;
}

static int by_subnet(const void *left, const void *right)
{
    int order = compare_subnets(left, right);
    return order ? order : by_address(left, right);
}

/*
 * An address that several machines have, such as a container bridge's, leads to none of them.
 * One that a single machine has under several names belongs to the first.
 */
static int keep_unambiguous(const struct model *model, struct claim *claims, int count)
{
    qsort(claims, (size_t)count, sizeof *claims, by_address);
    int kept = 0;
    for (int first = 0, end; first < count; first = end) {
        bool shared = false;
        for (end = first + 1;
             end < count && address_equal(&claims[end].address, &claims[first].address); end++)
            shared |= strcmp(model->hosts[claims[end].host].machine,
                             model->hosts[claims[first].host].machine) != 0;
        if (!shared)
            claims[kept++] = claims[first];
    }
    return kept;
}

/* Takes the network of that name out of the model, so that what it has measured is kept. */
static struct network *take_network(struct model *model, const char *name)
{
    for (int n = 0; n < model->network_count; n++) {
        struct network *network = model->networks[n];
        if (network && strcmp(network->name, name) == 0) {
            model->networks[n] = NULL;
            return network;
        }
    }
    return network_new(model, ++model->last_id, name);
}

static void set_members(const struct model *model, struct network *network,
                        const struct claim *const *claim_of)
{
    struct channel *channel = network->channel;
    channel->ranks = reallocate(channel->ranks, (size_t)model->host_count, sizeof(int));
    channel->size = 0;
    for (int host = 0; host < model->host_count; host++) {
        struct endpoint **endpoint = &network->endpoints[host];
        if (*endpoint &&
            (!claim_of[host] || !address_equal(&claim_of[host]->address, &(*endpoint)->address))) {
            free((*endpoint)->paths);
            free(*endpoint);
            *endpoint = NULL;
        }
        if (!claim_of[host])
            continue;
        if (!*endpoint) {
            *endpoint = NEW(struct endpoint, 1);
            (*endpoint)->address = claim_of[host]->address;
            (*endpoint)->paths = NEW(struct path, (size_t)network->path_count);
        }
        (*endpoint)->position = channel->size;
        channel->ranks[channel->size++] = host;
    }
    topology_free(&channel->topology);
    channel->topology = topology_from_blocks(channel->size, 1);
    for (int i = 0; i < channel->size; i++)
        strings_add(&channel->topology.names, model->hosts[channel->ranks[i]].name);
}

/* Makes a network of these claims where it has more than `least` hosts. Returns how many it has. */
static int add_network(struct rebuild *rebuild, const char *label, const struct claim *claims,
                       int count, int least)
{
    struct model *model = rebuild->model;
    if (count <= least || rebuild->network_count == MOST_NETWORKS)
        return 0;
    const struct claim **claim_of = NEW(const struct claim *, (size_t)model->host_count);
    int hosts = 0;
    for (const struct claim *claim = claims; claim < claims + count; claim++) {
        hosts += !claim_of[claim->host];
        if (!claim_of[claim->host] || claim->login)
            claim_of[claim->host] = claim;
    }
    if (hosts > least) {
        char name[CHANNEL_NAME_BYTES];
        snprintf(name, sizeof name, "ping %s", label);
        struct network *network = take_network(model, name);
        set_members(model, network, claim_of);
        PUSH(rebuild->networks, rebuild->network_count, network);
    }
    free(claim_of);
    return hosts;
}

static void add_networks(struct rebuild *rebuild, struct claim *claims, int count)
{
    qsort(claims, (size_t)count, sizeof *claims, by_subnet);
    int widest = 1;
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_subnets(&claims[first], &claims[end]) == 0)
            end++;
        char label[SUBNET_TEXT];
        subnet_format(&claims[first].subnet, label);
        int hosts = add_network(rebuild, label, claims + first, end - first, 1);
        widest = MAX(widest, hosts);
    }
    /* Where each rack or pod has its own subnet, the addresses that SSH reached join them all. */
    int routed = 0;
    for (int i = 0; i < count; i++)
        if (claims[i].login || rebuild->model->settings.ping_confined)
            claims[routed++] = claims[i];
    add_network(rebuild, "routed", claims, routed, widest);
}

void mesh_update_networks(struct model *model)
{
    if (!model->networks_outdated)
        return;
    model->networks_outdated = false;
    struct claim *claims = NULL;
    int count = 0;
    for (int h = 0; h < model->host_count; h++) {
        struct address pod = {0};
        if (model->hosts[h].address)
            address_parse(&pod, model->hosts[h].address);
        for (int i = 0; i < model->hosts[h].address_count; i++) {
            const struct host_address *own = &model->hosts[h].addresses[i];
            PUSH(claims, count,
                 (struct claim){subnet_around(&own->address, own->prefix), own->address, h,
                                own->login || address_equal(&own->address, &pod)});
        }
    }
    struct rebuild rebuild = {.model = model};
    if (count)
        add_networks(&rebuild, claims, keep_unambiguous(model, claims, count));
    free(claims);
    mesh_free(model);
    model->networks = rebuild.networks;
    model->network_count = rebuild.network_count;
}
