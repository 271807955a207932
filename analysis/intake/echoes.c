/* The ports that the probes list, whom each is to ping over RDMA, and what they have measured. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "analysis/model/ports.h"
#include "analysis/util/stats.h"
#include "probes/common/text.h"

enum { HOST_TURNS = 16 }; /* bursts in a second, from all of a host's ports; and as many suspects */
enum { ECHO_ADDRESS_BYTES = 24 };                   /* the rest is for check --links */
enum { SILENT_BURSTS = 8, UNANSWERED_BURSTS = 48 }; /* before it gives up */
enum { CLOSE_SECONDS = 4 };                         /* bursts further apart start a new history */

void echoes_forget_host(struct model *model, int host)
{
    model->hosts[host].load_step = 0;
    for (int slot = 0; slot < HOST_PORTS; slot++) {
        struct port *port = model->hosts[host].ports[slot];
        if (port && port->is_listed) {
            port->is_listed = false;
            ports_mesh(model)->is_outdated = true;
        }
    }
}

static int rail_named(struct port_mesh *mesh, const char *name)
{
    if (mesh->rail_names.count < RAILS)
        strings_add_once(&mesh->rail_names, name);
    int rail = strings_find(&mesh->rail_names, name);
    return rail < 0 ? RAILS - 1 : rail;
}

void echoes_ingest_ports(struct model *model, int host, struct cursor *payload)
{
    echoes_forget_host(model, host);
    while (cursor_left(payload)) {
        struct port own = {.host = host, .slot = cursor_up_to(payload, HOST_PORTS - 1)};
        cursor_text(payload, own.name, sizeof own.name);
        own.kind = (enum port_kind)cursor_up_to(payload, PORT_IP);
        own.is_stamped = cursor_uint(payload);
        cursor_bytes(payload, own.address, (size_t)cursor_up_to(payload, PORT_ADDRESS_BYTES));
        if (payload->failed)
            return;
        if (own.kind != PORT_IP && text_ends_with(own.name, ":1"))
            own.name[strlen(own.name) - 2] = '\0';
        struct port *port = port_for(model, host, own.slot);
        if (strcmp(port->name, own.name) != 0 ||
            memcmp(port->address, own.address, sizeof own.address) != 0) {
            own.rail = rail_named(ports_mesh(model), own.kind == PORT_IP ? "" : own.name);
            own.listed_at = (uint32_t)(model->now / SECOND);
            own.paths = port->paths;
            own.label = port->label;
            own.position = port->position;
            *port = own;
        }
        port->is_listed = ports_mesh(model)->is_outdated = true;
    }
}

struct plan {
    const struct model *model;
    struct buffer *payload;
    struct port *port;
    int peers[RDMA_TARGETS], count, room;
};

/* A suspect path goes round a few flow labels, so that a fault on one ECMP path shows again. */
static uint32_t next_label(const struct plan *plan, int peer)
{
    const struct port_path *path = port_path_find(plan->port, peer);
    if (!path) {
        uint64_t pair =
            hash_number(HASH_START, (uint64_t)port_id(plan->port) << 32 | (uint64_t)peer);
        return (uint32_t)(hash_number(pair, plan->port->turns[0]) % FLOW_LABELS) / LABEL_CYCLE *
               LABEL_CYCLE;
    }
    uint32_t next = path->flow_label + 1;
    return (path->urgency && next % LABEL_CYCLE == 0 ? next - LABEL_CYCLE : next) % FLOW_LABELS;
}

static bool is_worth_trying(const struct port *port, const struct port *peer)
{
    if (peer->host == port->host || peer->kind != port->kind ||
        (!peer->reaches && peer->unanswered_bursts >= UNANSWERED_BURSTS))
        return false;
    return port->rail == peer->rail || port->reaches >> peer->rail & 1 ||
           port->silent[peer->rail] < SILENT_BURSTS;
}

