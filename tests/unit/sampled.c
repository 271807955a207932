/* Slow ranks, uneven work and hangs in a job that gives only stack samples. */
#include "tests/support/check.h"
#include "tests/support/stack_feed.h"

#define TORCH " /env/site-packages/torch/"
#define IN_FLUSH IN_MAIN "flush /job/log.py 7"
#define IN_ITEM "main /job/train.py 51;item"
#define IN_PRINT "main /job/train.py 52"
#define IN_BROADCAST IN_MAIN "broadcast" TORCH "distributed/distributed_c10d.py 2700"
#define IN_RECEIVE                                                  \
    IN_MAIN "step" TORCH "distributed/pipelining/schedules.py 700;" \
            "_wait_batch_p2p" TORCH "distributed/pipelining/schedules.py 680"
#define AWAITING_LOADER                                                    \
    "main /job/train.py 38;__next__" TORCH "utils/data/dataloader.py 700;" \
    "wait /usr/lib/python3.12/threading.py 359"
#define IN_WORKER \
    "(child process);main /job/train.py 38;_worker_loop" TORCH "utils/data/worker.py 9;"

static struct model model;

/* In each second `slow` ranks, from `first`, spend `share` in `extra`, while the others wait. */
struct plot {
    const char *wait, *extra;
    int first, slow;
    double share;
};

static void run(struct sampled_job *job, struct plot plot, int seconds)
{
    while (seconds-- > 0) {
        for (int rank = 0; rank < job->ranks; rank++) {
            bool is_slow = rank >= plot.first && rank < plot.first + plot.slow;
            const char *helper = is_slow ? IN_WORKER "Images.__getitem__ /job/data.py 21"
                                         : IN_WORKER "get /usr/lib/python3.12/queue.py 171";
            double work = (1 - plot.share) * 0.7;
            sampled_job_feed(
                job, rank,
                is_slow ? STACKS({IN_FORWARD, work}, {plot.extra, plot.share}, {plot.wait, 0})
                        : STACKS({IN_FORWARD, work}, {plot.wait, 0}),
                helper);
        }
        feed_tick(&model);
    }
}

static void stand(struct sampled_job *job, const char *usual, int odd, const char *its, int seconds)
{
    while (seconds-- > 0) {
        for (int rank = 0; rank < job->ranks; rank++)
            sampled_job_feed(job, rank, STACKS({rank == odd ? its : usual, 0}), NULL);
        feed_tick(&model);
    }
}

static struct sampled_job start(int ranks, bool has_devices)
{
    struct sampled_job job = {.model = &model, ranks, 4, has_devices};
    sampled_job_start(&job);
    return job;
}

static const struct finding *only_finding(enum finding_kind kind, int first, int count)
{
    assert_int_equal(model.diagnosis->findings.count, 1);
    const struct finding *finding = model.diagnosis->findings.items;
    assert_int_equal(finding->kind, kind);
    assert_int_equal(finding->ranks.count, count);
    assert_true(!count || finding->ranks.items[0] == first);
    return finding;
}

static void assert_quiet(enum status status, const char *unseen_part)
{
    struct strings unseen = diagnosis_unseen(&model);
    assert_int_equal(model.diagnosis->findings.count, 0);
    for (int i = 0; i < model.diagnosis->events.count; i++)
        assert_int_equal(model.diagnosis->events.items[i].kind, FINDING_PAUSE);
    assert_int_equal(diagnosis_status(&model, &unseen), status);
    if (unseen_part)
        assert_contains(unseen.items[0], unseen_part);
    strings_free(&unseen);
}

TEST(the_noise_of_sampling_blames_nobody_in_a_job_of_any_size)
{
    for (int ranks = 4; ranks <= 256; ranks *= 4) {
        struct sampled_job job = start(ranks, false);
        job.is_exact = false;
        run(&job, (struct plot){.wait = IN_BROADCAST}, 7);
        for (int second = 0; second < 8192 / ranks; second++) {
            run(&job, (struct plot){.wait = IN_ALL_REDUCE}, 1);
            for (int i = 0; i < model.diagnosis->findings.count; i++)
                assert_int_equal(model.diagnosis->findings.items[i].ranks.count, 0);
        }
        sampled_job_free(&job);
    }
}

