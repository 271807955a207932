/* Slow ranks and hangs in a grid of groups: 2 rows of 4 ranks, a host to each row. */
#include "tests/support/check.h"
#include "tests/support/feed.h"

enum { RANKS = 8, ROW = 0, COLUMN = 1, PEERS = 2 };
#define LONG (100 * SECOND)

static struct fed files[RANKS][3];

static void start(struct model *model, unsigned traits)
{
    feed_start(model, 2);
    for (int rank = 0; rank < RANKS; rank++) {
        const struct member_run groups[] = {
            {rank / 4 * 4, 1, 4, 0}, {rank % 4, 4, 2, 0}, {0, 1, RANKS, 0}};
        for (int g = ROW; g <= PEERS; g++) {
            files[rank][g] = (struct fed){.host = rank / 4,
                                          .handle = rank % 4 * 3 + g,
                                          .rank = rank,
                                          .name = "group",
                                          .members = groups[g],
                                          .basis = g == PEERS ? BASIS_MEASURED : BASIS_DERIVED,
                                          .traits = g == PEERS ? TRAIT_POINT_TO_POINT : traits};
            feed_member(model, &files[rank][g]);
        }
    }
    feed_tick(model);
}

/* The slow rank's row waits for it, and the other row then waits in the columns. */
static void run_second(struct model *model, int slow, double share)
{
    for (int rank = 0; rank < RANKS; rank++) {
        double noise = 2e7 * chance_factor(0.3), delay = slow < 0 ? 0 : share * SECOND;
        bool same_row = rank / 4 == slow / 4;
        feed_collectives(model, &files[rank][ROW], 8,
                         (int64_t)(noise + (same_row && rank != slow ? delay : 0)));
        feed_collectives(model, &files[rank][COLUMN], 8, (int64_t)(noise + (same_row ? 0 : delay)));
    }
    feed_tick(model);
}

static void assert_finding(const struct model *model, enum finding_kind kind, int rank)
{
    assert_int_equal(model->diagnosis->findings.count, 1);
    const struct finding *finding = &model->diagnosis->findings.items[0];
    assert_int_equal(finding->kind, kind);
    assert_int_equal(finding->ranks.count, rank >= 0);
    assert_true(rank < 0 || finding->ranks.items[0] == rank);
}

TEST(only_the_slow_rank_is_blamed_wherever_it_is)
{
    for (int slow = 0; slow < RANKS; slow++) {
        struct model model;
        start(&model, 0);
        for (int second = 0; second < 20; second++)
            run_second(&model, -1, 0);
        assert_int_equal(model.diagnosis->findings.count, 0);
        for (int second = 0; second < 6; second++)
            run_second(&model, slow, slow % 2 ? 0.5 : 0.08);
        assert_finding(&model, FINDING_COMP_SLOW, slow);
        assert_int_equal(model.diagnosis->events.count, 0);
        engine_close(&model);
    }
}

TEST(a_slow_rank_is_found_where_the_other_groups_do_not_wait_for_it)
{
    for (int round = 0; round < 2 * RANKS; round++) {
        int slow = round % RANKS, kind = round < RANKS ? ROW : COLUMN;
        struct model model;
        start(&model, 0);
        for (int second = 0; second < 40; second++) {
            for (int rank = 0; rank < RANKS; rank++) {
                int group = files[rank][kind].members.first;
                bool waits =
                    second >= 30 && rank != slow && group == files[slow][kind].members.first;
                /* Some groups wait more than others, with no fault. */
                double usual = 2e7 * chance_factor(0.2) + 5e7 * group;
                feed_collectives(&model, &files[rank][kind], 8, (int64_t)(usual + 2e8 * waits));
            }
            feed_tick(&model);
            assert_true(second >= 30 || !model.diagnosis->findings.count);
        }
        assert_finding(&model, FINDING_COMP_SLOW, slow);
        engine_close(&model);
    }
}

