/*
 * Slow, lossy and cut routes among a job's own TCP connections. A route is all connections between
 * two addresses, and is held only to routes that carry at least half as much, since a full pipe has
 * a long queue even when it is healthy.
 *
 * A peer delays its acknowledgements until it has something to say, so a slow rank lengthens the
 * round trips to it. But it does so in one direction, and unevenly. So a route is slow only where
 * all its round trips are long in both directions, steadily in at least one, and it is also busy
 * far longer than its peers. Small messages that strictly alternate can still look like that, and
 * are left unjudged unless the kernel's least round trip agrees.
 *
 * A narrow route may have no queue, and so no long round trips. Its bulk data is acknowledged at
 * once, so it shows in the bytes that it moves while it is busy.
 *
 * Two hosts have no peers to be held to, and a route that the job hardly uses is not judged.
 */
#include "analysis/rules/rule.h"
#include "analysis/util/fold.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { MOST_PEERS = 64, MOST_FINDINGS = 32, CUT_TIMEOUTS = 3, WINDOWS_TO_START = 2 };
/* Under CPU load, healthy routes' quickest direction reached 1 ms, and 11% of the time busy. */
static const double LEAST_ROUND_TRIP = 2.5 * MILLISECOND, LEAST_BUSY = 0.12, SLOWER = 4, BUSIER = 2;
/* Delayed acknowledgements among prompt ones make the variation about 1.5 times the mean. */
static const double STEADY = 0.75;
static const double LEAST_RETRANSMITS = 10, LEAST_LOSS = 0.01, FULL_SEGMENT = 1200;
static const double BULK = 1e6; /* bytes a second from a host: more than any control traffic */
static const double LEAST_BULK = 0.5e6; /* on one connection */

struct route {
    int hosts[2], id; /* in the channel's topology, the lesser first */
    struct ids ranks[2];
    double bytes, segments[2], retransmits, busy[2]; /* the last of its busiest connection */
    double round_trip, least_round_trip;
    double bulk_pace; /* bytes in a second of being busy, of its best bulk connection; or NaN */
    bool is_steady, is_cut, has_steady_bulk;
    enum { IS_WELL, IS_SLOW, IS_NARROW, IS_LOSSY, IS_CUT } state;
    double usual_round_trip, usual_busy, usual_pace;
};

struct routes {
    struct route *items;
    int count;
};

static int route_order(const void *left, const void *right)
{
    const struct route *a = left, *b = right;
    for (int side = 0; side < 2; side++)
        if (a->hosts[side] != b->hosts[side])
            return a->hosts[side] - b->hosts[side];
    return (a->id > b->id) - (a->id < b->id);
}

static int most_bytes_first(const void *left, const void *right)
{
    const struct route *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : route_order(a, b);
}

static struct route key_of(const struct topology *topology, const struct flow *flow)
{
    int from = topology->host_of[flow->from], to = topology->host_of[flow->to];
    return (struct route){{MIN(from, to), MAX(from, to)},
                          flow->route,
                          .round_trip = NAN,
                          .least_round_trip = NAN,
                          .bulk_pace = NAN};
}

static void add_flow(struct route *route, int side, const struct flow *flow)
{
    ids_add(&route->ranks[side], flow->from);
    ids_add(&route->ranks[!side], flow->to);
    route->bytes += flow->bytes;
    route->segments[side] += flow->segments;
    route->retransmits += flow->retransmits;
    route->busy[side] = fmax(route->busy[side], flow->busy);
    route->round_trip = fmin(route->round_trip, flow->round_trip);
    route->least_round_trip = fmin(route->least_round_trip, flow->least_round_trip);
    route->is_steady |= flow->variation <= STEADY * flow->round_trip;
    route->is_cut |= flow->timeouts >= CUT_TIMEOUTS;
    if (flow->bytes >= LEAST_BULK) {
        route->bulk_pace = fmax(route->bulk_pace, flow->bytes / fmax(flow->busy, 1e-3));
        route->has_steady_bulk |= flow->variation <= flow->round_trip;
    }
}

