/* What the model makes of the probes' records. */
#include "analysis/model/cells.h"
#include "analysis/model/mesh.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"
#include "tui/report/report.h"

static struct fed rank_of_four(int rank)
{
    return (struct fed){
        .host = rank / 2, .handle = rank % 2, .rank = rank, .name = "x", .members = {0, 1, 4, 0}};
}

static void run_second(struct model *model, int slow_rank)
{
    for (int rank = 0; rank < 4; rank++) {
        double row[4];
        for (int peer = 0; peer < 4; peer++)
            row[peer] = (peer == slow_rank ? 3e8 : 1e6) * chance_factor(0.05);
        struct fed fed = rank_of_four(rank);
        feed_waits(model, &fed, row);
    }
    feed_tick(model);
}

static void start_job(struct model *model, int slow_rank)
{
    feed_start(model, 2);
    for (int rank = 0; rank < 4; rank++) {
        struct fed fed = rank_of_four(rank);
        feed_member(model, &fed);
    }
    feed_tick(model);
    for (int second = 0; second < 4; second++)
        run_second(model, slow_rank);
}

static const char *unseen_text(const struct model *model)
{
    static struct buffer text;
    struct strings unseen = diagnosis_unseen(model);
    buffer_clear(&text);
    for (int i = 0; i < unseen.count; i++)
        buffer_printf(&text, "%s\n", unseen.items[i]);
    strings_free(&unseen);
    return buffer_text(&text);
}

TEST(unknown_records_metrics_and_trailing_fields_are_skipped)
{
    static const char stream[] = "\x3f\3abc"                        /* a type of the future */
                                 "\3\x0b\0\0\0\0\2\x7e\2\1\x10\0\0" /* metric 126, then 8 CPUs */
                                 "\x0c\5\0\2hi\x09";                /* a notice, and more */
    struct model model;
    feed_start(&model, 1);
    assert_null(feed_bytes(&model, 0, stream, sizeof stream - 1));
    assert_true(part_value(model.hosts[0].parts[0], METRIC_CPU_COUNT) == 8);
    assert_true(isnan(part_value(model.hosts[0].parts[0], METRIC_CPU_PERCENT)));
    assert_string_equal(unseen_text(&model), "h0: hi\n");
    engine_close(&model);
}

TEST(a_host_that_goes_down_is_stale_and_never_fast)
{
    struct model model;
    start_job(&model, -1);
    assert_string_equal(unseen_text(&model), "");
    intake_host_state(&model, 1, HOST_DOWN, "connection lost");
    for (int second = 0; second < 8; second++)
        run_second(&model, -1);
    const struct channel *channel = model.jobs[0]->channels[0];
    assert_int_equal(cell_at(&model, channel, 2, 0).state, CELL_STALE);
    assert_int_equal(cell_at(&model, channel, 0, 2).state, CELL_READ);
    assert_int_equal(model.diagnosis->findings.count, 0);
    assert_contains(unseen_text(&model), "timings for ranks 2-3");
    engine_close(&model);
}

TEST(a_second_claim_to_a_rank_is_reported_and_changes_nothing)
{
    struct model model;
    start_job(&model, -1);
    struct fed intruder = rank_of_four(0);
    intruder.host = 1, intruder.handle = 7, intruder.pid = 77;
    feed_member(&model, &intruder);
    for (int second = 0; second < 5; second++) {
        feed_waits(&model, &intruder, (double[]){0, 9e8, 9e8, 9e8});
        run_second(&model, -1);
    }
    assert_contains(unseen_text(&model), "two processes claim rank 0");
    assert_int_equal(model.jobs[0]->ranks[0].host, 0);
    assert_int_equal(model.diagnosis->findings.count, 0);
    engine_close(&model);
}

TEST(a_restarted_job_starts_a_new_history)
{
    struct model model;
    start_job(&model, 2);
    assert_int_equal(model.diagnosis->findings.count, 1);
    for (int rank = 0; rank < 4; rank++) {
        struct fed fed = rank_of_four(rank);
        feed_progress(&model, &fed, (struct fed_progress){.state = PROCESS_GONE});
        fed.handle += 2, fed.pid = 5000 + rank;
        feed_member(&model, &fed);
    }
    feed_tick(&model);
    assert_true(model.diagnosis->findings.count == 0 && model.diagnosis->events.count == 1 &&
                model.job_count == 1);
    assert_int_equal(model.jobs[0]->channels[0]->window_count, 0);
    assert_int_equal(model.jobs[0]->ranks[3].pid, 5003);
    engine_close(&model);
}

