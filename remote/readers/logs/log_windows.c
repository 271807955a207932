#include "remote/readers/logs/log_windows.h"

#include <string.h>

#include "analysis/engine.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"

enum { MOST_INSTANCES = 4096, COMPARED_BYTES = 256 };

static bool refuse(struct log_windows *log, const char *format, ...) PRINTF_LIKE(2);
static bool refuse(struct log_windows *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_clear(&log->problem);
    buffer_vprintf(&log->problem, format, arguments);
    va_end(arguments);
    return false;
}

static void discard(struct log_windows *log, int index)
{
    matrix_free(&log->open[index].matrix);
    free(log->open[index].verdicts);
    memmove(log->open + index, log->open + index + 1,
            (size_t)(--log->open_count - index) * sizeof *log->open);
}

static void adopt_verdicts(struct log_windows *log, const struct open_window *window)
{
    struct window found = {.end = window->time};
    log_parse_verdicts(window->verdicts, window->channel, &found);
    engine_take_window(log->model, window->channel, found);
    strings_add_once(&log->gaps, "it has DeepXTrace's verdicts but no matrix to check them by: "
                                 "set DEEPEP_DIAGNOSE_LOG_DETAILS=1 in the job");
}

static void close_window(struct log_windows *log, int index)
{
    struct open_window *window = &log->open[index];
    struct channel *channel = window->channel;
    bool is_repeat = log->may_repeat && window->time && window->time <= channel->logged_at;
    log->windows += is_repeat || window->rows || window->verdicts;
    if (!is_repeat && (window->rows || !channel->window_count)) {
        log->newest = MAX(log->newest, window->time);
        channel->logged_at = window->time;
        channel->moved_at = log->written_at;
        if (window->rows) {
            engine_take_window(log->model, channel,
                               (struct window){.end = window->time, .matrix = window->matrix});
            window->matrix = (struct matrix){0};
        } else if (window->verdicts) {
            adopt_verdicts(log, window);
        }
    } else if (!is_repeat) {
        strings_add_once(&log->gaps, "some windows have no matrix, and are not used");
    }
    discard(log, index);
}

/* Each writer finishes one window before it starts the next. */
static struct open_window *start_window(struct log_windows *log, const struct log_line *line,
                                        const char *job_name, const char *name, int size)
{
    if (size > LIMIT_MEASURED_MEMBERS || size < 2) {
        refuse(log,
               size < 2 ? "a matrix of %d ranks has nothing to compare"
                        : "%d ranks are over the limit of 8192 members",
               size);
        return NULL;
    }
    struct job *job = intake_stored_job(log->model, job_name);
    for (int i = log->open_count - 1; i >= 0; i--)
        if (log->open[i].channel->job == job || (!i && log->open_count == OPEN_WINDOWS))
            close_window(log, i);
    struct channel *channel = NULL;
    for (int i = 0; i < job->channel_count; i++)
        if (job->channels[i]->size == size && strcmp(job->channels[i]->name, name) == 0)
            channel = job->channels[i];
    if (!channel && (log->model->job_count > MOST_INSTANCES || job->channel_count > 16)) {
        refuse(log, "it is over the limit of 4096 instances, or of 16 matrices in one");
        return NULL;
    }
    channel = channel ? channel : intake_stored_channel(log->model, job, name, NULL, size);
    channel->unit = &unit_cycles;
    log->open[log->open_count] =
        (struct open_window){channel, matrix_new(size), NULL, line->time, line->prefix, 0, -1};
    return &log->open[log->open_count++];
}

/* Rows that were pasted without headers. Dispatch and combine are logged a moment apart. */
static struct open_window *start_headless(struct log_windows *log, const struct log_line *line,
                                          int size)
{
    int64_t gap = line->time - log->headless_time;
    bool is_second = gap > 0 && gap < SECOND / 2;
    log->headless_time = is_second ? 0 : line->time;
    return start_window(log, line, log->name, is_second ? "second matrix" : "matrix", size);
}

/* The newest window that lacks this row, and one from the same writer before any other. */
static struct open_window *window_for(struct log_windows *log, const struct log_line *line)
{
    struct open_window *best = NULL;
    for (struct open_window *window = log->open; window < log->open + log->open_count; window++) {
        bool has_row =
            line->rank >= 0 && line->rank < window->matrix.size && window->matrix.rows[line->rank];
        if (!has_row && (window->verdicts || line->rank >= 0) &&
            (!best || window->prefix == line->prefix || best->prefix != line->prefix))
            best = window;
    }
    return best;
}

