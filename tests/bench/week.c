/*
 * week FILE feeds a week of a simulated job, with 100 restarts and a fault in each run, through a
 * history of 16 MiB and a recording that keeps 32. It prints its peak MiB after a day and at the
 * end.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"
#include "remote/history/recorder.h"
#include "tests/support/synthetic.h"

enum { DAY = 86400, RUN = 7 * DAY / 100 };

/* Not from getrusage, whose figure counts the parent's memory before the exec. */
static double peak_mebibytes(void)
{
    double peak = NAN;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (text_starts_with(line, "VmHWM:"))
            peak = strtod(line + strlen("VmHWM:"), NULL) / 1024;
    if (status)
        fclose(status);
    return peak;
}

int main(int count, char **arguments)
{
    struct model model;
    struct buffer error = {0};
    struct synthetic cluster = {
        .model = &model, .group = {.size = 8, .per_host = 4}, .groups = 1, .channels = 1};
    struct recording_settings settings = {.path = arguments[count - 1], .keep = 32 << 20};
    struct recorder recorder = {.history.budget = 16 << 20,
                                .recording = recording_open(&settings, &error)};
    synthetic_start(&cluster);
    for (int second = 1; second <= 7 * DAY; second++) {
        if (second % RUN == 0)
            synthetic_restart_job(&cluster);
        cluster.group.faults[0] =
            (struct fault){second % 600 < 60 ? FAULT_LATE : FAULT_NONE, second / 600 % 8, 0, 5};
        synthetic_prepare(&cluster);
        synthetic_deliver(&cluster);
        recorder_note(&recorder, &model);
        if (second % 200 == 0)
            recording_wait(recorder.recording);
        if (second == DAY || second == 7 * DAY)
            printf("%.1f\n", peak_mebibytes());
    }
    printf("%d\n", model.job_count);
    synthetic_free(&cluster);
    return recorder_close(&recorder, &error) ? 0 : puts(error.data);
}
