/* The small pieces that several views draw. */
#pragma once

#include "tui/state/state.h"

enum role finding_role(const struct finding *finding, bool has_ended);
const char *rank_state_name(const struct model *model, const struct rank *rank);
struct phrase phrase_total(const struct rank_totals *totals, double value);
struct phrase phrase_or_dash(double value, const char *format);
const struct rank_totals *frame_totals(struct frame *frame, const struct job *job);
/* For sorting: 0 for a rank that does not stand out, or a table would never stand still. */
double rank_standing(const struct rank_total *total);
enum role rank_role(const struct rank_total *total);
double caused_that_matters(const struct rank_totals *totals); /* the least top of a scale */
/* The selection's job or else the first, `step` further on; NULL where there is none. */
const struct job *job_in_sight(struct frame *frame, int step);
uint32_t flags_between(const struct history *history, int64_t first,
                       int64_t end); /* of at least one moment */
enum role flags_role(uint32_t flags);
void open_on_click(struct frame *frame, struct area area, struct selection selection);
int rows_to_move(const struct frame *frame, int page);
void draw_notice(struct area area,
                 const char *text); /* in place of a view that has nothing to show */

struct area box_inside(struct area box);
/* Words in a box's upper edge, from the left. Each gives the column where the next may start. */
int draw_title(struct area box, const char *title);
int draw_title_note(struct area box, int left, enum role role, const char *text);
/* In an edge, ending at `right`, if it fits after `left`. Gives the next one's `right`. */
int draw_edge_note(struct area box, int row, int left, int right, enum role role, const char *text);

void draw_meter(struct area area, int row, int column, int width, enum role role, double share);

int64_t moment_at_time(const struct history *history, int64_t time); /* the first since then */
/* The moment that is `age` before the one in sight. */
struct moment_source moment_before(const struct frame *frame, int age);
void draw_rank_history(const struct frame *frame, struct area area, int row, enum role role,
                       const struct job *job, int rank, double most);
enum { CELL_VALUE_ROWS = 2 };
void write_cell_ends(struct buffer *out, const struct model *model, const struct channel *channel,
                     struct cell cell);
void draw_cell_value(struct area area, const struct channel *channel, struct cell cell);
/* Those that triage would suggest if it came first. */
struct strings finding_commands(const struct frame *frame, const struct finding *finding);
/* Its summary, evidence, advice and commands. Returns the rows that they take. */
int draw_finding(const struct frame *frame, struct area area, const struct finding *finding,
                 bool has_ended);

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
