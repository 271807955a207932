#include "tui/commands/monitor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "remote/ssh/secrets.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/prompt.h"
#include "tui/report/report.h"

#define ASKING_TIME (3 * SECOND)

static int64_t prompted_at;

static bool ask(const char *prompt, char *answer, size_t size)
{
    bool answered = !interrupted() && prompt_for_secret(prompt, answer, size);
    prompted_at = clock_now();
    return answered;
}

/* The screen cannot ask for a password, so it waits a little for the logins that might. */
static void let_logins_ask(struct cluster *cluster)
{
    prompted_at = clock_now();
    do
        cluster_step(cluster);
    while (!interrupted() && cluster_is_logging_in(cluster) &&
           clock_now() - prompted_at < ASKING_TIME);
    secrets_stop_asking();
}

static void wait_until_settled(struct cluster *cluster)
{
    while (!interrupted() && !cluster_has_settled(cluster))
        cluster_step(cluster);
    secrets_stop_asking();
}

static void note_diagnosis(void *context, struct model *model)
{
    struct monitor *monitor = context;
    const char *problem = recording_problem(monitor->chronicle.recording);
    if (problem)
        strings_add_once(&model->gaps, problem);
    /* A followed log concludes for each of its windows, at any time. */
    if (!model->settings.ignores_jobs && cluster_is_diagnosing(monitor->cluster))
        chronicle_note(&monitor->chronicle, model);
}

/* A snapshot needs a few costly readings to see counters grow. */
static bool monitor_open(struct monitor *monitor, struct options *options, int64_t duration)
{
    if (!options->model.device_interval)
        options->model.device_interval = MIN(5 * SECOND, duration / 5);
    struct buffer error = {0};
    *monitor = (struct monitor){0};
    options->cluster.roster.lists = options->operands;
    model_init(&monitor->model, &options->model);
    if (options->recording.keep && !options->recording.path)
        buffer_printf(&error, "--keep rotates a recording: add --record FILE");
    else
        monitor->cluster = cluster_open(&monitor->model, &options->cluster, &error);
    interrupts_catch();
    if (monitor->cluster && options->recording.path)
        monitor->chronicle.recording = recording_open(&options->recording, &error);
    if (error.length) {
        if (monitor->cluster)
            monitor_close(monitor, 0);
        complain("%s", error.data);
        buffer_free(&error);
        return false;
    }
    monitor->model.concluded = note_diagnosis;
    monitor->model.context = monitor;
    if (prompt_is_possible())
        secrets_open(ask);
    return true;
}

int monitor_close(struct monitor *monitor, int code)
{
    struct buffer error = {0};
    if (monitor->model.settings.ignores_jobs) /* its verdicts came after its last diagnosis */
        chronicle_note(&monitor->chronicle, &monitor->model);
    cluster_close(monitor->cluster);
    if (!chronicle_close(&monitor->chronicle, &error))
        code = complain("%s", error.data);
    buffer_free(&error);
    model_free(&monitor->model);
    return code;
}

void monitor_wait_for_tasks(struct monitor *monitor, int64_t patience)
{
    for (int64_t deadline = clock_now() + patience;
         !interrupted() && cluster_tasks_running(monitor->cluster) && clock_now() < deadline;)
        cluster_step(monitor->cluster);
}

bool monitor_inspect(struct monitor *monitor, struct options *options)
{
    options->cluster.no_ping = options->model.ignores_jobs = true;
    options->model.device_interval = 24 * 3600 * SECOND; /* once */
    options->model.interval = 100 * MILLISECOND;
    if (!monitor_open(monitor, options, 0))
        return false;
    wait_until_settled(monitor->cluster);
    for (int host = 0; host < monitor->model.host_count; host++)
        cluster_start_task(monitor->cluster, host, TASK_INSPECT, NULL);
    monitor_wait_for_tasks(monitor, 45 * SECOND);
    /* The processes on the devices are looked up in the sample after the devices were read. */
    for (int samples = 0; !interrupted() && samples < 3;)
        samples += cluster_step(monitor->cluster);
    monitor->model.settings.interval = SECOND;
    return true;
}

bool monitor_can_use_screen(const struct options *options)
{
    return screen_is_possible() && !options->duration && !options->output &&
           options->format == FORMAT_TEXT;
}

int monitor_on_screen(struct options *options, const struct screen_extension *extension)
{
    struct monitor monitor;
    if (!monitor_open(&monitor, options, INT64_MAX))
        return EXIT_BAD_INPUT;
    monitor.chronicle.history.budget = (size_t)options->memory;
    let_logins_ask(monitor.cluster);
    struct screen *screen =
        screen_open(&monitor.model, &monitor.chronicle.history, options->theme, extension);
    while (screen && !interrupted() && screen_update(screen, cluster_step(monitor.cluster)))
        continue;
    int code = screen ? EXIT_NOTHING_FOUND : EXIT_BAD_INPUT;
    if (screen)
        screen_close(screen);
    return monitor_close(&monitor, code);
}

int monitor_for_report(struct options *options, int64_t default_duration)
{
    int64_t duration = options->duration ? options->duration : default_duration;
    options->model.interval = MIN(options->model.interval, duration / 4); /* findings must last */
    struct monitor monitor;
    FILE *out = report_open(options);
    if (!out)
        return EXIT_BAD_INPUT;
    if (!monitor_open(&monitor, options, duration)) {
        fclose(out);
        return EXIT_BAD_INPUT;
    }
    cluster_finish_after(monitor.cluster, duration);
    wait_until_settled(monitor.cluster);
    while (!interrupted() && !cluster_has_finished(monitor.cluster))
        cluster_step(monitor.cluster);
    if (interrupted())
        strings_add(&monitor.model.gaps, "interrupted before --duration was over");
    int code = report_write(out, &monitor.model, options);
    return monitor_close(&monitor, code);
}

static int run_snapshot(struct options *options)
{
    return monitor_for_report(options, 5 * SECOND);
}

static int run_watch(struct options *options)
{
    return monitor_can_use_screen(options) ? monitor_on_screen(options, NULL)
                                           : run_snapshot(options);
}

const struct command watch_command = {
    .name = "",
    .bit = FOR_WATCH,
    .operands = "[HOST...]",
    .summary = "the live screen; a snapshot without a terminal",
    .run = run_watch,
};

const struct command snapshot_command = {
    .name = "snapshot",
    .bit = FOR_SNAPSHOT,
    .operands = "[HOST...]",
    .summary = "watch for a few seconds and print a report",
    .run = run_snapshot,
};
