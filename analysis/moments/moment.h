/*
 * A moment: all that the screen and the reports show at one time, as bytes that need no other
 * moment. History and recordings are made of them. ranktop-records(5) has the layout.
 */
#pragma once

#include "analysis/model/model.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a moment's fixed fields are little-endian");

enum { MOMENT_HAS_FINDING = 1, MOMENT_IS_CRITICAL = 2, MOMENT_STARTS_FINDING = 4 };

struct moment_header {
    int64_t time;
    uint32_t flags, series_count;
    uint32_t summary_bytes; /* from its start: what is kept of it longest */
    uint32_t body_offset;
};

void moment_write(struct buffer *out, const struct model *model,
                  bool starts_finding); /* `out` is empty */
/* Gives a model with no events, or, where the bytes are damaged, false and an empty one. */
bool moment_read(struct model *model, struct cursor bytes);
void moment_write_event(struct buffer *out, const struct model *model, const struct finding *event);
void moment_read_event(struct model *model,
                       struct cursor bytes); /* adds it, unless it is damaged */
