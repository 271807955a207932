/* Drawing into the next frame. Everything is clipped to an area. */
#pragma once

#include "tui/terminal/theme.h"

struct area {
    int top, left, height, width;
};

/* Takes rows off the top, or with a negative count off the bottom, and gives them. */
struct area area_take(struct area *area, int rows);
struct area area_column(struct area area, int left, int width); /* as far as it lies inside */
bool area_holds(struct area area, int row, int column);         /* of the whole screen */

/* Draws at a place inside the area, and returns the column after the text. */
int draw_text(struct area area, int row, int column, enum role role, const char *format, ...)
    PRINTF_LIKE(5);
void draw_repeated(struct area area, int row, int column, enum role role, const char *symbol,
                   int count);
/* Breaks text between words. Returns the rows that it needs; an area of height 0 only measures. */
int draw_wrapped(struct area area, int row, int column, enum role role, const char *text);
int text_width(const char *text);
void draw_highlight(struct area area, int row);

bool draw_can_halve(void);
/* Two cells in one character. ROLE_TEXT leaves a half empty. */
void draw_halves(struct area area, int row, int column, enum role top, enum role bottom);
