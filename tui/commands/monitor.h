/* What the live commands share: a model that a cluster feeds, with its history and alerts. */
#pragma once

#include "remote/history/recorder.h"
#include "tui/alerts/alerts.h"
#include "tui/screen/screen.h"

struct monitor {
    struct model model;
    struct cluster *cluster;
    struct recorder recorder;
    struct alerts alerts;
    bool is_recording_for_long; /* and not for a bundle, which is inspected anyway */
    int inspected_life;         /* the newest whose set-up has been asked for */
};

/* Complains and returns false for bad options. `duration` is how long it has for a first report. */
bool monitor_open(struct monitor *monitor, struct options *options, int64_t duration);
bool monitor_step(struct monitor *monitor); /* as cluster_step */
void monitor_settle(struct monitor *monitor,
                    int64_t deadline); /* until each host has answered or failed */
void monitor_let_logins_ask(struct monitor *monitor);
/* Opens it, and reads how each host is set up. */
bool monitor_inspect(struct monitor *monitor, struct options *options);
void monitor_wait_for_tasks(struct monitor *monitor, int64_t patience); /* or for an interrupt */
int monitor_close(struct monitor *monitor,
                  int code); /* gives `code`, unless the recording failed */

/* watch.c: the screen where there is a terminal and no option asks for a report. `extension` may be
 * NULL. */
int watch_or_report(struct options *options, const struct screen_extension *extension,
                    int64_t default_duration);
/* snapshot.c */
int report_on_cluster(struct options *options, int64_t default_duration);
