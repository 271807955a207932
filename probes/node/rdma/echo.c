/*
 * A request gets two answers. The second says how long the responder held the request, which it
 * knows only once the first has left. So no clocks are compared, and where both adapters stamp
 * their completions, neither host's scheduling counts.
 */
#include "probes/node/rdma/echo.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/ping/ping_packet.h"
#include "probes/node/rdma/datagrams.h"
#include "probes/node/rdma/routes.h"

#define TIME_FOR_ROUTES (25 * MILLISECOND)
#define PORT_SEARCH_PERIOD (3 * SECOND)
#define HELD_FOLLOWS UINT64_MAX
enum { MOST_HELD = 64, ANSWERS_PER_SECOND = 8 * RDMA_TARGETS * PING_ROUNDS };

/* As long as its two answers together. The burst's number ends in the flow label. */
struct request {
    uint8_t packet[PING_PACKET_BYTES];
    struct port_address from;
    uint64_t signature;
};
_Static_assert(sizeof(struct request) == DATAGRAM_BYTES, "it fills a datagram");

/* What a packet that is to leave, or is leaving, belongs to. */
struct errand {
    enum { FOR_NOTHING, FOR_REQUEST, FOR_FIRST_ANSWER } purpose;
    struct station *station;
    struct ping_packet packet;
    struct route *route;
    uint32_t queue_pair;
    uint64_t arrived;
    int64_t began;
};

struct station {
    struct datagrams datagrams;
    struct errand errands[DATAGRAM_DEPTH];
};

enum { HAS_LEFT = 1, HAS_ARRIVED = 2, HAS_HELD = 4, IS_WHOLE = 7 };

struct target {
    uint64_t tag, flow_label; /* the console's numbers, handed back with the result */
    struct station *station;
    struct route *route;
    uint32_t queue_pair;
    int sent;
    bool was_resolving;
    struct exchange {
        int known;
        uint64_t left, arrived, held;
    } exchanges[PING_ROUNDS];
};

static struct {
    uint8_t key[PING_KEY_BYTES];
    struct subnet allowed;
    struct probe *probe;
    struct station *stations[HOST_PORTS];
    struct buffer failure; /* the first that will not pass */
    int routes_done;
    struct errand held[MOST_HELD]; /* answers whose routes are not ready */
    int held_count;
    struct target targets[RDMA_TARGETS];
    int target_count, round, unfinished;
    int64_t burst, next_step;
    struct answer_budget budget;
} echo = {.routes_done = -1};

void echo_configure(struct cursor *settings)
{
    ping_read_key(settings, echo.key, &echo.allowed);
    if (!settings->failed && verbs_host_has_ports())
        echo_worker.costly_period = PORT_SEARCH_PERIOD;
}

static struct station *station_of(int port)
{
    struct station *station = echo.stations[port];
    return station && station->datagrams.queue_pair ? station : NULL;
}

static void open_stations(void)
{
    uint32_t key = (uint32_t)ping_packet_sign(echo.key, NULL, 0) >> 1; /* the top bit is root's */
    for (int port = 0; port < verbs_port_count; port++) {
        if (!verbs_ports[port].is_chosen || echo.stations[port])
            continue;
        echo.stations[port] = NEW(struct station, 1);
        if (echo.routes_done < 0 && (echo.routes_done = routes_open()) < 0)
            verbs_explain(&echo.failure, "the probe", "start threads");
        else
            datagrams_open(&echo.stations[port]->datagrams, &verbs_ports[port], key, &echo.failure);
    }
}

static void announce_ports(struct probe *probe, bool costly_too)
{
    static uint64_t announced;
    struct buffer problem = {0}, notice = {0};
    echo.probe = probe;
    if (!costly_too)
        return;
    verbs_update(&echo.allowed, &problem);
    open_stations();
    for (int port = 0; port < verbs_port_count; port++) {
        if (!verbs_ports[port].is_chosen || !station_of(port))
            continue;
        const struct datagrams *own = &station_of(port)->datagrams;
        struct port_address address = verbs_ports[port].address;
        address.queue_pair = own->queue_pair->qp_num;
        verbs_put_port(&probe->payload, own->port, own->stamped, &address, sizeof address);
    }
    uint64_t ports = hash_bytes(HASH_START, probe->payload.data, probe->payload.length);
    if (ports != announced)
        probe_send(probe, RECORD_PORTS);
    buffer_clear(&probe->payload);
    announced = ports;
    if (problem.length || echo.failure.length)
        buffer_printf(&notice, "RDMA is not pinged: %s; or use --no-rdma",
                      problem.length ? problem.data : echo.failure.data);
    probe_notice(probe, NOTICE_RDMA, buffer_text(&notice));
    buffer_free(&problem);
    buffer_free(&notice);
}

static uint64_t signature_of(const struct request *request)
{
    uint64_t words[offsetof(struct request, signature) / sizeof(uint64_t)];
    memcpy(words, request, sizeof words);
    return ping_packet_sign(echo.key, words, COUNT_OF(words));
}

