#include "remote/downloads.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/bounds.h"

#define MOST_FROM_A_HOST (UINT64_C(16) << 30)
enum { FILE_COST = 4096 }; /* so that empty files count too */

/* A node chooses the name, so it must lead nowhere but down. */
static bool is_harmless(const char *name)
{
    int depth = 0;
    for (const char *part = name, *end; depth++ < LIMIT_NESTING; part = end + 1) {
        end = strchrnul(part, '/');
        if (strspn(part, ".") == (size_t)(end - part))
            return false;
        if (!*end)
            return true;
    }
    return false;
}

static bool save(char *path, size_t folder_length, const struct file_piece *piece)
{
    for (char *slash = path + folder_length; !piece->offset && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    size_t length = cursor_left(&piece->bytes);
    int fd = open(
        path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC | (piece->offset ? 0 : O_CREAT | O_EXCL),
        0666);
    if (fd < 0)
        return false;
    errno = ENOSPC;
    bool is_written = !length || write(fd, piece->bytes.at, length) == (ssize_t)length;
    return close(fd) == 0 && is_written;
}

void downloads_take(void *context, int host, const struct file_piece *piece)
{
    struct downloads *downloads = context;
    const char *name = downloads->model->hosts[host].name, *problem = NULL;
    struct buffer text = {0};
    buffer_printf(&text, "%s/%s/%s", downloads->folder, name, piece->name);
    downloads->bytes_from[host] += cursor_left(&piece->bytes) + (piece->offset ? 0 : FILE_COST);
    downloads->bytes += cursor_left(&piece->bytes);
    if (downloads->bytes_from[host] > MOST_FROM_A_HOST)
        problem = "they are over the limit of 16 GiB from a host";
    else if (!is_harmless(piece->name) || !is_harmless(name))
        problem = "a name leads out of the folder";
    else if (!save(text.data, strlen(downloads->folder), piece))
        problem = strerror(errno);
    downloads->files += !problem && !piece->offset;
    buffer_clear(&text);
    if (problem) {
        buffer_printf(&text, "%s: some files were not saved: %s", name, problem);
        strings_add_once(&downloads->model->gaps, text.data);
    }
    buffer_free(&text);
}
