/* What the probe and the console agree on about sampled stacks. See man/ranktop-records.5. */
#pragma once

#include <stdbool.h>

enum {
    STACK_NAMES = 16384, /* ids of names and of stacks stay below these, and then start again */
    STACK_IDS = 32768,
    STACK_NAME_BYTES = 256,
    STACK_DEPTH = 1024,
    STACK_FASTEST_RATE = 1000,
    STACK_RANKS = 256, /* on a host */
};

/* Frames that have no file. Any other such frame is a method of C's that waits, such as `item`. */
#define FRAME_COLLECTING "(garbage collection)"
#define FRAME_AUTOGRAD "(autograd thread)"
#define FRAME_THREAD "(thread)"
#define FRAME_CHILD "(child process)"

#define STACKS_NO_PYTHON "it does not run CPython"

/* Whether a thread whose innermost frame is in this file waits for another thread or process. */
bool stack_file_blocks(const char *file);
