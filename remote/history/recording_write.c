#include "remote/history/recording_write.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/system/files.h"
#include "remote/system/loop.h"

enum { PIECES = 4, MOST_WAITING = 64 << 20 };
enum { CAUSE_REPLACED = -1 }; /* beside errno's */
#define PATIENCE (10 * SECOND)

struct recording {
    struct recording_settings settings;
    struct recording *copy; /* may be NULL */
    struct buffer waiting, problem;
    bool is_busy, has_stopped, is_abandoned;
    /* These are the thread's while it is busy. */
    struct buffer writing, evidence; /* the latter as it stands, for the start of each piece */
    int fd, cause;
    bool is_named_file;
    int64_t size;
};

/* A console locks the file that it records to. Some file systems have no locks. */
static bool is_locked_by_another(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool is_being_recorded(const char *path)
{
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_locked = fd >= 0 && is_locked_by_another(fd);
    if (fd >= 0)
        close(fd);
    return is_locked;
}

static bool start_file(struct recording *recording, int flags)
{
    recording->fd = open(recording->settings.path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    recording->size = sizeof RECORDING_MAGIC - 1;
    struct stat status;
    if (recording->fd < 0 || fstat(recording->fd, &status) != 0)
        return false;
    recording->is_named_file = S_ISREG(status.st_mode);
    if (recording->is_named_file &&
        (is_locked_by_another(recording->fd) || ftruncate(recording->fd, 0) != 0))
        return false;
    return file_write_all(recording->fd, RECORDING_MAGIC, (size_t)recording->size);
}

/* By a program that takes no notice of locks. */
static bool was_replaced(const struct recording *recording)
{
    struct stat status;
    return recording->is_named_file && fstat(recording->fd, &status) == 0 &&
           (!status.st_nlink || status.st_size != recording->size);
}

/* FILE becomes FILE.1, and so on. A file of that name that is no recording is not ours to replace.
 */
static bool rotate(const char *path)
{
    struct strings names = {0};
    bool may_rotate = true;
    for (int i = 0; i < PIECES; i++) {
        strings_addf(&names, i ? "%s.%d" : "%s", path, i);
        may_rotate &= access(names.items[i], F_OK) != 0 || is_recording(names.items[i]);
    }
    for (int i = PIECES - 1; may_rotate && i > 0; i--)
        may_rotate = rename(names.items[i - 1], names.items[i]) == 0 || errno == ENOENT;
    strings_free(&names);
    return may_rotate;
}

static bool write_evidence(struct recording *recording)
{
    struct buffer change = {0}, chunk = {0};
    evidence_write_change(&change, &(struct buffer){0}, &recording->evidence);
    buffer_append(&chunk, &(struct chunk_header){CHUNK_EVIDENCE, (uint32_t)change.length},
                  sizeof(struct chunk_header));
    buffer_append(&chunk, change.data, change.length);
    bool is_written = file_append_whole(recording->fd, chunk.data, chunk.length);
    recording->size += (int64_t)chunk.length;
    buffer_free(&change);
    buffer_free(&chunk);
    return is_written;
}

static bool write_chunk(struct recording *recording, const char *bytes, size_t length)
{
    int64_t piece = recording->settings.keep / PIECES;
    if (piece && recording->size + (int64_t)length > piece &&
        recording->size >= (int64_t)sizeof RECORDING_MAGIC) {
        close(recording->fd);
        rotate(recording->settings.path);
        if (!start_file(recording, O_EXCL) || !write_evidence(recording))
            return false;
    }
    if (!file_append_whole(recording->fd, bytes, length))
        return false;
    recording->size += (int64_t)length;
    return true;
}

static void write_chunks(void *context)
{
    struct recording *recording = context;
    struct chunk_header header;
    if (was_replaced(recording))
        recording->cause = CAUSE_REPLACED;
    for (size_t at = 0; !recording->cause && at < recording->writing.length;
         at += sizeof header + header.length) {
        memcpy(&header, recording->writing.data + at, sizeof header);
        if (!write_chunk(recording, recording->writing.data + at, sizeof header + header.length))
            recording->cause = errno;
        if (header.type == CHUNK_EVIDENCE && recording->settings.keep)
            evidence_apply_change(
                &recording->evidence,
                cursor_over(recording->writing.data + at + sizeof header, header.length));
    }
}

static void free_recording(struct recording *recording)
{
    loop_close(&recording->fd);
    buffer_free(&recording->waiting);
    buffer_free(&recording->writing);
    buffer_free(&recording->evidence);
    buffer_free(&recording->problem);
    free(recording);
}

static void write_more(void *context)
{
    struct recording *recording = context;
    recording->is_busy = false;
    /* The two buffers take turns, as new ones would fragment the heap over the weeks. */
    if (recording->writing.length > MOST_WAITING / 8)
        buffer_free(&recording->writing);
    buffer_clear(&recording->writing);
    if (recording->is_abandoned) {
        free_recording(recording);
    } else if (recording->cause) {
        recording->has_stopped = true;
        buffer_clear(&recording->problem);
        if (recording->cause == CAUSE_REPLACED)
            buffer_printf(&recording->problem,
                          "the recording has stopped: another program has changed or removed %s",
                          recording->settings.path);
        else
            buffer_printf(&recording->problem,
                          "the recording has stopped, and is whole up to then: %s: %s",
                          recording->settings.path, strerror(recording->cause));
    } else if (recording->waiting.length) {
        struct buffer empty = recording->writing;
        recording->writing = recording->waiting;
        recording->waiting = empty;
        recording->is_busy = true;
        loop_offload(write_chunks, write_more, recording);
    }
}

struct recording *recording_open(const struct recording_settings *settings, struct buffer *error)
{
    struct recording *recording =
        duplicate(&(struct recording){.settings = *settings}, 1, sizeof *recording);
    struct stat status;
    bool exists = stat(settings->path, &status) == 0;
    bool is_taken = exists && S_ISREG(status.st_mode) && is_being_recorded(settings->path);
    if (!is_taken && settings->keep && is_recording(settings->path))
        rotate(settings->path);
    recording->fd = -1;
    if (!is_taken &&
        start_file(recording,
                   settings->overwrites || (exists && S_ISCHR(status.st_mode)) ? 0 : O_EXCL))
        return recording;
    if (is_taken || errno == EWOULDBLOCK)
        buffer_printf(error,
                      "another ranktop is recording to %s: end it, or record to another file",
                      settings->path);
    else if (errno == EEXIST)
        buffer_printf(error, "%s exists: record to another file, or add --overwrite",
                      settings->path);
    else
        buffer_printf(error, "cannot record to %s: %m", settings->path);
    free_recording(recording);
    return NULL;
}

bool recording_copy_to(struct recording **recording, const char *path, struct buffer *error)
{
    struct recording **place = *recording ? &(*recording)->copy : recording;
    *place = recording_open(&(struct recording_settings){.path = path}, error);
    return *place;
}

struct recording *recording_open_scratch(int *fd, struct buffer *error)
{
    const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    struct buffer path = {0};
    buffer_printf(&path, "%s/ranktop-XXXXXX", folder);
    *fd = mkostemp(path.data, O_CLOEXEC);
    if (*fd >= 0)
        unlink(path.data);
    buffer_free(&path);
    if (*fd < 0 || !file_write_all(*fd, RECORDING_MAGIC, sizeof RECORDING_MAGIC - 1)) {
        buffer_printf(error, "cannot write in %s: %m. Set TMPDIR to another folder", folder);
        loop_close(fd);
        return NULL;
    }
    return duplicate(&(struct recording){.settings.path = folder, .fd = dup(*fd)}, 1,
                     sizeof(struct recording));
}

void recording_add(struct recording *recording, enum chunk_type type, const struct buffer *bytes)
{
    if (recording)
        recording_add(recording->copy, type, bytes);
    if (!recording || recording->has_stopped)
        return;
    if (type == CHUNK_MOMENT && recording->waiting.length > MOST_WAITING) {
        if (!recording->problem.length)
            buffer_printf(&recording->problem, "the recording has gaps: its disk is too slow");
        return;
    }
    buffer_append(&recording->waiting, &(struct chunk_header){type, (uint32_t)bytes->length},
                  sizeof(struct chunk_header));
    buffer_append(&recording->waiting, bytes->data, bytes->length);
    if (!recording->is_busy)
        write_more(recording);
}

void recording_wait(struct recording *recording)
{
    for (int64_t deadline = clock_now() + PATIENCE;
         recording && recording->is_busy && clock_now() < deadline;) {
        loop_take_nudge();
        loop_wait(deadline);
    }
}

const char *recording_problem(const struct recording *recording)
{
    return recording ? recording->problem.data : NULL;
}

bool recording_close(struct recording *recording, struct buffer *error)
{
    if (!recording)
        return true;
    recording_close(recording->copy, error);
    recording_wait(recording);
    if (recording->is_busy)
        buffer_printf(error, "the end of the recording is not written: its disk does not answer");
    else if (recording->problem.length)
        buffer_printf(error, "%s", recording->problem.data);
    if (!(recording->is_abandoned = recording->is_busy))
        free_recording(recording);
    return !error->length;
}
