#include "tests/support/synthetic.h"

#include <stdio.h>

#include "analysis/engine.h"
#include "analysis/model/mesh.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "tests/support/chance.h"

enum { WAIT = 50 * MILLISECOND };

static int rank_count(const struct synthetic *cluster)
{
    return cluster->groups * cluster->group.size;
}

static int pid_of(const struct synthetic *cluster, int rank)
{
    return 1000 + cluster->restart * 100 + rank % cluster->group.per_host;
}

static struct fed member_of(const struct synthetic *cluster, int rank, int channel, const char *job)
{
    int size = cluster->group.size, per_host = cluster->group.per_host;
    return (struct fed){.host = rank / per_host,
                        .handle = channel * per_host + rank % per_host,
                        .rank = rank,
                        .job = job,
                        .name = channel ? "combine" : "dispatch",
                        .members = {rank / size * size, 1, size, 0},
                        .pid = pid_of(cluster, rank)};
}

static struct fed collective_member(const struct synthetic *cluster, int rank, const char *job)
{
    struct fed fed = member_of(cluster, rank, cluster->channels, job);
    int size = cluster->group.per_host;
    fed.name = "tensor";
    fed.basis = BASIS_DERIVED;
    fed.members = (struct member_run){rank / size * size, 1, size, 0};
    return fed;
}

static void put_record(struct buffer *out, enum record_type type, const uint64_t *numbers,
                       size_t count)
{
    struct buffer payload = {0};
    for (size_t i = 0; i < count; i++)
        buffer_put_uint(&payload, numbers[i]);
    record_put(out, type, &payload);
    buffer_free(&payload);
}

static void write_address(struct buffer *out, int host)
{
    struct buffer payload = {0};
    struct address address = {
        {[10] = 0xff, 0xff, 10, 0, (uint8_t)(host / 250), (uint8_t)(1 + host % 250)}};
    buffer_put_uint(&payload, 7000);
    buffer_put_uint(&payload, 1);
    buffer_append(&payload, address.bytes, sizeof address.bytes);
    buffer_put_uint(&payload, ADDRESS_IPV4_PREFIX + 16);
    buffer_put_uint(&payload, true);
    record_put(out, RECORD_ADDRESSES, &payload);
    buffer_free(&payload);
}

static void write_pings(const struct synthetic *cluster, int host)
{
    struct buffer plan = {0};
    uint64_t numbers[1 + 5 * PING_TARGETS] = {(uint64_t)mesh_plan(cluster->model, host, &plan)},
                             *next = numbers + 1;
    struct cursor targets = cursor_over(plan.data, plan.length);
    for (uint64_t left = cursor_uint(&targets); left > 0; left--) {
        *next++ = cursor_uint(&targets);
        *next++ = cursor_uint(&targets);
        *next++ = PING_ROUNDS;
        *next++ = PING_ROUNDS;
        *next++ = 30000 + (uint64_t)chance_below(5000);
        cursor_bytes(&targets, &(struct address){0}, sizeof(struct address));
        cursor_uint(&targets);
    }
    put_record(&cluster->records[host], RECORD_PING_RESULTS, numbers, (size_t)(next - numbers));
    buffer_free(&plan);
}

static const struct {
    const char *function, *file;
    uint64_t caller;
} frames[] = {{"main", "/job/train.py", 0},
              {"step", "/job/train.py", 1},
              {"Net.forward", "/job/net.py", 2},
              {"backward", "/env/site-packages/torch/_tensor.py", 2},
              {"all_reduce", "/env/site-packages/torch/distributed/distributed_c10d.py", 2},
              {"load", "/job/data.py", 2}};
enum { LINES = 8, FIRST_LEAF = 2, STACK_RATE = 20 };

/* Each leaf is seen at several lines, so that a rank's samples spread as a real one's do. */
static uint64_t stack_id(int frame, int line)
{
    int place = frame < FIRST_LEAF ? frame : FIRST_LEAF + (frame - FIRST_LEAF) * LINES + line;
    return 1 + (uint64_t)place;
}

static void write_code(struct buffer *out)
{
    struct buffer names = {0}, stacks = {0};
    buffer_put_uint(&names, 1);
    buffer_put_uint(&stacks, 1);
    for (uint64_t f = 0; f < COUNT_OF(frames); f++) {
        buffer_put_string(&names, frames[f].function);
        buffer_put_string(&names, frames[f].file);
        for (uint64_t line = 0; line < (f < FIRST_LEAF ? 1 : LINES); line++) {
            uint64_t numbers[] = {frames[f].caller, 2 * f + 1, 2 * f + 2, 10 + line};
            for (size_t i = 0; i < COUNT_OF(numbers); i++)
                buffer_put_uint(&stacks, numbers[i]);
        }
    }
    record_put(out, RECORD_NAMES, &names);
    record_put(out, RECORD_STACKS, &stacks);
    buffer_free(&names);
    buffer_free(&stacks);
}

