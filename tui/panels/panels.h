/*
 * A panel is a box about one thing. Views and pages list the panels that they want, the most useful
 * first, and get those that have data and room.
 */
#pragma once

#include <stdlib.h>

#include "tui/widgets/job_parts.h"
#include "tui/widgets/widgets.h"

struct panel {
    const struct panel_kind *kind;
    struct frame *frame;
    const void *item; /* as its kind says */
    int number;
    struct area box; /* of height 0 where it is left out */
};

struct panel_kind {
    int (*rows)(const struct panel *panel, int width); /* that it wants inside; 0 without data */
    void (*draw)(const struct panel *panel);           /* all but the box */
    int least;      /* rows that will do; 0 for all that it wants */
    bool grows;     /* into room that is left over */
    bool is_filler; /* it comes in only where those before it have all that they want */
    int view;       /* that has more of it */
};

/* charts.c */
extern const struct panel_kind lateness_panel; /* of a job, and a rank or -1 for the latest */
extern const struct panel_kind path_panel, path_value_panel; /* of a selection that is a cell */
extern const struct panel_kind gauge_panel; /* of a part or NULL for all, and an enum gauge */
/* life.c */
extern const struct panel_kind pace_panel, goodput_panel; /* of a life, which may be NULL */
extern const struct panel_kind phases_panel,
    each_rank_panel; /* of a job, and a rank or -1 for the latest */
struct chart;
void draw_pace(struct chart *chart, const struct life *life);
/* code.c: each of a job, and a rank or -1 for all */
extern const struct panel_kind flame_panel, helpers_panel, lines_panel;
/* standing.c */
extern const struct panel_kind stack_panel;        /* of a job and a rank */
extern const struct panel_kind stack_groups_panel; /* of a job */
/* facts.c */
extern const struct panel_kind finding_panel;  /* of a finding, and whether it has ended */
extern const struct panel_kind rank_panel;     /* of a job and a rank */
extern const struct panel_kind counters_panel; /* of a part, which may be NULL */
extern const struct panel_kind host_panel;     /* of a host's index as its number */
/* Each in a file of its name. */
extern const struct panel_kind host_map_panel;
extern const struct panel_kind late_ranks_panel; /* of a job, and a host or -1 for all */
extern const struct panel_kind equipment_panel;  /* of a host or -1 for all, as its number */

enum { MOST_PANELS = 32, MOST_COLUMNS = 4, CHART_ROWS = 6 };

struct panels {
    struct frame *frame;
    struct panel items[MOST_PANELS];
    int count;
};

void panels_add(struct panels *panels, const struct panel_kind *kind, const void *item, int number);
/* Shares the columns out among the panels that have no box yet. */
void panels_place(struct panels *panels, const struct area *columns, int count);
/* In as many columns as suit the area. With `overflows` it leaves none out, and gives the height.
 */
int panels_fill(struct panels *panels, struct area area, bool overflows);
/* Those that have no box yet, in one column. It takes their rows off the area. */
void panels_stack(struct panels *panels, struct area *area);
void panels_draw(const struct panels *panels, int focus); /* an index, or -1 */

/* subjects.c: all that there is to show of a selection. */
void panels_add_job(struct panels *panels, const struct job *job);
void panels_add_path(struct panels *panels, const struct selection *cell);
void panels_add_gauges(struct panels *panels, const struct part *device, int host);
void panels_add_findings(struct panels *panels, const struct selection *selection);
void panels_add_selection(struct panels *panels, const struct selection *selection);
/* For a list that needs so many rows: takes the rest off the area, where that is worth having. */
struct area room_for_panels(struct area *area, int rows);
/* For a view that has nothing of its own: says why, above what there is. */
void draw_notice_over_panels(struct frame *frame, struct area area, const char *text);
void draw_panels_of(struct frame *frame, struct area area, const struct selection *selection);
