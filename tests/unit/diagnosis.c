/* The diagnosis on simulated jobs. */
#include "analysis/engine.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"
#include "tests/support/simulate.h"

static struct channel *start(struct model *model, const struct simulation *job, bool infer)
{
    feed_start(model, 0);
    model->settings.ranks_per_host = infer ? 0 : job->per_host;
    return intake_stored_channel(model, intake_stored_job(model, "job"), "x", NULL, job->size);
}

static void add_windows(struct model *model, const struct simulation *job, int count, double scale)
{
    while (count-- > 0)
        engine_take_window(model, model->jobs[0]->channels[0],
                           (struct window){.matrix = simulate(job, scale)});
}

static struct simulation random_job(int round)
{
    int per_host = 4 << chance_below(2), hosts = 3 + chance_below(6), size = hosts * per_host;
    int rank = chance_below(size),
        receiver = (rank + per_host * (1 + chance_below(hosts - 1))) % size;
    return (struct simulation){
        size,
        per_host,
        {{(enum fault_kind)(round % FAULT_KINDS), rank, receiver, 3 + 20 * chance_unit()}}};
}

static void assert_only(const struct model *model, const struct simulation *job)
{
    int faults = 0;
    for (const struct fault *fault = job->faults; fault < job->faults + 2 && fault->kind;
         fault++, faults++)
        if (!fault_is_named(&model->diagnosis->findings, job, fault))
            fail_msg("fault %d of rank %d among %d is not named", fault->kind, fault->rank,
                     job->size);
    assert_int_equal(model->diagnosis->findings.count, faults);
}

TEST(each_kind_of_fault_is_one_finding_at_any_scale)
{
    for (int round = 0; round < 280; round++) {
        struct simulation job = random_job(round);
        for (int exponent = -9; exponent <= 15; exponent += 12) {
            struct model model;
            start(&model, &job, round % 2);
            chance_seed((uint64_t)round);
            add_windows(&model, &job, 1, pow(10, exponent));
            assert_only(&model, &job);
            engine_close(&model);
        }
    }
}

TEST(the_verdict_follows_a_renumbering_of_ranks_and_hosts)
{
    for (int round = 0; round < 280; round++) {
        struct simulation job = random_job(round);
        int hosts[8], places[8], renamed[64];
        chance_shuffle(hosts, job.size / job.per_host);
        for (int rank = 0; rank < job.size; rank++) {
            if (rank % job.per_host == 0)
                chance_shuffle(places, job.per_host);
            renamed[rank] = hosts[rank / job.per_host] * job.per_host + places[rank % job.per_host];
        }
        struct matrix waits = simulate(&job, 1), moved = matrix_new(job.size);
        for (int i = 0; i < job.size; i++)
            for (int j = 0; j < job.size; j++)
                matrix_row(&moved, renamed[i])[renamed[j]] = waits.rows[i][j];
        matrix_free(&waits);
        job.faults[0].rank = renamed[job.faults[0].rank];
        job.faults[0].receiver = renamed[job.faults[0].receiver];
        struct model model;
        engine_take_window(&model, start(&model, &job, round % 2),
                           (struct window){.matrix = moved});
        assert_only(&model, &job);
        engine_close(&model);
    }
}

TEST(a_large_fault_does_not_hide_a_small_one)
{
    for (enum fault_kind kind = FAULT_LATE; kind < FAULT_KINDS; kind++) {
        struct simulation job = {48, 8, {{FAULT_LATE, 3, 0, 150}, {kind, 20, 41, 4}}};
        struct model model;
        start(&model, &job, false);
        add_windows(&model, &job, 1, 1);
        assert_only(&model, &job);
        engine_close(&model);
    }
}

TEST(a_small_new_fault_shows_and_lasts_and_a_busier_job_does_not)
{
    struct simulation job = {.size = 32, .per_host = 8};
    struct model model;
    start(&model, &job, false);
    add_windows(&model, &job, 12, 1);
    add_windows(&model, &job, 12, 3);
    assert_int_equal(model.diagnosis->findings.count + model.diagnosis->events.count, 0);
    job.faults[0] = (struct fault){FAULT_LATE, 9, 0, 0.45};
    add_windows(&model, &job, 3, 3);
    assert_only(&model, &job);
    add_windows(&model, &job, 1000, 1);
    assert_only(&model, &job);
    assert_int_equal(model.diagnosis->events.count, 0);
    job.faults[0].kind = FAULT_NONE;
    add_windows(&model, &job, 6, 1);
    assert_true(model.diagnosis->findings.count == 0 && model.diagnosis->events.count == 1);
    engine_close(&model);
}

