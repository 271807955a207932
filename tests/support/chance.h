/* Seeded randomness, so that a property test that fails does so every time. */
#pragma once

#include "probes/common/buffer.h"

void chance_seed(uint64_t seed);
uint64_t chance_bits(void);
int chance_below(int bound);
double chance_unit(void);            /* from 0 to 1 */
double chance_factor(double spread); /* log-normal, around 1 */
void chance_shuffle(int *items, int count);
/* Replaces `out` with a copy that is cut, or has a few bytes changed, added or repeated. */
void chance_damage(struct buffer *out, const void *data, size_t length);
/* A file that holds these bytes, until the next call. */
const char *file_holding(const void *data, size_t length);
