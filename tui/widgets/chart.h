/* Figures over time in a box, with their scale at the left and the findings marked below. */
#pragma once

#include "tui/state/state.h"

enum { CHART_POINTS = 600, CHART_PLOTS = 3 };

struct plot {
    const char *name; /* NULL keeps it out of the legend */
    enum role role;
    bool is_filled;                                  /* down to `lows`; otherwise it is a line */
    double values[CHART_POINTS], lows[CHART_POINTS]; /* NaN leaves a gap */
};

/* Which moments the columns of a graph show. A short history is stretched over them. */
struct time_axis {
    int64_t first, span;
    int columns;
};

static inline int64_t axis_moment(struct time_axis axis, int column)
{
    return axis.first + column * axis.span / MAX(axis.columns, 1);
}

struct chart {
    const struct frame *frame;
    struct area box;
    int heading_rows;    /* that it leaves free above the graph */
    int margin;          /* for its scale; 0 for as much as that needs */
    int64_t first, span; /* the moments that its points are spread over */
    int count;
    const char *unit; /* "s" and "B/s" get their prefixes; others follow the number as they are */
    const struct channel *channel; /* in place of `unit`; may be NULL */
    double least, most;            /* the scale covers at least this, so that noise looks small */
    struct plot plots[CHART_PLOTS];
    int plot_count;
};

/* Its points are the moments up to the one in sight, as many as fit. */
void chart_start(struct chart *chart, const struct frame *frame, struct area box);
void chart_follow(struct chart *chart, struct time_axis axis, int margin); /* in place of those */
struct moment_source chart_moment(const struct chart *chart, int point);
/* Later plots lie over earlier ones. The caller fills in the values. */
struct plot *chart_add(struct chart *chart, const char *name, enum role role, bool is_filled);
struct phrase chart_phrase(const struct chart *chart, double value);
/* Its title is followed by `value`, unless that is NaN. Gives the column after them. */
int chart_draw(const struct chart *chart, const char *title, double value);
