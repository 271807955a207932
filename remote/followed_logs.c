#include "remote/followed_logs.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/lines.h"
#include "remote/readers/logs/job_output.h"
#include "remote/readers/logs/log_windows.h"
#include "remote/readers/logs/mooncake_log.h"
#include "remote/system/subprocess.h"

enum { OWN_OUTPUT = -1, THIS_MACHINE = -1, ENDED_JOB_BYTES = 256 << 20 };

/* One file, from the host that was asked to send it. */
struct stream {
    int host, path; /* OWN_OUTPUT is no file, but what a pod prints */
    uint64_t fingerprint;
    int64_t age;
    long number; /* of its last line */
    struct buffer partial_line;
    struct log_windows windows;
    struct mooncake_log mooncake;
    struct job_output own;
};

struct followed_logs {
    struct model *model;
    struct strings paths;
    char ended_job[JOB_NAME_BYTES]; /* whose they are; empty where that is whichever job runs */
    int asked_for;                  /* so many of them; the rest are only tried */
    struct stream *streams;
    int count;
};

static void put_request(struct buffer *out, const struct followed_logs *logs, int path,
                        bool is_wanted)
{
    struct buffer payload = {0};
    buffer_put_uint(&payload, (uint64_t)path);
    buffer_put_uint(&payload, is_wanted);
    buffer_put_string(&payload, logs->paths.items[path]);
    record_put(out, RECORD_FOLLOW_LOG, &payload);
    buffer_free(&payload);
}

struct followed_logs *followed_logs_open(struct model *model)
{
    struct followed_logs *logs = NEW(struct followed_logs, 1);
    logs->model = model;
    return logs;
}

void followed_logs_add(struct followed_logs *logs, const char *path, bool must_be_there,
                       struct buffer *opening)
{
    strings_add(&logs->paths, path);
    logs->asked_for += must_be_there;
    put_request(opening, logs, logs->paths.count - 1, false);
}

static void drop_stream(struct followed_logs *logs, int index)
{
    buffer_free(&logs->streams[index].partial_line);
    log_windows_free(&logs->streams[index].windows);
    job_output_free(&logs->streams[index].own);
    logs->streams[index] = logs->streams[--logs->count];
}

static struct job_log *log_of(const struct followed_logs *logs)
{
    return *logs->ended_job ? &intake_stored_job(logs->model, logs->ended_job)->log
                            : intake_followed_log(logs->model);
}

/* A progress bar is redrawn with returns. A quiet log makes no job. */
static void take_output(const struct followed_logs *logs, struct stream *stream, char *text)
{
    stream->own.name = stream->mooncake.name;
    for (const char *line; (line = strsep(&text, "\r"));)
        if (*line && (stream->own.taken || *logs->ended_job || stream->own.step_pattern ||
                      job_output_knows(line)))
            job_output_take(&stream->own, log_of(logs), line, stream->number);
}

static void take_bytes(const struct followed_logs *logs, struct stream *stream, struct cursor bytes)
{
    struct buffer *text = &stream->partial_line;
    size_t used = 0, searched = text->length;
    buffer_append(text, bytes.at, cursor_left(&bytes));
    for (char *end; searched < text->length &&
                    (end = memchr(text->data + searched, '\n', text->length - searched));) {
        *end = '\0';
        stream->number++;
        log_windows_take(&stream->windows, text_tidy(text->data + used), false);
        if (!mooncake_log_take(&stream->mooncake, text->data + used))
            take_output(logs, stream, text->data + used);
        searched = used = (size_t)(end - text->data) + 1;
    }
    buffer_consume(text, text->length - used > LIMIT_RECORD_BYTES ? text->length : used);
}

