#include "probes/common/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool read_small_file(const char *path, char *out, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t used = 0;
    ssize_t got = 0;
    while (used + 1 < size && (got = read(fd, out + used, size - 1 - used)) > 0)
        used += (size_t)got;
    close(fd);
    out[used] = '\0';
    return got >= 0;
}

bool process_read_stat(pid_t pid, struct process_stat *stat)
{
    enum { STATE_FIELD = 3, START_FIELD = 22 };
    char path[32] = "/proc/self/stat", text[1024];
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    /* The command's name may hold spaces and brackets, so count from the last bracket. */
    const char *at = read_small_file(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < 3)
        return false;
    stat->state = at[2];
    for (int field = STATE_FIELD; at && field <= START_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return false;
    for (stat->start = 0, at++; *at >= '0' && *at <= '9'; at++)
        stat->start = stat->start * 10 + (uint64_t)(*at - '0');
    return true;
}

bool process_writes_file(int fd, pid_t *pid, uint64_t start, char *state)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    struct process_stat stat = {0};
    *state = 0;
    if (fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) {
        if (lock.l_pid > 0 && process_read_stat(lock.l_pid, &stat)) {
            *pid = lock.l_pid;
            *state = stat.state;
        }
        return true;
    }
    if (*pid <= 0 || !process_read_stat(*pid, &stat) || stat.start != start)
        return false;
    *state = stat.state;
    return stat.state != 'Z' && stat.state != 'X';
}
