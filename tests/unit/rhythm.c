#include "analysis/intake/sources.h"
#include "probes/common/memory.h"
#include "tests/support/chance.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"

struct play {
    double step, later_step; /* seconds; the latter from half time on */
    double waiting, jitter;  /* shares of a step */
};

static uint32_t stack_in(struct model *model, const char *function, const char *file)
{
    struct stack_tree *tree = &model->stacks;
    return tree_stack(tree, (struct code_stack){.function = tree_name(tree, function),
                                                .file = tree_name(tree, file)});
}

/* Samples a job 20 times a second, and gives the period as it is told after each second. */
static void play(struct play job, int seconds, double *periods)
{
    struct model model;
    feed_start(&model, 1);
    struct host_code *code = &model.hosts[0].code;
    PUSH(code->stacks, code->stack_count, stack_in(&model, "forward", "model.py"));
    PUSH(code->stacks, code->stack_count,
         stack_in(&model, "all_reduce", "/site-packages/torch/distributed/distributed_c10d.py"));
    struct part process = {.index = 7, .job = model_add_job(&model, "job")};
    double time = 0, end = 0, length = 0;
    for (int second = 0; second < seconds; second++) {
        struct buffer payload = {0};
        for (uint64_t told = 0; time < second + 1;) {
            time += 0.04 + 0.02 * chance_unit();
            while (end < time)
                end += length =
                    (2 * second < seconds ? job.step : job.later_step) * chance_factor(job.jitter);
            buffer_put_uint(&payload, (uint64_t)(time * 1e6) - told);
            buffer_put_uint(&payload, 1 + (end - time < job.waiting * length));
            told = (uint64_t)(time * 1e6);
        }
        struct cursor cursor = cursor_over(payload.data, payload.length);
        model.now += SECOND;
        rhythm_ingest(&model, &process, &cursor);
        periods[second] =
            rhythm_period(process.job->progress.rhythm, model.now, &(bool){false}) / SECOND;
        buffer_free(&payload);
    }
    engine_close(&model);
}

TEST(the_period_is_the_old_step_or_the_new_one_and_never_a_harmonic)
{
    enum { SECONDS = 120, ROUNDS = 60 };
    for (int round = 0; round < ROUNDS; round++) {
        double periods[SECONDS], step = 0.08 * pow(20, chance_unit());
        struct play job = {step, step * (1 + chance_unit()), 0.1 + 0.4 * chance_unit(),
                           0.04 * chance_unit()};
        play(job, SECONDS, periods);
        for (int second = 0; second < SECONDS; second++)
            if (periods[second] > 0)
                assert_in_range(1000 * periods[second], 930 * job.step, 1070 * job.later_step);
        assert_float_equal(periods[SECONDS / 2 - 1] / job.step, 1, 0.02);
        assert_float_equal(periods[SECONDS - 1] / job.later_step, 1, 0.02);
    }
}

TEST(stacks_with_no_beat_have_no_period)
{
    enum { SECONDS = 300 };
    for (int round = 0; round < 10; round++) {
        double periods[SECONDS], step = 0.1 * pow(10, chance_unit());
        play((struct play){step, step, 0.3, 1}, SECONDS, periods);
        for (int second = 0; second < SECONDS; second++)
            assert_float_equal(periods[second], 0, 0);
    }
}

RUN_TESTS(CASE(the_period_is_the_old_step_or_the_new_one_and_never_a_harmonic),
          CASE(stacks_with_no_beat_have_no_period))
