/*
 * What has been observed of hosts, devices and jobs. It is only data: intake fills it, and rules,
 * the screen and the reports read it. All text in it is printable.
 */
#pragma once

#include "analysis/model/channel.h"
#include "analysis/model/facts.h"
#include "analysis/model/finding.h"
#include "analysis/model/job_log.h"
#include "analysis/model/life.h"
#include "analysis/model/metric_set.h"
#include "analysis/model/part.h"
#include "analysis/model/stacks.h"
#include "analysis/model/transfers.h"
#include "analysis/model/verdicts.h"
#include "probes/common/address.h"
#include "probes/common/record.h"

enum method { METHOD_ROBUST, METHOD_DEEPXTRACE };

struct deepxtrace_settings {
    double column, row, point;
    bool exclude_zeros;
};

enum severity { SEVERITY_WARNING, SEVERITY_CRITICAL };

/* Which findings count for alerts and the exit code. The others stay listed. */
struct policy {
    struct strings muted; /* rules, kinds of finding and hosts */
    int least_severity;
    int64_t lasting;
};

struct model_settings {
    enum method method;
    struct deepxtrace_settings deepxtrace;
    struct policy policy;
    const char *step_pattern; /* for lines of steps that no reader knows; may be NULL */
    int ranks_per_host;       /* for stored channels; 0 to infer it */
    int64_t interval, device_interval, hang_after;
    int ping_stride;    /* a host pings every so many seconds; 0 is 1 */
    bool ping_confined; /* the user chose the network to ping on */
    bool by_rail;       /* ports are in order of rail, and not of host */
    bool loads_links;   /* ports are loaded, and not pinged */
    bool ignores_jobs;  /* it is asked how the hosts are set up, not how their jobs fare */
    bool starts_job;    /* the first job to appear was started as watching began */
};

/* One that has gone is no longer the job's, and is shown nowhere. It keeps its index. */
enum host_state { HOST_CONNECTING, HOST_UP, HOST_STALE, HOST_DOWN, HOST_GONE };

struct host_address {
    struct address address;
    int prefix;
    bool login;
};

struct host {
    char *name;
    enum host_state state;
    char *error;                      /* why it is down or stale */
    char *node, *address, *container; /* of a pod; otherwise NULL */
    int64_t heard_at;
    char machine[128]; /* equal for two names of one machine */
    char architecture[16];
    struct part **parts; /* in order of kind and index */
    int part_count;
    char *notices[NOTICE_TOPICS];
    struct facts *subjects; /* the host and its processes, once they have been inspected */
    int subject_count;
    size_t fact_bytes;

    struct host_address *addresses;
    int address_count, ping_port;
    unsigned ping_turn;
    struct connections connections; /* of its ranks, as last reported */
    uint64_t load_step;             /* the last of check --links that it has done */
    struct port *ports[HOST_PORTS]; /* with gaps */

    struct member **members; /* by handle, with gaps */
    int handle_count;
    struct member **orphans; /* of an earlier connection, until this one announces them again */
    int orphan_count;
    struct host_code code;
};

/* One process's counter file for one channel. */
struct member {
    int host;
    uint64_t token, process_start;
    unsigned user, restart, traits;
    int rank, pid, size;
    enum basis basis;
    enum wait_unit unit;
    char job[JOB_NAME_BYTES], name[CHANNEL_NAME_BYTES];
    struct member_run *runs;
    int run_count;
    uint64_t identity;

    struct channel *channel; /* NULL while another member has its place */
    int position;

    enum process_state state;
    uint64_t entered, finished;
    int64_t idle; /* since its last operation began or ended */
    int awaited;  /* the index of the one member that it waits for, else -1 */
    char operation[OPERATION_BYTES], unmeasured[REASON_BYTES];

    double *waits; /* measured: gathered since the last window */
    int64_t span;
    uint64_t rounds;
    bool was_active;          /* it had traffic in the last window */
    struct mark *marks, base; /* derived: `base` is where the last window ended */
    uint64_t newest_mark;
};

