/* A process whose stacks are read, by the name that debuggers give it: a rank or its child. */
#pragma once

#include "probes/node/stacks/walk.h"

struct inferior {
    pid_t pid;
    uint64_t start; /* tells it from a later process with its pid */
    enum attachment attachment;
    int attempts; /* to attach, since it was last read */
    char problem[PROBLEM_BYTES];
    struct cpython python;
    struct threads threads;
    bool has_failed, was_read; /* since the last update */
};

struct inferior inferior_new(pid_t pid);
/* Attaches where that may help, as after an exec, and lists the threads anew. */
void inferior_update(struct inferior *inferior);
bool inferior_walk(struct inferior *inferior, int thread, int64_t now, struct walk *walk);
/* The main thread's stack. While that waits for a thread of autograd, it goes on into that one. */
bool inferior_walk_main(struct inferior *inferior, int64_t now, struct walk *walk);
void inferior_free(struct inferior *inferior);
