#include "tui/commands/monitor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "remote/ssh/secrets.h"

#include "tui/commands/interrupts.h"
#include "tui/commands/prompt.h"

#define ASKING_TIME (3 * SECOND)

static int64_t prompted_at;

static bool ask(const char *prompt, char *answer, size_t size)
{
    bool answered = !interrupted() && prompt_for_secret(prompt, answer, size);
    prompted_at = clock_now();
    return answered;
}

/* The screen cannot ask for a password, so it waits a little for the logins that might. */
void monitor_let_logins_ask(struct monitor *monitor)
{
    struct cluster *cluster = monitor->cluster;
    prompted_at = clock_now();
    do
        cluster_step(cluster);
    while (!interrupted() && cluster_is_logging_in(cluster) &&
           clock_now() - prompted_at < ASKING_TIME);
    secrets_stop_asking();
}

/* So that `compare` can tell what else differs between two recordings. One host speaks for all. */
static void ask_for_set_ups(struct monitor *monitor)
{
    for (int i = 0; i < monitor->model.life_count && !cluster_tasks_running(monitor->cluster);
         i++) {
        const struct life *life = monitor->model.lives[i];
        if (life->id <= monitor->inspected_life || !life_attempt(life) ||
            !life_attempt(life)->progress_at || !life_first_rank(life))
            continue;
        monitor->inspected_life = life->id;
        cluster_start_task(monitor->cluster, life_first_rank(life)->host, TASK_INSPECT, NULL);
    }
}

bool monitor_step(struct monitor *monitor)
{
    bool has_diagnosed = cluster_step(monitor->cluster);
    if (has_diagnosed && monitor->is_recording_for_long)
        ask_for_set_ups(monitor);
    alerts_service(&monitor->alerts, &monitor->model);
    return has_diagnosed;
}

void monitor_settle(struct monitor *monitor, int64_t deadline)
{
    while (!interrupted() && !cluster_has_settled(monitor->cluster) && clock_now() < deadline)
        monitor_step(monitor);
    secrets_stop_asking();
}

static void note_diagnosis(void *context, struct model *model)
{
    struct monitor *monitor = context;
    const char *problem = recording_problem(monitor->recorder.recording);
    if (problem)
        strings_add_once(&model->outages, problem);
    /* A followed log concludes for each of its windows, at any time, and a recording needs all. */
    bool is_sample = cluster_is_diagnosing(monitor->cluster);
    if (is_sample || monitor->recorder.recording)
        recorder_note(&monitor->recorder, model);
    if (is_sample)
        alerts_note(&monitor->alerts, model);
}

/* A snapshot needs a few costly readings to see counters grow. */
bool monitor_open(struct monitor *monitor, struct options *options, int64_t duration)
{
    if (!options->model.device_interval)
        options->model.device_interval = MIN(5 * SECOND, duration / 5);
    if (!options->model.hang_after)
        options->model.hang_after = 60 * SECOND;
    struct buffer error = {0};
    *monitor = (struct monitor){0};
    options->cluster.roster.lists = options->operands;
    engine_open(&monitor->model, &options->model);
    if (options->recording.keep && !options->recording.path)
        buffer_printf(&error, "--keep rotates a recording: add --record FILE");
    else if (alerts_open(&monitor->alerts, options,
                         duration == INT64_MAX && !options->model.starts_job, &error))
        monitor->cluster = cluster_open(&monitor->model, &options->cluster, &error);
    interrupts_catch();
    if (monitor->cluster && options->recording.path)
        monitor->recorder.recording = recording_open(&options->recording, &error);
    if (error.length) {
        if (monitor->cluster) {
            monitor_close(monitor, 0);
        } else {
            alerts_close(&monitor->alerts, &monitor->model, 0);
            engine_close(&monitor->model);
        }
        complain("%s", error.data);
        buffer_free(&error);
        return false;
    }
    monitor->model.diagnosis->concluded = note_diagnosis;
    monitor->model.diagnosis->context = monitor;
    monitor->is_recording_for_long = options->recording.path && !options->model.ignores_jobs;
    if (prompt_is_possible())
        secrets_open(ask);
    return true;
}

int monitor_close(struct monitor *monitor, int code)
{
    struct buffer error = {0};
    cluster_close(monitor->cluster);
    alerts_close(&monitor->alerts, &monitor->model, (interrupted() ? 2 : 12) * SECOND);
    if (!recorder_close(&monitor->recorder, &error))
        code = complain("%s", error.data);
    buffer_free(&error);
    engine_close(&monitor->model);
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
    options->cluster.no_ping = options->cluster.no_stacks = options->model.ignores_jobs = true;
    options->model.device_interval = 24 * 3600 * SECOND; /* once */
    options->model.interval = 100 * MILLISECOND;
    if (!monitor_open(monitor, options, 0))
        return false;
    monitor_settle(monitor, INT64_MAX);
    for (int host = 0; host < monitor->model.host_count; host++)
        cluster_start_task(monitor->cluster, host, TASK_INSPECT, NULL);
    monitor_wait_for_tasks(monitor, 45 * SECOND);
    /* The processes on the devices are looked up in the sample after the devices were read. */
    for (int samples = 0; !interrupted() && samples < 3;)
        samples += cluster_step(monitor->cluster);
    monitor->model.settings.interval = SECOND;
    return true;
}
