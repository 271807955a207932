/*
 * Patterns for lines of output: text with fields in braces, as in "step {step} took {seconds}".
 * {*} stands for any text, ^ in front ties the pattern to the line's start, and $ behind to its
 * end. A field skips the spaces before it.
 */
#pragma once

#include "probes/common/buffer.h"

enum number_field {
    FIELD_RANK,   /* global */
    FIELD_LOCAL,  /* on its host */
    FIELD_MEMBER, /* in its group */
    FIELD_AWAITED,
    FIELD_SIZE,
    FIELD_TASK,
    FIELD_PID,
    FIELD_CODE,
    FIELD_SIGNAL,
    FIELD_SEQUENCE,
    FIELD_ENQUEUED,
    FIELD_COMPLETED,
    FIELD_STEP,
    FIELD_SECONDS,
    FIELD_MS,
    FIELD_RATE,
    FIELD_BATCH,
    NUMBER_FIELDS
};
enum word_field { FIELD_HOST, FIELD_PEER, FIELD_DEVICE, FIELD_OPERATION, FIELD_GROUP, WORD_FIELDS };
enum { WORD_BYTES = 64, PATTERN_HASH_BITS = 16 };

struct captures {
    double numbers[NUMBER_FIELDS];       /* NaN where the pattern has none */
    char words[WORD_FIELDS][WORD_BYTES]; /* printable; empty likewise */
};

void captures_clear(struct captures *captures);
int captures_index(const struct captures *captures, enum number_field field); /* or -1 */
/* Sets the pattern's fields only where all of it matches. */
bool pattern_match(const char *pattern, const char *line, struct captures *captures);
bool pattern_is_valid(const char *pattern); /* it has only known fields */

/* Finds the first of many patterns that matches, in one pass over a line. */
struct pattern_set {
    size_t stride; /* it looks at one place in so many. Set this, and leave the rest zero */
    struct sought *patterns;
    int count;
    uint64_t hashes[(1 << PATTERN_HASH_BITS) / 64]; /* a bit for each of four bytes that it seeks */
    uint16_t index[4096]; /* from such a hash to 1 + a pattern that may have it */
};

/* `pattern` must outlive the set, and have `stride` + 3 bytes of text in a row. */
void pattern_set_add(struct pattern_set *set, const char *pattern);
/* Gives the pattern's place in the order of adding, or -1. */
int pattern_set_match(const struct pattern_set *set, const char *line, struct captures *captures);