static void take_piece(struct followed_logs *logs, struct stream *stream, enum log_start start,
                       struct cursor bytes)
{
    if (start == LOG_STARTS && stream->number && stream->own.lines) /* emptied, or rotated */
        intake_went_on(log_of(logs), job_log_file(log_of(logs), stream->mooncake.name),
                       MESSAGE_EARLIER_RUN, false);
    if (start != LOG_CONTINUES) {
        stream->number = start == LOG_STARTS ? 0 : MAX(stream->number, LINES_UNNUMBERED);
        buffer_clear(&stream->partial_line);
        stream->windows.awaits_header = start == LOG_STARTS_MIDWAY;
    }
    /* Windows that were written long ago must not pass for the present. */
    stream->mooncake.written_at = stream->windows.written_at = logs->model->now - stream->age;
    take_bytes(logs, stream, bytes);
    /* The rows of a window follow its header at once, or not at all. */
    if (!cursor_left(&bytes) && !stream->partial_line.length && stream->age > 2 * SECOND)
        log_windows_flush(&stream->windows);
}

static void add_stream(struct followed_logs *logs, struct stream stream, const char *file)
{
    struct model *model = logs->model;
    const char *host = stream.host == THIS_MACHINE ? "" : model->hosts[stream.host].name;
    stream.windows = (struct log_windows){
        .model = model, .name = *host ? host : logs->ended_job, .may_repeat = true};
    stream.mooncake = (struct mooncake_log){.model = model, .may_repeat = true};
    stream.own = job_output_new(file, model->settings.step_pattern);
    char *name = stream.mooncake.name;
    snprintf(name, sizeof stream.mooncake.name, "%.60s%s%.60s", host, *host && *file ? ":" : "",
             file);
    text_copy(name, sizeof stream.mooncake.name, name);
    PUSH(logs->streams, logs->count, stream);
}

void followed_logs_take_output(struct followed_logs *logs, int host, enum log_start start,
                               struct cursor bytes)
{
    int at = 0;
    while (at < logs->count &&
           (logs->streams[at].host != host || logs->streams[at].path != OWN_OUTPUT))
        at++;
    if (at == logs->count)
        add_stream(logs, (struct stream){.host = host, .path = OWN_OUTPUT}, "");
    take_piece(logs, &logs->streams[at], start, bytes);
    if (!cursor_left(&bytes) && start == LOG_CONTINUES && !logs->streams[at].partial_line.length)
        log_windows_flush(&logs->streams[at].windows);
}

void followed_logs_take_ending(struct followed_logs *logs, const char *job, const char *state)
{
    struct buffer line = {0};
    struct job_output output = job_output_new("Slurm", NULL);
    text_copy(logs->ended_job, sizeof logs->ended_job, job);
    buffer_printf(&line, "Slurm has job %s as JobState=%s", job, state);
    job_output_take(&output, log_of(logs), line.data, 0);
    job_output_free(&output);
    buffer_free(&line);
}

/* Through other programs, as a file system that hangs must not hold up the verdict. */
static bool take_file(struct followed_logs *logs, struct stream *stream, const char *path,
                      int64_t deadline)
{
    struct strings command = {0};
    struct buffer bytes = {0}, errors = {0};
    struct subprocess tail;
    strings_add_words(&command, "stat -Lc %s --");
    strings_add(&command, path);
    bool is_there =
        subprocess_capture(&command, MIN(deadline, clock_now() + 2 * SECOND), &bytes, &errors) == 0;
    bool is_cut = strtoll(buffer_text(&bytes), NULL, 10) > ENDED_JOB_BYTES, has_ended = false;
    strings_free(&command);
    strings_add_words(&command, "tail -c");
    strings_addf(&command, "%d", ENDED_JOB_BYTES);
    strings_add(&command, path);
    buffer_clear(&errors);
    if (is_there && subprocess_start(&tail, &command)) {
        take_piece(logs, stream, is_cut ? LOG_STARTS_MIDWAY : LOG_STARTS, cursor_over("", 0));
        while (!has_ended && clock_now() < deadline) {
            buffer_clear(&bytes);
            poll(&(struct pollfd){tail.stream, POLLIN, 0}, 1, clock_milliseconds_until(deadline));
            has_ended = !read_available(tail.stream, &bytes);
            take_bytes(logs, stream, cursor_over(buffer_text(&bytes), bytes.length));
        }
        take_bytes(logs, stream, cursor_over("\n", 1));
        log_windows_flush(&stream->windows);
        read_available(tail.errors, &errors);
        subprocess_abandon(&tail, !has_ended);
    }
    has_ended &= !errors.length;
    strings_free(&command);
    buffer_free(&bytes);
    buffer_free(&errors);
    return has_ended;
}

