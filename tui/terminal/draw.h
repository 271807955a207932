/* Drawing into the next frame. Everything is clipped to an area. */
#pragma once

#include "tui/terminal/theme.h"

struct area {
    int top, left, height, width;
};

#define EVERYWHERE ((struct area){0, 0, INT16_MAX, INT16_MAX})

/* Takes rows off the top, or with a negative count off the bottom, and gives them. */
struct area area_take(struct area *area, int rows);
struct area area_column(struct area area, int left, int width); /* as far as it lies inside */
bool area_holds(struct area area, int row, int column);         /* of the whole screen */

/* Until it is called again, nothing outside it is drawn. So areas can scroll beneath it. */
void draw_only_in(struct area area);
/* Returns the column after the text. One that is too long ends after a word, with an ellipsis. */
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
/* Text on a heatmap's cell, in the roles that draw_halves takes. */
void draw_on_heat(struct area area, int row, int column, enum role ink, enum role paper,
                  const char *text);
/* One row in the role's colour, with the text on it. */
void draw_block(struct area area, enum role role, const char *text);
void draw_box(struct area area, enum role role);
