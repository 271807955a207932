/* The table of devices or, where there are none, of hosts. */
#pragma once

#include "tui/widgets/widgets.h"

struct list equipment_list(const struct frame *frame, int host); /* -1 for all hosts */
void equipment_draw_heading(const struct frame *frame, struct area area);
void equipment_draw_rows(const struct frame *frame, struct area area, const struct list *list);
