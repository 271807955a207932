#include "probes/node/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/files.h"

enum {
    BACKLOG_BYTES = 4 << 20,
    PIECE_BYTES = 64 << 10,
    PIECES_PER_SAMPLE = 64,
    FINGERPRINT_BYTES = 256
};

static struct log {
    char *path;
    bool is_wanted; /* on a shared file system every host has it, and one sends it */
    int fd;
    struct stat status;
    off_t offset; /* -1 until the first piece */
    uint64_t fingerprint;
} logs[FOLLOWED_LOGS];

void logs_follow(struct cursor *request)
{
    struct log *log = &logs[cursor_up_to(request, FOLLOWED_LOGS - 1)];
    bool is_wanted = cursor_uint(request);
    struct cursor path = cursor_slice(request);
    if (request->failed)
        return;
    if (!log->path)
        *log = (struct log){strndup((const char *)path.at, cursor_left(&path)), .fd = -1,
                            .offset = -1};
    log->is_wanted = is_wanted;
}

static void send_piece(struct probe *probe, const struct log *log, enum log_start start,
                       const char *bytes, size_t length)
{
    int64_t age = clock_read(CLOCK_REALTIME) - log->status.st_mtime * SECOND;
    buffer_put_uint(&probe->payload, (uint64_t)(log - logs));
    buffer_put_uint(&probe->payload, log->fingerprint);
    buffer_put_uint(&probe->payload, (uint64_t)MAX(age, 0));
    buffer_put_uint(&probe->payload, start);
    buffer_put_uint(&probe->payload, length);
    buffer_append(&probe->payload, bytes, length);
    probe_send(probe, RECORD_LOG);
}

/* Returns true once it has reached the end. */
static bool send_news(struct probe *probe, struct log *log, char *bytes)
{
    if (!file_status(log->fd, &log->status))
        return true;
    ssize_t got = pread(log->fd, bytes, FINGERPRINT_BYTES, 0);
    uint64_t fingerprint = hash_bytes(HASH_START, bytes, (size_t)MAX(got, 0));
    /* Rotation by copying empties the file in place, and it may have grown again since. */
    if (log->offset > log->status.st_size ||
        (log->offset >= FINGERPRINT_BYTES && fingerprint != log->fingerprint))
        log->offset = 0;
    log->fingerprint = fingerprint;
    if (!log->is_wanted) {
        send_piece(probe, log, LOG_CONTINUES, NULL, 0);
        return true;
    }
    bool is_first = log->offset < 0;
    log->offset = is_first ? MAX(log->status.st_size - BACKLOG_BYTES, 0) : log->offset;
    for (int piece = 0; piece < PIECES_PER_SAMPLE; piece++, is_first = false) {
        got = pread(log->fd, bytes, PIECE_BYTES, log->offset);
        got = MAX(got, 0);
        send_piece(probe, log,
                   !log->offset ? LOG_STARTS
                   : is_first   ? LOG_STARTS_MIDWAY
                                : LOG_CONTINUES,
                   bytes, (size_t)got);
        log->offset += got;
        if (got < PIECE_BYTES)
            return true;
    }
    return false;
}

/* The old file is read to its end before the one that has taken its name. */
static bool follow(struct probe *probe, struct log *log)
{
    struct stat named;
    char *bytes = allocate(PIECE_BYTES, 1);
    bool at_end = log->fd < 0 || send_news(probe, log, bytes);
    bool exists = file_status_at(AT_FDCWD, log->path, true, &named),
         is_readable = exists || errno != EACCES;
    if (at_end && exists &&
        (log->fd < 0 || named.st_ino != log->status.st_ino || named.st_dev != log->status.st_dev)) {
        if (log->fd >= 0)
            close(log->fd);
        log->offset = MIN(log->offset, 0);
        log->fd = file_open_regular(AT_FDCWD, log->path, true, &log->status);
        if ((is_readable = log->fd >= 0))
            send_news(probe, log, bytes);
    }
    free(bytes);
    return is_readable;
}

static void sample_logs(struct probe *probe)
{
    char problem[320] = "";
    for (struct log *log = logs; log < logs + FOLLOWED_LOGS; log++)
        if (log->path && !follow(probe, log))
            snprintf(problem, sizeof problem,
                     "cannot read %.200s: it is no plain file, or not this user's", log->path);
    probe_notice(probe, NOTICE_LOGS, problem);
}

const struct collector log_collector = {.sample = sample_logs};
