/* Runs a vendor's program, and finds values in what it prints. */
#pragma once

#include <sys/types.h>

#include "probes/node/probe.h"

/* Where it is in PATH or in a folder that vendors use, or NULL. The caller keeps the string. */
char *tool_find(const char *name);
/*
 * Returns its output and errors, valid until the next call. Tools exit 0 on errors too, so judge
 * by the text. The worker's deadline ends one that hangs.
 */
char *tool_run(struct probe *probe, const char *path, const char *format, ...) PRINTF_LIKE(3);

/* The same in steps, for several at once or with a deadline. */
struct tool {
    pid_t pid;
    int fd; /* -1 once its output has ended */
    bool has_own_group;
    struct buffer output; /* the last megabyte or so */
};

struct tool tool_start(char *const *arguments, bool in_own_group);
struct tool tool_start_with(const char *path, const char *words); /* which spaces separate */
bool tool_wait(struct tool *tools, int count, int64_t deadline);  /* whether all output has ended */
bool tool_has_exited(const struct tool *tool);
int tool_end(struct tool *tool); /* kills what is left, frees it, and gives its wait status */

/* The value in the `nth` line of the form "key : value", or NULL. It ends with its line. */
const char *tool_value(const char *text, const char *key, int nth);
double tool_number(const char *text, const char *key, int nth);
/* In the first boxed table that has this heading, or NULL. It ends with the next '|'. */
const char *tool_cell(const char *text, const char *heading, int row);
bool tool_says(const char *value, const char *word); /* whether it starts so; it may be NULL */
int tool_line_length(const char *text);              /* for "%.*s" */