TEST(a_communicator_is_whole_at_once_in_whatever_order_its_files_are_found)
{
    for (int first = 0; first < RANKS; first++) {
        struct model model;
        feed_start(&model, 1);
        for (int rank = 0; rank < RANKS; rank++)
            feed_member(&model, &(struct fed){.handle = (first + rank) % RANKS,
                                              .rank = rank,
                                              .name = "nccl",
                                              .members = {0, 1, RANKS, 0},
                                              .basis = BASIS_DERIVED,
                                              .traits = TRAIT_UNLISTED});
        feed_tick(&model);
        assert_int_equal(model.jobs[0]->unplaced, 0);
        for (int rank = 0; rank < RANKS; rank++)
            assert_non_null(model.jobs[0]->channels[0]->members[rank]);
        engine_close(&model);
    }
}

TEST(the_cost_is_true_where_samples_cut_the_groups_at_different_steps)
{
    struct model model;
    start(&model, 0);
    for (int second = 0; second < 20; second++) {
        for (int rank = 0; rank < RANKS; rank++) {
            for (int group = ROW; group <= COLUMN; group++) {
                int steps = (second + group) % 2 ? 9 : 11;
                bool waits = rank != 2 && (rank < 4) == (group == ROW);
                files[rank][group].mark.clock += (uint64_t)((steps - 10) * SECOND / 10);
                feed_collectives(&model, &files[rank][group], steps,
                                 steps * (waits ? 41 : 1) * SECOND / 1000);
            }
        }
        feed_tick(&model);
    }
    assert_finding(&model, FINDING_COMP_SLOW, 2);
    assert_float_equal(model.diagnosis->findings.items[0].share, 0.4, 0.01);
    engine_close(&model);
}

TEST(one_checkpoint_is_no_finding)
{
    struct model model;
    start(&model, 0);
    for (int second = 0; second < 400; second++)
        run_second(&model, second % 40 == 9 ? 0 : -1, 0.9);
    assert_int_equal(model.diagnosis->findings.count + model.diagnosis->events.count, 0);
    engine_close(&model);
}

TEST(stalls_are_found_by_what_they_cost_and_end_when_they_stop)
{
    struct model model;
    start(&model, 0);
    for (int second = 0; second < 300; second++) {
        run_second(&model, second % 8 == 7 ? 6 : -1, 0.8);
        if (second >= 23)
            assert_finding(&model, FINDING_COMP_SLOW, 6);
    }
    assert_float_equal(model.diagnosis->findings.items[0].share, 0.1, 0.015);
    for (int second = 0; second < 20; second++)
        run_second(&model, -1, 0);
    assert_int_equal(model.diagnosis->findings.count, 0);
    assert_int_equal(model.diagnosis->events.count, 1);
    engine_close(&model);
}

TEST(a_steady_three_percent_is_found_within_a_minute_and_one_percent_never)
{
    struct model model;
    start(&model, 0);
    for (int second = 0; second < 600; second++)
        run_second(&model, 2, 0.01);
    assert_int_equal(model.diagnosis->findings.count + model.diagnosis->events.count, 0);
    assert_contains(model.diagnosis->notes.items[0], "adds 2% to the step would have been found");
    for (int second = 0; second < 60; second++)
        run_second(&model, 5, 0.03 / 1.03);
    assert_finding(&model, FINDING_COMP_SLOW, 5);
    engine_close(&model);
}

/* Every rank has finished 5 collectives in each group. `group` is where this one waits, or -1. */
static void set_rank(struct model *model, int rank, enum process_state state, int group,
                     int awaited, int64_t time)
{
    for (int g = ROW; g <= PEERS; g++)
        feed_progress(
            model, &files[rank][g],
            (struct fed_progress){state, 5 + (g == group), 5, time, g == group ? awaited + 1 : 0});
}

static void hang_on(struct model *model, int culprit, enum process_state state, int64_t time)
{
    for (int rank = 0; rank < RANKS; rank++) {
        set_rank(model, rank, rank == culprit ? state : PROCESS_RUNNING,
                 rank == culprit           ? -1
                 : rank / 4 == culprit / 4 ? ROW
                                           : COLUMN,
                 -1, time);
    }
    feed_tick(model);
}

