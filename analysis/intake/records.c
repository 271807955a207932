/* Decodes a probe's records into the model. A record can change only its own host's data. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"

struct arrival {
    struct model *model;
    struct host *host;
    int host_index;
    struct cursor *payload;
    const char *problem;
};

static void read_hello(struct arrival *in)
{
    struct host *host = in->host;
    cursor_text(in->payload, host->machine, sizeof host->machine);
    cursor_slice(in->payload); /* its own name for itself */
    cursor_text(in->payload, host->architecture, sizeof host->architecture);
    membership_orphan_all(host);
    for (enum notice_topic topic = 0; topic < NOTICE_EXPORTER; topic++)
        model_set_notice(in->model, in->host_index, topic, "");
    for (int i = 0; i < host->part_count; i++)
        host->parts[i]->is_gone = true;
    host->ping_port = host->code.name_count = host->code.stack_count = 0;
    echoes_forget_host(in->model, in->host_index);
}

static void read_part(struct arrival *in)
{
    in->problem = parts_ingest(in->model, in->host_index, in->payload);
}

static void read_addresses(struct arrival *in)
{
    struct host *host = in->host;
    host->ping_port = cursor_up_to(in->payload, UINT16_MAX);
    int count = cursor_up_to(in->payload, HOST_ADDRESSES);
    host->address_count = 0;
    for (int i = 0; i < count; i++) {
        struct host_address entry;
        cursor_bytes(in->payload, entry.address.bytes, sizeof entry.address.bytes);
        entry.prefix = cursor_up_to(in->payload, ADDRESS_BITS);
        entry.login = cursor_uint(in->payload);
        if (!in->payload->failed && address_is_routable(&entry.address))
            PUSH(host->addresses, host->address_count, entry);
    }
    mesh_note_new_port(in->model, in->host_index);
}

static void read_ping_results(struct arrival *in)
{
    for (int left = cursor_up_to(in->payload, PING_TARGETS); left > 0; left--) {
        struct ping_result result;
        result.network = cursor_up_to(in->payload, INT32_MAX);
        result.peer = cursor_up_to(in->payload, in->model->host_count - 1);
        int sent = cursor_up_to(in->payload, PING_ROUNDS);
        result.lost = sent - cursor_up_to(in->payload, sent);
        result.round_trip = cursor_time(in->payload);
        if (!in->payload->failed && sent == PING_ROUNDS)
            mesh_note_result(in->model, in->host_index, &result);
    }
}

static void read_ports(struct arrival *in)
{
    echoes_ingest_ports(in->model, in->host_index, in->payload);
}

static void read_rdma_results(struct arrival *in)
{
    echoes_ingest_results(in->model, in->host_index, in->payload);
}

static void read_flows(struct arrival *in)
{
    echoes_ingest_flows(in->model, in->host_index, in->payload);
}

static void read_connections(struct arrival *in)
{
    sockets_ingest(in->model, in->host_index, in->payload);
}

static void read_runs(struct arrival *in, struct member *member)
{
    member->position = -1;
    for (int left = cursor_up_to(in->payload, LIMIT_RANKS); left > 0; left--) {
        struct member_run run = {.first = cursor_up_to(in->payload, INT32_MAX)};
        int64_t stride = cursor_int(in->payload);
        run.count = cursor_up_to(in->payload, INT32_MAX);
        run.stride = (int32_t)MAX(MIN(stride, LIMIT_RANKS), -LIMIT_RANKS);
        int64_t last = run.first + (int64_t)run.stride * (run.count - 1);
        in->payload->failed |= !run.count || !run.stride || last < 0;
        if (in->payload->failed)
            return;
        if (MAX(run.first, last) >= LIMIT_RANKS || run.count > LIMIT_RANKS - member->size) {
            in->problem = "a job is over the limit of 131072 ranks";
            return;
        }
        int offset = member->rank - run.first;
        if (offset % run.stride == 0 && offset / run.stride >= 0 && offset / run.stride < run.count)
            member->position = member->size + offset / run.stride;
        member->size += run.count;
        PUSH(member->runs, member->run_count, run);
    }
    in->payload->failed |= member->position < 0;
    if (member->basis == BASIS_MEASURED && member->size > LIMIT_MEASURED_MEMBERS)
        in->problem = "a measured channel is over the limit of 8192 members";
}

