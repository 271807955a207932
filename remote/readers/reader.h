/* Reads stored data into the model. Each kind of file has a reader here, chosen by content. */
#pragma once

#include "analysis/model/model.h"
#include "remote/readers/lines.h"

/* Returns false, with the file, line and cause in `error`. "-" is standard input. */
bool read_files(struct model *model, const struct strings *paths, struct buffer *error);

struct input {
    struct model *model;
    const char *name;
    struct lines lines;
    char *start; /* the first 64 KiB */
    struct buffer *error;
    int64_t progress_shown_at; /* bytes */
};

struct reader {
    bool (*recognises)(const char *start);
    void (*read)(struct input *input);
};

extern const struct reader log_reader, msprof_reader, benchmark_reader, json_reader, array_reader,
    step_reader, matrix_reader;

char *input_line(struct input *input); /* NULL at the end, and after a failure */
/* Keeps the first failure. `line` is 0 where the fault is the whole file's. Returns false. */
bool input_fail(struct input *input, long line, const char *format, ...) PRINTF_LIKE(3);
/* Fails unless `value`, which was written as `text`, can be a wait. */
bool input_check_wait(struct input *input, double value, const char *text);
/* The file's name as a job's: a long path keeps its end. */
const char *input_job(const struct input *input);
void input_claim_clues(struct input *input); /* as those of a job named for the first such file */
/* Adds a file's one matrix, which it takes over. `ranks` may be NULL. */
void input_add_matrix(struct input *input, struct matrix matrix, const int *ranks);
