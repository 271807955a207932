/* The host's processes, as the process worker knows them. */
#pragma once

#include <sys/types.h>

#include "probes/common/counters.h"
#include "probes/common/process.h"
#include "probes/node/probe.h"

/* What a process's variables or title say that it is. */
struct claim {
    char job[JOB_NAME_BYTES];
    int rank, size; /* the size is 0 where a title gives it */
    int stage;      /* of a pipeline; -1 where unknown */
    unsigned restart;
    uint64_t title; /* a hash of the indexes in it */
};

enum process_file { PROCESS_STAT, PROCESS_SCHEDSTAT, PROCESS_IO, PROCESS_FILES };

struct process {
    pid_t pid;
    uid_t user;
    struct process_stat stat;
    double busy;         /* CPUs in use since the scan before */
    struct claim *claim; /* may be NULL */
    int examinations;
    bool is_hidden, is_helper;
    bool has_served; /* a rank, so it does not become one by outliving it */
    bool is_rank, is_watched, was_reported;
    int files[PROCESS_FILES]; /* kept open while it is reported */
    char *cgroup;             /* the path of the cpu.stat that limits it, or NULL */
    double periods, throttled_periods;
};

struct process_table {
    struct process *items; /* by pid */
    int count;
};

/* claims.c: fills in `claim`, `is_hidden` and `is_helper`. */
void claims_read(struct process *process);
/* Sets `is_rank` on the one process of each rank, and not on its wrappers and data loaders. */
void claims_choose_ranks(struct process_table *table);
/* The rank as reported: a title's indexes give it only among its siblings. */
struct claim claims_resolve(const struct process_table *table, const struct process *process);
struct process *process_table_find(const struct process_table *table, pid_t pid);

/* cgroup.c */
char *cgroup_find_limit(pid_t pid);
double cgroup_throttled_percent(struct process *process); /* since the last call */

/* endings.c */
void endings_follow(pid_t pid);
void endings_note_kills(void);  /* for each costly round */
void endings_await(int socket); /* reports those that end, until the socket can be read */

/* connections.c */
void connections_report(struct probe *probe, bool costly_too);