static void plan_add(struct plan *plan, int id, bool is_in_turn)
{
    const struct port *peer = port_find(plan->model, id);
    if (!peer || !port_is_heard(plan->model, peer) || !is_worth_trying(plan->port, peer))
        return;
    for (int i = 0; i < plan->count; i++)
        if (plan->peers[i] == id)
            return;
    plan->peers[plan->count++] = id;
    buffer_put_uint(plan->payload, (uint64_t)plan->port->slot);
    buffer_put_uint(plan->payload, (uint64_t)id << 1 | is_in_turn);
    buffer_put_uint(plan->payload, next_label(plan, id));
    buffer_append(plan->payload, peer->address, ECHO_ADDRESS_BYTES);
}

/*
 * Each port starts after itself, so that what a port receives is bounded too, and goes on in long
 * steps, so that its neighbours under one switch do not all come in a row.
 */
static void plan_turns(struct plan *plan, const struct ids *list, bool is_across)
{
    int others = list->count - 1, own = ids_place(list, port_id(plan->port));
    uint64_t step = others > 0 ? (uint64_t)stats_golden_step(others) : 0;
    for (int tried = 0; tried < MIN(others, 4 * HOST_TURNS) && plan->count < plan->room; tried++) {
        int offset = (int)(plan->port->turns[is_across]++ * step % (uint64_t)others);
        int id = list->items[(own + 1 + offset) % list->count];
        if (!is_across || port_find(plan->model, id)->rail != plan->port->rail)
            plan_add(plan, id, true);
    }
}

static void plan_port(struct plan *plan, int share)
{
    const struct port_mesh *mesh = plan->model->ports;
    const struct ids *rail = &mesh->rails[plan->port->rail];
    plan->room = share - MIN(share / 2, rail->count - 1);
    if (rail->count < mesh->all.count && (share > 1 || rail->count == 1))
        plan_turns(plan, &mesh->all, true);
    plan->room = share;
    plan_turns(plan, rail, false);
    plan->room = plan->count + share;
    for (int urgency = AT_ONCE; urgency > IN_TURN; urgency--)
        for (int i = 0; i < plan->port->path_count && plan->count < plan->room; i++)
            if (plan->port->paths[i].urgency == urgency)
                plan_add(plan, plan->port->paths[i].peer, false);
}

bool echoes_plan(struct model *model, int host, struct buffer *payload)
{
    if (model->ports && model->ports->is_outdated)
        ports_arrange(model, model->settings.by_rail);
    if (!ports_channel(model) || model->settings.loads_links)
        return false;
    struct port *ports[HOST_PORTS];
    int count = 0;
    for (int slot = 0; slot < HOST_PORTS; slot++)
        if ((ports[count] = model->hosts[host].ports[slot]))
            count += port_is_heard(model, ports[count]);
    for (int i = 0; i < count; i++)
        plan_port(&(struct plan){model, payload, .port = ports[i]}, MAX(HOST_TURNS / count, 1));
    return payload->length;
}

struct burst {
    uint32_t flow_label;
    int lost;
    bool is_in_turn;
    int64_t quickest, slowest;
};

static void note_wiring(struct port *from, struct port *to, bool answered)
{
    if (answered) {
        from->reaches |= 1U << to->rail;
        to->reaches |= 1U << from->rail;
        return;
    }
    from->silent[to->rail] += from->silent[to->rail] < SILENT_BURSTS;
    /* On a rail-only fabric, the other rails' tries say nothing against it. */
    to->unanswered_bursts += from->rail == to->rail && to->unanswered_bursts < UNANSWERED_BURSTS;
}

