/* Rank against time: how much later than its peers each rank was. A cell shows its worst. */
#pragma once

#include "tui/widgets/chart.h"

int rank_lanes_rows(int ranks, int most); /* with equally many ranks in each */
/* Takes a box off the top of the area, and gives it. It acts on the request to move up or down. */
struct area rank_lanes_draw(struct frame *frame, struct area *area, const struct job *job,
                            struct time_axis axis, int margin);
