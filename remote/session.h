/* One host's life: reach it, start the probe, stream, and on failure start again. */
#pragma once

#include "analysis/engine.h"
#include "remote/followed_logs.h"
#include "remote/reach/reach.h"

enum session_state {
    SESSION_RESTING, /* until it is time to try, and its turn */
    SESSION_STARTING,
    SESSION_STREAMING,
    SESSION_SHELVED, /* there is nothing to connect to for now */
};

struct file_piece {
    char name[1024]; /* as the node gave it */
    uint64_t offset;
    struct cursor bytes; /* empty at the file's end */
};

typedef void file_receiver(void *context, int host, const struct file_piece *piece);

/* What all sessions share. */
struct session_context {
    struct model *model;
    struct ways ways;
    struct buffer opening; /* the records that each probe is sent first */
    struct followed_logs *logs;
    file_receiver *receive_file; /* may be NULL */
    void *file_context;
    int samples_awaited, unsettled, tasks_running;
    int64_t serviced_at, resumed_at;
};

/* A console that stands still for longer, as at a prompt or after Ctrl-Z, blames no host for it. */
#define CONSOLE_PAUSE (2 * SECOND)

struct session {
    struct session_context *context;
    int host;
    struct reach reach;
    enum session_state state;
    int64_t deadline; /* for this state */
    struct transport *transport;
    struct bootstrap bootstrap;
    int64_t started_at, heard_at, streaming_since;
    size_t load; /* what it has sent since the last heartbeat */
    int failures, busy_failures, samples_owed, heartbeats_owed;
    bool runs_task;
    bool settled; /* it has answered or failed once */
};

/* The target's texts must outlive it. */
struct session *session_new(struct session_context *context, int host, const struct target *target,
                            bool is_named);
void session_free(struct session *session);    /* once it is shelved; accepts NULL */
void session_service(struct session *session); /* acts on its deadlines */
void session_excuse(struct session *session, int64_t pause);
/* If it is streaming. `records` go with it. */
void session_send_heartbeat(struct session *session, const struct buffer *records);
void session_request_sample(struct session *session);
void session_start_task(struct session *session, enum task_kind kind, const struct buffer *request);
void session_shelve(struct session *session);
void session_unshelve(struct session *session);
