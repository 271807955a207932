#include "probes/node/rdma/datagrams.h"

#include <errno.h>
#include <string.h>

#include "probes/common/clock.h"

enum { IS_SEND = 1 << 16 }; /* in a work request's id, beside its slot */

static void ask_for_stamps(struct datagrams *own)
{
    struct ibv_context *context = own->port->context;
    struct verbs_context *extended = verbs_get_ctx_op(context, query_device_ex);
    struct ibv_device_attr_ex device = {0};
    if (!extended || extended->query_device_ex(context, NULL, &device, sizeof device) != 0 ||
        !device.hca_core_clock || !device.completion_timestamp_mask)
        return;
    own->kilohertz = device.hca_core_clock;
    own->stamp_mask = device.completion_timestamp_mask;
    own->stamped = ibv_create_cq_ex(
        context, &(struct ibv_cq_init_attr_ex){.cqe = 2 * DATAGRAM_DEPTH,
                                               .channel = own->events,
                                               .wc_flags = IBV_WC_EX_WITH_BYTE_LEN |
                                                           IBV_WC_EX_WITH_COMPLETION_TIMESTAMP});
}

static bool post_receive(struct datagrams *own, int slot)
{
    struct ibv_sge piece = {(uintptr_t)own->buffers.received[slot],
                            sizeof own->buffers.received[slot], own->memory->lkey};
    struct ibv_recv_wr request = {.wr_id = (uint64_t)slot, .sg_list = &piece, .num_sge = 1}, *bad;
    return !(errno = ibv_post_recv(own->queue_pair, &request, &bad));
}

static bool move_to(struct datagrams *own, enum ibv_qp_state state, int fields)
{
    struct ibv_qp_attr attributes = {
        .qp_state = state, .port_num = own->port->number, .qkey = own->key};
    return !(errno = verbs.modify_qp(own->queue_pair, &attributes, IBV_QP_STATE | fields));
}

static bool start(struct datagrams *own)
{
    bool is_well = move_to(own, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    for (int slot = 0; is_well && slot < DATAGRAM_DEPTH; slot++)
        is_well = post_receive(own, slot);
    own->posted = own->completed = 0;
    return is_well && move_to(own, IBV_QPS_RTR, 0) && move_to(own, IBV_QPS_RTS, IBV_QP_SQ_PSN) &&
           !(errno = ibv_req_notify_cq(own->completions, 0));
}

bool datagrams_open(struct datagrams *own, const struct verbs_port *port, uint32_t key,
                    struct buffer *problem)
{
    own->port = port;
    own->key = key;
    if ((own->events = verbs.create_comp_channel(port->context))) {
        ask_for_stamps(own);
        own->completions =
            own->stamped ? ibv_cq_ex_to_cq(own->stamped)
                         : verbs.create_cq(port->context, 2 * DATAGRAM_DEPTH, NULL, own->events, 0);
    }
    struct ibv_qp_init_attr wishes = {.send_cq = own->completions,
                                      .recv_cq = own->completions,
                                      .cap = {DATAGRAM_DEPTH, DATAGRAM_DEPTH, 1, 1, 0},
                                      .qp_type = IBV_QPT_UD,
                                      .sq_sig_all = true};
    if (own->completions &&
        (own->memory = verbs.reg_mr(port->domain, &own->buffers, sizeof own->buffers,
                                    IBV_ACCESS_LOCAL_WRITE)) &&
        (own->queue_pair = verbs.create_qp(port->domain, &wishes)) && start(own))
        return true;
    verbs_explain(problem, port->name, "make a datagram queue pair");
    own->queue_pair = NULL;
    return false;
}

void datagrams_repair(struct datagrams *own)
{
    if (own->is_broken)
        own->is_broken = !move_to(own, IBV_QPS_RESET, 0) || !start(own);
}

int datagrams_send(struct datagrams *own, struct ibv_ah *handle, uint32_t queue_pair,
                   const void *bytes, size_t length)
{
    if (own->is_broken || own->posted - own->completed >= DATAGRAM_DEPTH)
        return -1;
    int slot = (int)(own->posted % DATAGRAM_DEPTH);
    struct ibv_sge piece = {(uintptr_t)memcpy(own->buffers.sent[slot], bytes, length),
                            (uint32_t)length, own->memory->lkey};
    struct ibv_send_wr *bad, request = {.wr_id = (uint64_t)(IS_SEND | slot),
                                        .sg_list = &piece,
                                        .num_sge = 1,
                                        .opcode = IBV_WR_SEND,
                                        .wr.ud = {handle, queue_pair, own->key}};
    own->posted_at[slot] = (uint64_t)clock_now();
    if (ibv_post_send(own->queue_pair, &request, &bad) != 0)
        return -1;
    own->posted++;
    return slot;
}

void datagrams_acknowledge(struct datagrams *own)
{
    struct ibv_cq *completions;
    void *unused;
    if (verbs.get_cq_event(own->events, &completions, &unused) == 0)
        verbs.ack_cq_events(completions, 1);
    ibv_req_notify_cq(own->completions, 0);
}

/* Without the adapter's stamps, a preemption can only lengthen a round trip, never shorten it. */
static bool poll_one(struct datagrams *own, struct ibv_wc *completion, uint64_t *stamp)
{
    if (!own->stamped) {
        if (ibv_poll_cq(own->completions, 1, completion) != 1)
            return false;
        *stamp = completion->wr_id & IS_SEND ? own->posted_at[completion->wr_id % DATAGRAM_DEPTH]
                                             : (uint64_t)clock_now();
        return true;
    }
    if (ibv_start_poll(own->stamped, &(struct ibv_poll_cq_attr){0}) != 0)
        return false;
    *completion = (struct ibv_wc){.wr_id = own->stamped->wr_id, .status = own->stamped->status};
    if (completion->status == IBV_WC_SUCCESS) {
        completion->byte_len = ibv_wc_read_byte_len(own->stamped);
        *stamp = ibv_wc_read_completion_ts(own->stamped);
    }
    ibv_end_poll(own->stamped);
    return true;
}

bool datagrams_next(struct datagrams *own, struct datagram *datagram)
{
    for (struct ibv_wc completion; poll_one(own, &completion, &datagram->stamp);) {
        datagram->has_arrived = !(completion.wr_id & IS_SEND);
        datagram->slot = (int)(completion.wr_id % DATAGRAM_DEPTH);
        own->completed += !datagram->has_arrived && own->completed != own->posted;
        if (completion.status != IBV_WC_SUCCESS) {
            own->is_broken = true;
            continue;
        }
        if (datagram->has_arrived) {
            datagram->length =
                MAX(completion.byte_len, ROUTING_HEADER_BYTES) - ROUTING_HEADER_BYTES;
            memcpy(datagram->bytes, own->buffers.received[datagram->slot] + ROUTING_HEADER_BYTES,
                   DATAGRAM_BYTES);
            own->is_broken |= !post_receive(own, datagram->slot);
        }
        return true;
    }
    return false;
}

int64_t datagrams_between(const struct datagrams *own, uint64_t earlier, uint64_t later)
{
    if (!own->stamped)
        return (int64_t)(later - earlier);
    uint64_t ticks = (later - earlier) & own->stamp_mask;
    if (ticks > own->stamp_mask / 2) /* an answer can overtake the report that its request left */
        return 0;
    return (int64_t)MIN((double)ticks * MILLISECOND / (double)own->kilohertz, 3600.0 * SECOND);
}
