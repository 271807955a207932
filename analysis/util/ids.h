/* A set of ranks, hosts or indexes, kept in order. All zero is the empty set. */
#pragma once

#include "probes/common/buffer.h"

struct ids {
    int *items;
    int count;
};

void ids_add(struct ids *ids, int id);
void ids_add_all(struct ids *ids, const struct ids *more);
int ids_place(const struct ids *ids, int id); /* where it is, or would be */
bool ids_contain(const struct ids *ids, int id);
bool ids_overlap(const struct ids *a, const struct ids *b);
bool ids_equal(const struct ids *a, const struct ids *b);
void ids_free(struct ids *ids);
/* "rank 4" or "ranks 0-3, 8" for the noun "rank". A long list ends with how many more. */
void ids_describe(struct buffer *out, const char *noun, const struct ids *ids);
