/* All the hosts at once: it keeps their sessions, asks for samples, and feeds the model. */
#pragma once

#include "analysis/engine.h"
#include "remote/exporter/exporters.h"
#include "remote/session.h"

struct cluster_settings {
    struct roster_settings roster;
    struct reach_settings reach;
    struct exporter_settings exporters;
    bool no_ping, no_rdma, no_devices;
    bool only_counters; /* look for no ranks but those that have counter files */
    bool no_stacks;
    int stack_rate; /* in a second; 0 takes none */
    int ping_port;
    struct subnet ping_network;
    struct strings followed_logs;
    bool reads_job_output; /* of a Slurm job, where no log is named */
};

struct cluster;

/*
 * Finds the hosts, which can take a while. Gives NULL, with the cause and the fix in `error`. The
 * model and the settings must outlive the cluster.
 */
struct cluster *cluster_open(struct model *model, const struct cluster_settings *settings,
                             struct buffer *error);
/* Does a bounded amount of work, waiting 100 ms at most. Returns true after each diagnosis. */
bool cluster_step(struct cluster *cluster);
/* Asks for a last sample `duration` after every host has answered or failed. */
void cluster_finish_after(struct cluster *cluster, int64_t duration);
void cluster_finish_at_once(struct cluster *cluster); /* with one more sample */
void cluster_finish_again(struct cluster *cluster,
                          int64_t period); /* so long after the last time */
bool cluster_has_finished(const struct cluster *cluster);
bool cluster_has_settled(const struct cluster *cluster); /* every host has answered or failed */

bool cluster_is_diagnosing(const struct cluster *cluster);
bool cluster_is_logging_in(const struct cluster *cluster); /* with ssh, which may want a secret */

/* NULL where only its exporter is read. */
const struct reach *cluster_reach(const struct cluster *cluster, int host);

/* A host that is not connected, or has a task already, ignores it. `request` may be NULL. */
void cluster_start_task(struct cluster *cluster, int host, enum task_kind kind,
                        const struct buffer *request);
/* A host that is not connected misses it. Empties `payload`. */
void cluster_send(struct cluster *cluster, int host, enum record_type type, struct buffer *payload);
int cluster_tasks_running(const struct cluster *cluster);
void cluster_receive_files(struct cluster *cluster, file_receiver *receive, void *context);
void cluster_close(struct cluster *cluster);
