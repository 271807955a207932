/*
 * What a probe sent of tests/jobs/layouts.py and transformer.py, with a fault planted, on a busy
 * machine. Each is diagnosed by its timings, and again by its stacks alone.
 */
#include <stdio.h>
#include <zlib.h>

#include "tests/support/check.h"
#include "tests/support/feed.h"

enum { NONE = -1 };

static const struct job_case {
    const char *name;
    int kind, rank, ranks;
    const char *function;
} cases[] = {
    {"ddp-healthy", NONE, 0, 0, NULL},
    {"ddp-pause", NONE, 0, 0, NULL},
    {"ddp-compute", FINDING_COMP_SLOW, 4, 1, NULL},
    {"ddp-input", FINDING_COMP_SLOW, 1, 1, "read_samples"},
    {"ddp-uneven", FINDING_IMBALANCE, 0, 0, NULL},
    {"pipeline-healthy", NONE, 0, 0, NULL},
    {"pipeline-stall", FINDING_COMP_SLOW, 5, 1, "upload_logs"},
    {"pipeline-stage", FINDING_IMBALANCE, 6, 2, NULL},
    {"pipeline-hang", FINDING_HANG, 3, 1, "await_lock"},
    {"transformer-healthy", NONE, 0, 0, NULL},
    {"transformer-loader", FINDING_COMP_SLOW, 1, 1, "Sentences.__getitem__"},
    {"transformer-collect", FINDING_COMP_SLOW, 2, 1, "tidy_up"},
};

static struct buffer read_stream(const char *name, bool with_timings)
{
    static char bytes[1 << 20];
    char path[128];
    snprintf(path, sizeof path, "tests/fixtures/streams/%s.gz", name);
    gzFile file = gzopen(path, "rb");
    assert_non_null(file);
    int length = gzread(file, bytes, sizeof bytes);
    gzclose(file);
    assert_true(length > RECORD_GREETING_BYTES);
    struct cursor stream =
        cursor_over(bytes + RECORD_GREETING_BYTES, (size_t)length - RECORD_GREETING_BYTES);
    struct buffer kept = {0};
    struct record record;
    for (const uint8_t *at = stream.at; record_next(&stream, &record) == RECORD_READ;
         at = stream.at)
        if (with_timings || record.type != RECORD_MEMBER)
            buffer_append(&kept, at, (size_t)(stream.at - at));
    return kept;
}

/* The machine did pause and slow down under its load. Returns how many others there are. */
static int check_all(const struct findings *list, const struct job_case *answer)
{
    int count = 0;
    for (int i = 0; i < list->count; i++) {
        const struct finding *finding = &list->items[i];
        if (finding->kind == FINDING_PAUSE || finding->kind == FINDING_SLOWDOWN)
            continue;
        if ((int)finding->kind != answer->kind || finding->ranks.count != answer->ranks ||
            (answer->ranks && finding->ranks.items[0] != answer->rank) ||
            (answer->function && !strstr(finding->summary, answer->function)))
            fail_msg("%s: %s", answer->name, finding->summary);
        count++;
    }
    return count;
}

TEST(each_gets_its_answer_and_never_another)
{
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const struct job_case *answer = &cases[i / 2];
        struct model model;
        struct buffer bytes = read_stream(answer->name, i % 2);
        struct cursor stream = cursor_over(bytes.data, bytes.length);
        feed_start(&model, 1);
        model.settings.hang_after = 8 * SECOND;
        while (feed_next_sample(&model, &stream))
            continue;
        assert_int_equal(cursor_left(&stream), 0);
        assert_int_equal(model.jobs[0]->sampled == NULL, i % 2);
        if (check_all(&model.diagnosis->findings, answer) != (answer->kind != NONE))
            fail_msg("%s is missed", answer->name);
        check_all(&model.diagnosis->events, answer);
        buffer_free(&bytes);
        engine_close(&model);
    }
}

RUN_TESTS(CASE(each_gets_its_answer_and_never_another))
