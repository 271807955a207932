/*
 * Learns when and how a job's processes end, without being their parent. A pidfd (Linux 5.3) wakes
 * us at once. The status is then in /proc until the parent has collected it, and from Linux 6.15
 * also after that.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/node/numbers.h"
#include "probes/node/processes/environment.h"
#include "probes/node/processes/processes.h"

enum { CALL_PIDFD_OPEN = 434, MOST_FOLLOWED = 512, FIELD_STATE = 3, FIELD_EXIT_CODE = 52 };

/* The first version of the kernel's struct pidfd_info. */
struct pidfd_report {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
};

#define PIDFD_GET_REPORT _IOWR(0xFF, 11, struct pidfd_report)
enum { REPORT_HAS_STATUS = 1 << 3 };

/* The first place is the probe's socket's. */
static struct pollfd watched[1 + MOST_FOLLOWED];
static pid_t pids[1 + MOST_FOLLOWED];
static int count = 1;
static double known_kills = NAN, latest_kills = NAN;

static double count_oom_kills(void)
{
    char text[8192];
    return read_small_file("/proc/vmstat", text, sizeof text) ? number_after(text, "\noom_kill ")
                                                              : NAN;
}

void endings_follow(pid_t pid)
{
    for (int i = 1; i < count; i++)
        if (pids[i] == pid)
            return;
    int fd = count <= MOST_FOLLOWED ? (int)syscall(CALL_PIDFD_OPEN, pid, 0) : -1;
    if (fd < 0)
        return;
    watched[count] = (struct pollfd){.fd = fd, .events = POLLIN};
    pids[count++] = pid;
    if (isnan(known_kills))
        endings_note_kills();
}

/* The kernel counts a kill when it begins, and a large process takes seconds to go. */
void endings_note_kills(void)
{
    double now = count > 1 ? count_oom_kills() : NAN;
    known_kills = isnan(latest_kills) ? now : latest_kills;
    latest_kills = now;
}

/* /proc shows 0 in place of the status of another user's process. */
static int status_of_zombie(pid_t pid)
{
    struct buffer text = {0}, own = {0};
    const char *at =
        process_read_file(pid, "stat", &text, 1024) && text.length ? strrchr(text.data, ')') : NULL;
    bool is_zombie = at && strncmp(at, ") Z", 3) == 0;
    for (int field = FIELD_STATE; at && field <= FIELD_EXIT_CODE; field++)
        at = strchr(at + 1, ' ');
    int status = is_zombie && at ? (int)strtol(at, NULL, 10) : -1;
    if (!status && geteuid() && process_read_file(pid, "status", &own, 1024) &&
        number_after(buffer_text(&own), "\nUid:") != geteuid())
        status = -1;
    buffer_free(&text);
    buffer_free(&own);
    return status;
}

static void report_ending(struct probe *probe, pid_t pid, int fd)
{
    struct pidfd_report report = {.mask = REPORT_HAS_STATUS};
    int status = status_of_zombie(pid);
    if (status < 0 && ioctl(fd, PIDFD_GET_REPORT, &report) == 0 && report.mask & REPORT_HAS_STATUS)
        status = report.status;
    buffer_put_uint(&probe->payload, (uint64_t)pid);
    buffer_put_uint(&probe->payload, status < 0 ? 0 : (uint64_t)(status & 0xffff) + 1);
    buffer_put_uint(&probe->payload, status == SIGKILL && count_oom_kills() > known_kills);
    probe_send(probe, RECORD_PROCESS_END);
}

void endings_await(int socket)
{
    static struct probe probe;
    probe.worker_socket = socket;
    watched[0] = (struct pollfd){.fd = socket, .events = POLLIN};
    while (poll(watched, (nfds_t)count, -1) > 0) {
        for (int i = count - 1; i > 0; i--) {
            if (!watched[i].revents)
                continue;
            report_ending(&probe, pids[i], watched[i].fd);
            close(watched[i].fd);
            watched[i] = watched[--count];
            pids[i] = pids[count];
        }
        if (watched[0].revents)
            return;
    }
}
