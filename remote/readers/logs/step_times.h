/* The lines in which trainers and progress bars tell of each step. */
#pragma once

#include "analysis/model/job_log.h"
#include "remote/readers/logs/prefix.h"

/* A log is followed in one format and from one writer. All zero is the start. */
struct step_times {
    const struct step_format *format;
    uint64_t writer;
    int number; /* the last */
    int64_t time;
    struct {
        int total, count, elapsed, offset;
        int since_count, since_elapsed; /* where the last iteration that was given ended */
    } bar;
};

struct step {
    int number, batch_size;
    double nanoseconds; /* NaN where this line alone does not tell */
    const char *per;    /* "token" where that is all that the line times; else NULL */
    int64_t time;
    bool starts_series; /* those before were of something else */
    bool goes_back;
};

extern const char *const step_marks[]; /* every known line has one of these; ends with NULL */

/* Whether the line tells of a further step. `pattern` is the user's, and may be NULL. */
bool step_times_read(struct step_times *times, const char *pattern, const char *line,
                     uint64_t writer, struct step *step);
bool step_pattern_is_valid(const char *pattern);