TEST(a_hang_names_the_absent_rank_and_its_state)
{
    static const char *const words[] = {[PROCESS_RUNNING] = "running",
                                        [PROCESS_DISK_WAIT] = "disk wait",
                                        [PROCESS_STOPPED] = "stopped",
                                        [PROCESS_CLOSED] = "has ended",
                                        [PROCESS_GONE] = "has died"};
    for (int round = 0; round < RANKS * 5; round++) {
        struct model model;
        enum process_state process = (enum process_state)(round / RANKS);
        start(&model, round % 3 ? 0 : TRAIT_ASYNCHRONOUS);
        hang_on(&model, round % RANKS, process, 59 * SECOND);
        assert_int_equal(model.diagnosis->findings.count, 0);
        hang_on(&model, round % RANKS, process, LONG);
        assert_finding(&model, FINDING_HANG, round % RANKS);
        const struct finding *hang = &model.diagnosis->findings.items[0];
        assert_contains(hang->evidence.items[0], words[process]);
        assert_true(hang->sequence == 6 && hang->seconds == 100 && hang->since == model.now - LONG);
        engine_close(&model);
    }
}

TEST(ranks_on_a_host_that_is_down_are_named)
{
    struct model model;
    start(&model, 0);
    intake_host_state(&model, 1, HOST_DOWN, "no answer");
    for (int rank = 0; rank < 4; rank++)
        set_rank(&model, rank, PROCESS_RUNNING, COLUMN, -1, LONG);
    feed_tick(&model);
    assert_contains(model.diagnosis->findings.items[0].summary, "ranks 4-7 (h1) never arrived");
    assert_contains(model.diagnosis->findings.items[0].evidence.items[0], "host that is down");
    engine_close(&model);
}

TEST(when_all_have_arrived_the_fabric_is_stuck)
{
    struct model model;
    start(&model, 0);
    for (int rank = 0; rank < RANKS; rank++)
        set_rank(&model, rank, PROCESS_RUNNING, rank < 4 ? COLUMN : ROW, -1, LONG);
    feed_tick(&model);
    assert_finding(&model, FINDING_HANG, -1);
    assert_contains(model.diagnosis->findings.items[0].summary,
                    "the fabric or the library is stuck");
    engine_close(&model);
}

TEST(receives_hang_only_on_a_broken_sender_or_in_a_circle)
{
    struct model model;
    start(&model, 0);
    for (int rank = 1; rank < RANKS; rank++)
        set_rank(&model, rank, PROCESS_RUNNING, PEERS, rank - 1, LONG);
    feed_tick(&model);
    assert_int_equal(model.diagnosis->findings.count, 0);
    set_rank(&model, 0, PROCESS_RUNNING, PEERS, -1, LONG); /* from anyone */
    feed_tick(&model);
    assert_int_equal(model.diagnosis->findings.count, 0);
    set_rank(&model, 0, PROCESS_GONE, -1, -1, LONG);
    feed_tick(&model);
    assert_finding(&model, FINDING_HANG, 0);
    set_rank(&model, 0, PROCESS_RUNNING, PEERS, RANKS - 1, LONG);
    feed_tick(&model);
    assert_finding(&model, FINDING_HANG, -1);
    assert_contains(model.diagnosis->findings.items[0].summary, "deadlock");
    engine_close(&model);
}

TEST(a_job_that_is_suspended_or_finished_does_not_hang)
{
    for (enum process_state process = PROCESS_STOPPED; process <= PROCESS_GONE; process++) {
        struct model model;
        start(&model, 0);
        for (int rank = 0; rank < RANKS; rank++)
            set_rank(&model, rank, process, rank ? ROW : -1, -1, LONG);
        feed_tick(&model);
        assert_int_equal(model.diagnosis->findings.count, 0);
        engine_close(&model);
    }
}

RUN_TESTS(CASE(only_the_slow_rank_is_blamed_wherever_it_is),
          CASE(a_slow_rank_is_found_where_the_other_groups_do_not_wait_for_it),
          CASE(a_communicator_is_whole_at_once_in_whatever_order_its_files_are_found),
          CASE(the_cost_is_true_where_samples_cut_the_groups_at_different_steps),
          CASE(one_checkpoint_is_no_finding),
          CASE(stalls_are_found_by_what_they_cost_and_end_when_they_stop),
          CASE(a_steady_three_percent_is_found_within_a_minute_and_one_percent_never),
          CASE(a_hang_names_the_absent_rank_and_its_state),
          CASE(ranks_on_a_host_that_is_down_are_named),
          CASE(when_all_have_arrived_the_fabric_is_stuck),
          CASE(receives_hang_only_on_a_broken_sender_or_in_a_circle),
          CASE(a_job_that_is_suspended_or_finished_does_not_hang))
