#include "remote/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/buffer.h"

bool file_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, (const char *)bytes + done, length - done);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (written < 0)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool file_append_whole(int fd, const void *bytes, size_t length)
{
    struct stat before;
    bool is_file = fstat(fd, &before) == 0 && S_ISREG(before.st_mode);
    if (file_write_all(fd, bytes, length))
        return true;
    int cause = errno;
    if (is_file && ftruncate(fd, before.st_size) == 0)
        lseek(fd, before.st_size, SEEK_SET);
    errno = cause;
    return false;
}

bool file_replace(const char *path, const void *bytes, size_t length)
{
    struct buffer name = {0};
    char *target = realpath(path, NULL); /* a link stays a link */
    buffer_printf(&name, "%s.%d.new", target ? target : path, getpid());
    unlink(name.data);
    int fd = open(name.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool is_written = fd >= 0 && file_write_all(fd, bytes, length);
    is_written =
        (fd < 0 || close(fd) == 0) && is_written && rename(name.data, target ? target : path) == 0;
    int cause = errno;
    if (!is_written)
        unlink(name.data);
    buffer_free(&name);
    free(target);
    errno = cause;
    return is_written;
}
