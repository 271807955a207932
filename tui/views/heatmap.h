/* What the Overview shares with the heatmap view. */
#pragma once

#include "tui/state/state.h"

/* The channel that shows the most of the selection, `step` further on; NULL where there is none. */
const struct channel *heatmap_channel(struct frame *frame, int step);
