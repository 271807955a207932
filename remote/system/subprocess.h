/* Child programs. Each gets a session of its own, so it can neither prompt nor get our Ctrl-C. */
#pragma once

#include <sys/types.h>

#include "analysis/util/words.h"

struct subprocess {
    pid_t pid;
    int stream; /* its standard input and output; non-blocking, like `errors` */
    int errors;
};

/* Returns false, with errno, where it cannot be started. */
bool subprocess_start(struct subprocess *child, const struct strings *arguments);
/* Closes its streams, and leaves it to subprocess_reap. Only for the loop's thread. */
void subprocess_abandon(struct subprocess *child, bool terminate);
/* Collects abandoned children that have ended. Returns whether any are left. */
bool subprocess_reap(void);
/* Runs a program to its end, blocking. Gives its exit status, or -1 and the cause in `errors`. */
int subprocess_capture(const struct strings *arguments, int64_t deadline, struct buffer *output,
                       struct buffer *errors);
/* The same, with something short on its standard input. */
int subprocess_feed(const struct strings *arguments, const char *input, int64_t deadline,
                    struct buffer *output, struct buffer *errors);
/* Appends what can be read now. Returns false at the end of the stream. */
bool read_available(int fd, struct buffer *into);
/* The last line of a program's complaints, which is the one that says why it gave up. */
const char *last_line(struct buffer *text);
