/* A moment's mesh of ports. */
#include "analysis/model/ports.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"

static void code_seconds(struct codec *codec, uint32_t *time)
{
    uint32_t now = (uint32_t)(codec->model->now / SECOND);
    int age = code_number(codec, *time ? (int)MIN(now - *time, INT32_MAX) : -1, -1, INT32_MAX);
    if (codec_reads(codec))
        *time = age < 0 ? 0 : now - (uint32_t)age;
}

static void code_measure(struct codec *codec, float *value)
{
    double wide = *value;
    code_real(codec, &wide);
    *value = wide >= 0 && wide < 1e30 ? (float)wide : NAN;
}

static void code_path(struct codec *codec, struct port_path *path)
{
    code_int(codec, &path->peer, 0, codec->model->host_count * HOST_PORTS - 1);
    code_seconds(codec, &path->pinged_at);
    code_flag(codec, &path->ever_answered);
    if (codec->model->settings.loads_links) {
        code_flag(codec, &path->was_alone);
        code_measure(codec, &path->bandwidth);
        code_measure(codec, &path->swept);
    }
    code_measure(codec, &path->tail);
    path->bursts = (uint8_t)code_number(codec, path->bursts, 1, BURSTS_KEPT);
    for (int i = 0; i < path->bursts; i++) {
        path->lost[i] = (uint8_t)code_number(codec, path->lost[i], 0, PING_ROUNDS);
        if (!i || codec->has_observations)
            code_measure(codec, &path->quickest[i]);
    }
    if (!codec->has_observations)
        return;
    code_seconds(codec, &path->turn_at);
    path->flow_label = (uint32_t)code_number(codec, (int)path->flow_label, 0, FLOW_LABELS - 1);
}

/* Of a large mesh only the newest results are kept. */
static bool is_kept(const struct port_mesh *mesh, const struct port_path *path)
{
    return path->bursts &&
           (mesh->all.count <= PORTS_WHOLLY_RECORDED || mesh->channel->unit->is_bandwidth ||
            (uint8_t)(mesh->channel->window_count - path->window) <= 1);
}

static void code_port(struct codec *codec, struct port *port)
{
    const struct port_mesh *mesh = codec->model->ports;
    code_chars(codec, port->name, sizeof port->name);
    port->kind = (enum port_kind)code_number(codec, port->kind, 0, PORT_IP);
    port->is_listed = true;
    code_flag(codec, &port->is_stamped);
    code_int(codec, &port->rail, 0, RAILS - 1);
    code_seconds(codec, &port->listed_at);
    port->reaches = (uint32_t)code_number(codec, (int)port->reaches, INT32_MIN, INT32_MAX);
    code_int(codec, &port->unanswered_bursts, 0, INT32_MAX);
    int count = 0;
    for (int i = 0; !codec_reads(codec) && i < port->path_count; i++)
        count += is_kept(mesh, &port->paths[i]);
    count = code_count(codec, count, INT32_MAX);
    for (int i = 0; count > 0 && !codec->in.failed; i++) {
        struct port_path path = codec_reads(codec) ? (struct port_path){0} : port->paths[i];
        if (!codec_reads(codec) && !is_kept(mesh, &path))
            continue;
        code_path(codec, &path);
        if (codec_reads(codec))
            PUSH(port->paths, port->path_count, path);
        count--;
    }
}

void code_ports(struct codec *codec)
{
    struct model *model = codec->model;
    if (codec->version < 2 || !code_number(codec, ports_channel(model) != NULL, 0, 1))
        return;
    struct ids read = {0}, *all = codec_reads(codec) ? &read : &model->ports->all;
    code_flag(codec, &model->settings.loads_links);
    code_ids(codec, all, model->host_count * HOST_PORTS - 1);
    ports_mesh(model);
    for (int i = 0; i < all->count && !codec->in.failed; i++) {
        int host = all->items[i] / HOST_PORTS;
        struct port *port = port_for(model, host, all->items[i] % HOST_PORTS), copy = *port;
        code_port(codec, codec_reads(codec) ? port : &copy);
        if (!i || host != all->items[i - 1] / HOST_PORTS)
            code_text(codec, &model->hosts[host].notices[NOTICE_RDMA_WORKER]);
    }
    ids_free(&read);
    code_flag(codec, &model->settings.by_rail);
    if (codec_reads(codec) && !codec->in.failed)
        ports_arrange(model, model->settings.by_rail);
    struct channel *channel = ports_channel(model);
    if ((codec->in.failed |= !channel))
        return;
    code_int(codec, &channel->id, 0, INT32_MAX);
    model->last_id = MAX(model->last_id, MIN(channel->id, INT32_MAX / 2));
    code_time(codec, &channel->window_count);
    code_time(codec, &channel->updates);
    code_time(codec, &channel->window.end);
    code_time(codec, &channel->window.span);
    double usual = channel->usual[PATH_ACROSS], noticeable = channel->noticeable;
    code_real(codec, &usual);
    code_real(codec, &noticeable);
    channel_set_scale(channel, usual, noticeable);
}
