/*
 * The terminal's modes, keys and output. ncurses writes into memory, and the bytes go out without
 * blocking, so a slow terminal loses frames and stalls nothing.
 */
#pragma once

#include "tui/terminal/draw.h"

enum special_key {
    KEY_NONE = -1,
    KEY_GONE = -2,
    KEY_ESCAPE = 27,
    KEY_RESIZED = 0x1000,
    KEY_ARROW_UP,
    KEY_ARROW_DOWN,
    KEY_ARROW_LEFT,
    KEY_ARROW_RIGHT,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_FIRST,
    KEY_LAST,
    KEY_BACK_TAB,
    KEY_ERASE,
    KEY_CLICK,
};

struct key {
    int code;        /* a byte or a special_key */
    int row, column; /* of a click */
};

bool terminal_open(const struct theme *theme);
void terminal_close(void);
struct key terminal_read_key(void); /* never waits */
struct area terminal_begin_frame(void);
bool terminal_can_take_frame(void);
void terminal_show_frame(void);
void terminal_copy_text(struct buffer *out); /* of the frame that was drawn last */
