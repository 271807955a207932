/* What launchers and log collectors put in front of a line, and in the names of files. */
#pragma once

#include "probes/common/buffer.h"

/* Who wrote a line. Each number is -1 where nothing says it. */
struct writer {
    int rank;       /* global */
    int local_rank; /* on its host */
    int task;       /* srun's, which is a rank only where srun starts the ranks itself */
    int pid, device;
    char host[64];
    bool is_of_mpi; /* its task is a rank of MPI */
    bool is_folded; /* Ray leaves out lines that are like another's */
};

#define UNKNOWN_WRITER                                                    \
    {                                                                     \
        .rank = -1, .local_rank = -1, .task = -1, .pid = -1, .device = -1 \
    }

/* Overwrites what the line's prefixes say of `writer`, and gives what follows them. */
const char *prefix_read(const char *line, struct writer *writer);
struct writer writer_of_path(const char *path); /* "rank3.log", or torchrun's "attempt_0/3/" */
