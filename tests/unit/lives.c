#include <signal.h>
#include <string.h>

#include "tests/support/chance.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"

enum { RANKS = 8, HOSTS = 2, FIRST_PID = 100 };

static struct fed groups[RANKS], steps[RANKS];

static void announce(struct model *model, int attempt)
{
    for (int r = 0; r < RANKS; r++) {
        groups[r] = (struct fed){r / 4,
                                 r % 4,
                                 r,
                                 "job",
                                 "world",
                                 {0, 1, RANKS, 0},
                                 BASIS_DERIVED,
                                 .pid = FIRST_PID + attempt * RANKS + r};
        steps[r] = groups[r];
        steps[r].handle += 4;
        steps[r].name = "life";
        steps[r].members = (struct member_run){r, 1, 1, 0};
        steps[r].traits = TRAIT_LIFE;
        feed_member(model, &groups[r]);
        feed_member(model, &steps[r]);
    }
}

/* A second of `count` steps, in which the others wait that share of the time for rank 3. */
static void run_second(struct model *model, int count, double share)
{
    for (int r = 0; r < RANKS; r++) {
        feed_collectives(model, &groups[r], count,
                         (int64_t)(2e7 * chance_factor(0.2) + (r == 3 ? 0 : share * SECOND)));
        feed_collectives(model, &steps[r], count, 0);
    }
    feed_tick(model);
}

static void start(struct model *model)
{
    feed_start(model, HOSTS);
    announce(model, 0);
    for (int second = 0; second < 20; second++)
        run_second(model, 5, 0);
}

/* A tenth of a second after the last. `raised` is NULL, or what the hook calls the exception. */
static void end_rank(struct model *model, int rank, int status, const char *raised)
{
    struct buffer payload = {0};
    model->now += SECOND / 8;
    if (raised) {
        uint64_t fields[] = {(uint64_t)steps[rank].handle, PROCESS_CLOSED, 9, 8, 0, 0};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            buffer_put_uint(&payload, fields[i]);
        buffer_put_string(&payload, raised);
        buffer_put_string(&payload, "SomeError");
        feed_record(model, rank / 4, RECORD_PROGRESS, &payload);
    }
    struct fed_progress ended = {.state = status & 0x7f ? PROCESS_GONE : PROCESS_CLOSED};
    feed_progress(model, &groups[rank], ended);
    feed_progress(model, &steps[rank], ended);
    buffer_put_uint(&payload, (uint64_t)groups[rank].pid);
    buffer_put_uint(&payload, (uint64_t)status + 1);
    buffer_put_uint(&payload, 0);
    feed_record(model, rank / 4, RECORD_PROCESS_END, &payload);
}

static const struct finding *only_failure(const struct model *model)
{
    assert_int_equal(model->diagnosis->findings.count, 1);
    assert_int_equal(model->diagnosis->findings.items[0].kind, FINDING_FAILURE);
    assert_int_equal(model->lives[0]->account.state, JOB_FAILED);
    return &model->diagnosis->findings.items[0];
}

static const struct {
    int status;
    const char *raised;
} origins[] = {{1 << 8, LIFE_RAISED}, {SIGKILL, NULL}, {SIGSEGV, NULL}},
  followers[] = {{1 << 8, LIFE_FOLLOWED},
                 {SIGTERM, NULL},
                 {SIGABRT, NULL},
                 {1 << 8, NULL},
                 {1 << 8, LIFE_INTERRUPTED}};

TEST(the_origin_is_named_however_and_whenever_the_others_follow)
{
    for (int round = 0; round < 120; round++) {
        struct model model;
        int origin = chance_below(RANKS), first = chance_below(RANKS),
            way = round % (int)COUNT_OF(origins);
        start(&model);
        for (int i = 0; i < RANKS; i++) {
            int rank = (first + i) % RANKS, own = chance_below(COUNT_OF(followers));
            if (rank == origin)
                end_rank(&model, rank, origins[way].status, origins[way].raised);
            else
                end_rank(&model, rank, followers[own].status, followers[own].raised);
        }
        feed_tick(&model);
        assert_int_equal(only_failure(&model)->ranks.count, 1);
        assert_int_equal(only_failure(&model)->ranks.items[0], origin);
        engine_close(&model);
    }
}

