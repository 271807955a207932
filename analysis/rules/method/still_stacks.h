/* Who holds up a job whose stacks stand still. */
#pragma once

#include "analysis/rules/method/wait_graph.h"

/* Gives STALL_NONE, STALL_ABSENT, STALL_ODD or STALL_ALL_ARRIVED; `root.rank` is a typical waiter.
 */
struct stall still_stacks_search(const struct model *model, const struct job *job);