TEST(two_jobs_on_one_host_stay_apart)
{
    struct model model;
    start_job(&model, 2);
    struct fed other = {
        .handle = 9, .job = "other", .name = "x", .members = {0, 1, 4, 0}, .pid = 9};
    feed_member(&model, &other);
    run_second(&model, 2);
    assert_true(model.job_count == 2 && model.diagnosis->findings.count == 1);
    assert_string_equal(model.diagnosis->findings.items[0].job, "job");
    engine_close(&model);
}

static void give_address(struct model *model, int host)
{
    struct buffer payload = {0};
    buffer_append(&payload, "\x09\1\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\0", 16);
    buffer_append(&payload, (uint8_t[]){(uint8_t)(host >> 8), (uint8_t)host, 112, 1}, 4);
    assert_null(intake_record(
        model, host,
        &(struct record){RECORD_ADDRESSES, cursor_over(payload.data, payload.length)}));
    buffer_free(&payload);
}

TEST(pings_sent_and_received_are_bounded_and_a_sweep_covers_every_pair)
{
    enum { HOSTS = 200 };
    static bool covered[HOSTS][HOSTS];
    struct model model;
    struct buffer payload = {0};
    feed_start(&model, HOSTS);
    for (int host = 0; host < HOSTS; host++)
        give_address(&model, host);
    feed_tick(&model);
    for (int second = mesh_sweep_seconds(&model, model.networks[0]); second > 0; second--) {
        int received[HOSTS] = {0};
        for (int host = 0; host < HOSTS; host++) {
            buffer_clear(&payload);
            mesh_plan(&model, host, &payload);
            struct cursor targets = cursor_over(payload.data, payload.length);
            for (int left = cursor_up_to(&targets, PING_TARGETS); left > 0; left--) {
                cursor_uint(&targets);
                int peer = cursor_up_to(&targets, HOSTS - 1);
                cursor_bytes(&targets, &(struct address){0}, sizeof(struct address));
                cursor_uint(&targets);
                covered[host][peer] = true;
                assert_true(++received[peer] <= PING_TARGETS);
            }
            assert_false(targets.failed);
        }
    }
    for (int i = 0; i < HOSTS * HOSTS; i++)
        assert_int_equal(covered[i / HOSTS][i % HOSTS], i / HOSTS != i % HOSTS);
    buffer_free(&payload);
    engine_close(&model);
}

static void write_reports(const struct model *model)
{
    static const struct options options;
    struct report report = {.model = model, .options = &options, .unseen = diagnosis_unseen(model)};
    struct buffer text = {0};
    report.channels = model_channels(model, &report.channel_count);
    text_format.write(&text, &report);
    json_format.write(&text, &report);
    assert_null(strpbrk(text.data, "\x1b\r\a"));
    buffer_free(&text);
    strings_free(&report.unseen);
    free(report.channels);
}

TEST(whatever_one_node_sends_the_others_data_and_the_reports_hold)
{
    static const char stream[] = "\2\7\1m\1n\2ab"
                                 "\6\x15\3\1\0\1\1\1\0\0\1\0\0\3job\1d\1\0\2\2"
                                 "\3\x0f\1\0\0\5\1\x12\4\1\0\1g\2\7\3\0"
                                 "\3\x10\6\7\0\5\1\x37\4\2\6\1j\7\0011\0\0"
                                 "\7\x09\3\0\5\4\x40\0\2op"
                                 "\x09\7\3\1\2\3\1\2\3"
                                 "\x08\x08\0\x64\1\4\2\3\4\5"
                                 "\4\x14\x09\1\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\0\0\1\x70\1"
                                 "\5\6\1\1\0\5\5\x09\x0c\4\1\2hi\x0a\1\1\x0b\0";
    struct buffer damaged = {0};
    for (int round = 0; round < 1500; round++) {
        struct model model;
        start_job(&model, -1);
        give_address(&model, 0);
        size_t skipped = round % 2 ? 9 : 0; /* with and without a new connection */
        if (!round)
            assert_null(feed_bytes(&model, 1, stream, sizeof stream - 1));
        for (int second = 0; second < 3; second++) {
            chance_damage(&damaged, stream + skipped, sizeof stream - 1 - skipped);
            feed_bytes(&model, 1, damaged.data, damaged.length);
            feed_tick(&model);
        }
        assert_true(model.jobs[0]->channels[0]->members[0]->host == 0);
        write_reports(&model);
        engine_close(&model);
    }
    buffer_free(&damaged);
}

RUN_TESTS(CASE(unknown_records_metrics_and_trailing_fields_are_skipped),
          CASE(a_host_that_goes_down_is_stale_and_never_fast),
          CASE(a_second_claim_to_a_rank_is_reported_and_changes_nothing),
          CASE(a_restarted_job_starts_a_new_history), CASE(two_jobs_on_one_host_stay_apart),
          CASE(pings_sent_and_received_are_bounded_and_a_sweep_covers_every_pair),
          CASE(whatever_one_node_sends_the_others_data_and_the_reports_hold))
