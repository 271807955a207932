/* What the parts of the screen share. */
#pragma once

#include "tui/screen/draw.h"
#include "tui/screen/screen.h"

struct screen {
    const struct model *model;
    struct screen_extension extension;
    int channel_id;
    bool chose_channel; /* otherwise it follows the worst finding */
    int row, column;    /* the cursor, as members of the channel */
    bool moved_cursor;  /* otherwise it follows the hottest cell */
    int block, last;    /* members in a cell, and the last member, as last drawn */
    int first_device;   /* in view */
    bool showing_devices, absolute, showing_help, quit, outdated;
    int64_t drawn_at;
};

/* What one frame is drawn from. */
struct frame {
    struct screen *screen;
    const struct model *model;
    const struct channel *channel; /* NULL where there is none */
    int channel_index, channel_count;
    struct strings unseen;
};

/* screen.c: the channel that is shown, after moving `step` channels on. */
void screen_pick_channel(struct frame *frame, int step);

/* keys.c */
void keys_press(struct screen *screen, int key);
void keys_draw_footer(const struct screen *screen, struct area area);
void keys_draw_help(const struct screen *screen, struct area area);

/* heatmap.c */
void heatmap_draw(const struct frame *frame, struct area area);

/* verdict.c: the findings and what cannot be seen. Returns the rows that it needs. */
int verdict_draw(const struct frame *frame, struct area area);
/* hosts.c: shown where there is no channel yet. */
void hosts_draw(const struct frame *frame, struct area area);
/* devices.c: returns false where there are none. */
bool devices_draw(const struct frame *frame, struct area area);
