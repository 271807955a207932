/*
 * What sets a device, port or process apart: fixed limits, and ratios to the median of its peers.
 * symptoms/table.c has each with its threshold. A symptom says what differs, not what that costs,
 * so it is kept with its part, and findings/causes.c joins it with the timings.
 */
#include "analysis/rules/symptoms/symptoms.h"
#include "analysis/rules/rule.h"

const struct rule symptoms_rule = {.judge_sample = symptoms_examine};
