/*
 * Slow and lossy paths in the ping mesh: an outlier test against the median and MAD of all paths. A
 * round trip is the same from both ends, so a pair is slow only where all its recent measurements
 * are. An address that has never answered anyone is a firewall's doing, and is no evidence against
 * any link. It sees the IP path only, and racks only among up to 128 hosts.
 */
#include "analysis/model/mesh.h"
#include "analysis/rules/method/racks.h"
#include "analysis/rules/patterns.h"
#include "analysis/util/fold.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { USUAL_SAMPLE = 4096, LOSSY_BURSTS = 3, MOST_FINDINGS = 64, MOST_RACKED = 128 };
/* Scheduling alone moves a round trip by less. */
static const double LEAST_DELAY = 500 * MICROSECOND, CRITICAL_LOSS = 0.1;

struct pair {
    int a, b;
    double round_trip, loss; /* NaN where that is not what is wrong */
};

struct memory {
    double fastest; /* the lowest that the usual round trip has been */
    struct racks racks;
};

struct mesh {
    struct inquiry *inquiry;
    struct memory *memory;
    const struct model *model;
    struct channel *channel;
    int *measured, *bad; /* pairs, for each host */
    struct pair *pairs;  /* the bad ones */
    int pair_count;
};

static struct path *evidence(const struct mesh *mesh, int from, int to)
{
    const struct network *network = mesh->channel->network;
    struct path *path = mesh_path(mesh->model, network, from, to);
    return path && network->endpoints[to]->ever_answered ? path : NULL;
}

static void find_usual(struct mesh *mesh)
{
    struct channel *channel = mesh->channel;
    struct network *network = channel->network;
    double *values = NEW(double, USUAL_SAMPLE);
    size_t count = 0, per_host = MAX(USUAL_SAMPLE / (size_t)channel->size, 1);
    for (int i = 0; i < channel->size; i++) {
        const struct path *paths = network->endpoints[channel->ranks[i]]->paths;
        size_t end = MIN(count + per_host, USUAL_SAMPLE);
        for (int k = 0; k < network->path_count && count < end; k++) {
            const struct path *path = &paths[(k + i * 31) % network->path_count];
            if (path->bursts && path->round_trip > 0 &&
                evidence(mesh, channel->ranks[i], path->peer) == path)
                values[count++] = path->round_trip;
        }
    }
    /* Among three hosts, one slow host is most of the pairs; two hosts have only their past. */
    double usual = count <= 6 ? stats_select(values, count, 0) : stats_lower_median(values, count);
    double *fastest = &mesh->memory->fastest;
    *fastest = *fastest > 0 ? fmin(*fastest, usual) : usual;
    usual = channel->size == 2 ? *fastest : usual;
    double noise = count > 12 ? 6 * stats_spread(values, count) : 0;
    free(values);
    channel_set_scale(channel, usual, fmax(LEAST_DELAY, fmax(2 * usual, noise)));
}

static void suspect(const struct mesh *mesh, struct finding draft)
{
    strings_add(&draft.evidence, "ping measures the IP path, which RDMA traffic may not share");
    inquiry_suspect(mesh->inquiry, draft)->windows_to_start = 2;
}

static void add_boundary(const struct mesh *mesh, const struct pattern *slow)
{
    struct finding finding = finding_on(mesh->channel, FINDING_COMM_SLOW);
    struct buffer text = {0};
    for (int side = 0; side < 2; side++) {
        int known = finding.hosts.count;
        finding_blame(&finding, side ? &finding.to : &finding.from, mesh->channel,
                      side ? &slow->to : &slow->from);
        buffer_printf(&text, side ? " and " : "the link between ");
        fold_names(&text,
                   &(struct strings){finding.hosts.items + known, finding.hosts.count - known}, 80);
    }
    finding.both_ways = true;
    finding.excess = slow->excess;
    finding.ratio = 1 + slow->excess / slow->usual;
    buffer_printf(&text, " takes %s there and back, %s times the earlier %s",
                  phrase_time(slow->usual + slow->excess).text, phrase_times(finding.ratio).text,
                  phrase_time(slow->usual).text);
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(ADVICE_FOR_A_BOUNDARY);
    suspect(mesh, finding);
}

