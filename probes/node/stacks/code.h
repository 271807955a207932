/* Turns a code object and a position in it into a function, a file and a line. */
#pragma once

#include "probes/node/stacks/cpython.h"
#include "probes/node/stacks/names.h"

struct place {
    struct frame frame; /* with no function for a frame of the interpreter's own */
    uint16_t awaited;   /* the name of the method of C's that it calls, if that is one that waits */
};

/* Returns false where the memory holds no such thing. */
bool code_describe(const struct cpython *python, uint64_t code, uint64_t position, int64_t now,
                   struct place *place);
void code_forget(void); /* when the names have been emptied */
