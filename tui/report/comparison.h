#pragma once

#include "analysis/findings/comparison.h"
#include "tui/report/report.h"

/* As text, JSON or SVG. */
void report_comparison(struct buffer *out, const struct format *format,
                       const struct comparison *comparison, const struct model models[SIDES],
                       char *const paths[SIDES], int64_t now);