struct rank {
    int host; /* -1 where it has never been seen */
    int pid;
    enum process_state state;
    double waiting;       /* the share of recent time that it waited, over all channels */
    struct part *process; /* NULL where it has not been read */
};

struct job {
    int id;
    char name[JOB_NAME_BYTES];
    unsigned user, restart;
    bool stored;
    struct channel **channels;
    int channel_count;
    struct rank *ranks; /* by global rank */
    int rank_count;
    int process_count;        /* ranks that are known only by their launcher's variables */
    int unplaced;             /* members of unlisted channels that are not complete */
    struct strings conflicts; /* ranks that two processes claim */
    struct testimony counters, threads; /* the latter after triage's look at each rank */
    struct job_log log;
    struct job_code code;
    struct channel *sampled; /* made of `code` where it has no timings; not among `channels` */
    struct channel *sockets; /* the tcp channel, likewise apart from `channels`; may be NULL */
    struct progress progress;
    struct time_use operators; /* of traces: an average rank's seconds in one step */
};

struct model {
    struct model_settings settings;
    int64_t now;               /* since the epoch */
    int64_t began, sampled_at; /* when watching began, and when the last sample was in */
    int last_id;
    struct host *hosts;
    int host_count;
    struct job **jobs;
    int job_count;
    struct life **lives; /* oldest first */
    int life_count;
    struct endings endings, new_endings; /* of the last sample, and since */
    struct network **networks;
    int network_count;
    bool networks_outdated;
    struct port_mesh *ports; /* may be NULL */
    struct channel *fabric;  /* pings between the NPUs; may be NULL */

    struct metric_set **metric_sets;
    int metric_set_count;
    struct stack_tree stacks;
    struct transfers transfers;
    struct verdicts verdicts;

    /* What the sources say of themselves. */
    struct strings gaps;    /* what they could not give */
    struct strings outages; /* what they cannot give for now: it is said anew with each sample */
    struct strings remarks; /* what is worth saying, and leaves nothing unseen */
    bool was_examined;      /* triage has looked at each host and rank */
    bool has_ended;         /* nothing more will be observed */

    struct diagnosis *diagnosis; /* what is concluded: only findings/ and those above see into it */
};

#define STORED_QUIET_AFTER (600 * SECOND) /* a followed log's findings end after this silence */

void model_free(struct model *model);
int model_add_host(struct model *model, const char *name);
void model_place_host(struct model *model, int host, const char *node, const char *address,
                      const char *container);
int model_count_hosts(const struct model *model); /* without those that have gone */
void model_set_notice(struct model *model, int host, enum notice_topic topic, const char *text);
const char *host_state_name(const struct host *host);
bool model_has_devices(const struct model *model);
struct job *model_job(const struct model *model, int id);         /* may give NULL */
struct channel *model_channel(const struct model *model, int id); /* likewise */
struct job *model_add_job(struct model *model, const char *name);
void model_remove_job(struct model *model, int index);
struct channel *job_add_channel(struct model *model, struct job *job, const char *name,
                                enum basis basis, const int *ranks, int size);
void job_add_ranks(struct job *job, int count); /* so that it has at least that many */
void job_remove_channel(struct job *job, int index);
/* Whether it would have been seen to step in so long a time. */
bool job_shows_standstill(const struct model *model, const struct job *job, int64_t time);
/* Every channel, the widest of each job first and those between hosts last. The caller frees the
 * array. */
struct channel **model_channels(const struct model *model, int *count);
bool channel_is_recent(const struct model *model, const struct channel *channel);
/* The newest window's `waiting`, where it is recent enough to count in the ranks' totals. */
const double *channel_recent_waiting(const struct model *model, const struct channel *channel);
void member_free(struct member *member); /* accepts NULL */
void member_unseat(struct member *member);
