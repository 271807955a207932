/* The rounds of check --links and its verdicts, on a simulated fabric. */
#include "tests/support/check.h"

#include "analysis/checks/loads.h"
#include "tests/support/fabric.h"

/* In GB/s, where `flows` run at once. */
typedef double capacity(const struct port *from, const struct port *to, int flows);

static void run_round(struct model *model, const struct load_round *round, capacity *rate_of)
{
    int flows = 0;
    for (int id = 0; id < model->host_count * HOST_PORTS; id++)
        flows += round->partners[id] > id;
    for (int id = 0; id < model->host_count * HOST_PORTS; id++) {
        int other = round->partners[id] - 1;
        if (other < 0)
            continue;
        assert_int_equal(round->partners[other], 1 + id); /* so no port is used twice */
        struct buffer payload = {0};
        double rate = rate_of(port_find(model, id), port_find(model, other), flows);
        uint64_t figures[] = {2, (uint64_t)(id % HOST_PORTS),
                              (uint64_t)other * ROUND_KINDS + round->kind,
                              (uint64_t)(1e9 * rate * chance_factor(0.02))};
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            buffer_put_uint(&payload, figures[i]);
        feed_record(model, id / HOST_PORTS, RECORD_FLOWS, &payload);
    }
}

/* Returns the number of rounds. */
static int check(struct fabric *fabric, capacity *rate_of, bool all_pairs)
{
    struct load_plan plan = {.all_pairs = all_pairs};
    int rounds = 0;
    fabric->is_loaded = true;
    fabric_start(fabric);
    for (struct load_round round; load_next_round(&fabric->model, &plan, &round); rounds++) {
        run_round(&fabric->model, &round, rate_of);
        free(round.partners);
    }
    engine_finish(&fabric->model);
    return rounds;
}

static void assert_finds(struct fabric *fabric, const char *words)
{
    const struct findings *findings = &fabric->model.diagnosis->findings;
    assert_int_equal(findings->count, words != NULL);
    if (words)
        assert_contains(findings->items[0].summary, words);
    engine_close(&fabric->model);
}

#define CAPACITY(name, rate)                                                      \
    static double name(const struct port *from, const struct port *to, int flows) \
    {                                                                             \
        (void)from, (void)to, (void)flows;                                        \
        return rate;                                                              \
    }

CAPACITY(healthy, 48)
CAPACITY(narrow_sender, from->host == 2 && !from->slot ? 16 : 48)
CAPACITY(deaf_receiver, to->host == 2 && !to->slot ? 0 : 48)
CAPACITY(narrow_pair, from->host == 1 && to->host == 9 ? 16 : 48)
CAPACITY(narrow_rail, from->slot == 1 ? 16 : 48)
CAPACITY(narrow_leaf, (from->host / 32 == 1 || to->host / 32 == 1) && from->slot ? 16 : 48)
CAPACITY(colliding, flows > 1 && chance_unit() < 0.3 * fmin(flows / 256.0, 1) ? 24 : 48)

TEST(a_narrow_port_is_named_in_a_bounded_number_of_rounds)
{
    const int sizes[] = {3, 4, 5, 33, 512};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct fabric fabric = {.hosts = sizes[i], .rails = 2};
        assert_true(check(&fabric, healthy, false) <= 4);
        assert_int_equal(fabric.model.diagnosis->unjudged.count, 0);
        assert_finds(&fabric, NULL);
        assert_true(check(&fabric, narrow_sender, false) <= 8);
        assert_finds(&fabric, "port h2/mlx5_0 sends at 1");
        check(&fabric, deaf_receiver, false);
        assert_finds(&fabric, "port h2/mlx5_0 receives nothing");
    }
}

TEST(all_pairs_meets_each_pair_and_finds_a_narrow_one)
{
    for (int hosts = 12; hosts <= 13; hosts++) {
        struct fabric fabric = {.hosts = hosts, .rails = 1};
        check(&fabric, narrow_pair, true);
        for (int host = 0; host < hosts; host++)
            assert_int_equal(fabric.model.hosts[host].ports[0]->path_count, hosts - 1);
        assert_finds(&fabric, "the path between h1/mlx5_0 and h9/mlx5_0");
    }
}

TEST(a_narrow_switch_is_one_finding)
{
    struct fabric fabric = {.hosts = 256, .rails = 2};
    check(&fabric, narrow_leaf, false);
    assert_finds(&fabric, "the 32 ports h[32-63]/mlx5_1");
    fabric = (struct fabric){.hosts = 16, .rails = 4, .nominal = 400};
    check(&fabric, narrow_rail, false);
    assert_finds(&fabric, "the 16 ports h[0-15]/mlx5_1");
}

TEST(pairs_that_collide_on_uplinks_blame_nobody)
{
    struct fabric fabric = {.hosts = 512, .rails = 2};
    check(&fabric, colliding, false);
    assert_finds(&fabric, NULL);
}

RUN_TESTS(CASE(a_narrow_port_is_named_in_a_bounded_number_of_rounds),
          CASE(all_pairs_meets_each_pair_and_finds_a_narrow_one),
          CASE(a_narrow_switch_is_one_finding), CASE(pairs_that_collide_on_uplinks_blame_nobody))
