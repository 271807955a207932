/* What the live commands share: watch some hosts, on the screen or for a report. */
#pragma once

#include "remote/history/chronicle.h"
#include "tui/screen/screen.h"

/* Whether there is a terminal, and no option that asks for a report instead. */
bool monitor_can_use_screen(const struct options *options);
/* Each returns the exit code. `extension` may be NULL. */
int monitor_on_screen(struct options *options, const struct screen_extension *extension);
int monitor_for_report(struct options *options, int64_t default_duration);

struct monitor {

    struct model model;
    struct cluster *cluster;
    struct chronicle chronicle;
};

/* Connects, and reads how each host is set up. Complains and returns false for bad options. */
bool monitor_inspect(struct monitor *monitor, struct options *options);
void monitor_wait_for_tasks(struct monitor *monitor, int64_t patience); /* or for an interrupt */
int monitor_close(struct monitor *monitor,
                  int code); /* gives `code`, unless the recording failed */