static void judge_racks(struct mesh *mesh)
{
    struct channel *channel = mesh->channel;
    struct matrix trips = matrix_new(channel->size <= MOST_RACKED ? channel->size : 0);
    struct patterns slower = {0};
    double *jitters = NEW(double, (size_t)trips.size *(size_t)trips.size);
    size_t count = 0;
    for (int i = 0; i < trips.size; i++) {
        for (int j = 0; j < trips.size; j++) {
            const struct path *path = evidence(mesh, channel->ranks[i], channel->ranks[j]);
            matrix_row(&trips, i)[j] =
                path ? fminf(path->round_trip, path->earlier_round_trip) : NAN;
            if (path)
                count +=
                    !isnan(jitters[count] = fabsf(path->round_trip - path->earlier_round_trip));
        }
    }
    /* Among virtual machines, a boundary can be learnt from noise and then seem to change. */
    double least = fmax(LEAST_DELAY, 6 * stats_upper_median(jitters, count));
    free(jitters);
    bool is_early = channel->window_count <= 2 + mesh_sweep_seconds(mesh->model, channel->network);
    if (trips.size)
        racks_judge(&mesh->memory->racks, channel, (struct rack_survey){&trips, least, is_early},
                    &slower, &mesh->inquiry->notes);
    for (int i = 0; i < slower.count; i++)
        add_boundary(mesh, &slower.items[i]);
    patterns_free(&slower);
    matrix_free(&trips);
}

/* Between racks it is what the boundary takes now, since that is judged as a whole. */
static double usual_between(const struct mesh *mesh, int a, int b)
{
    struct endpoint *const *ends = mesh->channel->network->endpoints;
    enum path_class path =
        topology_class(&mesh->channel->topology, ends[a]->position, ends[b]->position);
    return path < PATH_BETWEEN_RACKS ? mesh->channel->usual[PATH_ACROSS]
                                     : mesh->memory->racks.levels[path];
}

static void judge_pair(struct mesh *mesh, int a, int b, struct path *const paths[2])
{
    double usual = usual_between(mesh, a, b),
           slow = usual + fmax(mesh->channel->noticeable, 2 * usual);
    double fastest = NAN, lost = 0, bursts = 0;
    int timings = 0, lossy_bursts = 0;
    for (int side = 0; side < 2; side++) {
        struct path *path = paths[side];
        if (!path)
            continue;
        fastest = fmin(fastest, fminf(path->round_trip, path->earlier_round_trip));
        timings += !isnan(path->round_trip) + !isnan(path->earlier_round_trip);
        for (int i = 0; i < path->bursts; i++)
            lossy_bursts += path->lost[i] > 0;
        lost += path_loss(path) * path->bursts;
        bursts += path->bursts;
        path->suspect = path->round_trip > slow || path_loss(path) > 0;
    }
    struct pair pair = {a, b, timings >= 2 && fastest > slow ? fastest : NAN,
                        lossy_bursts >= LOSSY_BURSTS ? lost / bursts : NAN};
    mesh->measured[a]++;
    mesh->measured[b]++;
    if (isnan(pair.round_trip) && isnan(pair.loss))
        return;
    mesh->bad[a]++;
    mesh->bad[b]++;
    PUSH(mesh->pairs, mesh->pair_count, pair);
}

static void judge_pairs(struct mesh *mesh)
{
    const struct network *network = mesh->channel->network;
    for (int i = 0; i < mesh->channel->size; i++) {
        int host = mesh->channel->ranks[i];
        struct path *paths = network->endpoints[host]->paths;
        for (int k = 0; k < network->path_count; k++) {
            /* Each way back lies in another host's table, and so is a miss in the cache. */
            const struct path *ahead = &paths[MIN(k + 8, network->path_count - 1)];
            if (ahead->bursts && network->endpoints[ahead->peer])
                __builtin_prefetch(network_path_slot(network, ahead->peer, host));
            struct path *path = &paths[k];
            if (!path->bursts || evidence(mesh, host, path->peer) != path)
                continue;
            struct path *back = evidence(mesh, path->peer, host);
            if (!back || host < path->peer)
                judge_pair(mesh, host, path->peer, (struct path *const[]){path, back});
        }
    }
}

