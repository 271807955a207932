/* What a process was started with. */
#pragma once

#include <sys/types.h>

#include "probes/common/buffer.h"

struct environment {
    struct buffer text;
    char **variables; /* like environ */
    bool is_hidden;   /* it is another user's */
};

/* Appends up to about `most` bytes of a file in the process's folder of /proc. */
bool process_read_file(pid_t pid, const char *name, struct buffer *text, size_t most);
struct environment environment_read(pid_t pid);
/* A probe that was given a folder keeps away from the jobs that have another. */
bool environment_is_foreign(const struct environment *environment);
void environment_free(struct environment *environment);