static void dispatch(const struct errand *errand)
{
    struct datagrams *own = &errand->station->datagrams;
    struct request request = {.from = own->port->address};
    request.from.queue_pair = own->queue_pair->qp_num;
    ping_packet_encode(&errand->packet, echo.key, request.packet);
    request.signature = errand->packet.reply ? 0 : signature_of(&request);
    int slot = datagrams_send(own, errand->route->handle, errand->queue_pair, &request,
                              errand->packet.reply ? PING_PACKET_BYTES : sizeof request);
    if (slot >= 0) /* a failure shows as loss */
        errand->station->errands[slot] = *errand;
}

static void release_held(void)
{
    int kept = 0;
    for (const struct errand *errand = echo.held; errand < echo.held + echo.held_count; errand++) {
        enum route_state state = errand->route->state;
        if (clock_now() - errand->began > PING_REPLY_TIMEOUT)
            continue;
        if (state == ROUTE_READY)
            dispatch(errand);
        else if (state < ROUTE_READY)
            echo.held[kept++] = *errand;
    }
    echo.held_count = kept;
}

static void answer(struct station *station, const struct datagram *datagram,
                   struct ping_packet packet)
{
    struct request request;
    memcpy(&request, datagram->bytes, sizeof request);
    if (datagram->length != sizeof request || request.signature != signature_of(&request) ||
        !answer_budget_allows(&echo.budget, ANSWERS_PER_SECOND) || echo.held_count == MOST_HELD)
        return;
    packet.reply = true;
    packet.held = HELD_FOLLOWS;
    struct route *route =
        route_to(station->datagrams.port, &request.from, packet.burst % FLOW_LABELS, true);
    if (route)
        echo.held[echo.held_count++] =
            (struct errand){FOR_FIRST_ANSWER,        station,         packet,     route,
                            request.from.queue_pair, datagram->stamp, clock_now()};
    release_held();
}

static uint64_t burst_of(const struct target *target)
{
    return (uint64_t)echo.burst / FLOW_LABELS * FLOW_LABELS + target->flow_label;
}

static void note(const struct station *station, const struct ping_packet *packet, int what,
                 uint64_t value)
{
    struct target *target = &echo.targets[packet->target % RDMA_TARGETS];
    if (packet->target >= echo.target_count || packet->round >= PING_ROUNDS ||
        packet->burst != burst_of(target) || target->station != station)
        return;
    struct exchange *exchange = &target->exchanges[packet->round];
    if (exchange->known & what)
        return;
    *(what == HAS_LEFT      ? &exchange->left
      : what == HAS_ARRIVED ? &exchange->arrived
                            : &exchange->held) = value;
    echo.unfinished -= (exchange->known |= what) == IS_WHOLE;
}

static void note_departure(struct station *station, const struct datagram *datagram)
{
    struct errand errand = station->errands[datagram->slot];
    if (errand.purpose == FOR_REQUEST)
        note(station, &errand.packet, HAS_LEFT, datagram->stamp);
    if (errand.purpose != FOR_FIRST_ANSWER || clock_now() - errand.began > SECOND)
        return;
    errand.purpose = FOR_NOTHING;
    errand.packet.held =
        (uint64_t)datagrams_between(&station->datagrams, errand.arrived, datagram->stamp);
    dispatch(&errand);
}

/* Bounded by the budget: only an answer makes more work than it takes. */
static void receive(struct station *station)
{
    struct ping_packet packet;
    for (struct datagram datagram; datagrams_next(&station->datagrams, &datagram);) {
        if (!datagram.has_arrived)
            note_departure(station, &datagram);
        else if (!ping_packet_decode(&packet, echo.key, datagram.bytes,
                                     MIN(datagram.length, PING_PACKET_BYTES)))
            continue;
        else if (!packet.reply)
            answer(station, &datagram, packet);
        else if (packet.held == HELD_FOLLOWS)
            note(station, &packet, HAS_ARRIVED, datagram.stamp);
        else
            note(station, &packet, HAS_HELD, MIN(packet.held, INT32_MAX));
    }
    datagrams_repair(&station->datagrams);
}

static void put_result(struct buffer *payload, const struct target *target)
{
    int64_t round_trips[PING_ROUNDS] = {0};
    int answered = 0;
    for (const struct exchange *own = target->exchanges; own < target->exchanges + PING_ROUNDS;
         own++)
        if (own->known == IS_WHOLE)
            ping_insert(round_trips, answered++,
                        datagrams_between(&target->station->datagrams, own->left, own->arrived) -
                            (int64_t)own->held);
    enum route_state state = target->route->state;
    bool is_unreachable =
        target->was_resolving && (state == ROUTE_RESOLVING || state == ROUTE_UNREACHABLE);
    if (state == ROUTE_FAILED && (errno = target->route->error))
        verbs_explain(&echo.failure, target->station->datagrams.port->name, "address a peer");
    int last = MAX(answered - 1, 0);
    int64_t figures[] = {is_unreachable ? PING_ROUNDS : target->sent, answered, round_trips[0],
                         round_trips[last]};
    buffer_put_uint(payload, (uint64_t)(target->station->datagrams.port - verbs_ports));
    buffer_put_uint(payload, target->tag);
    buffer_put_uint(payload, target->flow_label);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_put_uint(payload, (uint64_t)figures[i]);
}

