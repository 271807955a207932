/* Opens recordings as a history. Only the chunks' headers are read now. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "remote/history/history.h"

enum { MAGIC_BYTES = sizeof RECORDING_MAGIC - 1, MOST_DAMAGED = 4, LARGEST_CHUNK = 1 << 30 };

struct start {
    struct chunk_header chunk;
    struct moment_header moment;
};

int recording_descriptor(const char *path)
{
    struct stat status;
    struct buffer inside = {0};
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    buffer_printf(&inside, is_folder ? "%s/" BUNDLE_RECORDING : "%s", path);
    int fd = stat(inside.data, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(inside.data, O_RDONLY | O_CLOEXEC)
                 : -1;
    buffer_free(&inside);
    char magic[MAGIC_BYTES];
    if (fd >= 0 && (pread(fd, magic, sizeof magic, 0) != sizeof magic ||
                    memcmp(magic + 1, &RECORDING_MAGIC[1], sizeof magic - 1) != 0)) {
        close(fd);
        fd = -1;
    }
    return fd;
}

bool is_recording(const char *path)
{
    int fd = recording_descriptor(path);
    return fd >= 0 && close(fd) == 0;
}

static void list_chunks(struct history *history, int fd, int version)
{
    off_t size = lseek(fd, 0, SEEK_END), at = MAGIC_BYTES;
    for (struct start start = {0};
         pread(fd, &start, sizeof start, at) >= (ssize_t)sizeof start.chunk;) {
        struct chunk chunk = {.fd = fd,
                              .version = version,
                              .length = start.chunk.length,
                              .offset = at + (off_t)sizeof start.chunk,
                              .time = history_end(history)};
        /* After a crash, a file system may leave zeros in place of the last writes. */
        if (!start.chunk.type || chunk.length > LARGEST_CHUNK || chunk.offset + chunk.length > size)
            break;
        at = chunk.offset + chunk.length;
        if (start.chunk.type == CHUNK_EVENT)
            PUSH(history->events.items, history->events.count, chunk);
        if (start.chunk.type == CHUNK_EVIDENCE)
            PUSH(history->evidence.items, history->evidence.count, chunk);
        if (start.chunk.type != CHUNK_MOMENT || chunk.length < sizeof start.moment)
            continue;
        chunk.time = MAX(MIN(start.moment.time, INT64_MAX / 2), 0);
        chunk.flags = start.moment.flags;
        PUSH(history->moments.items, history->moments.count, chunk);
    }
    history->is_cut_off |= at != size;
}

static void drop_damaged_end(struct history *history, int first)
{
    for (int left = MOST_DAMAGED; left > 0 && history->moments.count > first; left--) {
        struct model model;
        bool is_whole = history_load(history, history_end(history) - 1, &model);
        engine_close(&model);
        if (is_whole)
            return;
        history->moments.count--;
        history->is_cut_off = true;
    }
}

bool history_open_descriptor(struct history *history, int fd, const char *name,
                             struct buffer *error)
{
    PUSH(history->files, history->file_count, fd);
    uint8_t version = 0;
    if (pread(fd, &version, 1, 0) != 1 || !version || version > MOMENT_VERSION) {
        buffer_printf(error, "%s is a recording of version %d, which takes a newer ranktop", name,
                      version);
        return false;
    }
    int first = history->moments.count;
    list_chunks(history, fd, version);
    drop_damaged_end(history, first);
    return true;
}

int64_t recording_first_time(int fd)
{
    struct start start;
    for (off_t at = MAGIC_BYTES;
         pread(fd, &start, sizeof start, at) == sizeof start && start.chunk.type;
         at += (off_t)sizeof start.chunk + start.chunk.length)
        if (start.chunk.type == CHUNK_MOMENT)
            return start.moment.time;
    return 0;
}
