/*
 * stacks_cost RANKS: the console's work for a job with deep stacks of which few repeat, and one
 * slow rank. Prints the percent of a core, the MiB, a moment's kB, and whether rank and function
 * were named.
 */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/moments/moment.h"
#include "tests/support/chance.h"
#include "tests/support/stack_feed.h"

enum { SECONDS = 80, TIMED = 10, SLOW = 1234, PATHS = 50, DEPTH = 40, PLACES = PATHS * DEPTH };

/* The same on each host: a few given stacks, and then the model's 2,000 places. */
static void announce_model(struct sampled_job *job, int host)
{
    struct buffer payload = {0};
    uint64_t first = (uint64_t)job->sent[host].count + 1;
    buffer_put_uint(&payload, first);
    for (uint64_t place = 0; place < PLACES; place++) {
        uint64_t numbers[] = {place % DEPTH ? first + place - 1 : 2, 3, 4, 100 + place};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            buffer_put_uint(&payload, numbers[i]);
    }
    if (intake_record(job->model, host,
                      &(struct record){RECORD_STACKS, cursor_over(payload.data, payload.length)}))
        abort();
    buffer_free(&payload);
}

static void write_counts(struct buffer *out, int rank)
{
    enum { WORKING = 12, WAIT = 3, LOAD = 4 };
    struct buffer payload = {0};
    uint64_t start[] = {1000 + (uint64_t)rank,      0, SECOND, 0, WAIT, 0, WORKING + 2, WAIT, 4,
                        rank == SLOW ? LOAD : WAIT, 4};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        buffer_put_uint(&payload, start[i]);
    for (int i = 0; i < WORKING; i++) {
        buffer_put_uint(&payload, LOAD + 1 + (uint64_t)chance_below(PLACES));
        buffer_put_uint(&payload, 1);
    }
    buffer_put_uint(&payload, 0);
    record_put(out, RECORD_STACK_COUNTS, &payload);
    buffer_free(&payload);
}

int main(int count, char **arguments)
{
    struct model model;
    struct sampled_job job = {&model, count > 1 ? (int)strtol(arguments[1], NULL, 10) : 2048, 8,
                              .is_exact = true};
    struct buffer records = {0}, moment = {0};
    int64_t spent = 0;
    sampled_job_start(&job);
    for (int host = 0; host < model.host_count; host++) {
        sampled_job_feed(&job, 8 * host,
                         STACKS({IN_FORWARD, 0.6}, {IN_ALL_REDUCE, 0.39},
                                {IN_MAIN "read_shard /job/data.py 88", 0}),
                         NULL);
        announce_model(&job, host);
    }
    for (int second = 0; second < SECONDS; second++) {
        spent = second == SECONDS - TIMED ? 0 : spent;
        for (int host = 0; host < model.host_count; host++) {
            buffer_clear(&records);
            for (int rank = 8 * host; rank < 8 * host + 8; rank++) {
                sampled_job_feed_process(&job, rank);
                write_counts(&records, rank);
            }
            spent -= clock_read(CLOCK_THREAD_CPUTIME_ID);
            if (feed_bytes(&model, host, records.data, records.length))
                abort();
            spent += clock_read(CLOCK_THREAD_CPUTIME_ID);
        }
        spent -= clock_read(CLOCK_THREAD_CPUTIME_ID);
        feed_tick(&model);
        buffer_clear(&moment);
        moment_write(&moment, &model, 0);
        spent += clock_read(CLOCK_THREAD_CPUTIME_ID);
    }
    const struct findings *findings = &model.diagnosis->findings;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%g %g %g %d\n", 100.0 * (double)spent / SECOND / TIMED, (double)usage.ru_maxrss / 1024,
           (double)moment.length / 1000,
           findings->count == 1 && ids_contain(&findings->items[0].ranks, SLOW) &&
               strstr(findings->items[0].summary, "read_shard"));
}