static void read_member(struct arrival *in)
{
    struct cursor *payload = in->payload;
    struct member *member = NEW(struct member, 1);
    int handle = cursor_up_to(payload, LIMIT_HOST_COUNTER_FILES - 1);
    member->host = in->host_index;
    member->awaited = -1;
    member->token = cursor_uint(payload);
    member->user = (unsigned)cursor_uint(payload);
    member->rank = cursor_up_to(payload, INT32_MAX);
    member->pid = cursor_up_to(payload, INT32_MAX);
    member->process_start = cursor_uint(payload);
    member->restart = (unsigned)cursor_uint(payload);
    uint64_t kind[3]; /* order, basis and unit */
    for (size_t i = 0; i < COUNT_OF(kind); i++)
        kind[i] = cursor_uint(payload);
    member->basis = kind[1] == BASIS_DERIVED ? BASIS_DERIVED : BASIS_MEASURED;
    member->unit = kind[2] == WAIT_CYCLES ? WAIT_CYCLES : WAIT_NANOSECONDS;
    member->traits = (unsigned)cursor_uint(payload);
    cursor_text(payload, member->job, sizeof member->job);
    cursor_text(payload, member->name, sizeof member->name);
    read_runs(in, member);
    if (member->traits & TRAIT_UNLISTED)
        member->rank = cursor_up_to(payload, LIMIT_RANKS - 1);
    if (payload->failed || in->problem || kind[1] > BASIS_DERIVED || kind[2] > WAIT_CYCLES) {
        member_free(member);
        return;
    }
    uint64_t hash = hash_number(hash_number(hash_number(HASH_START, kind[0]), kind[1]), kind[2]);
    hash = hash_bytes(hash, member->name, strlen(member->name) + 1);
    member->identity =
        hash_bytes(hash, member->runs, (size_t)member->run_count * sizeof *member->runs);
    membership_announce(in->host, handle, member);
}

static struct member *read_handle(struct arrival *in)
{
    uint64_t handle = cursor_uint(in->payload);
    bool known = !in->payload->failed && handle < (uint64_t)in->host->handle_count;
    return known ? in->host->members[handle] : NULL;
}

static void note_movement(const struct arrival *in, const struct member *member)
{
    if (member->channel)
        member->channel->moved_at = in->model->now;
}

static void read_progress(struct arrival *in)
{
    struct member *member = read_handle(in);
    if (!member)
        return;
    bool was_alive = member_is_alive(member);
    member->state = (enum process_state)cursor_up_to(in->payload, PROCESS_GONE);
    member->entered = cursor_uint(in->payload);
    member->finished = cursor_uint(in->payload);
    member->idle = cursor_time(in->payload);
    member->awaited = cursor_up_to(in->payload, member->size) - 1;
    cursor_text(in->payload, member->operation, sizeof member->operation);
    if (cursor_left(in->payload))
        cursor_text(in->payload, member->unmeasured, sizeof member->unmeasured);
    if (was_alive && !in->payload->failed)
        endings_from_member(in->model, member);
}

static void read_process_end(struct arrival *in)
{
    endings_ingest(in->model, in->host_index, in->payload);
}

static void read_waits(struct arrival *in)
{
    struct member *member = read_handle(in);
    if (!member || member->basis != BASIS_MEASURED)
        return;
    int64_t span = cursor_time(in->payload);
    int64_t rounds = cursor_time(in->payload);
    int count = cursor_up_to(in->payload, member->size);
    if (in->payload->failed || !member->channel)
        return;
    member->span = MIN(member->span + span, INT64_MAX / 2);
    if (!rounds || count != member->size)
        return;
    member->rounds += (uint64_t)rounds;
    if (!member->waits)
        member->waits = NEW(double, (size_t)count);
    for (int i = 0; i < count; i++) {
        /* Traffic with no wait at all still differs from no traffic. */
        uint64_t cell = cursor_uint(in->payload);
        member->waits[i] += (double)(cell > 1 ? cell - 1 : cell);
    }
    note_movement(in, member);
}