static bool is_bad_host(const struct mesh *mesh, int host)
{
    return mesh->bad[host] >= 2 && 4 * mesh->bad[host] >= 3 * mesh->measured[host];
}

/* `pair` gives the size, and `peers` are all the hosts that its first host has trouble with. */
static struct finding explain(const struct mesh *mesh, const struct pair *pair, struct ids peers)
{
    const struct host *hosts = mesh->model->hosts;
    double usual = usual_between(mesh, pair->a, pair->b);
    struct finding finding = finding_on(mesh->channel, FINDING_COMM_SLOW);
    ids_add(&finding.from, pair->a);
    finding.to = peers;
    finding.both_ways = true;
    finding.loss = pair->loss;
    finding.excess = pair->round_trip - usual;
    finding.ratio = pair->round_trip / usual;
    finding.critical = pair->loss >= CRITICAL_LOSS;
    strings_add(&finding.hosts, hosts[pair->a].name);
    struct buffer text = {0};
    if (peers.count == 1) {
        strings_add(&finding.hosts, hosts[pair->b].name);
        buffer_printf(&text, "the link between %s and %s", hosts[pair->a].name,
                      hosts[pair->b].name);
    } else {
        buffer_printf(&text, "the path from %s to each of %d hosts", hosts[pair->a].name,
                      peers.count);
    }
    if (pair->loss == 1)
        buffer_printf(&text, " is cut: no ping gets through");
    else if (!isnan(pair->loss))
        buffer_printf(&text, " loses %.0f%% of pings", 100 * pair->loss);
    if (!isnan(pair->round_trip))
        buffer_printf(&text, "%s takes %s there and back, %s times the usual %s",
                      isnan(pair->loss) ? "" : " and", phrase_time(pair->round_trip).text,
                      phrase_times(finding.ratio).text, phrase_time(usual).text);
    finding.summary = buffer_release(&text);
    finding.advice =
        duplicate_text(peers.count == 1 ? "check the switches and routes between these hosts"
                                        : "check this host's network port, cable and switch port");
    return finding;
}

static void add_host(const struct mesh *mesh, int host)
{
    struct pair typical = {host, host, NAN, NAN};
    struct ids peers = {0};
    double loss = 0;
    for (const struct pair *pair = mesh->pairs; pair && pair < mesh->pairs + mesh->pair_count;
         pair++) {
        if (pair->a != host && pair->b != host)
            continue;
        ids_add(&peers, pair->a == host ? pair->b : pair->a);
        typical.round_trip = fmin(typical.round_trip, pair->round_trip);
        loss += isnan(pair->loss) ? 0 : pair->loss;
    }
    typical.loss = loss > 0 ? loss / peers.count : NAN;
    suspect(mesh, explain(mesh, &typical, peers));
}

static void judge_mesh(struct inquiry *inquiry, struct channel *channel)
{
    size_t hosts = (size_t)inquiry->model->host_count;
    struct mesh mesh = {inquiry,         inquiry->memory, inquiry->model, channel,
                        NEW(int, hosts), NEW(int, hosts), NULL,           0};
    inquiry->windows_to_end = 3;
    find_usual(&mesh);
    judge_racks(&mesh);
    judge_pairs(&mesh);
    for (int i = 0; i < channel->size && inquiry->suspect_count < MOST_FINDINGS; i++)
        if (is_bad_host(&mesh, channel->ranks[i]))
            add_host(&mesh, channel->ranks[i]);
    for (int p = 0; p < mesh.pair_count && inquiry->suspect_count < MOST_FINDINGS; p++) {
        const struct pair *pair = &mesh.pairs[p];
        if (is_bad_host(&mesh, pair->a) || is_bad_host(&mesh, pair->b))
            continue;
        struct ids peer = {0};
        ids_add(&peer, pair->b);
        suspect(&mesh, explain(&mesh, pair, peer));
    }
    free(mesh.measured);
    free(mesh.bad);
    free(mesh.pairs);
}

static bool takes(const struct model *model, const struct channel *channel)
{
    (void)model;
    return channel->network && channel->topology.size;
}

static void forget(void *memory)
{
    racks_free(&((struct memory *)memory)->racks);
}

const struct rule ping_rule = {.takes = takes,
                               .judge_window = judge_mesh,
                               .memory_size = sizeof(struct memory),
                               .forget = forget};
