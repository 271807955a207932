/*
 * Everything that ranktop knows: hosts, jobs, channels and findings. Records and files go in;
 * the screen and the reports only read it. It does no I/O and reads no clock, and all text in
 * it is printable.
 */
#pragma once

#include "analysis/model/channel.h"
#include "analysis/model/evidence/clues.h"
#include "analysis/model/evidence/facts.h"
#include "analysis/model/evidence/measures.h"
#include "analysis/model/evidence/transfers.h"
#include "analysis/model/evidence/verdicts.h"
#include "analysis/model/part.h"
#include "analysis/model/policy.h"
#include "probes/common/address.h"

#include "probes/common/record.h"

enum method { METHOD_ROBUST, METHOD_DEEPXTRACE };

struct deepxtrace_settings {
    double column, row, point;
    bool exclude_zeros;
};

struct model_settings {
    enum method method;
    struct deepxtrace_settings deepxtrace;
    struct policy policy;
    int ranks_per_host; /* for stored channels; 0 to infer it */
    int64_t interval, device_interval, hang_after;
    int ping_stride;    /* a host pings every so many seconds; 0 is 1 */
    bool ping_confined; /* the user chose the network to ping on */
    bool ignores_jobs;  /* it is asked how the hosts are set up, not how their jobs fare */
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
    char *error;          /* why it is down or stale */
    char *node, *address; /* of a pod; otherwise NULL */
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

    struct member **members; /* by handle, with gaps */
    int handle_count;
    struct member **orphans; /* of an earlier connection, until this one announces them again */
    int orphan_count;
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
};

struct model {
    struct model_settings settings;
    int64_t now; /* since the epoch */
    int last_id;
    struct host *hosts;
    int host_count;
    struct job **jobs;
    int job_count;
    struct network **networks;
    int network_count;
    bool networks_outdated;
    struct channel *fabric; /* pings between the NPUs; may be NULL */

    struct findings findings; /* worst first */
    struct findings events;   /* oldest first */
    int64_t events_ever;      /* with those that the list no longer holds */
    struct findings given;    /* what a file says as a whole, outside any window */
    struct strings gaps;      /* what a file lacks */
    struct measured **measured;
    int measured_count;
    struct transfers transfers;
    struct clues clues;
    struct verdicts verdicts;
    struct strings unchecked; /* what a check or a profile could not see */
    struct strings notes;     /* what is worth saying, and is neither a finding nor a gap */

    bool is_past; /* read back from a moment: it takes no records, and `gaps` is all that was unseen
                   */
    struct strings rule_names;                             /* that its findings point to */
    void (*concluded)(void *context, struct model *model); /* after each diagnosis; may be NULL */
    void *context;
};

enum { MOST_EVENTS_KEPT = 1000 };

enum status { STATUS_OK, STATUS_FINDINGS, STATUS_INCOMPLETE };

void model_init(struct model *model, const struct model_settings *settings);
void model_free(struct model *model);
int model_add_host(struct model *model, const char *name);
void model_set_host_state(struct model *model, int host, enum host_state state, const char *error);
void model_place_host(struct model *model, int host, const char *node, const char *address);
int model_count_hosts(const struct model *model); /* without those that have gone */
void model_set_notice(struct model *model, int host, enum notice_topic topic, const char *text);
const char *host_state_name(const struct host *host);
bool model_has_devices(const struct model *model);
void model_add_event(struct model *model, struct finding event);  /* takes it over */
struct job *model_job(const struct model *model, int id);         /* may give NULL */
struct channel *model_channel(const struct model *model, int id); /* likewise */
struct job *model_add_job(struct model *model, const char *name);
void model_remove_job(struct model *model, int index);
struct channel *job_add_channel(struct model *model, struct job *job, const char *name,
                                enum basis basis, const int *ranks, int size);
void job_add_ranks(struct job *job, int count); /* so that it has at least that many */
void job_remove_channel(struct job *job, int index);
/* Every channel, the widest of each job first and ping last. The caller frees the array. */
struct channel **model_channels(const struct model *model, int *count);

/* ingest.c: applies a probe's record. Returns what is wrong with it, or NULL. */
const char *model_ingest(struct model *model, int host, struct record *record);

/* stored.c: jobs and channels of files and logs, whose windows arrive whole. */
#define STORED_QUIET_AFTER (600 * SECOND) /* a followed log's findings end after this silence */
struct job *model_stored_job(struct model *model, const char *name); /* finds or makes it */
struct channel *job_add_stored_channel(struct model *model, struct job *job, const char *name,
                                       const int *ranks, int size);
void model_add_window(struct model *model, struct channel *channel, struct window window);

/* windows.c: closes the windows that hold progress. Call it once each sample is in. */
void model_tick(struct model *model);
/* The newest window's `waiting`, where it is recent enough to count in the ranks' totals. */
const double *windows_recent_waiting(const struct model *model, const struct channel *channel);

/* unseen.c: what could not be seen, in words, and the status that follows. */
struct strings model_unseen(const struct model *model);
enum status model_status(const struct model *model, const struct strings *unseen);
