/* Reports. Each format is a file here, and a row of the table in report.c. */
#pragma once

#include "analysis/triage/triage.h"
#include "tui/options/options.h"

enum figure { FIGURE_VALUE, FIGURE_LOSS, FIGURE_TAIL }; /* of a cell */
enum { LARGEST_MATRIX = 256 };                          /* without --matrix */

struct report {
    const struct model *model;
    const struct options *options;
    const struct triage *triage; /* may be NULL */
    bool is_first;               /* in its file */
    struct strings unseen, notes;
    enum status status;
    struct channel **channels;
    int channel_count;
};

struct format {
    const char *name;
    void (*write)(struct buffer *out, const struct report *report);
    const char *separator;  /* between two reports; may be NULL */
    bool replaces_its_file; /* two of them in one file would be neither */
    bool shows_liveness;    /* its reader takes silence for a dead monitor */
};

extern const struct format text_format, json_format, svg_format;
extern const struct format *const formats[]; /* as options->format counts them; ends with NULL */
const char *format_names(void);              /* with '|' between */

/* Fills in what follows `is_first`, appends the report, and returns the exit code. */
int report_render(struct buffer *out, const struct format *format, struct report report);
const char *report_status_name(enum status status);
int exit_code_of(enum status status);

void report_triage(struct buffer *out, const struct report *report); /* triage.c: its text */
double report_cell(const struct model *model, const struct channel *channel, int row, int column,
                   enum figure figure); /* json.c */
/* text.c */
void report_headline(struct buffer *out, const struct report *report);
void report_list(struct buffer *out, const char *title, const struct strings *lines);
/* Those with findings first. Returns how many there are that have a window. */
int report_choose_channels(const struct report *report, const struct channel **chosen, int most);
/* text_heatmap.c */
void report_port_rates(struct buffer *out, const struct model *model); /* of check --links */
void report_heatmap(struct buffer *out, const struct model *model, const struct channel *channel);
void report_verdicts(struct buffer *out, const struct model *model); /* verdicts.c */
void report_measures(struct buffer *out, const struct model *model); /* measures.c */
/* jobs.c */
void report_jobs(struct buffer *out, const struct model *model);
void report_goodput(struct buffer *out, const struct life *life);
