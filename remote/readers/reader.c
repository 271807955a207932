#include "remote/readers/reader.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/engine.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/logs/flight_dump.h"
#include "remote/readers/logs/log_line.h"
#include "remote/readers/profiles/profiles.h"
#include "remote/system/progress.h"

extern const struct reader log_reader, msprof_reader, benchmark_reader, json_reader, array_reader,
    step_reader, matrix_reader;

/* The most particular first. */
static const struct reader *const readers[] = {&log_reader,   &msprof_reader, &benchmark_reader,
                                               &json_reader,  &array_reader,  &step_reader,
                                               &matrix_reader};

static const char *unreadable_kind(const char *start)
{
    if (text_starts_with(start, "\x1f\x8b") ||
        text_starts_with(start, "\xfd"
                                "7zXZ") ||
        text_starts_with(start, "\x28\xb5\x2f\xfd"))
        return "it is compressed: unpack it into a pipe, as in zcat FILE | ranktop analyze -";
    if (text_starts_with(start, "PK\3\4") || text_starts_with(start, "\xd0\xcf\x11\xe0"))
        return "it is a workbook or an archive: save the sheet as CSV";
    if (*start && text_starts_with(start + 1, "RKTREC"))
        return "a recording cannot be read from a pipe: give its path";
    if (text_starts_with(start, "\x93NUMPY"))
        return "it is numpy's binary format: save it with numpy.savetxt";
    return NULL;
}

static void read_input(struct input *input)
{
    const char *start = lines_peek(&input->lines);
    const char *problem = input->lines.problem ? input->lines.problem : unreadable_kind(start);
    if (!problem && input->lines.ended &&
        start + strspn(start, " \t\r\n") ==
            buffer_text(&input->lines.text) + input->lines.text.length)
        problem = "it is empty";
    if (problem) {
        input_fail(input, 0, "%s", problem);
        return;
    }
    size_t chosen = 0;
    input->start = text_tidy(duplicate_text(start));
    while (chosen < COUNT_OF(readers) && !readers[chosen]->recognises(input->start))
        chosen++;
    /* A job's output can run long before its first DeepXTrace line. */
    (chosen < COUNT_OF(readers) ? readers[chosen] : &log_reader)->read(input);
    free(input->start);
}

struct dated_path {
    const char *path;
    int64_t time;
    int place;
};

static int64_t first_time_in(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0; /* a pipe cannot be read twice */
    struct lines lines;
    lines_open(&lines, path);
    const char *start = lines_peek(&lines), *header = strstr(start, LOG_HEADER_MARK);
    int64_t time = header ? log_time_before(start, header) : 0;
    lines_close(&lines);
    return time;
}

static int oldest_first(const void *left, const void *right)
{
    const struct dated_path *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->place - b->place;
}

bool read_files(struct model *model, const struct strings *paths, struct buffer *error)
{
    /* A shell lists today's log before the rotated ones. */
    struct dated_path *files = NEW(struct dated_path, (size_t)paths->count);
    for (int i = 0; i < paths->count; i++)
        files[i] = (struct dated_path){paths->items[i], first_time_in(paths->items[i]), i};
    struct strings folders = {0};
    qsort(files, (size_t)paths->count, sizeof *files, oldest_first);
    for (int i = 0; i < paths->count && !error->length; i++) {
        struct stat status;
        if (stat(files[i].path, &status) == 0 && S_ISDIR(status.st_mode)) {
            strings_add(&folders, files[i].path);
            continue;
        }
        char *name = duplicate_text(strcmp(files[i].path, "-") ? files[i].path : "standard input");
        text_copy(name, strlen(name) + 1, name);
        struct job_log log = {0};
        struct input input = {.model = model, .log = &log, .name = name, .error = error};
        if (!read_pickled_dump(&input, files[i].path)) {
            lines_open(&input.lines, files[i].path);
            read_input(&input);
            lines_close(&input.lines);
        }
        if (log.is_read)
            intake_job_log(model, input_job(&input), &log);
        job_log_free(&log);
        free(name);
    }
    free(files);
    progress_clear();
    if (folders.count && !error->length)
        read_profile_folders(model, &folders, error);
    strings_free(&folders);
    engine_finish(model);
    return !error->length;
}