static struct routes routes_of(const struct channel *channel)
{
    const struct window *window = &channel->window;
    struct routes routes = {NEW(struct route, (size_t)window->flow_count), 0};
    for (int i = 0; i < window->flow_count; i++)
        routes.items[i] = key_of(&channel->topology, &window->flows[i]);
    qsort(routes.items, (size_t)window->flow_count, sizeof *routes.items, route_order);
    for (int i = 0; i < window->flow_count; i++)
        if (!routes.count || route_order(&routes.items[i], &routes.items[routes.count - 1]) != 0)
            routes.items[routes.count++] = routes.items[i];
    for (const struct flow *flow = window->flows; flow < window->flows + window->flow_count;
         flow++) {
        struct route key = key_of(&channel->topology, flow),
                     *route =
                         bsearch(&key, routes.items, (size_t)routes.count, sizeof key, route_order);
        if (route)
            add_flow(route, channel->topology.host_of[flow->from] != key.hosts[0], flow);
    }
    qsort(routes.items, (size_t)routes.count, sizeof *routes.items, most_bytes_first);
    return routes;
}

static double busy_of(const struct route *route)
{
    return fmax(route->busy[0], route->busy[1]);
}

static double loss_of(const struct route *route)
{
    return route->retransmits / fmax(route->segments[0] + route->segments[1], 1);
}

static bool may_be_taking_turns(const struct route *route)
{
    double segments = route->segments[0] + route->segments[1];
    return route->bytes < FULL_SEGMENT * segments && route->least_round_trip < LEAST_ROUND_TRIP &&
           fabs(route->segments[0] - route->segments[1]) < 0.1 * segments;
}

/* Its peers are among the first `peers` routes. Returns false where it cannot tell. */
static bool judge_route(struct route *route, const struct routes *routes, int peers)
{
    double round_trips[MOST_PEERS], busy[MOST_PEERS], losses[MOST_PEERS], paces[MOST_PEERS];
    size_t count = 0, pace_count = 0;
    for (int i = 0; i < peers; i += 1 + peers / MOST_PEERS) {
        const struct route *peer = &routes->items[i];
        if (peer != route) {
            round_trips[count] = peer->round_trip;
            busy[count] = busy_of(peer);
            pace_count += stats_known(paces + pace_count, &peer->bulk_pace, 1);
            losses[count++] = loss_of(peer);
        }
    }
    route->usual_round_trip = stats_lower_median(round_trips, count);
    route->usual_busy = stats_lower_median(busy, count);
    route->usual_pace = stats_upper_median(paces, pace_count);
    bool is_busy = busy_of(route) >= LEAST_BUSY && busy_of(route) >= BUSIER * route->usual_busy;
    bool is_slow = is_busy && route->is_steady && route->round_trip >= LEAST_ROUND_TRIP &&
                   route->round_trip >= SLOWER * route->usual_round_trip &&
                   route->segments[0] > 0 && route->segments[1] > 0;
    if (route->is_cut)
        route->state = IS_CUT;
    else if (is_busy && route->retransmits >= LEAST_RETRANSMITS && loss_of(route) >= LEAST_LOSS &&
             loss_of(route) >= 5 * stats_lower_median(losses, count))
        route->state = IS_LOSSY;
    else if (is_slow && !may_be_taking_turns(route))
        route->state = IS_SLOW;
    else if (is_busy && busy_of(route) >= 2 * LEAST_BUSY && route->has_steady_bulk &&
             SLOWER * route->bulk_pace <= route->usual_pace &&
             route->bulk_pace <= route->bytes / (2 * LEAST_BUSY))
        route->state = IS_NARROW;
    return route->state || !is_slow;
}

static const char *host_name(const struct channel *channel, int host)
{
    const char *name =
        topology_name_of(&channel->topology, channel->topology.members[host].items[0]);
    return name ? name : "a host";
}

