#include "probes/node/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

bool file_status_at(int folder, const char *name, bool follow_link, struct stat *status)
{
    return syscall(SYS_newfstatat, folder, name, status, follow_link ? 0 : AT_SYMLINK_NOFOLLOW) ==
           0;
}

bool file_status(int fd, struct stat *status)
{
    return syscall(SYS_newfstatat, fd, "", status, AT_EMPTY_PATH) == 0;
}

int file_open_regular(int folder, const char *name, bool follow_link, struct stat *status)
{
    /* O_PATH pins the file without opening it, so it cannot be swapped after the check. */
    int pinned = openat(folder, name, O_PATH | O_CLOEXEC | (follow_link ? 0 : O_NOFOLLOW));
    if (pinned < 0)
        return -1;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", pinned);
    bool regular = file_status(pinned, status) && S_ISREG(status->st_mode);
    int fd = regular ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    int cause = regular ? errno : EINVAL;
    close(pinned);
    errno = cause;
    return fd;
}

bool file_read_kept(int *kept, const char *path, char *out, size_t size)
{
    if (!*kept)
        *kept = 1 + open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = *kept ? pread(*kept - 1, out, size - 1, 0) : -1;
    if (got < 0)
        file_close_kept(kept);
    out[got < 0 ? 0 : got] = '\0';
    return got >= 0;
}

void file_close_kept(int *kept)
{
    if (*kept)
        close(*kept - 1);
    *kept = 0;
}
