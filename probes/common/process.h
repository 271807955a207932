/* Facts about processes, from /proc. It allocates nothing, so code inside a job may use it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_stat {
    char state;     /* as ps shows it */
    uint64_t start; /* clock ticks after boot */
    char name[16];
    pid_t parent;
    bool is_kernel, is_fork; /* a fork that has run no program of its own */
    uint64_t ticks, resident_pages;
    int last_cpu;
};

/* Reads the start of a file as a string. Returns false where it cannot. */
bool read_small_file(const char *path, char *out, size_t size);
bool process_read_stat(pid_t pid, struct process_stat *stat); /* pid 0 is this process */
bool process_parse_stat(const char *text, struct process_stat *stat);

/*
 * Whether the writer of a counter file lives. The writer holds a POSIX lock, which forked
 * children do not inherit and which the kernel reports under its pid in our own namespace: that
 * pid replaces *pid. The pid and start time decide where the job has closed the descriptor.
 * *state is 0 where the process cannot be seen from here.
 */
bool process_writes_file(int fd, pid_t *pid, uint64_t start, char *state);
