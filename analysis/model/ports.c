#include "analysis/model/ports.h"

#include <string.h>

#include "probes/common/memory.h"

enum { MOST_PATHS = 1 << 17, FEWEST_PATHS_OF_A_PORT = 16 };

struct port_mesh *ports_mesh(struct model *model)
{
    return model->ports ? model->ports : (model->ports = NEW(struct port_mesh, 1));
}

struct channel *ports_channel(const struct model *model)
{
    return model->ports ? model->ports->channel : NULL;
}

struct port *port_find(const struct model *model, int id)
{
    return id / HOST_PORTS < model->host_count
               ? model->hosts[id / HOST_PORTS].ports[id % HOST_PORTS]
               : NULL;
}

struct port *port_for(struct model *model, int host, int slot)
{
    struct port **port = &model->hosts[host].ports[slot];
    if (!*port)
        *port = duplicate(&(struct port){.host = host, .slot = slot}, 1, sizeof **port);
    return *port;
}

static void forget_lists(struct port_mesh *mesh)
{
    ids_free(&mesh->all);
    for (int rail = 0; rail < RAILS; rail++)
        ids_free(&mesh->rails[rail]);
}

static int rail_first(const void *left, const void *right)
{
    const struct port *a = *(struct port *const *)left, *b = *(struct port *const *)right;
    int order = strverscmp(a->name, b->name);
    return order ? order : port_id(a) - port_id(b);
}

static int host_first(const void *left, const void *right)
{
    const struct port *a = *(struct port *const *)left, *b = *(struct port *const *)right;
    return a->host != b->host ? a->host - b->host : rail_first(left, right);
}

static void set_members(const struct model *model, struct channel *channel, bool by_rail)
{
    const struct ids *all = &model->ports->all;
    channel->size = all->count;
    channel->ports = reallocate(channel->ports, (size_t)all->count, sizeof(struct port *));
    channel->ranks = reallocate(channel->ranks, (size_t)all->count, sizeof(int));
    for (int i = 0; i < all->count; i++)
        channel->ports[i] = port_find(model, all->items[i]);
    qsort(channel->ports, (size_t)all->count, sizeof(struct port *),
          by_rail ? rail_first : host_first);
    for (int i = 0; i < all->count; i++) {
        struct port *port = channel->ports[i];
        struct buffer label = {0};
        buffer_printf(&label, "%s/%s", model->hosts[port->host].name, port->name);
        free(port->label);
        port->label = buffer_release(&label);
        port->position = i;
        channel->ranks[i] = port->host;
    }
    struct topology *topology = &channel->topology;
    topology_free(topology);
    *topology = topology_from_labels(channel->ranks, channel->size, model->host_count);
    for (int h = 0; h < topology->host_count; h++)
        strings_add(&topology->names,
                    model->hosts[channel->ranks[topology->members[h].items[0]]].name);
}

void ports_arrange(struct model *model, bool by_rail)
{
    struct port_mesh *mesh = model->ports;
    model->settings.by_rail = by_rail;
    if (!mesh)
        return;
    mesh->is_outdated = false;
    forget_lists(mesh);
    for (int id = 0; id < model->host_count * HOST_PORTS; id++) {
        const struct port *port = port_find(model, id);
        if (port && port->is_listed) {
            ids_add(&mesh->all, id);
            ids_add(&mesh->rails[port->rail], id);
        }
    }
    const struct ids *all = &mesh->all;
    if (!all->count || all->items[0] / HOST_PORTS == all->items[all->count - 1] / HOST_PORTS) {
        if (mesh->channel)
            channel_free(mesh->channel);
        mesh->channel = NULL;
        return;
    }
    if (!mesh->channel) {
        bool is_load = model->settings.loads_links;
        mesh->channel = channel_new(++model->last_id, is_load ? "links" : "rdma",
                                    is_load ? BASIS_LOAD : BASIS_RDMA, NULL, 0);
        mesh->channel->unit = is_load ? &unit_gigabytes_per_second : &unit_nanoseconds;
    }
    set_members(model, mesh->channel, by_rail);
}