TEST(a_fault_that_comes_and_goes_does_not_flap)
{
    struct simulation job = {32, 8, {{FAULT_LATE, 9, 0, 5}}}, healthy = {.size = 32, .per_host = 8};
    struct model model;
    start(&model, &job, false);
    for (int round = 0; round < 20; round++) {
        add_windows(&model, &job, 1, 1);
        add_windows(&model, &healthy, round ? 1 + round % 2 : 1, 1);
        assert_only(&model, &job);
    }
    assert_int_equal(model.diagnosis->events.count, 0);
    engine_close(&model);
}

TEST(a_relay_is_a_victim)
{
    enum { SIZE = 24, PER_HOST = 8, LATE = 10 };
    struct simulation job = {SIZE, PER_HOST, {{FAULT_LATE, LATE, 0, 0}}};
    struct matrix waits = matrix_new(SIZE);
    for (int i = 0; i < SIZE; i++) {
        for (int j = 0; j < SIZE; j++) {
            bool inside = i / PER_HOST == j / PER_HOST, partners = i % PER_HOST == j % PER_HOST;
            bool held_up = i != LATE && (j == LATE || (inside && j % PER_HOST == LATE % PER_HOST));
            matrix_row(&waits, i)[j] =
                inside || partners ? (held_up ? 9 : 1) * chance_factor(0.1) : 0;
        }
    }
    struct model model;
    engine_take_window(&model, start(&model, &job, true), (struct window){.matrix = waits});
    assert_only(&model, &job);
    engine_close(&model);
}

/* Live, with rank 1 waited for `slow` and the others `usual`, for that many seconds. */
static void run_live(struct model *model, int size, double usual, double slow, int seconds)
{
    feed_start(model, 1);
    for (int second = -1; second < seconds; second++) {
        for (int rank = 0; rank < size; rank++) {
            struct fed fed = {
                .handle = rank, .rank = rank, .name = "x", .members = {0, 1, size, 0}};
            if (second < 0)
                feed_member(model, &fed);
            else
                feed_waits(model, &fed, (double[]){usual, slow, usual, usual});
        }
        feed_tick(model);
    }
}

TEST(a_finding_must_cost_a_share_of_the_step)
{
    struct model model;
    run_live(&model, 4, 1e4, 1e7, 20);
    assert_int_equal(model.diagnosis->findings.count, 0);
    engine_close(&model);
    run_live(&model, 4, 1e7, 1.1e8, 20);
    assert_int_equal(model.diagnosis->findings.count, 1);
    assert_float_equal(model.diagnosis->findings.items[0].share, 0.1, 0.001);
    assert_float_equal(model.diagnosis->findings.items[0].ratio, 11, 0.01);
    assert_false(model.diagnosis->findings.items[0].critical);
    engine_close(&model);
}

TEST(two_and_three_ranks_admit_their_doubt)
{
    for (int size = 2; size <= 3; size++) {
        struct model model;
        run_live(&model, size, 1e6, 4e8, 3);
        assert_true(model.diagnosis->findings.count == 1 &&
                    model.diagnosis->findings.items[0].critical);
        assert_contains(model.diagnosis->findings.items[0].summary,
                        size == 2 ? "cannot settle" : "too few");
        engine_close(&model);
    }
}

RUN_TESTS(CASE(each_kind_of_fault_is_one_finding_at_any_scale),
          CASE(the_verdict_follows_a_renumbering_of_ranks_and_hosts),
          CASE(a_large_fault_does_not_hide_a_small_one),
          CASE(a_small_new_fault_shows_and_lasts_and_a_busier_job_does_not),
          CASE(a_fault_that_comes_and_goes_does_not_flap), CASE(a_relay_is_a_victim),
          CASE(a_finding_must_cost_a_share_of_the_step),
          CASE(two_and_three_ranks_admit_their_doubt))