TEST(a_slow_rank_has_its_function_its_phase_and_advice_that_follows)
{
    static const struct {
        const char *extra, *function, *advice;
        enum code_phase phase;
        bool clears_hosts;
    } cases[] = {
        {IN_FLUSH, "flush", "only that rank runs", CODE_OTHER, true},
        {IN_FLUSH ";dumps /usr/lib/python3.12/json/__init__.py 5", "flush", "only", CODE_OTHER,
         true},
        {IN_FLUSH ";(garbage collection)", "flush", "gc.disable", CODE_COLLECTION, true},
        {IN_FLUSH ";save" TORCH "serialization.py 9", "flush", "save less", CODE_CHECKPOINT, true},
        {AWAITING_LOADER, "Images.__getitem__", "storage", CODE_INPUT, true},
        {IN_FORWARD, "Net.forward", "what it computes", CODE_COMPUTE, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sampled_job job = start(8, false);
        job.is_exact = true;
        run(&job, (struct plot){.wait = IN_ALL_REDUCE}, 30);
        assert_quiet(STATUS_OK, NULL);
        run(&job, (struct plot){IN_ALL_REDUCE, cases[i].extra, (int)i, 1, 0.25}, 8);
        const struct finding *finding = only_finding(FINDING_COMP_SLOW, (int)i, 1);
        assert_string_equal(finding->where.function, cases[i].function);
        assert_contains(finding->summary, cases[i].function);
        assert_contains(finding->advice, cases[i].advice);
        assert_int_equal(finding->where.phase, cases[i].phase);
        assert_float_equal(finding->where.share, 0.25, 0.08);
        assert_int_equal(finding->clears_hosts, cases[i].clears_hosts);
        run(&job, (struct plot){.wait = IN_ALL_REDUCE}, 6);
        assert_int_equal(model.diagnosis->findings.count, 0);
        assert_string_equal(model.diagnosis->events.items[0].where.function, cases[i].function);
        sampled_job_free(&job);
    }
}

TEST(beside_a_device_only_the_hosts_own_work_is_blamed_and_the_report_says_so)
{
    for (int is_known = 0; is_known < 2; is_known++) {
        const char *wait = is_known ? IN_ITEM : IN_PRINT;
        struct sampled_job job = start(8, true);
        job.is_exact = true;
        /* Its launch queue is full, so it blocks in the model and not at the end of the step. */
        run(&job, (struct plot){wait, IN_FORWARD, 3, 1, 0.3}, 40);
        assert_quiet(STATUS_INCOMPLETE, "cannot clear its devices");
        run(&job, (struct plot){wait, IN_FLUSH, 6, 1, 0.2}, 10);
        assert_string_equal(only_finding(FINDING_COMP_SLOW, 6, 1)->where.function, "flush");
        sampled_job_free(&job);
    }
}

TEST(a_late_stage_is_imbalance_and_the_same_ranks_of_no_pipeline_are_a_slow_host)
{
    for (int is_pipeline = 0; is_pipeline < 2; is_pipeline++) {
        struct sampled_job job = start(16, false);
        job.is_exact = true;
        run(&job, (struct plot){is_pipeline ? IN_RECEIVE : IN_ALL_REDUCE, IN_FORWARD, 12, 4, 0.3},
            20);
        only_finding(is_pipeline ? FINDING_IMBALANCE : FINDING_COMP_SLOW, 12, 4);
        assert_int_equal(model.diagnosis->events.count, 0);
        sampled_job_free(&job);
    }
}

TEST(one_long_pause_is_no_slow_rank)
{
    struct sampled_job job = start(8, false);
    struct plot healthy = {.wait = IN_ALL_REDUCE}, edge = {IN_ALL_REDUCE, IN_FLUSH, 0, 1, 0.6};
    job.is_exact = true;
    for (int before = 1; before < 200; before *= 3) {
        run(&job, healthy, before == 1 ? 1 : 70 + before);
        run(&job, edge, 1);
        stand(&job, IN_ALL_REDUCE, 0, IN_FLUSH, 30);
        assert_quiet(STATUS_INCOMPLETE, before == 1 ? NULL : "have not moved for 30 s");
        run(&job, edge, 1);
    }
    run(&job, healthy, 5);
    assert_quiet(STATUS_OK, NULL);
    sampled_job_free(&job);
}

TEST(a_job_that_is_nearly_always_in_one_line_is_judged_only_while_a_rank_moves)
{
    struct sampled_job job = start(4, false);
    job.is_exact = true;
    for (int second = 0; second < 8; second++) {
        for (int rank = 0; rank < job.ranks; rank++)
            sampled_job_feed(&job, rank,
                             rank == second % job.ranks
                                 ? STACKS({IN_ALL_REDUCE, 0.05}, {IN_FORWARD, 0})
                                 : STACKS({IN_FORWARD, 0}),
                             NULL);
        feed_tick(&model);
    }
    assert_quiet(STATUS_OK, NULL);
    stand(&job, IN_FORWARD, 0, IN_FORWARD, 10);
    assert_quiet(STATUS_INCOMPLETE, "have not moved");
    sampled_job_free(&job);
}

TEST(a_hang_is_named_from_stacks_and_an_idle_job_is_none)
{
    static const struct {
        const char *usual, *odd;
        bool has_devices, hangs;
    } cases[] = {
        {IN_ALL_REDUCE, IN_FLUSH, false, true}, {IN_ITEM, AWAITING_LOADER, true, true},
        {IN_PRINT, IN_FLUSH, true, true},       {IN_RECEIVE, IN_FORWARD, false, true},
        {IN_ALL_REDUCE, IN_ITEM, false, true},  {IN_BROADCAST, IN_FLUSH, true, false},
        {IN_PRINT, IN_FLUSH, false, false},     {IN_PRINT, IN_PRINT, true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sampled_job job = start(8, cases[i].has_devices);
        stand(&job, cases[i].usual, (int)i, cases[i].odd, 59);
        assert_quiet(STATUS_INCOMPLETE, NULL);
        stand(&job, cases[i].usual, (int)i, cases[i].odd, 2);
        if (cases[i].hangs)
            assert_non_null(only_finding(FINDING_HANG, (int)i, 1)->where.function);
        else
            assert_quiet(STATUS_INCOMPLETE, NULL);
        sampled_job_free(&job);
    }
    struct sampled_job job = start(8, true);
    stand(&job, IN_ALL_REDUCE, 0, IN_ALL_REDUCE, 61);
    assert_contains(only_finding(FINDING_HANG, 0, 0)->summary, "in main (train.py:40)");
    sampled_job_free(&job);
}

TEST(seconds_with_no_wait_are_a_pause_only_where_samples_should_have_met_one)
{
    static const struct {
        double waiting;
        const char *others, *first;
        int seconds;
        bool is_pause;
    } cases[] = {
        {0.05, IN_FORWARD, IN_FORWARD, 7, false},
        {0.05, IN_FORWARD, IN_FORWARD, 20, true},
        {0.3, IN_FORWARD, IN_FORWARD, 7, true},
        {0.05, IN_ALL_REDUCE, IN_FLUSH, 7, true},
        {0.05, IN_FORWARD, IN_FLUSH ";save" TORCH "serialization.py 9", 7, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sampled_job job = start(8, false);
        job.is_exact = true;
        for (int second = 0; second < 40; second++) {
            for (int rank = 0; rank < job.ranks; rank++)
                sampled_job_feed(&job, rank,
                                 STACKS({IN_ALL_REDUCE, cases[i].waiting}, {IN_FORWARD, 0}), NULL);
            feed_tick(&model);
        }
        stand(&job, cases[i].others, 0, cases[i].first, cases[i].seconds);
        assert_int_equal(model.lives[0]->pause.goes_on, cases[i].is_pause);
        sampled_job_free(&job);
    }
}

RUN_TESTS(CASE(the_noise_of_sampling_blames_nobody_in_a_job_of_any_size),
          CASE(a_slow_rank_has_its_function_its_phase_and_advice_that_follows),
          CASE(beside_a_device_only_the_hosts_own_work_is_blamed_and_the_report_says_so),
          CASE(a_late_stage_is_imbalance_and_the_same_ranks_of_no_pipeline_are_a_slow_host),
          CASE(one_long_pause_is_no_slow_rank),
          CASE(a_job_that_is_nearly_always_in_one_line_is_judged_only_while_a_rank_moves),
          CASE(seconds_with_no_wait_are_a_pause_only_where_samples_should_have_met_one),
          CASE(a_hang_is_named_from_stacks_and_an_idle_job_is_none))
