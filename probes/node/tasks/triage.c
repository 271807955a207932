/* One deep look at a host and its ranks. What is likeliest to hang comes last. */
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/identity.h"
#include "probes/common/process.h"
#include "probes/node/processes/environment.h"
#include "probes/node/tasks/tasks.h"

#define WATCH (4 * SECOND)
enum { MOST_RANKS = 256 };

/* How often its main thread has gone to sleep, which a thread that is stuck or spins never does. */
static int64_t count_sleeps(pid_t pid)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    struct buffer status = {0};
    process_read_file(pid, "status", &status, 1 << 16);
    const char *at = strstr(buffer_text(&status), key);
    int64_t count = at ? strtoll(at + strlen(key), NULL, 10) : -1;
    buffer_free(&status);
    return count;
}

static void send_state(struct probe *probe, pid_t pid, int64_t sleeps_before)
{
    struct buffer place = {0};
    struct process_stat stat;
    int64_t sleeps = count_sleeps(pid);
    if (sleeps < 0 || sleeps_before < 0 || !process_read_stat(pid, &stat))
        return;
    process_read_file(pid, "wchan", &place, 64);
    fact_send(probe, pid, "wakings", "%" PRId64, sleeps - sleeps_before);
    fact_send(probe, pid, "blocked in", "%.64s",
              stat.state == 'R'  ? "running"
              : place.length > 1 ? place.data
                                 : "unknown");
    buffer_free(&place);
}

/* Returns whether it has. A dump from before the process began is another run's. */
static bool send_dump(struct probe *probe, pid_t pid, int rank, const char *folder,
                      const char *prefix)
{
    char name[PATH_MAX];
    struct stat status;
    struct process_stat stat;
    snprintf(name, sizeof name, "%s%s%d", folder ? folder : "", prefix ? prefix : "", rank);
    int fd = folder && prefix ? process_open(pid, name, &status) : -1;
    if (fd < 0)
        return false;
    int64_t booted = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)) / SECOND;
    if (status.st_size > LIMIT_RECORD_BYTES || !process_read_stat(pid, &stat) ||
        status.st_mtime + 1 < booted + (int64_t)stat.start / sysconf(_SC_CLK_TCK)) {
        close(fd);
        return false;
    }
    snprintf(name, sizeof name, "dump_%d", rank);
    file_send(probe, fd, name);
    return true;
}

static void look_for_dump(struct probe *probe, pid_t pid, int rank)
{
    struct environment environment = environment_read(pid);
    const char *home = identity_variable(environment.variables, "HOME");
    const char *places[][2] = {
        {"", identity_variable(environment.variables, "TORCH_FR_DUMP_TEMP_FILE")},
        {"", identity_variable(environment.variables, "TORCH_NCCL_DEBUG_INFO_TEMP_FILE")},
        {home, "/.cache/torch/comm_lib_trace_rank_"},
        {home, "/.cache/torch/nccl_trace_rank_"},
        {"/tmp", "/nccl_trace_rank_"}};
    for (size_t i = 0;
         i < COUNT_OF(places) && !send_dump(probe, pid, rank, places[i][0], places[i][1]);)
        i++;
    environment_free(&environment);
}

static void send_disk(struct probe *probe, const char *label, const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) == 0 && disk.f_blocks && !(disk.f_flag & ST_RDONLY))
        fact_send(probe, 0, "disk", "%s|%.0f|%.0f", label,
                  (double)disk.f_bavail * (double)disk.f_frsize,
                  (double)disk.f_blocks * (double)disk.f_frsize);
}

void triage_task(struct probe *probe, struct cursor *request)
{
    pid_t pids[MOST_RANKS];
    int ranks[MOST_RANKS];
    int64_t sleeps[MOST_RANKS], until = clock_now() + WATCH;
    bool with_stacks = cursor_uint(request);
    int count = cursor_up_to(request, MOST_RANKS);
    for (int i = 0; i < count; i++) {
        pids[i] = cursor_up_to(request, INT32_MAX);
        ranks[i] = cursor_up_to(request, LIMIT_RANKS);
        sleeps[i] = count_sleeps(pids[i]);
    }
    send_kernel_messages(probe);
    while (count && clock_now() < until)
        poll(NULL, 0, clock_milliseconds_until(until));
    for (int i = 0; i < count; i++)
        send_state(probe, pids[i], sleeps[i]);
    if (with_stacks)
        send_stacks(probe, pids, count);
    send_disk(probe, "/dev/shm", "/dev/shm");
    send_disk(probe, "/tmp", "/tmp");
    inspect_task(probe, request);
    for (int i = 0; i < count; i++)
        look_for_dump(probe, pids[i], ranks[i]);
    char path[64];
    for (int place = 0; count > 0 && place < 2; place++) {
        snprintf(path, sizeof path, "/proc/%d/%s", (int)pids[0], place ? "cwd" : "root/dev/shm");
        send_disk(probe, place ? "the job's working folder" : "/dev/shm", path);
    }
    fact_send(probe, 0, "looked", "yes");
}
