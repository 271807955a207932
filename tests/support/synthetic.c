#include "tests/support/synthetic.h"

#include <stdio.h>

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
                        .members = {rank / size * size, 1, size},
                        .pid = pid_of(cluster, rank)};
}

static void announce(const struct synthetic *cluster)
{
    char job[32];
    snprintf(job, sizeof job, "%d", 81234 + cluster->restart);
    for (int at = 0; at < rank_count(cluster) * cluster->channels; at++) {
        struct fed fed = member_of(cluster, at / cluster->channels, at % cluster->channels, job);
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
        model_set_host_state(cluster->model, model_add_host(cluster->model, name), HOST_UP, NULL);
    }
    cluster->records = NEW(struct buffer, (size_t)hosts);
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
        record_put(&cluster->records[fed.host], RECORD_WAITS, &payload);
    }
    buffer_free(&payload);
    matrix_free(&waits);
}

void synthetic_prepare(struct synthetic *cluster)
{
    const struct fault *fault = cluster->group.faults;
    for (int rank = 0; rank < rank_count(cluster); rank++)
        write_parts(cluster, rank, fault->kind == FAULT_LATE && fault->rank == rank);
    for (int at = 0; at < cluster->groups * cluster->channels; at++)
        write_waits(cluster, at / cluster->channels, at % cluster->channels);
}

void synthetic_deliver(struct synthetic *cluster)
{
    for (int host = 0; host < cluster->model->host_count; host++) {
        struct buffer *records = &cluster->records[host];
        if (feed_bytes(cluster->model, host, records->data, records->length))
            abort();
        buffer_clear(records);
    }
    feed_tick(cluster->model);
}

void synthetic_free(struct synthetic *cluster)
{
    for (int host = 0; host < cluster->model->host_count; host++)
        buffer_free(&cluster->records[host]);
    free(cluster->records);
    model_free(cluster->model);
}
