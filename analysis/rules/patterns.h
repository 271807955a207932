/* What the rules that look for patterns in a window share. */
#pragma once

#include "analysis/rules/method/baseline.h"
#include "analysis/rules/rule.h"

#define MATTERS 0.03 /* the share of a step from which a finding starts */
#define ADVICE_FOR_A_BOUNDARY "check the switches and uplinks between these sets of hosts"

/* Leaves in `patterns` those that it has made suspects of. */
void report_patterns(struct inquiry *inquiry, const struct channel *channel,
                     struct patterns *patterns);
struct finding pattern_explain(const struct model *model, const struct channel *channel,
                               const struct pattern *pattern);