static void read_marks(struct arrival *in)
{
    struct member *member = read_handle(in);
    if (!member || member->basis != BASIS_DERIVED)
        return;
    if (!member->marks)
        member->marks = NEW(struct mark, MARK_COUNT);
    struct mark mark = {0};
    for (int left = MARK_COUNT; left > 0 && cursor_left(in->payload); left--) {
        mark.sequence += cursor_uint(in->payload);
        mark.inside += cursor_uint(in->payload);
        mark.clock += cursor_uint(in->payload);
        if (!in->payload->failed && mark.sequence > member->newest_mark) {
            marks_store(member->marks, mark);
            member->newest_mark = mark.sequence;
            note_movement(in, member);
        }
    }
}

static void read_member_gone(struct arrival *in)
{
    int handle = cursor_up_to(in->payload, LIMIT_HOST_COUNTER_FILES - 1);
    if (!in->payload->failed)
        membership_withdraw(in->host, handle);
}

static void read_sample_end(struct arrival *in)
{
    membership_drop_orphans(in->host);
}

static void read_notice(struct arrival *in)
{
    char text[512];
    uint64_t topic = cursor_uint(in->payload);
    cursor_text(in->payload, text, sizeof text);
    if (topic < NOTICE_EXPORTER && !in->payload->failed)
        model_set_notice(in->model, in->host_index, (enum notice_topic)topic, text);
}

static void read_fact(struct arrival *in)
{
    in->problem = facts_ingest(in->host, in->payload);
}

static void read_measures(struct arrival *in)
{
    measures_ingest(in->model, in->host_index, in->payload);
}

static void read_names(struct arrival *in)
{
    stacks_ingest_names(in->model, in->host, in->payload);
}

static void read_stacks(struct arrival *in)
{
    stacks_ingest_frames(in->model, in->host, in->payload);
}

static void read_stack_counts(struct arrival *in)
{
    stacks_ingest_counts(in->model, in->host_index, in->payload);
}

static void (*const readers[])(struct arrival *) = {
    [RECORD_HELLO] = read_hello,
    [RECORD_PART] = read_part,
    [RECORD_ADDRESSES] = read_addresses,
    [RECORD_PING_RESULTS] = read_ping_results,
    [RECORD_MEMBER] = read_member,
    [RECORD_PROGRESS] = read_progress,
    [RECORD_WAITS] = read_waits,
    [RECORD_MARKS] = read_marks,
    [RECORD_MEMBER_GONE] = read_member_gone,
    [RECORD_SAMPLE_END] = read_sample_end,
    [RECORD_NOTICE] = read_notice,
    [RECORD_FACT] = read_fact,
    [RECORD_MEASURES] = read_measures,
    [RECORD_NAMES] = read_names,
    [RECORD_STACKS] = read_stacks,
    [RECORD_STACK_COUNTS] = read_stack_counts,
    [RECORD_CONNECTIONS] = read_connections,
    [RECORD_FLOWS] = read_flows,
    [RECORD_PORTS] = read_ports,
    [RECORD_RDMA_RESULTS] = read_rdma_results,
    [RECORD_PROCESS_END] = read_process_end,
};

const char *intake_record(struct model *model, int host, struct record *record)
{
    struct arrival in = {model, &model->hosts[host], host, &record->payload, NULL};
    in.host->heard_at = model->now;
    if (record->type < COUNT_OF(readers) && readers[record->type])
        readers[record->type](&in);
    return in.problem ? in.problem : record->payload.failed ? "a record is malformed" : NULL;
}