static void suspect(struct inquiry *inquiry, struct finding finding, const struct route *route,
                    struct buffer *text)
{
    if (route->state == IS_CUT) {
        buffer_printf(text, " is cut: the job's data is not acknowledged");
        finding.loss = 1;
    } else if (route->state == IS_LOSSY) {
        buffer_printf(text, " loses %.1f%% of the job's TCP segments", 100 * loss_of(route));
        finding.loss = loss_of(route);
    } else if (route->state == IS_NARROW) {
        buffer_printf(text, " carries the job's TCP at %s, where others reach %s",
                      phrase_bit_rate(route->bulk_pace / 1e9).text,
                      phrase_bit_rate(route->usual_pace / 1e9).text);
        finding.ratio = route->usual_pace / route->bulk_pace;
    } else {
        buffer_printf(text, " takes %s there and back for the job's own TCP, where others take %s",
                      phrase_time(route->round_trip).text,
                      phrase_time(route->usual_round_trip).text);
        finding.ratio = route->round_trip / fmax(route->usual_round_trip, 1);
    }
    if (route->state != IS_CUT)
        strings_addf(&finding.evidence,
                     "data waits on it %.0f%% of the time, and on others %.0f%%, at %s",
                     100 * busy_of(route), 100 * route->usual_busy,
                     phrase_bit_rate(route->bytes / 1e9).text);
    finding.excess = busy_of(route) * SECOND;
    finding.both_ways = true;
    finding.critical = route->state == IS_CUT;
    finding.summary = buffer_release(text);
    inquiry_suspect(inquiry, finding)->windows_to_start = WINDOWS_TO_START;
}

static void report_pair(struct inquiry *inquiry, const struct channel *channel,
                        const struct route *route)
{
    struct finding finding = finding_on(channel, FINDING_COMM_SLOW);
    struct buffer text = {0};
    for (int side = 0; side < 2; side++) {
        finding_blame(&finding, side ? &finding.to : &finding.from, channel, &route->ranks[side]);
        buffer_printf(&text, side ? " and " : "the link between ");
        describe_members(&text, channel, &route->ranks[side]);
    }
    finding.advice = duplicate_text("check the switches and routes between these hosts");
    suspect(inquiry, finding, route, &text);
}

static void report_host(struct inquiry *inquiry, const struct channel *channel,
                        const struct routes *routes, int host)
{
    struct finding finding = finding_on(channel, FINDING_COMM_SLOW);
    struct buffer text = {0};
    const struct route *first = NULL;
    int count = 0;
    for (const struct route *route = routes->items; route < routes->items + routes->count;
         route++) {
        int side = route->hosts[1] == host;
        if (!route->state || route->hosts[side] != host)
            continue;
        finding_blame(&finding, &finding.from, channel, &route->ranks[side]);
        ids_add_all(&finding.to, &route->ranks[!side]);
        first = count++ ? first : route;
    }
    buffer_printf(&text, "each of the %d links of %s", count, host_name(channel, host));
    finding.advice = duplicate_text("check this host's network port, cable and switch port");
    suspect(inquiry, finding, first ? first : routes->items, &text);
}

/* A host is at fault where two of its routes are bad, and none that is as much used is well. */
static void report(struct inquiry *inquiry, const struct channel *channel,
                   const struct routes *routes)
{
    struct tally {
        int bad, well;
        double least_bytes;
    } *hosts = NEW(struct tally, (size_t)channel->topology.host_count);
    const struct route *end = routes->items + routes->count;
    for (int pass = 0; pass < 2; pass++) {
        for (const struct route *route = routes->items; route < end; route++) {
            for (int side = 0; side < 2; side++) {
                struct tally *host = &hosts[route->hosts[side]];
                host->bad += !pass && route->state;
                host->least_bytes = route->state ? route->bytes : host->least_bytes;
                host->well += pass && !route->state && route->bytes >= host->least_bytes / 2 &&
                              route->round_trip < LEAST_ROUND_TRIP;
            }
        }
    }
    for (int h = 0; h < channel->topology.host_count; h++) {
        hosts[h].bad = hosts[h].bad >= 2 && !hosts[h].well;
        if (hosts[h].bad && inquiry->suspect_count < MOST_FINDINGS)
            report_host(inquiry, channel, routes, h);
    }
    for (const struct route *route = routes->items; route < end; route++)
        if (route->state && !hosts[route->hosts[0]].bad && !hosts[route->hosts[1]].bad &&
            inquiry->suspect_count < MOST_FINDINGS)
            report_pair(inquiry, channel, route);
    free(hosts);
}

