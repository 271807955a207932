#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/monitor.h"
#include "tui/report/output.h"

/* Returns false where it is time to end instead. */
static bool wait_for_report(struct monitor *monitor, struct output *output, bool repeats, int *code)
{
    while (!interrupted() && !cluster_has_finished(monitor->cluster)) {
        monitor_step(monitor);
        if (repeats && output_is_closed(output))
            return false;
        if (interrupts_take_hangup() && !output_reopen(output)) {
            *code = EXIT_BAD_INPUT;
            return false;
        }
    }
    if (interrupted() && !repeats)
        strings_add(&monitor->model.gaps, "interrupted before --duration was over");
    return !interrupted() || !repeats;
}

static int code_of(const struct model *model)
{
    struct strings unseen = diagnosis_unseen(model);
    int code = exit_code_of(diagnosis_status(model, &unseen));
    strings_free(&unseen);
    return code;
}

static int keep_reporting(struct monitor *monitor, struct output *output,
                          const struct options *options)
{
    int64_t changes = 0;
    bool repeats = options->repeat.every > 0;
    for (int64_t periods = 1;; periods++) {
        int code = EXIT_NOTHING_FOUND;
        if (!wait_for_report(monitor, output, repeats, &code))
            return code;
        bool is_due = !options->repeat.only_changes || monitor->alerts.changes != changes;
        changes = monitor->alerts.changes;
        code = is_due ? output_report(output, &monitor->model, NULL) : code_of(&monitor->model);
        if (!repeats || periods == options->repeat.count || code == EXIT_BAD_INPUT)
            return code;
        cluster_finish_again(monitor->cluster, options->repeat.every);
    }
}

int report_on_cluster(struct options *options, int64_t default_duration)
{
    int64_t *every = &options->repeat.every;
    int64_t duration = options->duration ? options->duration
                       : *every          ? MIN(default_duration, *every)
                                         : default_duration;
    if (!*every && (options->repeat.count || options->repeat.only_changes))
        *every = options->repeat.only_changes ? options->model.interval : duration;
    if (options->repeat.only_changes && formats[options->format]->shows_liveness)
        return complain("with --changes, Prometheus could not tell a healthy job from a dead "
                        "monitor: leave it out");
    /* A finding must last for a few samples, and a run that repeats has the time. */
    options->model.interval = MIN(options->model.interval, *every ? *every : duration / 4);
    struct monitor monitor;
    struct output output;
    int code = EXIT_BAD_INPUT;
    if (output_open(&output, options) &&
        monitor_open(&monitor, options, *every ? INT64_MAX : duration)) {
        if (*every && output.path)
            interrupts_keep_hangups();
        cluster_finish_after(monitor.cluster, duration);
        monitor_settle(&monitor, INT64_MAX);
        code = monitor_close(&monitor, keep_reporting(&monitor, &output, options));
    }
    output_close(&output);
    return code;
}

static int run_snapshot(struct options *options)
{
    return report_on_cluster(options, 5 * SECOND);
}

const struct command snapshot_command = {
    .name = "snapshot",
    .bit = FOR_SNAPSHOT,
    .operands = "[HOST...]",
    .summary = "watch for a few seconds and print a report",
    .example = "snapshot 'node[01-16]' --every 1m --format json --output job.jsonl",
    .page = "ranktop-unattended",
    .run = run_snapshot,
};
