/* What surrounds a view: the keys, the bars, the verdict and the overlays. */
#pragma once

#include "tui/screen/screen.h"

/* keys.c */
struct request keys_press(struct screen *screen, struct key key);
void keys_draw_help(struct frame *frame, struct area area);

/* bars.c. The tabs and the time bar act on a click. */
void draw_header(struct frame *frame, struct area area);
void draw_tabs(const struct frame *frame, struct area area);
void draw_time_bar(const struct frame *frame, struct area area);
void draw_footer(const struct frame *frame, struct area area);
void bars_click(struct screen *screen, struct area all, int row, int column);

/* verdict.c: the findings and what cannot be seen. Returns the rows that it needs. */
int verdict_draw(const struct frame *frame, struct area area);
/* page.c */
void page_draw(struct frame *frame, struct area area);
