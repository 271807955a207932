/* A page of SVG that grows downwards. All text is escaped. */
#pragma once

#include "probes/common/buffer.h"

enum { SVG_WIDTH = 900, SVG_LEFT = 20, SVG_LINE = 18 };

#define SVG_INK "#1b1f24"
#define SVG_FAINT "#57606a"
#define SVG_ALARM "#b3261e"

struct page {
    struct buffer body;
    int top;
};

/* `more` is further attributes. */
void svg_label(struct page *page, int x, int y, const char *colour, const char *more,
               const char *text);
void svg_paragraph(struct page *page, int indent, const char *colour, bool is_bold,
                   const char *text);
void svg_finish(struct buffer *out, struct page *page); /* appends it, and frees it */
