#include "tui/commands/run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/system/embedded.h"

#define JOB_FILES "job/"

static bool make_parents(const char *path)
{
    char *copy = duplicate_text(path);
    int cause = 0;
    for (char *slash = copy; !cause && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        cause = access(copy, F_OK) == 0 || mkdir(copy, 0755) == 0 || errno == EEXIST ? 0 : errno;
    }
    free(copy);
    errno = cause;
    return !cause;
}

static bool holds(const char *path, const void *data, size_t length)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    char *found = allocate(length + 1, 1);
    bool same = read(fd, found, length + 1) == (ssize_t)length && memcmp(found, data, length) == 0;
    free(found);
    close(fd);
    return same;
}

bool run_files_write(const char *path, const void *data, size_t length)
{
    struct rlimit limit;
    if (holds(path, data, length))
        return true;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < length) {
        errno = EFBIG; /* trying would raise SIGXFSZ */
        return false;
    }
    struct buffer draft = {0};
    buffer_printf(&draft, "%s.XXXXXX", path);
    int fd = make_parents(path) ? mkostemp(draft.data, O_CLOEXEC) : -1;
    bool written = fd >= 0 && (errno = ENOSPC, write(fd, data, length) == (ssize_t)length) &&
                   fchmod(fd, 0644) == 0;
    written = fd >= 0 && close(fd) == 0 && written && rename(draft.data, path) == 0;
    int cause = errno;
    if (fd >= 0 && !written)
        unlink(draft.data);
    buffer_free(&draft);
    errno = cause;
    return written;
}

static char *unpack_into(const char *folder, struct buffer *error)
{
    struct buffer path = {0};
    bool written = true;
    for (const struct embedded *file = embedded_files; written && file->name; file++) {
        buffer_clear(&path);
        buffer_printf(&path, "%s%s", folder, strchr(file->name, '/'));
        written = !text_starts_with(file->name, JOB_FILES) ||
                  run_files_write(path.data, file->start, embedded_size(file));
    }
    char *full = written ? realpath(folder, NULL) : NULL;
    struct statvfs system;
    const char *problem =
        !full                      ? strerror(errno)
        : strpbrk(full, " :,\t\n") ? "the loader cannot take a path with a space, comma or colon"
        : statvfs(full, &system) == 0 && system.f_flag & ST_NOEXEC ? "it is mounted noexec"
                                                                   : NULL;
    buffer_free(&path);
    if (!problem)
        return full;
    if (!error->length)
        buffer_printf(error, "cannot use %s: %s. Give another folder with --lib-dir", folder,
                      problem);
    free(full);
    return NULL;
}

/* By content too, so that a new build never changes the files of a running job. */
static char *unpack_under(const char *parent, const char *name, struct buffer *error)
{
    uint64_t hash = HASH_START;
    for (const struct embedded *file = embedded_files; file->name; file++)
        if (text_starts_with(file->name, JOB_FILES))
            hash = hash_bytes(hash, file->start, embedded_size(file));
    struct utsname system = {0};
    uname(&system);
    struct buffer folder = {0};
    buffer_printf(&folder, "%s%s/" RANKTOP_VERSION "-%08" PRIx32 "/%s", parent, name,
                  (uint32_t)hash, system.machine);
    char *full = unpack_into(folder.data, error);
    buffer_free(&folder);
    return full;
}

char *run_files_unpack(const char *chosen, struct buffer *error)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen)
        return unpack_into(chosen, error);
    if (cache && *cache == '/')
        return unpack_under(cache, "/ranktop", error);
    if (home && *home)
        return unpack_under(home, "/.cache/ranktop", error);
    buffer_printf(error,
                  "there is no $HOME to keep its libraries in. Give a folder with --lib-dir");
    return NULL;
}
