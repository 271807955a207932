/*
 * A child that reads what can block for ever: a vendor's library, a tool, a stuck process's files.
 * One that passes its deadline is killed, and no other starts until all of it has gone.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "probes/node/probe.h"

enum { BOARD_PIDS = 512 };

struct pid_list {
    _Atomic int count, pids[BOARD_PIDS];
};

/* Each of Huawei's tools takes another of an NPU's numbers. */
struct known_npu {
    int physical_id, logic_id, card;
    bool is_950;
    bool has_counters; /* DCMI gives its port's */
};

/* Memory that the probe and its workers share, and that outlives a worker. */
struct board {
    struct pid_list counting; /* processes that have a counter file */
    struct pid_list holding;  /* processes on a device */
    struct pid_list ranks;    /* with or without a counter file */
    _Atomic bool has_scanned; /* for them */
    _Atomic int stack_rate;   /* samples in a second */
    struct known_npu npus[MOST_DEVICES];
    _Atomic int npu_count;
    _Atomic int device_in_hand;                  /* 1 + its place in the order of reading, or 0 */
    _Atomic int64_t avoided_until[MOST_DEVICES]; /* for a device whose calls have hung */
    bool finds_ranks;                            /* beyond those that have a counter file */
};

extern struct board *board;

struct worker {
    void (*read)(struct probe *probe, bool costly_too);
    void (*take)(struct probe *probe, struct cursor *message); /* what worker_pass gives it */
    void (*meanwhile)(int socket); /* may be NULL: works until the socket can be read */
    const char *trouble; /* its notice, with %s for what happened; NULL where silence says it */
    enum notice_topic topic;
    void (*before_restart)(void); /* may be NULL */

    int64_t costly_period; /* 0 while it is switched off */
    pid_t pid;             /* also its process group; 0 where nothing of it is left */
    int socket;            /* 0 while it does not run */
    struct buffer received;
    bool is_busy, has_failed;
    int64_t heard_at, next_costly, next_start;
    bool is_costly;
};

extern struct worker device_worker, process_worker;

bool board_open(void);
bool pid_list_has(const struct pid_list *list, pid_t pid);
uint64_t pid_list_hash(const struct pid_list *list);
void pid_list_add(struct pid_list *list, int *count, pid_t pid); /* then store the count */

void worker_ask(struct worker *worker, struct probe *probe);           /* for each sample */
void worker_run_once(struct worker *worker, struct probe *probe);      /* in a new process */
void worker_pass(struct worker *worker, const struct cursor *message); /* if it runs and listens */
void worker_enforce_deadline(struct worker *worker);
void worker_stop(struct worker *worker);
void worker_receive(struct worker *worker, struct probe *probe);
void worker_tell(const struct worker *worker, struct probe *probe, const char *trouble);
