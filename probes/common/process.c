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
    char path[32] = "/proc/self/stat", text[1024];
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    return read_small_file(path, text, sizeof text) && process_parse_stat(text, stat);
}

bool process_parse_stat(const char *text, struct process_stat *stat)
{
    enum {
        PARENT = 4,
        FLAGS = 9,
        USER_TICKS = 14,
        SYSTEM_TICKS,
        START = 22,
        RESIDENT = 24,
        LAST_CPU = 39
    };
    enum { FORK_WITHOUT_EXEC = 0x40, KERNEL_THREAD = 0x200000 };
    /* The command's name may hold spaces and brackets, so count from the last bracket. */
    const char *at = strrchr(text, ')');
    if (!at || strlen(at) < 3)
        return false;
    uint64_t fields[LAST_CPU + 1] = {0};
    const char *name = text + strcspn(text, "(") + 1, *digit = at + 3;
    for (int field = PARENT; field <= LAST_CPU && *digit; field++)
        for (digit++; *digit && *digit != ' '; digit++)
            fields[field] = fields[field] * 10 + (uint64_t)(*digit - '0');
    *stat = (struct process_stat){.state = at[2],
                                  .start = fields[START],
                                  .parent = (pid_t)fields[PARENT],
                                  .is_kernel = fields[FLAGS] & KERNEL_THREAD,
                                  .is_fork = fields[FLAGS] & FORK_WITHOUT_EXEC,
                                  .ticks = fields[USER_TICKS] + fields[SYSTEM_TICKS],
                                  .resident_pages = fields[RESIDENT],
                                  .last_cpu = (int)fields[LAST_CPU]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(at - name), name);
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