static void note_burst(struct model *model, struct port *from, struct port *to,
                       const struct burst *burst)
{
    uint32_t now = (uint32_t)(model->now / SECOND);
    /* A peer that the console has not heard either is a frozen host, not a lossy path. */
    if (burst->lost &&
        (model->now - model->hosts[to->host].heard_at > 1500 * MILLISECOND || now <= to->listed_at))
        return;
    bool answered = burst->lost < PING_ROUNDS;
    note_wiring(from, to, answered);
    struct port_path *path = port_path_for(model, from, port_id(to));
    if (path->pinged_at < to->listed_at)
        *path = (struct port_path){.peer = path->peer};
    if (now - path->pinged_at > (uint32_t)(CLOSE_SECONDS * MAX(model->settings.ping_stride, 1)) ||
        (answered && !path->ever_answered))
        path->bursts = 0;
    memmove(path->quickest + 1, path->quickest, sizeof path->quickest - sizeof *path->quickest);
    memmove(path->lost + 1, path->lost, sizeof path->lost - 1);
    path->quickest[0] = answered ? (float)burst->quickest : NAN;
    path->tail = answered ? (float)burst->slowest : NAN;
    path->lost[0] = (uint8_t)burst->lost;
    path->bursts = (uint8_t)MIN(path->bursts + 1, BURSTS_KEPT);
    path->flow_label = burst->flow_label;
    path->pinged_at = now;
    path->turn_at = burst->is_in_turn ? now : path->turn_at;
    path->ever_answered |= answered;
    path->window = (uint8_t)model->ports->channel->window_count;
    model->ports->fresh = true;
}

void echoes_ingest_results(struct model *model, int host, struct cursor *payload)
{
    for (int left = RDMA_TARGETS; left > 0 && cursor_left(payload); left--) {
        struct port *from = model->hosts[host].ports[cursor_up_to(payload, HOST_PORTS - 1)];
        int tag = cursor_up_to(payload, INT32_MAX);
        struct port *to = port_find(model, tag >> 1);
        struct burst burst = {(uint32_t)cursor_up_to(payload, FLOW_LABELS - 1),
                              .is_in_turn = tag & 1};
        int sent = cursor_up_to(payload, PING_ROUNDS);
        burst.lost = sent - cursor_up_to(payload, sent);
        burst.quickest = cursor_time(payload);
        burst.slowest = cursor_time(payload);
        /* Part of a burst is left out where its address handle was late. That is no loss. */
        if (!payload->failed && from && to && to->host != host && ports_channel(model) &&
            port_is_heard(model, from) && port_is_heard(model, to) &&
            (sent == PING_ROUNDS || burst.lost < sent))
            note_burst(model, from, to, &burst);
    }
}

void echoes_ingest_flows(struct model *model, int host, struct cursor *payload)
{
    model->hosts[host].load_step = cursor_uint(payload);
    for (int left = HOST_PORTS; left > 0 && cursor_left(payload); left--) {
        struct port *from = model->hosts[host].ports[cursor_up_to(payload, HOST_PORTS - 1)];
        int tag = cursor_up_to(payload, INT32_MAX);
        const struct port *to = port_find(model, tag / ROUND_KINDS);
        double bandwidth = (double)cursor_time(payload) / 1e9;
        if (payload->failed || !from || !to || to->host == host || !model->settings.loads_links)
            continue;
        struct port_path *path = port_path_for(model, from, port_id(to));
        path->bandwidth = fmaxf(path->bandwidth, (float)bandwidth);
        path->pinged_at = (uint32_t)(model->now / SECOND);
        path->was_alone |= tag % ROUND_KINDS == ROUND_ALONE;
        path->swept = tag % ROUND_KINDS == ROUND_SWEEP ? (float)bandwidth
                      : path->bursts                   ? path->swept
                                                       : NAN;
        path->bursts = 1;
    }
}

void echoes_tick(struct model *model)
{
    struct port_mesh *mesh = model->ports;
    if (mesh && mesh->is_outdated)
        ports_arrange(model, model->settings.by_rail);
    if (mesh && mesh->channel && mesh->fresh)
        channel_push(mesh->channel, (struct window){.end = model->now, .span = SECOND});
    if (mesh)
        mesh->fresh = false;
}
