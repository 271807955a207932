/* The devices or, where there are none, the hosts, for views that have room beside their own. */
#pragma once

#include "tui/state/state.h"

void draw_equipment(const struct frame *frame, struct area area);
