/* Where reports go: standard output, or --output. Each failure is complained of here. */
#pragma once

#include "tui/report/report.h"

struct output {
    const struct options *options;
    const char *path;         /* NULL for standard output */
    int fd;                   /* -1 where each report replaces the file */
    bool has_text, is_closed; /* by its reader */
};

bool output_open(struct output *output, const struct options *options);
bool output_reopen(struct output *output);
bool output_is_closed(struct output *output);
/* Writes all of a report or none, or only its --suspects, and returns the exit code. `triage` may
 * be NULL. */
int output_report(struct output *output, const struct model *model, const struct triage *triage);
bool output_text(struct output *output, const struct buffer *text);
void output_close(struct output *output);
