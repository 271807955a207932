/*
 * A moment: all that the screen and the reports show at one time, as bytes that need no other
 * moment. History and recordings are made of them. ranktop-records(5) has the layout.
 */
#pragma once

#include "analysis/findings/diagnosis.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a moment's fixed fields are little-endian");

enum {
    MOMENT_HAS_FINDING = 1,
    MOMENT_IS_CRITICAL = 2,
    MOMENT_STARTS_FINDING = 4,
    MOMENT_HAS_OBSERVATIONS = 8
};
enum { MOMENT_VERSION = 2 };

struct moment_header {
    int64_t time;
    uint32_t flags, series_count;
    uint32_t summary_bytes; /* from its start: what is kept of it longest */
    uint32_t body_offset;
};

/* `out` is empty. `flags` says whether it starts a finding, and is to have observations. */
void moment_write(struct buffer *out, const struct model *model, uint32_t flags);
/* Gives a model with no events, or, where the bytes are damaged, false and an empty one. */
bool moment_read(struct model *model, struct cursor bytes, int version);
void moment_write_event(struct buffer *out, const struct model *model, const struct finding *event);
void moment_read_event(struct model *model, struct cursor bytes,
                       int version); /* adds it, unless it is damaged */

/* The observations that seldom change, such as a job's log. They complete a moment that is read. */
void moment_write_evidence(struct buffer *out, const struct model *model);
bool moment_read_evidence(struct model *model, struct cursor bytes);
