/*
 * record_synthetic FILE RANKS SECONDS CHANNELS FAULTS records a simulated job. With "r" in FAULTS a
 * rank is slow from halfway, with "l" a link is ("L": from the start), and with "e" another rank is
 * for a while before.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "remote/history/recorder.h"
#include "tests/support/synthetic.h"

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int count, char **arguments)
{
    if (count != 6)
        return 2;
    int ranks = number(arguments[2]), seconds = number(arguments[3]);
    struct model model;
    struct buffer error = {0};
    struct synthetic cluster = {.model = &model,
                                .group = {.size = ranks, .per_host = ranks < 32 ? 4 : 8},
                                .groups = 1,
                                .channels = number(arguments[4])};
    struct recorder recorder = {
        .recording = recording_open(
            &(struct recording_settings){.path = arguments[1], .overwrites = true}, &error)};
    synthetic_start(&cluster);
    for (int second = 0; second < seconds; second++) {
        struct fault *faults = cluster.group.faults;
        faults[0] = (struct fault){0};
        if (strchr(arguments[5], 'e') && second >= seconds / 6 && second < seconds / 3)
            faults[0] = (struct fault){FAULT_LATE, ranks - 3, 0, 2};
        if (strchr(arguments[5], 'r') && second >= seconds / 2)
            faults[0] = (struct fault){FAULT_LATE, ranks / 4 + 1, 0, 5};
        if (strchr(arguments[5], 'L') || (strchr(arguments[5], 'l') && second >= seconds / 2))
            faults[1] = (struct fault){FAULT_LINK, ranks * 5 / 7, ranks / 7, 6};
        synthetic_prepare(&cluster);
        synthetic_deliver(&cluster);
        recorder_note(&recorder, &model);
        recording_wait(recorder.recording);
    }
    synthetic_free(&cluster);
    return recorder_close(&recorder, &error) ? 0 : puts(error.data);
}
