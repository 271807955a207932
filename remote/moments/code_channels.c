/* A moment's jobs, ranks and channels. Their matrices are among its series. */
#include <string.h>

#include "analysis/model/mesh.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"
#include "remote/moments/series.h"

enum { MOST_JOBS = 1 << 16, MOST_CHANNELS = 1 << 16, MOST_NETWORKS = 256 };

static void code_topology(struct codec *codec, struct channel *channel)
{
    struct topology *topology = &channel->topology;
    if (!code_number(codec, topology->size > 0, 0, 1))
        return;
    int *labels = NEW(int, (size_t)channel->size);
    for (int i = 0, before = 0; i < channel->size; before = labels[i++])
        labels[i] =
            before + code_number(codec, codec_reads(codec) ? 0 : topology->host_of[i] - before,
                                 -before, channel->size - 1 - before);
    if (codec_reads(codec))
        *topology = topology_from_labels(labels, channel->size, channel->size);
    free(labels);
    code_flag(codec, &topology->inferred);
    code_strings(codec, &topology->names);
    codec->in.failed |= topology->names.count && topology->names.count != topology->host_count;
    if (codec->version < 2)
        return;
    code_flag(codec, &topology->is_assumed);
    int racks = code_number(codec, topology->rack_count, 0, MOST_RACKS);
    if (codec_reads(codec))
        topology_set_racks(topology, racks);
    for (int i = 0; racks && i < topology->host_count; i++)
        topology->rack_of[i] = (uint8_t)code_number(codec, topology->rack_of[i], 0, racks - 1);
    for (int i = 0; i < racks * racks; i++)
        topology->rack_paths[i] =
            (uint8_t)code_number(codec, topology->rack_paths[i], PATH_ACROSS, PATH_CLASSES - 1);
}

static void code_unit_and_noun(struct codec *codec, struct channel *channel)
{
    static const struct unit *const units[] = {&unit_unknown, &unit_nanoseconds, &unit_microseconds,
                                               &unit_cycles, &unit_gigabytes_per_second};
    static const char *const nouns[] = {"rank", "GPU", "endpoint"};
    int unit = COUNT_OF(units) - 1, noun = COUNT_OF(nouns) - 1;
    while (unit && units[unit] != channel->unit)
        unit--;
    while (noun && strcmp(nouns[noun], channel->noun) != 0)
        noun--;
    channel->unit = units[code_number(codec, unit, 0, COUNT_OF(units) - 1)];
    channel->noun = nouns[code_number(codec, noun, 0, COUNT_OF(nouns) - 1)];
}

/* Its members are numbers below `end`. */
static void code_channel(struct codec *codec, struct channel *channel, int end)
{
    code_int(codec, &channel->id, 0, INT32_MAX);
    codec->model->last_id = MAX(codec->model->last_id, MIN(channel->id, INT32_MAX / 2));
    code_chars(codec, channel->name, sizeof channel->name);
    code_unit_and_noun(codec, channel);
    code_flag(codec, &channel->stored);
    code_flag(codec, &channel->benchmark);
    code_flag(codec, &channel->overview);
    channel->size = code_count(codec, channel->size, end);
    if (codec_reads(codec)) {
        channel->ranks = reallocate(channel->ranks, (size_t)channel->size + 1, sizeof(int));
        codec->in.failed |= !channel->size || (channel->overview && !channel->job);
    }
    for (int i = 0, before = 0; i < channel->size; before = channel->ranks[i++])
        channel->ranks[i] =
            before + code_number(codec, codec_reads(codec) ? 0 : channel->ranks[i] - before,
                                 -before, end - 1 - before);
    code_topology(codec, channel);
    code_time(codec, &channel->window_count);
    code_time(codec, &channel->window.end);
    code_time(codec, &channel->window.span);
    code_real(codec, &channel->window.rate);
    code_real(codec, &channel->noticeable);
    for (int i = 0; i < (channel->topology.rack_count ? PATH_CLASSES : PATH_BETWEEN_RACKS); i++)
        code_real(codec, &channel->usual[i]);
    if (codec_reads(codec) && !channel->network && !codec->in.failed)
        codec->in.failed = !series_read_window(codec->series, channel);
    if (codec->has_observations)
        code_observed_channel(codec, channel);
}

