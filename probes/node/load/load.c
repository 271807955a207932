#include "probes/node/load/load.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/old_glibc.h"
#include "probes/node/ping/ping_packet.h"

USE_OLDEST(pthread_create);
USE_OLDEST(pthread_join);

#define LONGEST_RUN (2 * SECOND)

static struct {
    uint8_t key[PING_KEY_BYTES];
    struct subnet allowed;
    int tcp_port;
    bool may_use_rdma;
    const struct carrier *carrier;
    enum load_step step;
} load;

void load_request(struct cursor *request)
{
    struct cursor ahead = *request;
    if (cursor_uint(&ahead) != LOAD_OPEN) {
        worker_pass(&load_worker, request);
        return;
    }
    ping_read_key(&ahead, load.key, &load.allowed);
    load.tcp_port = cursor_up_to(&ahead, UINT16_MAX);
    load.may_use_rdma = cursor_uint(&ahead);
    load_worker.costly_period = ahead.failed ? 0 : 24 * 3600 * SECOND;
}

static void open_ports(struct probe *probe, bool is_first)
{
    if (!is_first)
        return;
    struct buffer problem = {0}, notice = {0};
    if (load.may_use_rdma && verbs_host_has_ports())
        (load.carrier = &write_carrier)->open(&probe->payload, &load.allowed, 0, &problem);
    if (!probe->payload.length)
        (load.carrier = &stream_carrier)
            ->open(&probe->payload, &load.allowed, load.tcp_port, &problem);
    probe_send(probe, RECORD_PORTS);
    if (problem.length)
        buffer_printf(&notice, "not all its ports were loaded: %s", problem.data);
    probe_notice(probe, NOTICE_RDMA, buffer_text(&notice));
    buffer_put_uint(&probe->payload, 1);
    probe_send(probe, RECORD_FLOWS);
    buffer_free(&problem);
    buffer_free(&notice);
}

void flow_note(struct flow *flow, uint64_t bytes)
{
    int64_t now = clock_now();
    if (now < flow->counts_from || !flow->first_at) {
        flow->first_at = now;
        flow->first_bytes = bytes;
    }
    flow->last_at = now;
    flow->last_bytes = bytes;
}

/* From acknowledgement to acknowledgement, unless it fell silent long before its end. */
static uint64_t rate_of(const struct flow *flow)
{
    int64_t end = MAX(flow->last_at, flow->ends_at - (flow->ends_at - flow->counts_from) / 4);
    return flow->last_bytes > flow->first_bytes
               ? (uint64_t)((double)(flow->last_bytes - flow->first_bytes) * SECOND /
                            (double)MAX(end - flow->first_at, 1))
               : 0;
}

static void *serve(void *flow)
{
    if (load.step == LOAD_RUN)
        load.carrier->run(flow);
    else if (load.carrier->connect)
        load.carrier->connect(flow);
    return NULL;
}

static void report(struct probe *probe, uint64_t number, const struct flow *flows, int count)
{
    char trouble[128] = "";
    buffer_put_uint(&probe->payload, number);
    for (const struct flow *flow = flows; flow < flows + count; flow++) {
        if (flow->error)
            snprintf(trouble, sizeof trouble, "a link could not be loaded: %s",
                     strerror(flow->error));
        if (flow->error || !flow->sends || load.step != LOAD_RUN)
            continue;
        buffer_put_uint(&probe->payload, (uint64_t)flow->slot);
        buffer_put_uint(&probe->payload, flow->tag);
        buffer_put_uint(&probe->payload, rate_of(flow));
    }
    probe_send(probe, RECORD_FLOWS);
    if (*trouble)
        probe_notice(probe, NOTICE_RDMA, trouble);
}

static void take_step(struct probe *probe, struct cursor *request)
{
    struct flow flows[HOST_PORTS];
    pthread_t threads[HOST_PORTS];
    bool has_thread[HOST_PORTS];
    load.step = (enum load_step)cursor_up_to(request, LOAD_RUN);
    uint64_t number = cursor_uint(request), used = 0;
    int64_t span = cursor_time(request), now = clock_now();
    span = MIN(span, LONGEST_RUN);
    int count = 0;
    while (load.carrier && cursor_left(request) && count < HOST_PORTS) {
        struct flow flow = {.slot = cursor_up_to(request, HOST_PORTS - 1),
                            .secret = ping_packet_sign(load.key, &number, 1),
                            .counts_from = now + span / 4,
                            .ends_at = now + span};
        flow.tag = cursor_uint(request);
        flow.sends = cursor_uint(request);
        cursor_bytes(request, &flow.peer, sizeof flow.peer);
        if (!request->failed && !(used >> flow.slot & 1))
            flows[count++] = flow;
        used |= UINT64_C(1) << flow.slot;
    }
    for (int i = 0; i < count; i++)
        if (!(has_thread[i] = pthread_create(&threads[i], NULL, serve, &flows[i]) == 0))
            flows[i].error = EAGAIN;
    for (int i = 0; i < count; i++)
        if (has_thread[i])
            pthread_join(threads[i], NULL);
    report(probe, number, flows, count);
}

struct worker load_worker = {.read = open_ports,
                             .take = take_step,
                             .trouble = "loading its links %s",
                             .topic = NOTICE_RDMA_WORKER};
