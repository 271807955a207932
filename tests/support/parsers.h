/* Each of our parsers behind one signature, for libFuzzer and for the inputs that it has found. */
#pragma once

#include "probes/common/buffer.h"

extern const struct parser {
    const char *name; /* also of its folder in tests/fixtures/fuzz */
    void (*take)(struct buffer *input);
} parsers[]; /* ends with a NULL name */
