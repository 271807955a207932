/*
 * The probe: reads the console's records on standard input and answers on standard output.
 * It samples only when asked, so all hosts' windows line up without comparing clocks, and a
 * console that stops reading cannot make it grow.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "probes/node/load/load.h"
#include "probes/node/logs.h"
#include "probes/node/ping/ping.h"
#include "probes/node/rdma/echo.h"
#include "probes/node/stacks/sampler.h"
#include "probes/node/step_relay.h"
#include "probes/node/tasks/tasks.h"

enum { BACKLOG_BYTES = 8 << 20 };

static const struct collector *const collectors[] = {&host_collector, &rank_collector,
                                                     &log_collector};

static struct worker *const workers[] = {&device_worker, &process_worker, &stack_worker,
                                         &echo_worker, &load_worker};

/* The first sample's end waits a little for the workers, so that a short snapshot is whole. */
#define FIRST_SAMPLE_PATIENCE (2 * SECOND)
#define STACKS_PATIENCE (100 * MILLISECOND) /* and every end for the stacks' counts */
static int64_t sample_due = INT64_MAX;
static bool is_first_sample = true;

static void send_hello(struct probe *probe)
{
    /* Two host names with the same kernel and network namespace are one machine. */
    char boot[64] = "", network[64] = "", machine[256];
    struct utsname system = {0};
    uname(&system);
    read_small_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    if (readlink("/proc/self/ns/net", network, sizeof network - 1) < 0)
        text_copy(network, sizeof network, system.nodename);
    snprintf(machine, sizeof machine, "%s %s", text_trim(boot), network);

    buffer_append(&probe->out, RECORD_GREETING, RECORD_GREETING_BYTES);
    buffer_put_string(&probe->payload, machine);
    buffer_put_string(&probe->payload, system.nodename);
    buffer_put_string(&probe->payload, system.machine);
    probe_send(probe, RECORD_HELLO);
}

static void watch_parts(struct cursor *settings)
{
    int64_t period = cursor_time(settings);
    bool with_devices = cursor_uint(settings);
    board->finds_ranks = cursor_uint(settings);
    process_worker.costly_period = period;
    device_worker.costly_period = with_devices ? period : 0;
}

static void take_sample(struct probe *probe)
{
    if (sample_due != INT64_MAX) /* each request gets its answer */
        probe_send(probe, RECORD_SAMPLE_END);
    for (size_t i = 0; i < COUNT_OF(collectors); i++)
        collectors[i]->sample(probe);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        worker_ask(workers[i], probe);
    sample_due = clock_now() + (is_first_sample ? FIRST_SAMPLE_PATIENCE : STACKS_PATIENCE);
}

static void end_sample(struct probe *probe)
{
    bool is_busy = stack_worker.is_busy ||
                   (is_first_sample &&
                    (device_worker.is_busy || process_worker.is_busy || echo_worker.is_busy));
    if (sample_due == INT64_MAX || (is_busy && clock_now() < sample_due))
        return;
    for (size_t i = 0; is_first_sample && i < COUNT_OF(workers); i++)
        if (workers[i]->is_busy)
            worker_tell(workers[i], probe, "is slow or hangs");
    sample_due = INT64_MAX;
    is_first_sample = false;
    probe_send(probe, RECORD_SAMPLE_END);
}

/* No measurement rests on the time of day, but the host's own logs and the job's timers do. */
static void notice_clock_jump(struct probe *probe)
{
    static int64_t last_offset, told_until;
    int64_t now = clock_now(), offset = clock_read(CLOCK_REALTIME) - now;
    int64_t jump = last_offset ? offset - last_offset : 0;
    last_offset = offset;
    /* The probe may have been stopped between its two readings. */
    if (clock_now() - now > SECOND / 10) {
        last_offset = 0;
    } else if (llabs(jump) > SECOND) {
        char text[96];
        snprintf(text, sizeof text,
                 "its clock jumped by %+lld s, which moves the times in its logs",
                 (long long)((jump + (jump > 0 ? SECOND : -SECOND) / 2) / SECOND));
        probe_notice(probe, NOTICE_CLOCK, text);
        told_until = now + 15 * SECOND;
    } else if (told_until && now > told_until) {
        probe_notice(probe, NOTICE_CLOCK, "");
    }
}

