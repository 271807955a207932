#include "probes/node/tasks/tasks.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"

static task *const tasks[] = {[TASK_INSPECT] = inspect_task,
                              [TASK_RANK_TABLE] = rank_table_task,
                              [TASK_FABRIC] = fabric_task,
                              [TASK_PROFILE] = profile_task,
                              [TASK_TRIAGE] = triage_task};

static struct buffer request;
static enum { IDLE, WAITING, RUNNING } state;
static int64_t asked_at;

static void run_task(struct probe *probe, bool unused)
{
    (void)unused;
    struct cursor cursor = cursor_over(request.data, request.length);
    uint64_t kind = cursor_uint(&cursor);
    if (kind < COUNT_OF(tasks) && tasks[kind])
        tasks[kind](probe, &cursor);
    else
        probe_notice(probe, NOTICE_TASK, "this probe is older than the console, and lacks a task");
}

struct worker task_worker = {
    .read = run_task, .trouble = "a request to the probe %s", .topic = NOTICE_TASK_WORKER};

void tasks_request(struct cursor *payload)
{
    struct cursor ahead = *payload;
    if (cursor_uint(&ahead) == TASK_CANCEL) {
        if (state == RUNNING && task_worker.pid)
            kill(task_worker.pid, SIGTERM);
        asked_at = 0;
    } else if (state == IDLE) {
        buffer_clear(&request);
        buffer_append(&request, payload->at, cursor_left(payload));
        state = WAITING;
        asked_at = clock_now();
    }
}

void tasks_advance(struct probe *probe)
{
    int64_t now = clock_now();
    /* Two tools on one chip fail, so a task and the device worker's tools take turns. */
    bool tools_run = device_worker.is_busy && device_worker.is_costly &&
                     now - device_worker.heard_at < 5 * SECOND;
    if (state == WAITING && (!tools_run || now - asked_at > 15 * SECOND)) {
        state = RUNNING;
        if (asked_at)
            worker_run_once(&task_worker, probe);
    }
    if (state != IDLE && device_worker.next_costly)
        device_worker.next_costly = MAX(device_worker.next_costly, now + 2 * SECOND);
    worker_enforce_deadline(&task_worker);
    if (state == RUNNING && !task_worker.is_busy) {
        if (task_worker.has_failed)
            worker_tell(&task_worker, probe, "hung or crashed");
        worker_stop(&task_worker);
        probe_send(probe, RECORD_TASK_END);
        state = IDLE;
    }
}

void fact_send(struct probe *probe, pid_t pid, const char *key, const char *format, ...)
{
    struct buffer value = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&value, format, arguments);
    va_end(arguments);
    if (value.length >= FACT_BYTES)
        value.data[FACT_BYTES - 1] = '\0';
    if (pid || value.length) {
        buffer_put_uint(&probe->payload, (uint64_t)pid);
        buffer_put_string(&probe->payload, key);
        buffer_put_string(&probe->payload, buffer_text(&value));
        probe_send(probe, RECORD_FACT);
    }
    buffer_free(&value);
}

void fact_send_of(struct probe *probe, const char *key, const char *name, const char *value)
{
    char whole[96];
    snprintf(whole, sizeof whole, "%s of %.64s", key, name);
    fact_send(probe, 0, whole, "%s", value);
}

void variable_send(struct probe *probe, pid_t pid, const char *assignment)
{
    char key[96];
    const char *value = strchr(assignment, '=');
    if (!value)
        return;
    snprintf(key, sizeof key, "$%.*s", (int)(value - assignment), assignment);
    fact_send(probe, pid, key, "%s", value + 1);
}

void file_send(struct probe *probe, int fd, const char *name)
{
    static char bytes[64 << 10];
    uint64_t offset = 0;
    for (ssize_t got; !probe->is_ending && (got = read(fd, bytes, sizeof bytes)) >= 0;
         offset += (uint64_t)got) {
        buffer_put_string(&probe->payload, name);
        buffer_put_uint(&probe->payload, offset);
        buffer_put_uint(&probe->payload, (uint64_t)got);
        buffer_append(&probe->payload, bytes, (size_t)got);
        probe_send(probe, RECORD_FILE);
        if (!got)
            break;
    }
    close(fd);
}
