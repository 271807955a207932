/* The tcp channel's rule, on figures like those of a Gloo ring with a rank on each host. */
#include "tests/support/check.h"

#include "tests/support/fabric.h"

enum { HOSTS = 5 };

/* In a second, with times in milliseconds. */
struct figures {
    double busy, bytes, segments, retransmits, timeouts, round_trip, variation;
};

/* Data goes up the ring, and small notices come back. */
typedef struct figures condition(int from, int to, struct figures healthy);

static void feed_connection(struct buffer *payload, int from, int to, condition *of)
{
    struct figures data = {60, 6e6, 4300, 1, 0, 0.8, 0.5}, notices = {40, 2400, 50, 0, 0, 1, 1.5};
    struct figures own = of(from, to, to == (from + 1) % HOSTS ? data : notices);
    double pair = MIN(from, to) * HOSTS + MAX(from, to);
    double figures[] = {1000 + from,
                        pair,
                        pair,
                        SECOND,
                        own.busy * 1e6,
                        own.bytes,
                        own.segments,
                        own.retransmits,
                        own.timeouts,
                        own.round_trip * 1e6,
                        own.variation * 1e6,
                        8000};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_put_uint(payload, (uint64_t)figures[i]);
}

static void feed_host(struct model *model, int host, condition *of, int queue_pairs)
{
    struct sample process = sample_new(PART_PROCESS, 1000 + host, SOURCE_QUICK),
                  port = sample_new(PART_RDMA_PORT, 0, SOURCE_COSTLY);
    struct buffer payload = {0};
    sample_label(&process, LABEL_JOB, "ring");
    sample_label(&process, LABEL_RANK, "%d", host);
    sample_label(&process, LABEL_JOB_SIZE, "%d", HOSTS);
    fabric_feed_part(model, host, &process);
    port.values[METRIC_UP] = port.has_holders = true;
    if (queue_pairs)
        sample_hold(&port, 1000 + host, queue_pairs);
    fabric_feed_part(model, host, &port);
    feed_connection(&payload, host, (host + 1) % HOSTS, of);
    feed_connection(&payload, host, (host + HOSTS - 1) % HOSTS, of);
    feed_record(model, host, RECORD_CONNECTIONS, &payload);
}

/* Live, and from a recording. */
static void assert_finds(condition *of, int queue_pairs, const char *words)
{
    struct model model, again;
    feed_start(&model, HOSTS);
    engine_open(&again, &model.settings);
    for (int second = 0; second < 5; second++) {
        for (int host = 0; host < HOSTS; host++)
            feed_host(&model, host, of, queue_pairs);
        feed_tick(&model);
        feed_moment(&again, &model);
    }
    for (int i = 0; i < 2; i++) {
        struct model *own = i ? &again : &model;
        assert_int_equal(own->jobs[0]->sockets->window.flow_count, 2 * HOSTS);
        assert_int_equal(own->diagnosis->findings.count, words != NULL);
        if (words)
            assert_contains(own->diagnosis->findings.items[0].summary, words);
        engine_close(own);
    }
}

#define CONDITION(name, where, ...)                                  \
    static struct figures name(int from, int to, struct figures own) \
    {                                                                \
        (void)from, (void)to;                                        \
        if (where)                                                   \
            __VA_ARGS__;                                             \
        return own;                                                  \
    }

CONDITION(healthy, false, own.busy = 0)
CONDITION(delayed, from *to == 2, own.busy = 400, own.round_trip = 13, own.variation = 2)
CONDITION(lossy, from == 1 && to == 2, own.busy = 400, own.retransmits = 150)
CONDITION(cut, from == 1 && to == 2, own.timeouts = 4)
CONDITION(bad_host, from == 2 || to == 2, own.busy = 400, own.round_trip = 13, own.variation = 2)
CONDITION(all_full, own.bytes > 1e6, own.busy = 800, own.round_trip = 9, own.variation = 1)
CONDITION(narrow, from == 1 && to == 2, own.busy = 480, own.round_trip = 2, own.variation = 1)
/* It acknowledges notices late, and of bulk data only the end. */
CONDITION(slow_rank, to == 2, own.busy = 700, own.round_trip = own.bytes > 1e6 ? 11 : 40,
          own.variation = 17)
CONDITION(late_acknowledgements, from *to == 2, own.busy = 300, own.round_trip = 11,
          own.variation = 17)
CONDITION(taking_turns, from *to == 2, own = (struct figures){500, 4000, 50, 0, 0, 10, 1})

TEST(a_bad_link_or_host_is_named)
{
    assert_finds(delayed, 1, "the link between rank 1 (h1) and rank 2 (h2) takes 13 ms");
    assert_finds(narrow, 1, "rank 2 (h2) carries the job's TCP at 100 Mb/s");
    assert_finds(lossy, 1, "rank 2 (h2) loses 3.4%");
    assert_finds(cut, 1, "rank 2 (h2) is cut");
    assert_finds(bad_host, 1, "each of the 2 links of h2");
}

TEST(full_pipes_and_the_ranks_own_pace_are_no_slow_link)
{
    condition *const conditions[] = {healthy, all_full, slow_rank, late_acknowledgements,
                                     taking_turns};
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        assert_finds(conditions[i], 1, NULL);
}

TEST(tcp_beside_idle_rdma_ports_is_a_finding)
{
    assert_finds(healthy, 0, "the RDMA ports of h[0-4] stand idle");
}

RUN_TESTS(CASE(a_bad_link_or_host_is_named),
          CASE(full_pipes_and_the_ranks_own_pace_are_no_slow_link),
          CASE(tcp_beside_idle_rdma_ports_is_a_finding))
