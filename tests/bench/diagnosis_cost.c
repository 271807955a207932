/*
 * diagnosis_cost RANKS diagnoses simulated windows, the last with a slow rank and a slow link.
 * Prints milliseconds of CPU for the first window, the median of the later ones, which are also
 * compared with the past, and DeepXTrace's rule; then whether both faults were named.
 */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/text.h"
#include "tests/support/feed.h"
#include "tests/support/simulate.h"

enum { LEARNING = 6, TIMED = 7 };

static double cpu_milliseconds(void)
{
    return (double)clock_read(CLOCK_PROCESS_CPUTIME_ID) / MILLISECOND;
}

int main(int count, char **arguments)
{
    struct simulation job = {.per_host = 8};
    if (count != 2 || !text_to_int(arguments[1], 64, LIMIT_MEASURED_MEMBERS, &job.size))
        return 2;
    struct model model;
    feed_start(&model, 0);
    struct channel *channel =
        intake_stored_channel(&model, intake_stored_job(&model, "job"), "x", NULL, job.size);
    double times[LEARNING + TIMED];
    for (int window = 0; window < LEARNING + TIMED; window++) {
        if (window == LEARNING) {
            job.faults[0] = (struct fault){FAULT_LATE, job.size / 3, 0, 3};
            job.faults[1] = (struct fault){FAULT_LINK, 11, job.size - 5, 5};
        }
        struct matrix waits = simulate(&job, 1000);
        double start = cpu_milliseconds();
        engine_take_window(&model, channel, (struct window){.matrix = waits});
        times[window] = cpu_milliseconds() - start;
    }
    extern const struct rule deepxtrace_rule;
    struct inquiry peers = {.model = &model};
    double start = cpu_milliseconds();
    deepxtrace_rule.judge_window(&peers, channel);
    double peer = cpu_milliseconds() - start;
    printf("%f %f %f %d\n", times[0], stats_lower_median(times + LEARNING, TIMED), peer,
           model.diagnosis->findings.count == 2 &&
               fault_is_named(&model.diagnosis->findings, &job, &job.faults[0]) &&
               fault_is_named(&model.diagnosis->findings, &job, &job.faults[1]));
    while (peers.suspect_count)
        finding_free(&peers.suspects[--peers.suspect_count].draft);
    free(peers.suspects);
    engine_close(&model);
    return 0;
}
