/*
 * limit_cost RANKS SAMPLES watches a simulated job with derived and sampled channels, devices, ping
 * and the screen's history. Prints the seconds of CPU for the first sample and the most for a later
 * one, the peak memory in MiB, and whether the slow rank alone was named.
 */
#include <stdio.h>
#include <sys/resource.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/text.h"
#include "remote/history/recorder.h"
#include "tests/support/synthetic.h"

static double cpu_seconds(void)
{
    return (double)clock_read(CLOCK_PROCESS_CPUTIME_ID) / SECOND;
}

int main(int count, char **arguments)
{
    int ranks, samples;
    if (count != 3 || !text_to_int(arguments[1], 64, LIMIT_RANKS, &ranks) ||
        !text_to_int(arguments[2], 2, 1000, &samples))
        return 2;
    struct model model;
    struct recorder recorder = {.history.budget = 256 << 20};
    struct synthetic cluster = {.model = &model,
                                .groups = ranks / 8,
                                .group = {8, 8, {{FAULT_LATE, 5, 0, 5}}},
                                .has_collectives = true,
                                .has_pings = true,
                                .has_stacks = true};
    double times[2] = {0}, start = cpu_seconds();
    synthetic_start(&cluster);
    for (int sample = 0; sample < samples; sample++) {
        synthetic_prepare(&cluster);
        start = sample ? cpu_seconds() : start;
        synthetic_deliver(&cluster);
        recorder_note(&recorder, &model);
        times[sample > 0] = MAX(times[sample > 0], cpu_seconds() - start);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const struct findings *found = &model.diagnosis->findings;
    printf("%f %f %f %d\n", times[0], times[1], (double)usage.ru_maxrss / 1024,
           found->count == 1 && fault_is_named(found, &cluster.group, &cluster.group.faults[0]));
    return 0;
}
