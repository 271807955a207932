/* The words and symbols that the screen and the text report share. */
#pragma once

#include "analysis/engine.h"
#include "analysis/model/cells.h"

#define NO_JOB_HINT "No training job was found. ranktop-devices(7) says how one is recognised."

enum { HEAT_LEVELS = 6 };

struct symbols {
    const char *heat[HEAT_LEVELS];
    const char *self, *idle, *missing, *stale;
    const char *column_mark, *row_mark, *link_mark, *event_mark;
    const char *bars[8], *rule, *filled;
    const char *side, *corners[4], *ellipsis, *degrees, *then;
    const char *fills[CODE_PHASES]; /* where colour cannot tell them apart */
    bool has_dots;                  /* Braille's, for graphs */
};

const struct symbols *symbols_for_locale(void);
int heat_level(double heat);
int block_level(const struct cell *cell, const struct grid *grid);
/* The level by the cell's value alone, on a logarithmic scale over the grid. */
int absolute_level(const struct cell *cell, const struct grid *grid, const struct channel *channel);
const char *cell_symbol(const struct cell *cell, int level);

/* Which members of a channel the findings name. */
struct marks {
    bool *columns, *rows; /* for each block of the grid */
    bool *cells;          /* row by row */
};

struct marks marks_of(const struct model *model, const struct channel *channel,
                      const struct grid *grid);
void marks_free(struct marks *marks);

/* "1 SLOW RANK, 2 SLOW LINKS", "HEALTHY" or "INCOMPLETE". */
void write_verdict(struct buffer *out, const struct model *model, const struct strings *unseen);
/* "job 81234  2 hosts  16 ranks" */
void write_scope(struct buffer *out, const struct model *model);
/* "dispatch (measured)", with what else is needed to tell it from others. */
void write_channel_title(struct buffer *out, const struct model *model,
                         const struct channel *channel);
const char *channel_direction(const struct channel *channel); /* "row waited for column" */
const char *process_state_name(enum process_state state);
/* "SLOW RANK" */
struct phrase finding_label(const struct finding *finding);
/* "warning, comp-slow on dispatch of job 81234, since 10:41:52" */
void write_finding_details(struct buffer *out, const struct model *model,
                           const struct finding *finding);
struct phrase clock_phrase(int64_t time, const char *format); /* in UTC, by strftime's format */
/* For people: in the user's zone. A file that tells of no host keeps the times that it gives. */
struct phrase local_phrase(const struct model *model, int64_t time, const char *format);
/* A rank's number or a host's name. */
const char *member_label(const struct model *model, const struct channel *channel, int member,
                         struct phrase *storage);