/* The late rank loads data while the others wait. */
static void write_stack_counts(const struct synthetic *cluster, int rank, bool is_late)
{
    enum { LEAVES = COUNT_OF(frames) - FIRST_LEAF };
    uint64_t samples[LEAVES * LINES] = {0};
    for (int i = 0; i < STACK_RATE; i++)
        samples[(i < STACK_RATE * 3 / 5 ? i % 2 : is_late ? 3 : 2) * LINES + chance_below(LINES)]++;
    uint64_t numbers[8 + 2 * STACK_RATE] = {(uint64_t)pid_of(cluster, rank), 0, SECOND, 0,
                                            stack_id(FIRST_LEAF, chance_below(LINES))},
                             *next = numbers + 7;
    for (int i = 0; i < LEAVES * LINES; i++) {
        if (samples[i]) {
            numbers[6]++;
            *next++ = stack_id(FIRST_LEAF + i / LINES, i % LINES);
            *next++ = samples[i];
        }
    }
    put_record(&cluster->records[rank / cluster->group.per_host], RECORD_STACK_COUNTS, numbers,
               (size_t)(next + 1 - numbers));
}

static void announce(const struct synthetic *cluster)
{
    char job[32];
    snprintf(job, sizeof job, "%d", 81234 + cluster->restart);
    for (int at = 0; at < rank_count(cluster) * cluster->channels; at++) {
        struct fed fed = member_of(cluster, at / cluster->channels, at % cluster->channels, job);
        feed_member(cluster->model, &fed);
    }
    for (int rank = 0; cluster->has_collectives && rank < rank_count(cluster); rank++) {
        struct fed fed = collective_member(cluster, rank, job);
        feed_member(cluster->model, &fed);
    }
}

void synthetic_start(struct synthetic *cluster)
{
    int hosts = rank_count(cluster) / cluster->group.per_host;
    feed_start(cluster->model, 0);
    cluster->model->now = INT64_C(1767609700) * SECOND;
    for (int host = 0; host < hosts; host++) {
        char name[16];
        snprintf(name, sizeof name, "node%d", host + 1);
        intake_host_state(cluster->model, model_add_host(cluster->model, name), HOST_UP, NULL);
    }
    cluster->records = NEW(struct buffer, (size_t)hosts);
    cluster->waits = NEW(struct buffer, (size_t)hosts * (size_t)MAX(cluster->variants, 1));
    for (int host = 0; cluster->has_pings && host < hosts; host++)
        write_address(&cluster->records[host], host);
    for (int host = 0; cluster->has_stacks && host < hosts; host++)
        write_code(&cluster->records[host]);
    announce(cluster);
}

void synthetic_restart_job(struct synthetic *cluster)
{
    for (int host = 0; host < cluster->model->host_count; host++)
        feed_bytes(cluster->model, host, "\2\3\0\0\0\13\0", 7); /* a hello, and a sample's end */
    cluster->restart++;
    announce(cluster);
}

static void write_parts(const struct synthetic *cluster, int rank, bool is_hot)
{
    int local = rank % cluster->group.per_host;
    struct buffer *out = &cluster->records[rank / cluster->group.per_host];
    struct sample device = sample_new(PART_NPU, local, SOURCE_QUICK);
    struct sample process = sample_new(PART_PROCESS, pid_of(cluster, rank), SOURCE_QUICK);
    struct sample port = sample_new(PART_NPU_PORT, local, SOURCE_QUICK);
    sample_label(&device, LABEL_NAME, "910B3");
    device.values[METRIC_UTILIZATION] = is_hot ? 99 : 80 + chance_below(12);
    device.values[METRIC_MEMORY_USED] = 52e9;
    device.values[METRIC_MEMORY_TOTAL] = 64e9;
    device.values[METRIC_TEMPERATURE] = (is_hot ? 90 : 58) + chance_below(4);
    device.values[METRIC_POWER] = 300 + chance_below(30);
    device.values[METRIC_CLOCK] = is_hot ? 800 : 1800;
    device.values[METRIC_RATED_CLOCK] = 1800;
    device.has_holders = true;
    sample_hold(&device, process.index, 50e9);
    port.values[METRIC_ERRORS] = 0;
    sample_label(&process, LABEL_NAME, "python");
    sample_write(&device, cluster->model->now / 4, out);
    sample_write(&port, cluster->model->now / 4, out);
    sample_write(&process, cluster->model->now / 4, out);
}

