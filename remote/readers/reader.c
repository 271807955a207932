#include "remote/readers/reader.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/engine.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/folder.h"
#include "remote/readers/logs/flight_dump.h"
#include "remote/readers/logs/log_line.h"
#include "remote/readers/logs/prefix.h"
#include "remote/readers/profiles/profiles.h"
#include "remote/system/progress.h"

enum { MOST_DAMAGED = 8 };

extern const struct reader trace_reader, stack_dump_reader, log_reader, msprof_reader,
    benchmark_reader, json_reader, array_reader, step_reader, matrix_reader;

/* The most particular first. A folder's other tables and JSON are seldom meant for ranktop. */
static const struct {
    const struct reader *reader;
    bool is_guess;
} readers[] = {{&trace_reader, false},  {&stack_dump_reader, false}, {&log_reader, false},
               {&msprof_reader, false}, {&benchmark_reader, false},  {&json_reader, true},
               {&array_reader, true},   {&step_reader, false},       {&matrix_reader, true}};

struct batch {
    struct model *model;
    void *gathered[COUNT_OF(readers)];
};

static bool is_named_as_log(const char *name)
{
    name = basename(name);
    return strstr(name, "log") || strstr(name, ".out") || strstr(name, ".err") ||
           strstr(name, "std");
}

static const char *unreadable_kind(const char *start)
{
    if (text_starts_with(start, "\xfd"
                                "7zXZ") ||
        text_starts_with(start, "\x28\xb5\x2f\xfd"))
        return "it is compressed: unpack it into a pipe, as in xzcat FILE | ranktop analyze -";
    if (text_starts_with(start, "PK\3\4") || text_starts_with(start, "\xd0\xcf\x11\xe0"))
        return "it is a workbook or an archive: save the sheet as CSV";
    if (*start && text_starts_with(start + 1, "RKTREC"))
        return "a recording cannot be read from a pipe: give its path";
    if (text_starts_with(start, "\x93NUMPY"))
        return "it is numpy's binary format: save it with numpy.savetxt";
    return NULL;
}

static void read_input(struct batch *batch, struct input *input, bool is_in_folder)
{
    const char *start = lines_peek(&input->lines);
    const char *problem = input->lines.problem ? input->lines.problem : unreadable_kind(start);
    const char *end = buffer_text(&input->lines.text) + input->lines.text.length;
    if (!problem && input->lines.ended && start + strspn(start, " \t\r\n") == end)
        problem = "it is empty";
    if (!problem && is_in_folder && memchr(start, '\0', (size_t)MIN(end - start, 256)))
        problem = "it is not text";
    if (problem) {
        input->is_foreign = !input->lines.problem && !strstr(problem, "compressed");
        input_fail(input, 0, "%s", problem);
        return;
    }
    size_t chosen = 0;
    input->start = text_tidy(duplicate_text(start));
    while (chosen < COUNT_OF(readers) && !readers[chosen].reader->recognises(input->start))
        chosen++;
    /* A job's output can run long before its first known line, and begin like a table. */
    if (chosen < COUNT_OF(readers) && readers[chosen].is_guess && is_in_folder &&
        is_named_as_log(input->name))
        chosen = COUNT_OF(readers);
    input->gathered = chosen < COUNT_OF(readers) ? &batch->gathered[chosen] : NULL;
    (chosen < COUNT_OF(readers) ? readers[chosen].reader : &log_reader)->read(input);
    input->is_foreign |=
        chosen < COUNT_OF(readers) && readers[chosen].is_guess && input->error->length;
    if (input->lines.is_cut)
        strings_addf(&input->model->gaps, "%s: its compressed data stops short", input->name);
    free(input->start);
}

/* Slurm's "slurm-81234.out", or torchrun's "attempt_0/". */
static int64_t run_in_name(const char *name)
{
    const char *attempt = strstr(name, "attempt_"),
               *job = text_starts_with(basename(name), "slurm-") ? basename(name) : NULL;
    return attempt ? 1 + labs(strtol(attempt + strlen("attempt_"), NULL, 10) % INT32_MAX)
           : job   ? labs(strtol(job + strlen("slurm-"), NULL, 10) % INT32_MAX)
                   : 0;
}

/* Gives false for a file that is empty, quiet or foreign, and so has an error to show only if
 * alone. */