bool followed_logs_take_file(struct followed_logs *logs, const char *path, int64_t deadline)
{
    add_stream(logs, (struct stream){.host = THIS_MACHINE, .path = OWN_OUTPUT}, basename(path));
    bool is_read = take_file(logs, &logs->streams[logs->count - 1], path, deadline);
    drop_stream(logs, logs->count - 1);
    return is_read;
}

void followed_logs_take(struct followed_logs *logs, int host, struct record *record,
                        struct buffer *reply)
{
    for (int i = logs->count - 1; record->type == RECORD_HELLO && i >= 0; i--)
        if (logs->streams[i].host == host && logs->streams[i].path != OWN_OUTPUT)
            drop_stream(logs, i);
    if (record->type != RECORD_LOG || !logs->paths.count)
        return;
    struct cursor *payload = &record->payload;
    int path = cursor_up_to(payload, logs->paths.count - 1);
    uint64_t fingerprint = cursor_uint(payload);
    int64_t age = cursor_time(payload);
    enum log_start start = (enum log_start)cursor_up_to(payload, LOG_STARTS_MIDWAY);
    struct cursor bytes = cursor_slice(payload);
    bool is_sent_by_another = payload->failed;
    for (int i = 0; i < logs->count && !payload->failed; i++) {
        struct stream *stream = &logs->streams[i];
        if (stream->path == path && stream->host == host) {
            stream->fingerprint = fingerprint;
            stream->age = age;
            take_piece(logs, stream, start, bytes);
            return;
        }
        is_sent_by_another |= stream->path == path && stream->fingerprint == fingerprint &&
                              logs->model->hosts[stream->host].state == HOST_UP;
    }
    if (is_sent_by_another)
        return;
    add_stream(logs,
               (struct stream){.host = host, .path = path, .fingerprint = fingerprint, .age = age},
               basename(logs->paths.items[path]));
    put_request(reply, logs, path, true);
}

static void note_stream(struct model *model, const char *path, const struct stream *stream,
                        bool is_over)
{
    const char *host = model->hosts[stream->host].name;
    const struct log_windows *windows = &stream->windows;
    for (int i = 0; i < windows->gaps.count; i++)
        strings_addf(&model->outages, "%s on %s: %s", path, host, windows->gaps.items[i]);
    if (windows->problem.length)
        strings_addf(&model->outages, "%s on %s: a line was skipped: %s", path, host,
                     windows->problem.data);
    if (stream->age > STORED_QUIET_AFTER && !is_over)
        strings_addf(&model->outages,
                     "%s on %s has not been written for %lld minutes: the job has ended or hangs",
                     path, host, (long long)(stream->age / (60 * SECOND)));
    else if (!windows->windows && !stream->mooncake.lines && !stream->own.lines)
        strings_addf(&model->outages,
                     "%s on %s holds no DeepXTrace window, or other line that ranktop reads, yet",
                     path, host);
}

void followed_logs_note_gaps(struct followed_logs *logs)
{
    strings_free(&logs->model->outages);
    for (int path = 0; path < logs->asked_for; path++) {
        bool found = false;
        for (int i = 0; i < logs->count; i++) {
            if (logs->streams[i].path == path) {
                note_stream(logs->model, logs->paths.items[path], &logs->streams[i],
                            *logs->ended_job);
                found = true;
            }
        }
        if (!found)
            strings_addf(&logs->model->outages,
                         "no watched host has the log %s: give its full path on rank 0's host",
                         logs->paths.items[path]);
    }
    for (int i = 0; i < logs->model->outages.count; i++)
        text_copy(logs->model->outages.items[i], strlen(logs->model->outages.items[i]) + 1,
                  logs->model->outages.items[i]);
}

void followed_logs_close(struct followed_logs *logs)
{
    while (logs->count)
        drop_stream(logs, 0);
    free(logs->streams);
    strings_free(&logs->paths);
    free(logs);
}