void ports_free(struct model *model)
{
    for (int id = 0; id < model->host_count * HOST_PORTS; id++) {
        struct port *port = port_find(model, id);
        if (!port)
            continue;
        free(port->paths);
        free(port->label);
        free(port);
    }
    if (!model->ports)
        return;
    if (model->ports->channel)
        channel_free(model->ports->channel);
    forget_lists(model->ports);
    strings_free(&model->ports->rail_names);
    free(model->ports);
}

bool port_is_heard(const struct model *model, const struct port *port)
{
    const struct host *host = &model->hosts[port->host];
    return port->is_listed && host->state == HOST_UP && !host->notices[NOTICE_RDMA_WORKER];
}

struct part *port_part(const struct model *model, const struct port *port)
{
    const struct host *host = &model->hosts[port->host];
    size_t length = strlen(port->name);
    for (int i = 0; i < host->part_count; i++) {
        const char *name = part_label(host->parts[i], LABEL_NAME);
        if (host->parts[i]->kind == (port->kind == PORT_IP ? PART_INTERFACE : PART_RDMA_PORT) &&
            strncmp(name, port->name, length) == 0 &&
            (!name[length] || strcmp(name + length, ":1") == 0))
            return host->parts[i];
    }
    return NULL;
}

struct ids ports_named(const struct model *model, const struct finding *finding)
{
    struct ids ports = {0};
    for (int h = 0; finding->ports.count && h < model->host_count; h++) {
        if (strings_find(&finding->hosts, model->hosts[h].name) < 0)
            continue;
        for (int slot = 0; slot < HOST_PORTS; slot++) {
            const struct port *port = model->hosts[h].ports[slot];
            if (port && port->is_listed && port->label &&
                strings_find(&finding->ports, port->label) >= 0)
                ids_add(&ports, port_id(port));
        }
    }
    return ports;
}

bool finding_names_member(const struct finding *finding, const struct channel *channel, int member)
{
    return channel->ports && finding->ports.count &&
           strings_find(&finding->ports, channel->ports[member]->label) >= 0;
}

bool finding_names_path(const struct finding *finding, const struct channel *channel, int row,
                        int column)
{
    bool from = finding_names_member(finding, channel, row),
         to = finding_names_member(finding, channel, column);
    return finding->both_ways ? from && to : from || to;
}

struct port_path *port_path_find(const struct port *from, int peer)
{
    for (int i = 0; i < from->path_count; i++)
        if (from->paths[i].peer == peer)
            return &from->paths[i];
    return NULL;
}

struct port_path *port_path_for(const struct model *model, struct port *from, int peer)
{
    struct port_path *path = port_path_find(from, peer);
    if (path)
        return path;
    int room = MAX(MOST_PATHS / MAX(model->ports->all.count, 1), FEWEST_PATHS_OF_A_PORT);
    if (from->path_count < room || model->settings.loads_links) {
        PUSH(from->paths, from->path_count, (struct port_path){.peer = peer});
        return &from->paths[from->path_count - 1];
    }
    path = from->paths;
    for (int i = 1; i < from->path_count; i++)
        path = from->paths[i].pinged_at < path->pinged_at ? &from->paths[i] : path;
    *path = (struct port_path){.peer = peer};
    return path;
}

/* Across rails, silence may be the wiring. Along a rail it is not, once both ends have been heard.
 */
struct port *port_path_end(const struct model *model, const struct port *from,
                           const struct port_path *path)
{
    struct port *to = path && path->bursts ? port_find(model, path->peer) : NULL;
    if (!to || !port_is_heard(model, from) || !port_is_heard(model, to) ||
        path->pinged_at < to->listed_at)
        return NULL;
    bool is_wired = from->rail == to->rail &&
                    (model->settings.loads_links || (from->reaches & to->reaches) >> to->rail & 1);
    return path->ever_answered || is_wired ? to : NULL;
}

double port_path_loss(const struct port_path *path)
{
    int lost = 0;
    for (int i = 0; i < path->bursts; i++)
        lost += path->lost[i];
    return (double)lost / (path->bursts * PING_ROUNDS);
}
