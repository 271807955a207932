/* What the screen and its views share. */
#pragma once

#include "tui/options/options.h"
#include "tui/state/selection.h"
#include "tui/state/time_cursor.h"
#include "tui/terminal/terminal.h"

/* Keys that a command adds to the screen's own. */
struct extension_key {
    char key;
    const char *brief, *help;
    void (*press)(void *context);
};

struct screen_extension {
    const struct extension_key *keys;
    size_t count;
    void *context;
};

enum { VIEW_HEATMAP, VIEW_RANKS, VIEW_LINKS, VIEW_DEVICES, VIEW_TIMELINE, VIEW_FINDINGS, VIEWS };
enum overlay { OVERLAY_NONE, OVERLAY_HELP, OVERLAY_DETAILS };

/* What a key asks of the view in sight, which acts on it as it draws. */
struct request {
    int down, right; /* PAGE is a screenful, and FAR all the way */
    int zoom, channel, sort;
    bool reverses, focuses; /* on the selection, as closely as it can */
    bool clicks;
    int row, column;
};

enum { PAGE = 1 << 12, FAR = 1 << 24 };

/* What a view remembers between frames. */
struct view_state {
    int first, first_column; /* in sight */
    int zoom, sort;
    bool is_reversed;
    int channel_id;
};

struct screen {
    struct screen_extension extension;
    struct time_cursor time;
    int view;
    struct view_state states[VIEWS];
    enum overlay overlay;
    int overlay_first;
    struct selection selection; /* until the user chooses one, it follows the worst finding */
    struct selection shown;     /* what the view in sight has made of it */
    bool has_chosen;
    char filter[64];
    bool edits_filter, absolute, quit;
    bool is_outdated, is_unshown;
    int64_t drawn_at;
};

/* What one frame is drawn from. */
struct frame {
    struct screen *screen;
    const struct model *model;
    struct view_state *state;
    struct request request;
    struct strings unseen;
};

struct view {
    const char *name;
    const char *hints; /* for the footer: keys and what they do, with '|' between */
    void (*draw)(struct frame *frame, struct area area);
    int (*rows_used)(struct frame *frame, int height); /* of so many; may be NULL for all */
    bool has_verdict;                                  /* so none is drawn below it */
};

extern const struct view heatmap_view, ranks_view, links_view, devices_view, timeline_view,
    findings_view;
extern const struct view *const views[VIEWS];

static inline void screen_choose(struct screen *screen, struct selection selection)
{
    screen->selection = screen->shown = selection;
    screen->has_chosen = true;
}