static void code_flow(struct codec *codec, struct flow *flow, int ranks)
{
    code_int(codec, &flow->from, 0, ranks - 1);
    code_int(codec, &flow->to, 0, ranks - 1);
    double busy = flow->busy;
    code_float(codec, &busy);
    flow->busy = (float)fmin(fmax(busy, 0), 1);
    if (!codec->has_observations)
        return;
    code_int(codec, &flow->route, 0, INT32_MAX);
    code_int(codec, &flow->timeouts, 0, UINT8_MAX);
    float *figures[] = {&flow->bytes,      &flow->segments,  &flow->retransmits,
                        &flow->round_trip, &flow->variation, &flow->least_round_trip};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double wide = *figures[i];
        code_real(codec, &wide);
        *figures[i] = (float)fmin(fmax(wide, 0), 1e30);
    }
}

static void code_sockets(struct codec *codec, struct job *job)
{
    if (codec->version < 2 || !code_number(codec, job->sockets != NULL, 0, 1))
        return;
    job->sockets = job->sockets ? job->sockets : channel_new(0, "", BASIS_TCP, NULL, 0);
    job->sockets->job = job;
    code_channel(codec, job->sockets, job->rank_count);
    struct window *window = &job->sockets->window;
    for (int i = 0, count = code_count(codec, window->flow_count, INT32_MAX);
         i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(window->flows, window->flow_count, (struct flow){0});
        code_flow(codec, &window->flows[i], job->sockets->size);
    }
    codec->in.failed |= job->sockets->size != job->rank_count;
}

static void code_job(struct codec *codec, struct job *job)
{
    code_int(codec, &job->id, 0, INT32_MAX);
    codec->model->last_id = MAX(codec->model->last_id, MIN(job->id, INT32_MAX / 2));
    code_chars(codec, job->name, sizeof job->name);
    code_flag(codec, &job->stored);
    code_int(codec, &job->process_count, 0, LIMIT_RANKS);
    job_add_ranks(job, code_count(codec, job->rank_count, LIMIT_RANKS));
    for (int r = 0; r < job->rank_count; r++) {
        struct rank *rank = &job->ranks[r];
        code_int(codec, &rank->host, -1, codec->model->host_count - 1);
        if (rank->host < 0)
            continue;
        code_int(codec, &rank->pid, 0, INT32_MAX);
        rank->state = (enum process_state)code_number(codec, rank->state, 0, PROCESS_GONE);
        code_rank_process(codec, job, r);
    }
    int count = code_count(codec, job->channel_count, MOST_CHANNELS);
    for (int c = 0; c < count && !codec->in.failed; c++) {
        if (codec_reads(codec))
            job_add_channel(codec->model, job, "", BASIS_MEASURED, NULL, 0);
        struct channel *channel = job->channels[c];
        channel->basis = (enum basis)code_number(codec, channel->basis, 0, BASIS_DERIVED);
        code_channel(codec, channel, job->rank_count);
    }
    if (codec->version > 1 && code_number(codec, job->sampled != NULL, 0, 1)) {
        job->sampled = job->sampled ? job->sampled : channel_new(0, "", BASIS_SAMPLED, NULL, 0);
        job->sampled->job = job;
        code_channel(codec, job->sampled, job->rank_count);
    }
    code_sockets(codec, job);
    if (!codec->has_observations)
        return;
    code_int(codec, &job->unplaced, 0, INT32_MAX);
    code_testimony(codec, &job->counters, job);
    for (int r = 0; job->stored && r < job->rank_count; r++)
        code_real(codec, &job->ranks[r].waiting);
}

