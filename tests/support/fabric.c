#include "tests/support/fabric.h"

#include <assert.h>
#include <stdio.h>

#include "tests/support/chance.h"

enum { LEAF_HOSTS = 32 };

void fabric_feed_part(struct model *model, int host, struct sample *sample)
{
    struct buffer record = {0};
    sample_write(sample, model->now, &record);
    feed_bytes(model, host, record.data, record.length);
    buffer_free(&record);
}

void fabric_start(struct fabric *fabric)
{
    feed_start(&fabric->model, fabric->hosts);
    fabric->model.settings.loads_links = fabric->model.settings.ignores_jobs = fabric->is_loaded;
    for (int host = 0; host < fabric->hosts; host++) {
        struct buffer payload = {0};
        for (int rail = 0; rail < fabric->rails; rail++) {
            char name[32];
            snprintf(name, sizeof name, "mlx5_%d:1", rail);
            struct sample port = sample_new(PART_RDMA_PORT, rail, SOURCE_COSTLY);
            sample_label(&port, LABEL_NAME, "%s", name);
            port.values[METRIC_RATE] = fabric->nominal;
            if (fabric->nominal > 0)
                fabric_feed_part(&fabric->model, host, &port);
            else
                sample_free(&port);
            buffer_put_uint(&payload, (uint64_t)rail);
            buffer_put_string(&payload, name);
            buffer_put_uint(&payload, PORT_ROCE);
            buffer_put_uint(&payload, !fabric->is_unstamped);
            buffer_put_uint(&payload, 2 * sizeof(int));
            buffer_append(&payload, (int[]){host, rail}, 2 * sizeof(int));
        }
        feed_record(&fabric->model, host, RECORD_PORTS, &payload);
    }
    feed_tick(&fabric->model);
}

/* A busy job's queues hold a third of the packets for a while. */
static double round_trip(const struct port *from, const struct port *to)
{
    bool is_near = from->rail == to->rail && from->host / LEAF_HOSTS == to->host / LEAF_HOSTS;
    return (is_near ? 3e3 : 7e3) * chance_factor(0.1) +
           (chance_below(3) ? 0 : 40e3 * chance_factor(1));
}

static void answer(struct fabric *fabric, int host, struct cursor *targets, struct buffer *results)
{
    uint64_t slot = cursor_uint(targets), tag = cursor_uint(targets), label = cursor_uint(targets);
    int address[6], answered = 0;
    cursor_bytes(targets, address, sizeof address);
    const struct port *from = fabric->model.hosts[host].ports[slot],
                      *to = fabric->model.hosts[address[0]].ports[address[1]];
    struct harm harm = fabric->harm ? fabric->harm(from, to, (uint32_t)label) : (struct harm){0};
    double quickest = NAN, slowest = NAN;
    fabric->crossing += from->slot != to->slot;
    for (int round = 0; round < PING_ROUNDS; round++) {
        if (chance_unit() < harm.loss || (fabric->is_rail_only && from->slot != to->slot))
            continue;
        double time = round_trip(from, to) + harm.delay;
        quickest = fmin(quickest, time);
        slowest = fmax(slowest, time);
        answered++;
    }
    uint64_t figures[] = {slot,
                          tag,
                          label,
                          PING_ROUNDS,
                          (uint64_t)answered,
                          (uint64_t)fmax(quickest, 0),
                          (uint64_t)fmax(slowest, 0)};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_put_uint(results, figures[i]);
}

void fabric_exchange(struct fabric *fabric)
{
    struct model *model = &fabric->model;
    for (int host = 0; host < fabric->hosts; host++)
        model->hosts[host].heard_at = model->now;
    for (int host = 0; host < fabric->hosts; host++) {
        struct buffer plan = {0}, results = {0};
        echoes_plan(model, host, &plan);
        struct cursor targets = cursor_over(plan.data, plan.length);
        int count = 0;
        for (; cursor_left(&targets); count++)
            answer(fabric, host, &targets, &results);
        assert(!targets.failed && count <= RDMA_TARGETS);
        fabric->most_targets = MAX(fabric->most_targets, count);
        feed_record(model, host, RECORD_RDMA_RESULTS, &results);
        buffer_free(&plan);
    }
}

int fabric_run(struct fabric *fabric, int seconds)
{
    int first = 0;
    for (int second = 1; second <= seconds; second++) {
        fabric_exchange(fabric);
        feed_tick(&fabric->model);
        first = first || !fabric->model.diagnosis->findings.count ? first : second;
    }
    return first;
}
