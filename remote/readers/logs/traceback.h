/* Python's tracebacks and stacks, a line at a time. */
#pragma once

#include "probes/common/buffer.h"

/* One writer's. All zero is outside any. */
struct traceback {
    bool is_open;
    bool is_after_frame; /* so a line of source may follow */
    int indent;          /* of a logger's prefix on each of its lines */
    char place[160];     /* the innermost of the user's own code: "main (train.py:8)" */
};

#define TRACEBACK_START "Traceback (most recent call last)"

bool traceback_resume(struct traceback *traceback, const char *line); /* opens it at a frame */
void traceback_open(struct traceback *traceback, const char *line);
/* Gives the line without its indent, or NULL where it is a frame or a line of source. */
const char *traceback_take(struct traceback *traceback, const char *line);
/* The length of the exception's class that the line starts with, or 0. */
size_t traceback_exception(const struct traceback *traceback, const char *line);
