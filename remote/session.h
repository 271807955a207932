/* One host's life: find its route, log in, start the probe, stream, and on failure start again. */
#pragma once

#include "analysis/model/model.h"
#include "remote/bootstrap.h"
#include "remote/followed_logs.h"
#include "remote/ssh/route.h"

enum session_state {
    SESSION_RESTING, /* until it is time to try, and a place is free */
    SESSION_ROUTING,
    SESSION_QUEUED, /* for a place among its server's logins */
    SESSION_STARTING,
    SESSION_STREAMING,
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
    const struct ssh_options *ssh;
    struct buffer opening; /* the records that each probe is sent first */
    struct followed_logs *logs;
    file_receiver *receive_file; /* may be NULL */
    void *file_context;
    int samples_awaited, unsettled, tasks_running;
    bool needs_service; /* some session could move on now */
};

struct session {
    struct session_context *context;
    int host;
    const struct target *target; /* NULL for this machine */
    enum session_state state;
    int64_t deadline; /* for this state */
    struct routing *routing;
    struct route *route;
    struct transport *transport;
    struct bootstrap bootstrap;
    int gate; /* the one that it holds a place in, or -1 */
    int64_t gate_until;
    int64_t heard_at, streaming_since;
    int failures, busy_failures, samples_owed;
    bool uses_system_ssh, runs_task;
    bool settled; /* it has answered or failed once */
};

void session_init(struct session *session, struct session_context *context, int host,
                  const struct target *target);
void session_service(struct session *session); /* acts on its deadlines */
void session_send(struct session *session, const struct buffer *records); /* if it is streaming */
void session_request_sample(struct session *session);
void session_start_task(struct session *session, enum task_kind kind, const struct buffer *request);
void session_close(struct session *session);
