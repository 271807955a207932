#include <stdlib.h>

#include "remote/history/recorder.h"
#include "remote/readers/input/pickle.h"
#include "tests/support/check.h"
#include "tests/support/synthetic.h"
#include "tui/report/report.h"

static void run_for(struct synthetic *cluster, struct recorder *recorder, int seconds)
{
    while (seconds-- > 0) {
        synthetic_prepare(cluster);
        synthetic_deliver(cluster);
        recorder_note(recorder, cluster->model);
    }
}

static struct synthetic faulty_cluster(struct model *model)
{
    struct synthetic cluster = {.model = model,
                                .group = {8, 4, {{FAULT_LATE, 2, 0, 5}, {FAULT_LINK, 7, 0, 6}}},
                                .groups = 1,
                                .channels = 1};
    synthetic_start(&cluster);
    return cluster;
}

TEST(history_keeps_to_its_budget_with_summaries_further_back)
{
    struct model model, past;
    struct synthetic cluster = faulty_cluster(&model);
    struct recorder recorder = {.history.budget = 64 << 10};
    const struct history *history = &recorder.history;
    run_for(&cluster, &recorder, 400);
    assert_true(history->whole_bytes + history->summary_bytes <= history->budget);
    assert_true(0 < history->first && history->first < history->first_whole &&
                history->first_whole < 390);
    assert_true(series_caused(history_source(history, history->first), model.jobs[0], 2) > 0.2);
    assert_true(isnan(
        series_cell(history_source(history, history->first), model.jobs[0]->channels[0], 0, 2)));
    assert_true(history_load(history, history->first_whole, &past));
    assert_string_equal(past.diagnosis->findings.items[0].hosts.items[0],
                        model.diagnosis->findings.items[0].hosts.items[0]);
    engine_close(&past);
    recorder_close(&recorder, &(struct buffer){0});
    synthetic_free(&cluster);
}

TEST(a_damaged_moment_is_refused_or_can_be_reported_in_every_format)
{
    struct model model, past;
    struct synthetic cluster = faulty_cluster(&model);
    struct buffer good = {0}, bad = {0}, text = {0};
    run_for(&cluster, &(struct recorder){0}, 6);
    moment_write(&good, &model, 0);
    static const struct options options;
    int accepted = 0;
    for (int round = 0; round < 6000; round++) {
        buffer_clear(&bad);
        buffer_append(&bad, good.data, good.length);
        for (int flips = 1 + chance_below(3); flips > 0; flips--)
            bad.data[chance_below((int)bad.length)] = (char)chance_below(round % 2 ? 256 : 8);
        if (moment_read(&past, cursor_over(bad.data, bad.length), MOMENT_VERSION)) {
            buffer_clear(&text);
            report_render(&text, formats[accepted++ % 5],
                          (struct report){.model = &past, .options = &options});
            assert_null(strchr(text.data, '\033'));
        }
        engine_close(&past);
    }
    assert_in_range(accepted, 300, 5700);
    buffer_free(&good);
    buffer_free(&bad);
    buffer_free(&text);
    synthetic_free(&cluster);
}

TEST(a_damaged_pickle_is_refused_with_a_reason_or_is_plain_data)
{
    static const char good[] =
        "\x80\2}q\0(X\1\0\0\0"
        "aq\1]q\2(K\1M\1\1J\xff\xff\xff\xff\x8a\1\5N\x88h\1\x86G@\0\0\0\0\0\0\0"
        "eu.";
    const char *problem;
    cJSON *root = pickle_read(cursor_over(good, sizeof good - 1), "", &problem);
    char *text = cJSON_PrintUnformatted(root);
    assert_string_equal(text, "{\"a\":[1,257,-1,5,null,[true,\"a\"],2]}");
    free(text);
    struct buffer bad = {0};
    for (int round = 0; round < 20000; round++) {
        cJSON_Delete(root);
        chance_damage(&bad, good, sizeof good - 1);
        root = pickle_read(cursor_over(bad.data, bad.length), "", &problem);
        assert_true(!root != !problem);
    }
    cJSON_Delete(root);
    buffer_free(&bad);
}

RUN_TESTS(CASE(history_keeps_to_its_budget_with_summaries_further_back),
          CASE(a_damaged_moment_is_refused_or_can_be_reported_in_every_format),
          CASE(a_damaged_pickle_is_refused_with_a_reason_or_is_plain_data))
