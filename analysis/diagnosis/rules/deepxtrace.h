/* DeepXTrace's verdicts: worked out by its own rule, or read from its log. */
#pragma once

#include "analysis/model/model.h"

/* A column has no row (-1), and a row no column. The value and ratio may be NaN. */
struct finding deepxtrace_finding(const struct channel *channel, int row, int column, double value,
                                  double ratio);
