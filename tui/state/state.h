/* What the screen and its views share. */
#pragma once

#include "analysis/findings/rank_totals.h"
#include "tui/options/options.h"
#include "tui/state/selection.h"
#include "tui/state/time_cursor.h"
#include "tui/terminal/terminal.h"

struct screen;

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
    /* Saves a bundle of what is in sight, and later says where in `message`. May be NULL. */
    void (*save)(struct screen *screen, const struct options *options);
    const struct options *options; /* may be NULL */
    const struct cluster *cluster; /* NULL in a replay */
};

/* Each is its key. */
enum {
    NO_VIEW = -1,
    VIEW_OVERVIEW,
    VIEW_HEATMAP,
    VIEW_RANKS,
    VIEW_LINKS,
    VIEW_DEVICES,
    VIEW_TIMELINE,
    VIEW_FINDINGS,
    VIEW_CODE,
    VIEWS
};
enum overlay { OVERLAY_NONE, OVERLAY_HELP, OVERLAY_PAGE };

struct place {
    int view;
    enum overlay overlay;
    struct selection selection;
};

/* What a key asks of the view in sight, which acts on it as it draws. */
struct request {
    int down, right; /* PAGE is a screenful, and FAR all the way */
    int zoom, channel, sort;
    bool reverses, focuses; /* on the selection, as closely as it can */
    bool clicks;
    int row, column;
};

enum { PAGE = 1 << 12, FAR = 1 << 24, TRAIL_DEPTH = 16 };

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
    int overlay_first, page_way;
    struct place next; /* where Enter leads from the frame in sight */
    struct step {
        struct place place;
        bool has_chosen;
        int way;
    } trail[TRAIL_DEPTH];
    int depth;
    char message[256];          /* in the footer, until the next key */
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
    struct rank_totals *totals; /* for each job, once frame_totals has been asked */
    int way_down; /* the view that Enter leads to; NO_VIEW for the page of what is shown */
};

struct view {
    const char *name;
    const char *hints; /* for the footer: keys and what they do, with '|' between */
    void (*draw)(struct frame *frame, struct area area);
    bool has_verdict; /* so none is drawn below it */
};

extern const struct view overview_view, heatmap_view, ranks_view, links_view, devices_view,
    timeline_view, findings_view, code_view;
extern const struct view *const views[VIEWS];

static inline void screen_choose(struct screen *screen, struct selection selection)
{
    screen->selection = screen->shown = selection;
    screen->has_chosen = true;
}

static inline struct place page_of(const struct screen *screen, struct selection selection)
{
    return (struct place){screen->view, OVERLAY_PAGE, selection};
}

/* trail.c */
void screen_descend(struct screen *screen, struct place place);
bool screen_ascend(struct screen *screen); /* false at the top */
void screen_show_view(struct screen *screen, int view);
