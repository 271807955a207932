/* The small pieces that several views draw. */
#pragma once

#include "analysis/findings/rank_totals.h"
#include "tui/state/state.h"

enum role finding_role(const struct finding *finding, bool has_ended);
const char *rank_state_name(const struct model *model, const struct rank *rank);
struct phrase phrase_total(const struct rank_totals *totals, double value);
struct phrase phrase_or_dash(double value, const char *format);
int rows_to_move(const struct frame *frame, int page);
void draw_notice(struct area area,
                 const char *text); /* in place of a view that has nothing to show */

void draw_meter(struct area area, int row, int column, int width, enum role role, double share);
/* Bars from 0 to `most`, or to the largest value where that is more, with the last at the right. */
void draw_graph(struct area area, enum role role, const double *values, int count, double most);

/* The moment that is `age` before the one in sight. */
struct moment_source moment_before(const struct frame *frame, int age);
void draw_rank_history(const struct frame *frame, struct area area, int row, enum role role,
                       const struct job *job, int rank, double most);
/* Its ends, value, usual value and history. Returns the row after them. */
int draw_cell_facts(const struct frame *frame, struct area area, int row,
                    const struct channel *channel, struct cell cell);

/* list.c: rows of which one is selected. */
struct row {
    struct selection selection;
    const void *item;
    double order; /* the largest first, and NaN last */
    int place;    /* it settles ties */
};

struct list {
    struct row *rows;
    int count;
    int first, end, selected; /* those in sight, after list_place */
};

void list_offer(struct list *list, const struct frame *frame, struct row row,
                const char *words); /* if it passes the filter */
void list_sort(struct list *list, bool is_reversed);
void list_place(struct list *list, struct frame *frame, struct area area); /* acts on the request */
void list_finish(struct list *list, const struct frame *frame,
                 struct area area); /* marks the selected row, and frees */
enum { INDENT = 3 };                /* of details under their heading */
int draw_finding(struct area area, int row, const struct finding *finding, bool has_ended);