/* No rank has a queue pair on them, or where that is not known, they send next to nothing. */
static bool has_idle_ports(const struct host *host, double bytes)
{
    int idle = 0;
    for (int i = 0; i < host->part_count; i++) {
        const struct part *port = host->parts[i];
        if (port->kind != PART_RDMA_PORT || part_value(port, METRIC_UP) != 1)
            continue;
        double sent = part_value(port, METRIC_SENT);
        if (port->holder_count || (port->has_holders ? sent > 2 * bytes : !(sent < bytes / 10)))
            return false;
        idle++;
    }
    return idle;
}

static void judge_idle_ports(struct inquiry *inquiry, const struct channel *channel)
{
    const struct model *model = inquiry->model;
    double *bytes = NEW(double, (size_t)model->host_count), most = 0;
    for (int i = 0; i < channel->window.flow_count; i++) {
        int host = channel->job->ranks[channel->window.flows[i].from].host;
        if (host >= 0)
            most = fmax(most, bytes[host] += channel->window.flows[i].bytes);
    }
    struct strings hosts = {0};
    for (int h = 0; h < model->host_count; h++)
        if (bytes[h] >= BULK && has_idle_ports(&model->hosts[h], bytes[h]))
            strings_add(&hosts, model->hosts[h].name);
    free(bytes);
    if (hosts.count < 2) {
        strings_free(&hosts);
        return;
    }
    struct finding finding = finding_on(channel, FINDING_CONFIG);
    struct buffer text = {0};
    buffer_printf(&text, "the job sends up to %s a host over TCP, while the RDMA ports of ",
                  phrase_bit_rate(most / 1e9).text);
    fold_names(&text, &hosts, 80);
    buffer_printf(&text, " stand idle");
    finding.hosts = hosts;
    finding.clears_hosts = true;
    finding.summary = buffer_release(&text);
    finding.advice =
        duplicate_text("see which network NCCL chose with NCCL_DEBUG=INFO, and check "
                       "NCCL_IB_DISABLE, NCCL_NET and the container's /dev/infiniband");
    inquiry_suspect(inquiry, finding)->windows_to_start = 3;
}

static void judge_sockets(struct inquiry *inquiry, struct channel *channel)
{
    struct routes routes = routes_of(channel);
    double *busy = NEW(double, (size_t)routes.count);
    inquiry->windows_to_end = 4;
    for (int i = 0, peers = 0, unsure = 0; i < routes.count; i++) {
        struct route *route = &routes.items[i];
        while (peers < routes.count && routes.items[peers].bytes >= route->bytes / 2)
            peers++;
        if (!judge_route(route, &routes, peers) && !unsure++)
            strings_addf(
                &inquiry->notes,
                "tcp: acknowledgements between %s and %s take %s, but their small messages "
                "alternate, so that may be the ranks' own pace",
                host_name(channel, route->hosts[0]), host_name(channel, route->hosts[1]),
                phrase_time(route->round_trip).text);
        busy[i] = busy_of(route) * SECOND;
    }
    double usual = stats_lower_median(busy, (size_t)routes.count);
    channel_set_scale(channel, usual, fmax(2 * LEAST_BUSY * SECOND, usual));
    report(inquiry, channel, &routes);
    judge_idle_ports(inquiry, channel);
    for (int i = 0; i < 2 * routes.count; i++)
        ids_free(&routes.items[i / 2].ranks[i % 2]);
    free(routes.items);
    free(busy);
}

static bool takes(const struct model *model, const struct channel *channel)
{
    (void)model;
    return channel->window.flow_count && channel->topology.size;
}

const struct rule tcp_rule = {.takes = takes, .judge_window = judge_sockets};
