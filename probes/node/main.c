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
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "probes/node/logs.h"
#include "probes/node/ping.h"
#include "probes/node/probe.h"

enum { BACKLOG_BYTES = 8 << 20 };

static const struct collector *const collectors[] = {&host_collector, &rank_collector,
                                                     &log_collector};

void probe_send(struct probe *probe, enum record_type type)
{
    record_put(&probe->out, type, &probe->payload);
}

void probe_notice(struct probe *probe, enum notice_topic topic, const char *text)
{
    static uint64_t last[NOTICE_TOPICS];
    uint64_t hash = *text ? hash_bytes(HASH_START, text, strlen(text)) : 0;
    if (hash == last[topic])
        return;
    last[topic] = hash;
    buffer_put_uint(&probe->payload, topic);
    buffer_put_string(&probe->payload, text);
    probe_send(probe, RECORD_NOTICE);
}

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

static void obey(struct probe *probe, struct record *record)
{
    if (probe->out.length > BACKLOG_BYTES && record->type != RECORD_FOLLOW_LOG)
        return;
    switch (record->type) {
    case RECORD_HEARTBEAT:
        probe_send(probe, RECORD_HEARTBEAT);
        break;
    case RECORD_SETTINGS:
        ping_configure(probe, &record->payload);
        break;
    case RECORD_PING_TARGETS:
        ping_start(probe, &record->payload);
        break;
    case RECORD_FOLLOW_LOG:
        logs_follow(&record->payload);
        break;
    case RECORD_SAMPLE:
        for (size_t i = 0; i < COUNT_OF(collectors); i++)
            collectors[i]->sample(probe);
        probe_send(probe, RECORD_SAMPLE_END);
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

int main(void)
{
    static struct probe probe;
    settle_in();
    send_hello(&probe);
    /* An alarm, not a poll timeout, so that it also ends a probe that is stuck in a call. */
    alarm(HEARTBEAT_DEADLINE / SECOND);
    while (write_console(&probe)) {
        struct pollfd watched[] = {
            {.fd = STDIN_FILENO, .events = POLLIN},
            {.fd = ping_socket(), .events = POLLIN},
            {.fd = probe.out.length ? STDOUT_FILENO : -1, .events = POLLOUT},
        };
        poll(watched, COUNT_OF(watched), clock_milliseconds_until(ping_deadline()));
        if (watched[1].revents)
            ping_receive();
        if (watched[0].revents) {
            if (!read_console(&probe))
                break;
            alarm(HEARTBEAT_DEADLINE / SECOND);
        }
        ping_advance(&probe);
    }
    return 0;
}
