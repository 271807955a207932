/* Reports. Each format is a file here, and a row of the table in report.c. */
#pragma once

#include "tui/options.h"

enum format { FORMAT_TEXT, FORMAT_JSON }; /* in the order of --format's choices */

struct report {
    const struct model *model;
    const struct options *options;
    struct strings unseen;
    enum status status;
    struct channel **channels;
    int channel_count;
};

/* Opens --output, or gives standard output. Complains and gives NULL where it cannot. */
FILE *report_open(const struct options *options);
/* Writes the report, closes `out`, and returns the exit code. */
int report_write(FILE *out, const struct model *model, const struct options *options);

void report_as_text(struct buffer *out, const struct report *report);
void report_as_json(struct buffer *out, const struct report *report);
/* text_heatmap.c */
void report_heatmap(struct buffer *out, const struct model *model, const struct channel *channel);
void report_verdicts(struct buffer *out, const struct model *model); /* verdicts.c */
void report_measures(struct buffer *out, const struct model *model); /* measures.c */
