/* The terminal, through ncurses: the only file that draws. Everything is clipped to an area. */
#pragma once

#include "tui/screen/theme.h"

struct area {
    int top, left, height, width;
};

enum special_key {
    KEY_NONE = -1,
    KEY_GONE = -2,
    KEY_RESIZED = 0x1000,
    KEY_ARROW_UP,
    KEY_ARROW_DOWN,
    KEY_ARROW_LEFT,
    KEY_ARROW_RIGHT
};

bool terminal_open(const struct theme *theme);
void terminal_close(void);
int terminal_read_key(void); /* a character or a special_key; never waits */
bool terminal_can_take_frame(void);
struct area terminal_begin_frame(void);
void terminal_end_frame(void);

/* Draws at a place inside the area, and returns the column after the text. */
int draw_text(struct area area, int row, int column, enum role role, const char *format, ...)
    PRINTF_LIKE(5);
void draw_repeated(struct area area, int row, int column, enum role role, const char *symbol,
                   int count);
/* Breaks text between words. Returns the rows that it needs; an area of height 0 only measures. */
int draw_wrapped(struct area area, int row, int column, enum role role, const char *text);
int text_width(const char *text);