static void report(void)
{
    for (int port = 0; port < verbs_port_count; port++)
        if (station_of(port)) /* what arrived while we were not running is not lost */
            receive(station_of(port));
    for (int i = 0; i < echo.target_count; i++)
        put_result(&echo.probe->payload, &echo.targets[i]);
    probe_send(echo.probe, RECORD_RDMA_RESULTS);
    echo.target_count = 0;
}

static void send_round(void)
{
    for (struct target *target = echo.targets; target < echo.targets + echo.target_count;
         target++) {
        enum route_state state = target->route->state;
        target->was_resolving |= state == ROUTE_RESOLVING || state == ROUTE_UNREACHABLE;
        if (state != ROUTE_READY) {
            echo.unfinished--;
            continue;
        }
        target->sent++;
        dispatch(&(struct errand){.purpose = FOR_REQUEST,
                                  .station = target->station,
                                  .packet = {.target = (uint8_t)(target - echo.targets),
                                             .round = (uint8_t)echo.round,
                                             .burst = burst_of(target)},
                                  .route = target->route,
                                  .queue_pair = target->queue_pair});
        if (!target->station->datagrams.stamped) /* or the later sends would count as delay */
            receive(target->station);
    }
}

static void advance(void)
{
    int64_t now = clock_now();
    bool is_over = echo.round == PING_ROUNDS;
    if (!echo.target_count || (now < echo.next_step && (echo.unfinished || !is_over)))
        return;
    if (is_over) {
        report();
    } else if (now - echo.burst > ROUTE_KEPT - PING_REPLY_TIMEOUT) {
        echo.target_count = 0; /* the worker has been kept from running */
    } else {
        send_round();
        /* At random, so that hosts are not all sending just when they should be answering. */
        int64_t gap = PING_ROUND_GAP / 2 +
                      (int64_t)(hash_number(HASH_START, (uint64_t)now) % (PING_ROUND_GAP * 2 / 3));
        echo.next_step =
            now + (++echo.round == PING_ROUNDS ? PING_REPLY_TIMEOUT - TIME_FOR_ROUTES : gap);
    }
}

static void start_burst(struct probe *probe, struct cursor *targets)
{
    (void)probe;
    advance();
    int64_t now = clock_now();
    if (echo.target_count || now < echo.burst + PING_BURST_GAP)
        return;
    while (cursor_left(targets) && echo.target_count < RDMA_TARGETS) {
        struct target target = {.station = station_of(cursor_up_to(targets, HOST_PORTS - 1))};
        struct port_address address;
        target.tag = cursor_uint(targets);
        target.flow_label = cursor_uint(targets) % FLOW_LABELS;
        cursor_bytes(targets, &address, sizeof address);
        target.queue_pair = address.queue_pair;
        if (!targets->failed && target.station &&
            (target.route = route_to(target.station->datagrams.port, &address,
                                     (uint32_t)target.flow_label, false)))
            echo.targets[echo.target_count++] = target;
    }
    echo.round = 0;
    echo.unfinished = echo.target_count * PING_ROUNDS;
    echo.burst = now;
    echo.next_step = now + TIME_FOR_ROUTES;
}

static void serve_ports(int socket)
{
    struct pollfd watched[HOST_PORTS + 2] = {{socket, POLLIN, 0}, {echo.routes_done, POLLIN, 0}};
    for (int port = 0; port < verbs_port_count; port++)
        watched[2 + port] = (struct pollfd){
            station_of(port) ? station_of(port)->datagrams.events->fd : -1, POLLIN, 0};
    while (!watched[0].revents) {
        poll(watched, 2 + (nfds_t)verbs_port_count,
             echo.target_count ? clock_milliseconds_until(echo.next_step) : -1);
        if (watched[1].revents && eventfd_read(echo.routes_done, &(eventfd_t){0}) == 0)
            release_held();
        for (int port = 0; port < verbs_port_count; port++) {
            if (watched[2 + port].revents & (POLLERR | POLLHUP)) {
                raise(SIGKILL); /* the device has gone, and a new worker finds what is left */
            } else if (watched[2 + port].revents) {
                receive(station_of(port)); /* first, so that answering makes no further event */
                datagrams_acknowledge(&station_of(port)->datagrams);
                receive(station_of(port));
            }
        }
        advance();
    }
}

struct worker echo_worker = {.read = announce_ports,
                             .take = start_burst,
                             .meanwhile = serve_ports,
                             .trouble = "pinging over RDMA %s",
                             .topic = NOTICE_RDMA_WORKER};