/* Where waits repeat, all healthy groups share theirs, which would else outweigh the model's own.
 */
enum { GROUPS_APART = 2 };

static struct buffer *waits_of(const struct synthetic *cluster, int host)
{
    int in_group = cluster->group.size / cluster->group.per_host;
    if (cluster->variants && host >= GROUPS_APART * in_group)
        host = in_group + host % in_group;
    return &cluster
                ->waits[cluster->second % MAX(cluster->variants, 1) * cluster->model->host_count +
                        host];
}

static void write_waits(const struct synthetic *cluster, int group, int channel)
{
    struct simulation simulation = {.size = cluster->group.size,
                                    .per_host = cluster->group.per_host};
    struct matrix waits = simulate(group || channel ? &simulation : &cluster->group, WAIT);
    struct buffer payload = {0};
    for (int i = 0; i < waits.size; i++) {
        struct fed fed = member_of(cluster, group * waits.size + i, channel, "");
        uint64_t start[] = {(uint64_t)fed.handle, SECOND, 10, (uint64_t)waits.size};
        for (size_t k = 0; k < COUNT_OF(start); k++)
            buffer_put_uint(&payload, start[k]);
        for (int j = 0; j < waits.size; j++)
            buffer_put_uint(&payload, 1 + (uint64_t)waits.rows[i][j]);
        record_put(waits_of(cluster, fed.host), RECORD_WAITS, &payload);
    }
    buffer_free(&payload);
    matrix_free(&waits);
}

static void pause_work(const struct synthetic *cluster)
{
    if (cluster->between)
        cluster->between(cluster->context);
}

void synthetic_prepare(struct synthetic *cluster)
{
    const struct fault *fault = cluster->group.faults;
    uint64_t seconds = (uint64_t)cluster->second + 1;
    for (int rank = 0; rank < rank_count(cluster); rank++) {
        struct fed fed = collective_member(cluster, rank, "");
        bool is_late = fault->kind == FAULT_LATE && fault->rank == rank;
        bool awaits_late = !cluster->channels && !is_late && fault->kind == FAULT_LATE &&
                           fed.host == fault->rank / cluster->group.per_host;
        uint64_t marks[] = {(uint64_t)fed.handle, 8 * seconds,
                            seconds * SECOND / (awaits_late ? 2 : 10) +
                                (uint64_t)chance_below(MILLISECOND),
                            seconds * SECOND};
        write_parts(cluster, rank, is_late);
        if (cluster->has_stacks)
            write_stack_counts(cluster, rank, is_late);
        if (cluster->has_collectives)
            put_record(&cluster->records[fed.host], RECORD_MARKS, marks, COUNT_OF(marks));
        if (rank % 256 == 0)
            pause_work(cluster);
    }
    for (int host = 0; cluster->has_pings && host < cluster->model->host_count; host++)
        write_pings(cluster, host);
    int groups = cluster->variants ? MIN(cluster->groups, GROUPS_APART) : cluster->groups;
    bool is_new = !cluster->variants || cluster->second < cluster->variants;
    for (int at = 0; is_new && at < groups * cluster->channels; at++)
        write_waits(cluster, at / cluster->channels, at % cluster->channels);
}

void synthetic_deliver(struct synthetic *cluster)
{
    struct model *model = cluster->model;
    for (int host = 0; host < model->host_count; host++) {
        struct buffer *records = &cluster->records[host], *waits = waits_of(cluster, host);
        if (feed_bytes(model, host, records->data, records->length) ||
            feed_bytes(model, host, waits->data, waits->length))
            abort();
        buffer_clear(records);
        if (!cluster->variants)
            buffer_clear(waits);
        if (host % 128 == 0)
            pause_work(cluster);
    }
    cluster->second++;
    model->now += SECOND;
    engine_tick(model);
    for (int64_t paused_at = 0; engine_step(model);) {
        if (clock_now() - paused_at > 5 * MILLISECOND) {
            pause_work(cluster);
            paused_at = clock_now();
        }
    }
}

void synthetic_free(struct synthetic *cluster)
{
    for (int host = 0; host < cluster->model->host_count; host++)
        buffer_free(&cluster->records[host]);
    for (int i = 0; i < cluster->model->host_count * MAX(cluster->variants, 1); i++)
        buffer_free(&cluster->waits[i]);
    free(cluster->records);
    free(cluster->waits);
    engine_close(cluster->model);
}
