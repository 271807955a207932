/* A theme's styles, as well as this terminal can show them. */
#pragma once

#include <curses.h>

#include "tui/terminal/theme.h"

void palette_apply(const struct theme *theme);
void palette_use(enum role role);
bool palette_can_halve(void);
void palette_use_halves(enum role top,
                        enum role bottom); /* of those that a heatmap's cell can have */
/* Appends ncurses' output, with exact colours where the terminal has them and terminfo does not
 * say. */
void palette_translate(struct buffer *out, const char *bytes);
