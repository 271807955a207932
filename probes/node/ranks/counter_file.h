/*
 * Reads one counter file and reports it as records. The file may hold anything and change or
 * shrink at any moment, so it is copied with pread and never mapped.
 */
#pragma once

#include <sys/stat.h>

#include "probes/common/counters.h"
#include "probes/node/probe.h"

struct counter_file {
    int fd;
    dev_t device;
    ino_t inode;
    uid_t user;
    unsigned handle;              /* its number in records */
    struct counter_header header; /* as first read */
    pid_t pid;
    enum process_state state;
    bool announced;
    uint64_t unmeasured_hash;
    int64_t read_at;
    struct wait_cell *cells; /* as last reported */
    uint64_t reported_sequence;
};

enum counter_status { COUNTERS_OPENED, COUNTERS_NOT_READY, COUNTERS_NEWER, COUNTERS_DAMAGED };

/* Takes over `fd` where it returns COUNTERS_OPENED. */
enum counter_status counter_file_open(struct counter_file *file, int fd, const struct stat *status);
/* Returns false once there is nothing more to learn from the file. */
bool counter_file_report(struct counter_file *file, struct probe *probe);
void counter_file_close(struct counter_file *file);
