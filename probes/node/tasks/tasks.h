/* Work that the console asks for once. Each task runs in a child of its own, one at a time. */
#pragma once

#include <sys/stat.h>

#include "probes/node/worker.h"

#define TOOL_TIME (5 * SECOND) /* for one run of a vendor's tool */

extern struct worker task_worker;

void tasks_request(struct cursor *request);
void tasks_advance(struct probe *probe);

/* Each is a file here and a row in tasks.c. A problem is a notice on NOTICE_TASK. */
typedef void task(struct probe *probe, struct cursor *request);
task inspect_task, rank_table_task, fabric_task, profile_task, triage_task;

/* A fact about the host (pid 0) or a process. An empty value of the host's is not sent. */
void fact_send(struct probe *probe, pid_t pid, const char *key, const char *format, ...)
    PRINTF_LIKE(4);
void fact_send_of(struct probe *probe, const char *key, const char *name,
                  const char *value); /* the host's "KEY of NAME" */
void variable_send(struct probe *probe, pid_t pid, const char *assignment);
void file_send(struct probe *probe, int fd, const char *name); /* and closes it */

/* inspect_host.c, where `root` is a process's view of the files or "". */
void send_cann_version(struct probe *probe, pid_t pid, const char *root, char *const *variables);
void send_busy_ports(struct probe *probe, pid_t pid);
const char *npu_configuration(const char *key, int npu); /* in hccn.conf, or "" */
/* inspect_npus.c */
void inspect_npus(struct probe *probe);
/* inspect_network.c */
void send_interfaces(struct probe *probe);
void send_nccl_conf(struct probe *probe, pid_t pid, char *const *variables);
void send_network_view(struct probe *probe, pid_t pid); /* a process may have its own */
/* inspect_processes.c */
void inspect_processes(struct probe *probe);
int process_open(pid_t pid, const char *name,
                 struct stat *status); /* as it sees it, in its container too */
/* inspect_logs.c: the lines of a process's own logs that Mooncake's rules look at. */
void inspect_logs(struct probe *probe, pid_t pid, const char *log_folder);
/* kernel_log.c */
void send_kernel_messages(struct probe *probe);
/* stacks.c */
void send_stacks(struct probe *probe, const pid_t *pids, int count);
/* profile.c: its path, for the caller to free, or NULL. */
char *msprof_find(void);
