/* Why a rank is slow: what sets its device, port or process apart from their peers. */
#pragma once

#include "analysis/model/model.h"

/* Compares every part with its peers, and updates its symptoms. Call it once for each sample. */
void causes_examine(struct model *model);
/* Adds symptoms to the findings that they explain, and the others as findings of their own. */
void causes_explain(const struct model *model, struct findings *findings);