static void obey(struct probe *probe, struct record *record)
{
    if (probe->out.length > BACKLOG_BYTES && record->type != RECORD_FOLLOW_LOG)
        return;
    switch (record->type) {
    case RECORD_HEARTBEAT:
        notice_clock_jump(probe);
        probe_send(probe, RECORD_HEARTBEAT);
        break;
    case RECORD_SETTINGS:
        ping_configure(probe, &record->payload);
        break;
    case RECORD_PING_TARGETS:
        ping_start(probe, &record->payload);
        break;
    case RECORD_WATCH_RDMA:
        echo_configure(&record->payload);
        break;
    case RECORD_RDMA_TARGETS:
        worker_pass(&echo_worker, &record->payload);
        break;
    case RECORD_LOAD:
        load_request(&record->payload);
        break;
    case RECORD_FOLLOW_LOG:
        logs_follow(&record->payload);
        break;
    case RECORD_WATCH_PARTS:
        watch_parts(&record->payload);
        break;
    case RECORD_WATCH_STACKS:
        sampler_configure(&record->payload);
        break;
    case RECORD_TASK:
        tasks_request(&record->payload);
        break;
    case RECORD_SAMPLE:
        take_sample(probe);
        break;
    default:
        break;
    }
}

/* Returns false once the console has gone or makes no sense. */
static bool read_console(struct probe *probe)
{
    static struct buffer in;
    static bool greeted;
    char bytes[4096];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    buffer_append(&in, bytes, (size_t)got);
    if (!greeted) {
        if (in.length < RECORD_GREETING_BYTES)
            return true;
        if (memcmp(in.data, RECORD_GREETING, RECORD_GREETING_BYTES) != 0)
            return false;
        buffer_consume(&in, RECORD_GREETING_BYTES);
        greeted = true;
    }
    struct cursor stream = cursor_over(in.data, in.length);
    struct record record;
    enum record_status status;
    while ((status = record_next(&stream, &record)) == RECORD_READ)
        obey(probe, &record);
    buffer_consume(&in, in.length - cursor_left(&stream));
    return status == RECORD_INCOMPLETE;
}

static bool write_console(struct probe *probe)
{
    ssize_t sent = probe->out.length ? write(STDOUT_FILENO, probe->out.data, probe->out.length) : 0;
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR;
    buffer_consume(&probe->out, (size_t)sent);
    return true;
}

static void settle_in(void)
{
    prctl(PR_SET_NAME, "ranktop-probe"); /* it was started through /proc/self/fd */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
    fcntl(STDOUT_FILENO, F_SETFL, fcntl(STDOUT_FILENO, F_GETFL) | O_NONBLOCK);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; /* a descriptor for each counter file */
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* Its arguments are the login's SSH_CONNECTION and, in a Slurm step, its task's number. */
int main(int count, char **arguments)
{
    static struct probe probe;
    int task;
    settle_in();
    if (count > 1)
        setenv("SSH_CONNECTION", arguments[1], 1);
    if (count > 2 && !(text_to_int(arguments[2], 0, INT32_MAX, &task) && step_relay_start(task)))
        return 1;
    if (!board_open())
        return 1;
    send_hello(&probe);
    notice_clock_jump(&probe);
    /* An alarm, not a poll timeout, so that it also ends a probe that is stuck in a call. */
    alarm(HEARTBEAT_DEADLINE / SECOND);
    while (write_console(&probe)) {
        /* A task's files are taken no faster than the console takes them. */
        bool holds_task_back = probe.out.length > BACKLOG_BYTES / 32;
        task_worker.heard_at = holds_task_back ? clock_now() : task_worker.heard_at;
        struct pollfd watched[4 + COUNT_OF(workers)] = {
            {.fd = STDIN_FILENO, .events = POLLIN},
            {.fd = ping_socket(), .events = POLLIN},
            {.fd = probe.out.length ? STDOUT_FILENO : -1, .events = POLLOUT},
            {.fd = task_worker.socket && !holds_task_back ? task_worker.socket : -1,
             .events = POLLIN},
        };
        for (size_t i = 0; i < COUNT_OF(workers); i++)
            watched[4 + i] =
                (struct pollfd){workers[i]->socket ? workers[i]->socket : -1, POLLIN, 0};
        int64_t deadline = ping_deadline();
        poll(watched, COUNT_OF(watched), clock_milliseconds_until(MIN(deadline, sample_due)));
        for (size_t i = 0; i < COUNT_OF(workers); i++)
            if (watched[4 + i].revents)
                worker_receive(workers[i], &probe);
        if (watched[3].revents)
            worker_receive(&task_worker, &probe);
        if (watched[1].revents)
            ping_receive();
        if (watched[0].revents) {
            if (!read_console(&probe))
                break;
            alarm(HEARTBEAT_DEADLINE / SECOND);
        }
        ping_advance(&probe);
        end_sample(&probe);
        tasks_advance(&probe);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        if (workers[i]->pid)
            kill(-workers[i]->pid, SIGKILL);
    return 0;
}
