/* Gathers the lines of a DeepXTrace log into windows, for a file and for a followed log alike. */
#pragma once

#include "remote/readers/logs/log_line.h"

enum { OPEN_WINDOWS = 16 };

struct open_window {
    struct channel *channel;
    struct matrix matrix;
    char *verdicts; /* NULL where the rows have no header */
    int64_t time;
    uint64_t prefix;
    int rows, last_rank;
};

/* Set `model` and `name`, and leave the rest zero. */
struct log_windows {
    struct model *model;
    const char *name;
    bool may_repeat;     /* skip windows that are no newer than their channel's last */
    bool awaits_header;  /* it starts in the middle of a window */
    int64_t written_at;  /* by the model's clock, for a followed log */
    struct strings gaps; /* what the log lacks, in words */
    struct buffer problem;
    long windows, rows;
    int64_t newest;

    struct open_window open[OPEN_WINDOWS]; /* oldest first */
    int open_count;
    bool was_cut; /* the last line of ours was */
    int64_t headless_time;
    uint64_t last_line; /* a hash of the start of the last that was ours */
    double *cells;
};

/* Returns false, with the cause in `problem`, for a row or header that cannot be right. */
bool log_windows_take(struct log_windows *log, const char *text, bool is_unterminated);
void log_windows_flush(struct log_windows *log);  /* takes the open windows as they are */
void log_windows_finish(struct log_windows *log); /* at the end of a file */
void log_windows_free(struct log_windows *log);
