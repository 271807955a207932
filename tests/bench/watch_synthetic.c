/*
 * watch_synthetic GROUPS SIZE is the live screen on a simulated cluster, with a slow rank and link.
 * With several groups it has collectives and ping too. It exits with 0 if both were named.
 */
#include <locale.h>
#include <stdlib.h>

#include "probes/common/clock.h"
#include "remote/history/recorder.h"
#include "tests/support/synthetic.h"
#include "tui/screen/screen.h"

static bool is_open = true;

static void attend(void *screen)
{
    loop_take_nudge();
    loop_wait(0);
    is_open = screen_update(screen, false);
}

int main(int count, char **arguments)
{
    setlocale(LC_CTYPE, "");
    if (count != 3)
        return 2;
    int groups = (int)strtol(arguments[1], NULL, 10), size = (int)strtol(arguments[2], NULL, 10);
    struct model model;
    struct recorder recorder = {.history.budget = 256 << 20};
    struct synthetic cluster = {
        .model = &model,
        .groups = groups,
        .channels = 1,
        .variants = 3,
        .group = {size, 8, {{FAULT_LATE, size / 3, 0, 5}, {FAULT_LINK, size - 2, 9, 6}}},
        .has_collectives = groups > 1,
        .has_pings = groups > 1,
        .has_stacks = true,
        .between = attend};
    synthetic_start(&cluster);
    struct screen *screen = cluster.context =
        screen_open(&model, &recorder.history, "default", NULL);
    for (int64_t next = clock_now(); screen && is_open; next = MAX(next + SECOND, clock_now())) {
        synthetic_prepare(&cluster);
        synthetic_deliver(&cluster);
        recorder_note(&recorder, &model);
        for (is_open = screen_update(screen, true); is_open && clock_now() < next + SECOND;
             attend(screen))
            loop_wait(next + SECOND);
    }
    if (screen)
        screen_close(screen);
    return !fault_is_named(&model.diagnosis->findings, &cluster.group, &cluster.group.faults[0]) ||
           !fault_is_named(&model.diagnosis->findings, &cluster.group, &cluster.group.faults[1]);
}