static bool read_file(struct batch *batch, const char *path, bool is_in_folder,
                      struct buffer *error)
{
    char *name = duplicate_text(strcmp(path, "-") ? path : "standard input");
    text_copy(name, strlen(name) + 1, name);
    struct writer owner = writer_of_path(name);
    struct job_log log = {.run = run_in_name(name),
                          .is_of_ranks = owner.rank >= 0 || owner.local_rank >= 0};
    struct input input = {.model = batch->model, .log = &log, .name = name, .error = error};
    if (read_pickled_dump(&input, path)) {
        input.is_foreign = error->length && is_in_folder && !strstr(name, "trace");
    } else {
        lines_open(&input.lines, path);
        read_input(batch, &input, is_in_folder);
        lines_close(&input.lines);
    }
    /* That a rank's own log says nothing is evidence too. */
    if (log.is_of_ranks &&
        (log.is_read ? !log.dumps.count : input.is_foreign && is_named_as_log(name))) {
        ids_add(owner.rank >= 0 ? &log.ranks_read : &log.local_ranks_read,
                owner.rank >= 0 ? owner.rank : owner.local_rank);
        log.is_read = true;
    }
    if (log.is_read)
        intake_job_log(batch->model, input_job(&input), &log);
    job_log_free(&log);
    free(name);
    return !input.is_foreign;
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

/*
 * Adds the files that say nothing to `quiet`, with the first one's reason in `why`. In a folder, a
 * file that cannot be read is a gap, and refuses nothing. Gives how many were of use.
 */
static int read_each(struct batch *batch, const struct strings *paths, bool is_in_folder,
                     struct strings *quiet, struct buffer *why, struct buffer *error)
{
    /* A shell lists today's log before the rotated ones. */
    struct dated_path *files = NEW(struct dated_path, (size_t)paths->count);
    int used = 0, damaged = 0;
    for (int i = 0; i < paths->count; i++)
        files[i] = (struct dated_path){paths->items[i], first_time_in(paths->items[i]), i};
    qsort(files, (size_t)paths->count, sizeof *files, oldest_first);
    for (int i = 0; i < paths->count && !error->length; i++) {
        struct buffer own = {0};
        bool is_ours = read_file(batch, files[i].path, is_in_folder, &own);
        used += !own.length;
        if (own.length && !why->length && (!is_in_folder || is_ours))
            buffer_printf(why, "%s", own.data);
        if (!is_ours &&
            (is_in_folder || strstr(own.data, "it is empty") || strstr(own.data, "unknown kind")))
            strings_add(quiet, files[i].path);
        else if (own.length && !is_in_folder)
            buffer_printf(error, "%s", own.data);
        else if (own.length && damaged++ < MOST_DAMAGED)
            strings_add(&batch->model->gaps, own.data);
        buffer_free(&own);
    }
    free(files);
    return used;
}

static void note_quiet(struct model *model, const struct strings *quiet)
{
    struct buffer text = {0};
    if (!quiet->count)
        return;
    buffer_printf(&text, "nothing that ranktop reads is in ");
    strings_describe(&text, quiet);
    text_copy(text.data, text.length + 1, text.data);
    strings_take(&model->remarks, &text);
}

static void read_all(struct batch *batch, const struct strings *paths, struct buffer *error)
{
    struct strings files = {0}, profiles = {0}, quiet = {0};
    struct listing listing = {0};
    struct buffer why = {0};
    for (int i = 0; i < paths->count; i++) {
        struct stat status;
        if (stat(paths->items[i], &status) != 0 || !S_ISDIR(status.st_mode))
            strings_add(&files, paths->items[i]);
        else if (folder_list(&listing, paths->items[i]))
            strings_add(&profiles, paths->items[i]);
    }
    if (listing.files.count > LIMIT_FOLDER_FILES)
        buffer_printf(error, "the folders are over the limit of %d files", LIMIT_FOLDER_FILES);
    int used = read_each(batch, &files, false, &quiet, &why, error) + profiles.count;
    used += read_each(batch, &listing.files, true, &quiet, &why, error);
    if (profiles.count && !error->length)
        read_profile_folders(batch->model, &profiles, error);
    if (!used && !error->length && (why.length || listing.gaps.count))
        buffer_printf(error, "%s", why.length ? why.data : listing.gaps.items[0]);
    else if (!used && !error->length)
        buffer_printf(error,
                      "%s: it is a folder with no log, trace, dump or table that ranktop knows",
                      paths->items[0]);
    for (int i = 0; i < MIN(listing.gaps.count, MOST_DAMAGED); i++) {
        text_copy(listing.gaps.items[i], strlen(listing.gaps.items[i]) + 1, listing.gaps.items[i]);
        strings_add(&batch->model->gaps, listing.gaps.items[i]);
    }
    for (int i = 0; i < listing.passed_over.count; i++)
        strings_add(&quiet, listing.passed_over.items[i]);
    if (!profiles.count) /* they come with many files of their own */
        note_quiet(batch->model, &quiet);
    strings_free(&files);
    strings_free(&profiles);
    strings_free(&quiet);
    listing_free(&listing);
    buffer_free(&why);
}

bool read_files(struct model *model, const struct strings *paths, struct buffer *error)
{
    struct batch batch = {.model = model};
    read_all(&batch, paths, error);
    progress_clear();
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (batch.gathered[i])
            readers[i].reader->finish(model, batch.gathered[i]);
    engine_finish(model);
    return !error->length;
}