TEST(ranks_that_all_end_alike_name_nobody)
{
    static const struct {
        int status;
        const char *raised;
        bool fails;
    } ways[] = {
        {0, NULL, false},      {SIGTERM, NULL, false},      {1 << 8, LIFE_INTERRUPTED, false},
        {SIGKILL, NULL, true}, {1 << 8, LIFE_RAISED, true}, {1 << 8, LIFE_FOLLOWED, true}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct model model;
        start(&model);
        for (int rank = 0; rank < RANKS; rank++)
            end_rank(&model, rank, ways[i].status, ways[i].raised);
        feed_tick(&model);
        assert_int_equal(
            ways[i].fails ? only_failure(&model)->ranks.count : model.diagnosis->findings.count, 0);
        assert_int_equal(model.lives[0]->account.state, ways[i].fails ? JOB_FAILED : JOB_FINISHED);
        engine_close(&model);
    }
}

TEST(the_first_to_give_up_after_a_standstill_is_not_blamed)
{
    struct model model;
    start(&model);
    model.now += 30 * SECOND;
    for (int rank = 0; rank < RANKS; rank++)
        end_rank(&model, rank, rank ? SIGTERM : SIGABRT, NULL);
    feed_tick(&model);
    assert_int_equal(only_failure(&model)->ranks.count, 0);
    engine_close(&model);
}

TEST(a_host_that_takes_its_ranks_with_it_is_named)
{
    struct model model;
    start(&model);
    intake_host_state(&model, 1, HOST_DOWN, "no route");
    for (int rank = 0; rank < 4; rank++)
        end_rank(&model, rank, 1 << 8, LIFE_FOLLOWED);
    for (int second = 0; second < 3; second++)
        feed_tick(&model);
    assert_string_equal(only_failure(&model)->rule, "host-lost");
    assert_string_equal(only_failure(&model)->hosts.items[0], "h1");
    engine_close(&model);
}

TEST(a_straggler_costs_what_its_steps_took_beyond_the_others)
{
    for (int count = 1; count <= 4; count++) {
        struct model model;
        start(&model);
        for (int second = 0; second < 80; second++)
            run_second(&model, second < 30 ? count : 5, second < 30 ? 1 - count / 5.0 : 0);
        const struct account *account = &model.lives[0]->account;
        assert_float_equal(account->spent[SPENT_STRAGGLERS] / SECOND, 30 * (1 - count / 5.0), 1);
        assert_float_equal(account->lost_share, 0.3 * (1 - count / 5.0), 0.02);
        assert_float_equal(model.lives[0]->step, 0.2 * SECOND, 0.002 * SECOND);
        assert_int_equal(model.diagnosis->findings.count, 0);
        engine_close(&model);
    }
}

TEST(a_job_that_slows_as_a_whole_has_a_slowdown_until_it_recovers)
{
    struct model model;
    start(&model);
    for (int second = 0; second < 10; second++)
        run_second(&model, 2, 0);
    assert_int_equal(model.diagnosis->findings.count, 1);
    assert_int_equal(model.diagnosis->findings.items[0].kind, FINDING_SLOWDOWN);
    assert_float_equal(model.diagnosis->findings.items[0].ratio, 2.5, 0.01);
    assert_float_equal(model.diagnosis->findings.items[0].lost / SECOND, 6, 0.5);
    for (int second = 0; second < 5; second++)
        run_second(&model, 5, 0);
    assert_int_equal(model.diagnosis->findings.count, 0);
    engine_close(&model);
}

