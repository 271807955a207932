#include "tests/support/feed.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/engine.h"
#include "remote/moments/moment.h"

void feed_start(struct model *model, int hosts)
{
    engine_open(model, &(struct model_settings){.interval = SECOND,
                                                .hang_after = 60 * SECOND,
                                                .deepxtrace = {3, 3, 5, false}});
    model->now = 1000000 * SECOND;
    for (int host = 0; host < hosts; host++) {
        char name[16];
        snprintf(name, sizeof name, "h%d", host);
        intake_host_state(model, model_add_host(model, name), HOST_UP, NULL);
    }
}

const char *feed_bytes(struct model *model, int host, const void *data, size_t length)
{
    struct cursor stream = cursor_over(data, length);
    struct record record;
    const char *problem = NULL;
    while (!problem && record_next(&stream, &record) == RECORD_READ)
        problem = intake_record(model, host, &record);
    return problem;
}

static void put_numbers(struct buffer *payload, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_put_uint(payload, (uint64_t)numbers[i]);
}

#define PUT(payload, ...) \
    put_numbers(payload, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

void feed_record(struct model *model, int host, enum record_type type, struct buffer *payload)
{
    const char *problem = intake_record(
        model, host, &(struct record){type, cursor_over(payload->data, payload->length)});
    if (problem) {
        fprintf(stderr, "a fed record was refused: %s\n", problem);
        abort();
    }
    buffer_free(payload);
}

void feed_member(struct model *model, const struct fed *fed)
{
    struct buffer payload = {0};
    int pid = fed->pid ? fed->pid : 1000 + fed->rank;
    bool is_unlisted = fed->traits & TRAIT_UNLISTED;
    int place = is_unlisted ? (fed->rank - fed->members.first) / fed->members.stride : fed->rank;
    PUT(&payload, fed->handle, (int64_t)pid << 16 | fed->handle, 0, place, pid, 1, 0, 0, fed->basis,
        fed->counts_cycles ? WAIT_CYCLES : WAIT_NANOSECONDS, fed->traits);
    buffer_put_string(&payload, fed->job ? fed->job : "job");
    buffer_put_string(&payload, fed->name);
    PUT(&payload, 1, is_unlisted ? 0 : fed->members.first);
    buffer_put_int(&payload, is_unlisted ? 1 : fed->members.stride);
    PUT(&payload, fed->members.count);
    if (is_unlisted)
        PUT(&payload, fed->rank);
    feed_record(model, fed->host, RECORD_MEMBER, &payload);
}

void feed_progress(struct model *model, const struct fed *fed, struct fed_progress progress)
{
    struct buffer payload = {0};
    PUT(&payload, fed->handle, progress.state, (int64_t)progress.entered,
        (int64_t)progress.finished, progress.idle, progress.awaited);
    const char *operation = fed->basis == BASIS_DERIVED ? "allreduce" : "recv";
    buffer_put_string(&payload, progress.entered > progress.finished ? operation : "");
    feed_record(model, fed->host, RECORD_PROGRESS, &payload);
}

void feed_waits(struct model *model, const struct fed *fed, const double *row)
{
    struct buffer payload = {0};
    PUT(&payload, fed->handle, SECOND, 10, fed->members.count);
    for (int i = 0; i < fed->members.count; i++)
        buffer_put_uint(&payload, row[i] > 0 ? (uint64_t)row[i] + 1 : 0);
    feed_record(model, fed->host, RECORD_WAITS, &payload);
}

void feed_collectives(struct model *model, struct fed *fed, int count, int64_t inside)
{
    struct buffer payload = {0};
    struct mark *mark = &fed->mark;
    *mark = (struct mark){mark->sequence + (uint64_t)count, mark->inside + (uint64_t)inside,
                          mark->clock + SECOND};
    feed_progress(model, fed,
                  (struct fed_progress){.entered = mark->sequence, .finished = mark->sequence});
    PUT(&payload, fed->handle, (int64_t)mark->sequence, (int64_t)mark->inside,
        (int64_t)mark->clock);
    feed_record(model, fed->host, RECORD_MARKS, &payload);
}

void feed_tick(struct model *model)
{
    model->now += SECOND;
    engine_tick(model);
    while (engine_step(model))
        continue;
}

void feed_moment(struct model *again, const struct model *model)
{
    struct buffer moment = {0};
    struct model observed;
    moment_write(&moment, model, MOMENT_HAS_OBSERVATIONS);
    if (!moment_read(&observed, cursor_over(moment.data, moment.length), MOMENT_VERSION))
        abort();
    engine_take_moment(again, &observed);
    engine_close(&observed);
    buffer_free(&moment);
}

bool feed_next_sample(struct model *model, struct cursor *stream)
{
    struct record record;
    while (record_next(stream, &record) == RECORD_READ && !intake_record(model, 0, &record)) {
        if (record.type == RECORD_SAMPLE_END) {
            feed_tick(model);
            return true;
        }
    }
    return false;
}
