/*
 * srun gives every task the same input, and mixes their output by lines. So downwards a frame is a
 * record whose type is the first task that it is for, and whose payload is how many tasks, and
 * their bytes; none means that the stream ends. Upwards the bytes go as short lines of text.
 */
#pragma once

#include "probes/common/buffer.h"

#define STEP_LINE_DATA '='
#define STEP_LINE_END "=end="

void step_lines_encode(struct buffer *out, const char *bytes, size_t length);
/* Takes one line without its first character and its newline. */
void step_lines_decode(struct buffer *out, const char *line, size_t length);
