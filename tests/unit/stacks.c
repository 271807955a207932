/* Sampled stacks in the model, and in its moments. */
#include "remote/moments/moment.h"
#include "tests/support/check.h"
#include "tests/support/stack_feed.h"
#include "tui/report/report.h"

#define IN_LOADING IN_MAIN "read_shard /job/data.py 88"

static void feed_second(struct sampled_job *job)
{
    for (int rank = 0; rank < job->ranks; rank++)
        sampled_job_feed(job, rank,
                         STACKS({IN_FORWARD, 0.25}, {rank == 5 ? IN_LOADING : IN_ALL_REDUCE, 0.5},
                                {IN_ALL_REDUCE, 0}),
                         "(thread);beat /job/beat.py 3");
    feed_tick(job->model);
}

static void assert_sums(const struct model *model)
{
    const struct job_code *code = &model->jobs[0]->code;
    double slow[CODE_PHASES] = {0}, average[CODE_PHASES] = {0};
    assert_true(code_phase_shares(code, 5, slow) && code_phase_shares(code, -1, average));
    assert_float_equal(slow[CODE_INPUT], 0.5, 0.02);
    assert_float_equal(slow[CODE_COMPUTE], 0.25, 0.02);
    assert_float_equal(average[CODE_WAIT], 0.75 - 0.5 / 8, 0.02);
    struct buffer text = {0};
    tree_describe(&text, &model->stacks, code->ranks[5].top, 2);
    assert_string_equal(text.data, "read_shard (data.py:88) < main (train.py:40)");
    assert_float_equal(counts_of(&code->ranks[5].recent.own, code->ranks[5].top) /
                           counts_total(&code->recent.own),
                       0.5 / 8, 0.01);
    assert_int_equal(code->ranks[0].top, code->ranks[7].top); /* on two hosts */
    assert_int_equal(code->recent.helpers.count, 1);
    buffer_free(&text);
}

TEST(samples_become_phases_and_a_top_frame_live_in_history_and_in_a_recording)
{
    struct model model, again, past;
    struct sampled_job job = {.model = &model, .ranks = 8, .per_host = 4, .is_exact = true};
    struct buffer moment = {0}, evidence = {0};
    sampled_job_start(&job);
    engine_open(&again, &model.settings);
    for (int second = 0; second < 10; second++) {
        feed_second(&job);
        buffer_clear(&moment);
        buffer_clear(&evidence);
        moment_write(&moment, &model, MOMENT_HAS_OBSERVATIONS);
        moment_write_evidence(&evidence, &model);
        assert_true(moment_read(&past, cursor_over(moment.data, moment.length), MOMENT_VERSION));
        assert_sums(&past);
        assert_true(moment_read_evidence(&past, cursor_over(evidence.data, evidence.length)));
        engine_take_moment(&again, &past);
        engine_close(&past);
    }
    assert_sums(&model);
    assert_sums(&again);
    assert_int_equal(counts_total(&again.jobs[0]->code.total), 10 * 8 * 20);
    assert_int_equal(again.jobs[0]->sampled->window_count, 10);
    assert_float_equal(again.jobs[0]->sampled->window.waiting[5], 0.25, 0.001);
    buffer_free(&moment);
    buffer_free(&evidence);
    engine_close(&again);
    sampled_job_free(&job);
}

TEST(a_tree_forgets_stacks_that_nothing_uses_and_keeps_the_rest)
{
    struct model model;
    struct sampled_job job = {.model = &model, .ranks = 8, .per_host = 4, .is_exact = true};
    sampled_job_start(&job);
    for (uint32_t line = 0; line < 100000; line++)
        tree_stack(&model.stacks, (struct code_stack){.line = line});
    feed_second(&job);
    feed_second(&job);
    assert_true(model.stacks.stack_count < 10);
    assert_sums(&model);
    sampled_job_free(&job);
}

TEST(stack_records_of_any_numbers_are_refused_or_can_be_reported_and_recorded)
{
    static const struct options options;
    struct model model, past;
    struct sampled_job job = {.model = &model, .ranks = 8, .per_host = 4};
    struct buffer bytes = {0};
    int accepted = 0;
    for (int round = 0; round < 200; round++) {
        sampled_job_start(&job);
        feed_second(&job);
        for (int left = 100; left > 0; left--) {
            enum record_type type = RECORD_NAMES + (unsigned)chance_below(3);
            buffer_clear(&bytes);
            buffer_put_uint(&bytes, type == RECORD_STACK_COUNTS ? 1000 : 5 + chance_below(6));
            for (int numbers = chance_below(14); numbers > 0; numbers--)
                buffer_put_uint(&bytes, chance_below(8) ? (uint64_t)chance_below(3)
                                                        : UINT64_MAX >> chance_below(64));
            accepted += !intake_record(
                &model, 0, &(struct record){type, cursor_over(bytes.data, bytes.length)});
            if (left % 10 == 1)
                feed_tick(&model);
        }
        buffer_clear(&bytes);
        moment_write(&bytes, &model, MOMENT_HAS_OBSERVATIONS);
        assert_true(moment_read(&past, cursor_over(bytes.data, bytes.length), MOMENT_VERSION));
        report_render(&bytes, &text_format, (struct report){.model = &past, .options = &options});
        engine_close(&past);
        sampled_job_free(&job);
    }
    assert_true(accepted > 500);
    buffer_free(&bytes);
}

RUN_TESTS(CASE(samples_become_phases_and_a_top_frame_live_in_history_and_in_a_recording),
          CASE(a_tree_forgets_stacks_that_nothing_uses_and_keeps_the_rest),
          CASE(stack_records_of_any_numbers_are_refused_or_can_be_reported_and_recorded))
