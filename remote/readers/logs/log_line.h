/* The lines that DeepXTrace logs, wherever they stand in a line of other output. */
#pragma once

#include "analysis/engine.h"

#define LOG_HEADER_MARK "[Diagnose] InstanceID:"

struct log_line {
    enum { LOGGED_OTHER, LOGGED_HEADER, LOGGED_ROW } kind;
    int64_t time;    /* read as UTC; 0 where there is none */
    uint64_t prefix; /* a hash of what a launcher put in front, to tell writers apart */

    char instance[JOB_NAME_BYTES];
    const char *channel, *verdicts;
    int size;

    int rank;          /* -1 in the older form, whose rows are in order */
    const char *cells; /* after the opening bracket */
};

struct log_line log_parse_line(const char *text);
/* The last time that is written between `start` and `end`, or 0. */
int64_t log_time_before(const char *start, const char *end);

enum log_cells { CELLS_WHOLE, CELLS_CUT, CELLS_NEGATIVE, CELLS_TOO_MANY };

/* `out` has room for the limit on a channel's members. */
enum log_cells log_parse_cells(const char *cells, double *out, int *count);
/* Adds the verdicts of a header to `found`. */
void log_parse_verdicts(const char *verdicts, const struct channel *channel, struct window *found);
