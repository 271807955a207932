/* Runs a vendor's program, and finds values in what it prints. */
#pragma once

#include "probes/node/probe.h"

/* Where it is in PATH or in a folder that vendors use, or NULL. The caller keeps the string. */
char *tool_find(const char *name);
/*
 * Returns its output and errors, valid until the next call. Tools exit 0 on errors too, so judge
 * by the text. The worker's deadline ends one that hangs.
 */
char *tool_run(struct probe *probe, const char *path, const char *format, ...) PRINTF_LIKE(3);

/* The value in the `nth` line of the form "key : value", or NULL. It ends with its line. */
const char *tool_value(const char *text, const char *key, int nth);
double tool_number(const char *text, const char *key, int nth);
bool tool_says(const char *value, const char *word); /* whether it starts so; it may be NULL */
int tool_line_length(const char *text);              /* for "%.*s" */
