/*
 * RDMA writes, over one reliable queue pair on each port that is connected anew for each step. It
 * takes packets only from the peer that the console named, at a sequence number from the key.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "probes/common/clock.h"
#include "probes/common/process.h"
#include "probes/node/load/load.h"

/* Small writes time a slow link finely, and large ones keep a fast link full between wakings. */
enum { SMALLEST_WRITE = 32 << 10, LARGEST_WRITE = 1 << 20, DEPTH = 128 };
enum { ACK_TIMEOUT = 18, RETRIES = 7, SEQUENCE_MASK = (1 << 24) - 1 }; /* the first is about 1 s */

static struct writer {
    struct ibv_comp_channel *events;
    struct ibv_cq *completions;
    struct ibv_mr *memory;
    struct ibv_qp *queue_pair;
    int error; /* of its last connection */
} writers[HOST_PORTS];

/* Memory on the other socket would pass for a slow port. */
static void move_near(const struct verbs_port *port)
{
    char path[IBV_SYSFS_PATH_MAX + 32], list[1024];
    cpu_set_t cpus = {0};
    snprintf(path, sizeof path, "%s/device/local_cpulist", port->context->device->ibdev_path);
    if (!read_small_file(path, list, sizeof list))
        return;
    for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
        unsigned long first = strtoul(at, &at, 10),
                      last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (; first <= last && first < CPU_SETSIZE; first++)
            CPU_SET(first, &cpus);
    }
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static bool open_writer(struct writer *own, const struct verbs_port *port)
{
    move_near(port);
    void *buffer = mmap(NULL, LARGEST_WRITE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (buffer == MAP_FAILED ||
        !(own->memory = verbs.reg_mr(port->domain, buffer, LARGEST_WRITE,
                                     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                         IBV_ACCESS_RELAXED_ORDERING)) ||
        !(own->events = verbs.create_comp_channel(port->context)) ||
        !(own->completions = verbs.create_cq(port->context, 2 * DEPTH, NULL, own->events, 0)))
        return false;
    return (own->queue_pair = verbs.create_qp(
                port->domain, &(struct ibv_qp_init_attr){.send_cq = own->completions,
                                                         .recv_cq = own->completions,
                                                         .cap = {DEPTH, 1, 1, 1, 0},
                                                         .qp_type = IBV_QPT_RC,
                                                         .sq_sig_all = true}));
}

static void open_writers(struct buffer *ports, const struct subnet *allowed, int unused,
                         struct buffer *problem)
{
    (void)unused;
    verbs_update(allowed, problem);
    for (int slot = 0; slot < verbs_port_count; slot++) {
        const struct verbs_port *port = &verbs_ports[slot];
        struct writer *own = &writers[slot];
        if (!port->is_chosen)
            continue;
        if (!open_writer(own, port)) {
            verbs_explain(problem, port->name, "make a queue pair with 1 MiB of memory");
            continue;
        }
        struct load_address address = {port->address, (uintptr_t)own->memory->addr,
                                       own->memory->rkey};
        address.port.queue_pair = own->queue_pair->qp_num;
        verbs_put_port(ports, port, false, &address, sizeof address);
    }
}

static int move_to(struct writer *own, struct ibv_qp_attr *attributes, enum ibv_qp_state state,
                   int fields)
{
    attributes->qp_state = state;
    return verbs.modify_qp(own->queue_pair, attributes, IBV_QP_STATE | fields);
}

static bool is_the_networks_doing(int error)
{
    return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
}

static void connect_writer(struct flow *flow)
{
    const struct verbs_port *port = &verbs_ports[flow->slot];
    struct writer *own = &writers[flow->slot];
    struct ibv_qp_attr to = {.path_mtu = MIN(port->address.mtu, flow->peer.port.mtu),
                             .rq_psn = flow->secret & SEQUENCE_MASK,
                             .sq_psn = flow->secret & SEQUENCE_MASK,
                             .dest_qp_num = flow->peer.port.queue_pair,
                             .qp_access_flags = flow->sends ? 0 : IBV_ACCESS_REMOTE_WRITE,
                             .max_rd_atomic = 1,
                             .max_dest_rd_atomic = 1,
                             .min_rnr_timer = 12,
                             .port_num = port->number,
                             .timeout = ACK_TIMEOUT,
                             .retry_cnt = RETRIES};
    int error = own->queue_pair ? move_to(own, &to, IBV_QPS_RESET, 0) : ENODEV;
    if (!error && !verbs_route(port, &flow->peer.port,
                               (uint32_t)hash_number(flow->secret, flow->tag), &to.ah_attr))
        error = ENETUNREACH;
    error = error ? error
                  : move_to(own, &to, IBV_QPS_INIT,
                            IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    error = error ? error
                  : move_to(own, &to, IBV_QPS_RTR,
                            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    own->error = error ? error
                       : move_to(own, &to, IBV_QPS_RTS,
                                 IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    flow->error = is_the_networks_doing(own->error) ? 0 : own->error;
}

static int post_write(const struct writer *own, const struct flow *flow, uint32_t length)
{
    struct ibv_sge piece = {(uintptr_t)own->memory->addr, length, own->memory->lkey};
    struct ibv_send_wr *bad,
        request = {.wr_id = length,
                   .sg_list = &piece,
                   .num_sge = 1,
                   .opcode = IBV_WR_RDMA_WRITE,
                   .wr.rdma = {flow->peer.buffer, (uint32_t)flow->peer.remote_key}};
    return ibv_post_send(own->queue_pair, &request, &bad);
}

static void await_completion(const struct writer *own, int64_t deadline)
{
    struct ibv_cq *completions;
    void *unused;
    if (poll(&(struct pollfd){own->events->fd, POLLIN, 0}, 1, clock_milliseconds_until(deadline)) >
            0 &&
        verbs.get_cq_event(own->events, &completions, &unused) == 0)
        verbs.ack_cq_events(completions, 1);
}

static void write_until_the_end(const struct writer *own, struct flow *flow)
{
    struct ibv_wc done[DEPTH];
    uint64_t bytes = 0;
    uint32_t length = SMALLEST_WRITE;
    int64_t began = clock_now();
    for (int flying = 0; clock_now() < flow->ends_at;) {
        for (; flying < DEPTH; flying++)
            if (post_write(own, flow, length) != 0)
                break;
        ibv_req_notify_cq(own->completions, 0);
        int count = ibv_poll_cq(own->completions, DEPTH, done);
        for (int i = 0; i < count; i++) {
            if (done[i].status != IBV_WC_SUCCESS)
                return;
            bytes += done[i].wr_id;
        }
        if (count > 0)
            flow_note(flow, bytes);
        else
            await_completion(own, flow->ends_at);
        flying -= MAX(count, 0);
        if (length < LARGEST_WRITE &&
            bytes / length > (uint64_t)(1 + (clock_now() - began) / MILLISECOND) * 4)
            length *= 2;
    }
}

/* What is still in flight at the end is dropped: on a slow link it would take seconds. */
static void run_writer(struct flow *flow)
{
    struct writer *own = &writers[flow->slot];
    flow->error = !own->queue_pair ? ENODEV : is_the_networks_doing(own->error) ? 0 : own->error;
    if (!flow->sends || flow->error || own->error)
        return;
    move_near(&verbs_ports[flow->slot]);
    for (struct ibv_wc old; ibv_poll_cq(own->completions, 1, &old) > 0;)
        continue;
    write_until_the_end(own, flow);
    move_to(own, &(struct ibv_qp_attr){0}, IBV_QPS_RESET, 0);
}

const struct carrier write_carrier = {open_writers, connect_writer, run_writer};
