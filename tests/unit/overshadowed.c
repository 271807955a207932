/* Ranks that a late one releases do not all wake at once, and that is no fault of theirs. */
#include "tests/support/check.h"
#include "tests/support/feed.h"

enum { MOST_RANKS = 8, CHANNELS = 2, SECONDS = 15 };

struct exchange {
    struct model model, replayed;
    int size;
    struct fed files[CHANNELS][MOST_RANKS];
    double arrivals[CHANNELS][MOST_RANKS]; /* after the others, as a share of the time */
};

static void start(struct exchange *job, int size, bool counts_cycles)
{
    *job = (struct exchange){.size = size};
    feed_start(&job->model, 1);
    engine_open(&job->replayed, &job->model.settings);
    for (int c = 0; c < CHANNELS; c++) {
        for (int rank = 0; rank < size; rank++) {
            job->files[c][rank] = (struct fed){.handle = rank * CHANNELS + c,
                                               .rank = rank,
                                               .name = c ? "combine" : "dispatch",
                                               .members = {0, 1, size, 0},
                                               .basis = BASIS_MEASURED,
                                               .counts_cycles = counts_cycles};
            feed_member(&job->model, &job->files[c][rank]);
        }
    }
    feed_tick(&job->model);
}

/* Returns the ranks that are blamed by the end, as bits. */
static unsigned watch(struct exchange *job)
{
    for (int second = 0; second < SECONDS; second++) {
        for (int c = 0; c < CHANNELS; c++) {
            for (int rank = 0; rank < job->size; rank++) {
                double row[MOST_RANKS];
                for (int peer = 0; peer < job->size; peer++)
                    row[peer] = 1e6 * chance_factor(0.02) +
                                SECOND * fmax(job->arrivals[c][peer] - job->arrivals[c][rank], 0);
                feed_waits(&job->model, &job->files[c][rank], row);
            }
        }
        feed_tick(&job->model);
        feed_moment(&job->replayed, &job->model);
        assert_int_equal(job->replayed.diagnosis->findings.count,
                         job->model.diagnosis->findings.count);
    }
    const struct findings *findings = &job->model.diagnosis->findings;
    unsigned blamed = 0;
    for (int i = 0; i < findings->count; i++) {
        assert_int_equal(findings->items[i].ranks.count, 1);
        blamed |= 1U << findings->items[i].ranks.items[0];
    }
    return blamed;
}

/* One rank is late by half of the time; another is off by `offset`, early where it is negative. */
static void for_each_job(double offset, bool in_same_channel, bool is_named)
{
    for (int round = 0; round < 40; round++) {
        int size = 4 + round % 5, channel = round / 5 % 2;
        int late = round % size, other = (late + 1 + round / 5 % (size - 1)) % size;
        struct exchange job;
        start(&job, size, round / 10 % 2);
        job.arrivals[channel][late] = 0.5;
        job.arrivals[in_same_channel ? channel : !channel][other] = offset;
        assert_int_equal(watch(&job), 1U << late | (unsigned)is_named << other);
        assert_int_equal(job.model.diagnosis->events.count, 0);
        job.arrivals[channel][late] = 0;
        assert_int_equal(watch(&job), 1U << other);
        engine_close(&job.model);
        engine_close(&job.replayed);
    }
}

TEST(what_is_small_in_the_next_exchange_is_named_only_once_the_late_rank_recovers)
{
    for_each_job(0.04, false, false);
    for_each_job(-0.04, false, false);
}

TEST(so_is_a_rank_that_starts_early_and_then_waits_for_the_late_one)
{
    for_each_job(-0.04, true, false);
    for_each_job(-0.15, true, false);
}

TEST(a_second_fault_of_some_size_is_named_at_once)
{
    for_each_job(0.1, false, true);
    for_each_job(0.04, true, true);
    for_each_job(-0.35, true, true);
}

RUN_TESTS(CASE(what_is_small_in_the_next_exchange_is_named_only_once_the_late_rank_recovers),
          CASE(so_is_a_rank_that_starts_early_and_then_waits_for_the_late_one),
          CASE(a_second_fault_of_some_size_is_named_at_once))