/* Steps grow from 0.2 to 0.5 s. Returns the phase that is named. */
static enum code_phase phase_that_grew(double of_input, enum code_phase of_rest, float loaders_busy)
{
    struct model model;
    start(&model);
    struct life *life = model.lives[0];
    time_use_add(&life->time_use, &(struct where){"forward", "net.py", 1, CODE_COMPUTE, 20});
    time_use_take_reading(&life->time_use, model.now - 2 * SECOND);
    time_use_take_reading(&life->time_use, model.now + SECOND);
    for (int second = 0; second < 10; second++) {
        const struct where sites[] = {{"forward", "net.py", 1, CODE_COMPUTE, 0.4},
                                      {"fetch", "data.py", 2, CODE_INPUT, 0.6 * of_input},
                                      {"train", "main.py", 3, of_rest, 0.6 * (1 - of_input)}};
        for (size_t i = 0; i < COUNT_OF(sites); i++)
            time_use_add(&life->time_use, &sites[i]);
        for (int r = 0; r < RANKS; r++) {
            life->ranks[r].loader_seen[LOADER_LATELY] = 10;
            life->ranks[r].loader_busy[LOADER_LATELY] = 10 * loaders_busy;
        }
        run_second(&model, 2, 0);
    }
    assert_int_equal(model.diagnosis->findings.count, 1);
    enum code_phase phase = model.diagnosis->findings.items[0].where.phase;
    engine_close(&model);
    return phase;
}

TEST(slow_loaders_are_named_though_most_ranks_wait_for_the_few_that_have_run_dry)
{
    for (int dry = 1; dry <= RANKS; dry++) {
        enum code_phase rest = dry % 2 ? CODE_WAIT : CODE_COMPUTE;
        assert_int_equal(phase_that_grew((double)dry / RANKS, rest, 1), CODE_INPUT);
        if (dry < RANKS / 2)
            assert_int_equal(phase_that_grew((double)dry / RANKS, rest, 0.3F), rest);
    }
    assert_int_equal(phase_that_grew(0.02, CODE_WAIT, 1), CODE_WAIT);
}

TEST(a_slowdown_that_a_restart_has_cured_does_not_come_back)
{
    struct model model;
    start(&model);
    for (int second = 0; second < 12; second++)
        run_second(&model, 2, 0);
    assert_int_equal(model.diagnosis->findings.items[0].kind, FINDING_SLOWDOWN);
    for (int rank = 0; rank < RANKS; rank++)
        end_rank(&model, rank, rank ? SIGTERM : SIGKILL, NULL);
    for (int second = 0; second < 10; second++)
        feed_tick(&model);
    announce(&model, 1);
    for (int second = 0; second < 10; second++) {
        run_second(&model, second < 3 ? second % 2 : 5, 0);
        for (int i = 0; i < model.diagnosis->findings.count; i++)
            assert_int_not_equal(model.diagnosis->findings.items[i].kind, FINDING_SLOWDOWN);
    }
    assert_int_equal(model.lives[0]->restarts, 1);
    engine_close(&model);
}

TEST(a_slow_rank_stands_while_its_host_is_down)
{
    struct model model;
    start(&model);
    for (int second = 0; second < 10; second++)
        run_second(&model, 3, 0.4);
    intake_host_state(&model, 0, HOST_DOWN, "no route");
    for (int second = 0; second < 100; second++)
        feed_tick(&model);
    assert_int_equal(model.diagnosis->findings.count, 1);
    assert_true(model.diagnosis->findings.items[0].unseen_at);
    assert_int_equal(model.diagnosis->events.count, 0);
    engine_close(&model);
}

RUN_TESTS(CASE(the_origin_is_named_however_and_whenever_the_others_follow),
          CASE(ranks_that_all_end_alike_name_nobody),
          CASE(the_first_to_give_up_after_a_standstill_is_not_blamed),
          CASE(a_host_that_takes_its_ranks_with_it_is_named),
          CASE(a_straggler_costs_what_its_steps_took_beyond_the_others),
          CASE(a_job_that_slows_as_a_whole_has_a_slowdown_until_it_recovers),
          CASE(slow_loaders_are_named_though_most_ranks_wait_for_the_few_that_have_run_dry),
          CASE(a_slowdown_that_a_restart_has_cured_does_not_come_back),
          CASE(a_slow_rank_stands_while_its_host_is_down))
