#pragma once

#include "analysis/model/channel.h"
#include "analysis/rules/method/baseline.h"

/* It needs the window's `waiting`, and makes the members' habits where NULL. */
void find_late_ranks(struct channel *channel, struct habit **habits, struct patterns *patterns);