void code_jobs(struct codec *codec)
{
    struct model *model = codec->model;
    int count = code_count(codec, model->job_count, MOST_JOBS);
    for (int j = 0; j < count && !codec->in.failed; j++)
        code_job(codec, codec_reads(codec) ? model_add_job(model, "") : model->jobs[j]);
}

static void code_path(struct codec *codec, struct network *network, int from, struct path path)
{
    code_int(codec, &path.peer, 0, network->host_count - 1);
    double round_trip = round((double)path.round_trip);
    code_real(codec, &round_trip);
    path.bursts = (uint8_t)code_number(codec, path.bursts, 1, PATH_MEMORY);
    int lost = code_number(codec, (int)lround(path_loss(&path) * path.bursts * PING_ROUNDS), 0,
                           path.bursts * PING_ROUNDS);
    double earlier = round((double)path.earlier_round_trip);
    if (codec->has_observations)
        code_real(codec, &earlier);
    for (int i = 0; i < path.bursts && (codec->has_observations || codec_reads(codec)); i++) {
        path.lost[i] = (uint8_t)(codec->has_observations && lost > 0
                                     ? code_number(codec, path.lost[i], 0, PING_ROUNDS)
                                     : MAX(MIN(lost, PING_ROUNDS), 0));
        lost -= path.lost[i];
    }
    if (!codec_reads(codec) || codec->in.failed)
        return;
    path.window = (uint8_t)network->channel->window_count;
    path.earlier_round_trip =
        fabs(earlier) < 1e30 && codec->has_observations ? (float)earlier : NAN;
    path.round_trip = fabs(round_trip) < 1e30 ? (float)round_trip : NAN;
    *network_path_slot(network, from, path.peer) = path;
}

/* Of a large mesh only the newest results are kept, and the suspects. */
static bool is_kept(const struct network *network, const struct path *path)
{
    return path->bursts && (network->channel->size <= MESH_WHOLLY_RECORDED || path->suspect ||
                            (uint8_t)(network->channel->window_count - path->window) <= 1);
}

static void code_endpoint(struct codec *codec, struct network *network, int position)
{
    int host = network->channel->ranks[position], count = 0;
    struct endpoint *endpoint = network->endpoints[host];
    if (codec_reads(codec)) {
        if ((codec->in.failed |= endpoint != NULL))
            return;
        endpoint = network->endpoints[host] = NEW(struct endpoint, 1);
        endpoint->position = position;
        endpoint->paths = NEW(struct path, (size_t)network->path_count);
    }
    code_flag(codec, &endpoint->ever_answered);
    if (codec->has_observations)
        code_int(codec, &endpoint->unanswered_bursts, 0, INT32_MAX);
    for (int i = 0; !codec_reads(codec) && i < network->path_count; i++)
        count += is_kept(network, &endpoint->paths[i]);
    count = code_count(codec, count, network->path_count);
    for (int i = 0; count > 0 && i < network->path_count; i++) {
        if (codec_reads(codec) || is_kept(network, &endpoint->paths[i])) {
            code_path(codec, network, host,
                      codec_reads(codec) ? (struct path){0} : endpoint->paths[i]);
            count--;
        }
    }
}

void code_pings(struct codec *codec)
{
    struct model *model = codec->model;
    int count = code_count(codec, model->network_count, MOST_NETWORKS);
    for (int n = 0; n < count && !codec->in.failed; n++) {
        if (codec_reads(codec))
            PUSH(model->networks, model->network_count, network_new(model, 0, ""));
        struct network *network = model->networks[n];
        code_channel(codec, network->channel, model->host_count);
        memcpy(network->name, network->channel->name, sizeof network->name);
        for (int i = 0; i < network->channel->size && !codec->in.failed; i++)
            code_endpoint(codec, network, i);
    }
    if (!code_number(codec, model->fabric != NULL, 0, 1))
        return;
    if (codec_reads(codec))
        model->fabric = channel_new(0, "", BASIS_PING, NULL, 0);
    if (model->fabric)
        code_channel(codec, model->fabric, model->host_count);
}