static bool take_row(struct log_windows *log, const struct log_line *line)
{
    struct open_window *window = window_for(log, line);
    if (!window && (line->rank < 0 || log->awaits_header))
        return true;
    int count;
    log->cells = log->cells ? log->cells : NEW(double, LIMIT_MEASURED_MEMBERS);
    enum log_cells outcome = log_parse_cells(line->cells, log->cells, &count);
    /* A bare list that does not fit is some other program's. */
    if (line->rank < 0 && (count != window->matrix.size || window->prefix != line->prefix) &&
        (!window->rows || window->prefix != line->prefix || strchr(line->cells, ',')))
        return true;
    if ((log->was_cut = outcome == CELLS_CUT))
        return true;
    if (outcome != CELLS_WHOLE)
        return refuse(log, outcome == CELLS_NEGATIVE
                               ? "a wait is negative"
                               : "this row is over the limit of 8192 members");
    if (!window && !(window = start_headless(log, line, count)))
        return false;
    int size = window->matrix.size, rank = line->rank < 0 ? window->last_rank + 1 : line->rank;
    if (count != size)
        return refuse(log, "this row has %d cells, and its matrix has %d ranks", count, size);
    if (rank >= size)
        return refuse(log, "rank %d is outside a matrix of %d ranks", rank, size);
    if (!window->matrix.rows[rank]) {
        window->matrix.rows[rank] = duplicate(log->cells, (size_t)size, sizeof(double));
        window->rows++;
    }
    window->last_rank = rank;
    if (window->rows == size)
        close_window(log, (int)(window - log->open));
    return true;
}

bool log_windows_take(struct log_windows *log, const char *text, bool is_unterminated)
{
    struct log_line line = log_parse_line(text);
    log->rows += line.rank >= 0;
    if (line.rank >= 0 ||
        line.kind == LOGGED_HEADER) { /* a logger with two handlers writes each twice */
        uint64_t before = log->last_line;
        log->last_line = hash_bytes(HASH_START, text,
                                    strnlen(text, line.rank >= 0 ? COMPARED_BYTES : SIZE_MAX / 2));
        if (before == log->last_line)
            return true;
    }
    if (line.kind == LOGGED_ROW)
        return take_row(log, &line);
    if (line.kind == LOGGED_OTHER || !line.channel) {
        log->was_cut |= is_unterminated && strstr(text, LOG_HEADER_MARK);
        return true;
    }
    log->awaits_header = log->was_cut = false;
    struct open_window *window = start_window(log, &line, line.instance, line.channel, line.size);
    if (window)
        window->verdicts = duplicate_text(line.verdicts);
    return window != NULL;
}

/* A window that stops short is cut off, unless the windows before it lacked those rows too. */
static bool is_cut_off(const struct open_window *window)
{
    const struct job *job = window->channel->job;
    for (int c = 0; c < job->channel_count; c++) {
        const struct matrix *before = &job->channels[c]->window.matrix;
        for (int rank = window->last_rank + 1;
             before->size == window->matrix.size && rank < before->size; rank++)
            if (before->rows[rank] && !window->matrix.rows[rank])
                return true;
    }
    return false;
}

void log_windows_flush(struct log_windows *log)
{
    while (log->open_count)
        close_window(log, 0);
}

void log_windows_finish(struct log_windows *log)
{
    bool is_dropped = false;
    while (log->open_count) {
        bool cut = is_cut_off(&log->open[0]) || (log->was_cut && !log->open[0].rows);
        (cut ? discard : close_window)(log, 0);
        is_dropped |= cut;
    }
    if (is_dropped || log->was_cut)
        strings_add(&log->gaps,
                    is_dropped
                        ? "it is cut off in its last window, so the whole ones before that are used"
                        : "it is cut off in its last line, which is not used");
}

void log_windows_free(struct log_windows *log)
{
    while (log->open_count)
        discard(log, 0);
    strings_free(&log->gaps);
    buffer_free(&log->problem);
    free(log->cells);
}
