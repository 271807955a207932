/* Lists an interpreter's threads and walks their frames. Every loop has a bound. */
#pragma once

#include "probes/node/stacks/code.h"

struct thread {
    uint64_t state, interpreter; /* addresses */
    bool is_pythons;             /* it has been seen to start in the module `threading` */
    struct page_set pages;
};

struct threads {
    struct thread *items; /* the main thread first */
    int count;
};

/* Room is left for a marker or two. */
struct walk {
    struct frame frames[STACK_DEPTH + 2]; /* innermost first */
    int depth;                            /* 0 while the thread runs no Python */
};

/* Where the list changes under the reading, or is no list, it returns false and leaves it. */
bool threads_update(struct threads *threads, const struct cpython *python);
/* The main thread's walk is told of garbage collection. Returns false where it is no stack. */
bool thread_walk(struct thread *thread, const struct cpython *python, bool is_main, int64_t now,
                 struct walk *walk);
