#include "remote/session.h"

#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/ssh/transports.h"

#define STALE_AFTER (3 * SECOND)
#define LOST_AFTER (8 * SECOND)
#define GATE_TIME SECOND
#define LONGEST_REST (30 * SECOND)
enum { MOST_BUSY_RETRIES = 6, MOST_UNSENT_BYTES = 1 << 20 };

/*
 * A gate lets a few sessions at a time do something costly: look up a route, start an ssh, or log
 * in to one server, which drops connections beyond its MaxStartups. A place is given up after
 * GATE_TIME whatever happens, so that dead hosts delay no others.
 */
enum { GATE_ROUTING, GATE_SYSTEM_SSH, GATE_FIRST_SERVER, GATES = 1 << 16, GATE_PLACES = 8 };
static uint8_t gates[GATES];

/* A route that a thread is finding. It outlives a session that stops waiting for it. */
struct routing {
    struct session *session;
    struct route *route;
};

static bool enter_gate(struct session *session, int gate)
{
    if (gates[gate] == GATE_PLACES)
        return false;
    gates[gate]++;
    session->gate = gate;
    session->gate_until = clock_now() + GATE_TIME;
    return true;
}

static void leave_gate(struct session *session)
{
    if (session->gate < 0)
        return;
    gates[session->gate]--;
    session->gate = -1;
    session->context->needs_service = true;
}

static void enter_state(struct session *session, enum session_state state, int64_t time)
{
    session->state = state;
    session->deadline = clock_now() + time;
}

static void settle(struct session *session)
{
    session->context->unsettled -= !session->settled;
    session->settled = true;
}

void session_init(struct session *session, struct session_context *context, int host,
                  const struct target *target)
{
    *session = (struct session){.context = context, .host = host, .target = target, .gate = -1};
    context->unsettled++;
}

static void end_task(struct session *session)
{
    session->context->tasks_running -= session->runs_task;
    session->runs_task = false;
}

void session_close(struct session *session)
{
    end_task(session);
    leave_gate(session);
    if (session->routing)
        session->routing->session = NULL;
    if (session->transport)
        session->transport->close(session->transport);
    route_free(session->route);
    session->context->samples_awaited -= session->samples_owed > 0;
    session->samples_owed = 0;
    session->routing = NULL;
    session->transport = NULL;
    session->route = NULL;
}

static int64_t jittered(int64_t time)
{
    return time / 2 + (int64_t)(hash_number(HASH_START, (uint64_t)clock_now()) % (uint64_t)time);
}

static void fail(struct session *session, enum failure failure, const char *reason)
{
    int64_t rest = 0;
    if (failure == FAILURE_NEEDS_SSH) {
        session->uses_system_ssh = true;
    } else if (failure == FAILURE_BUSY && session->busy_failures < MOST_BUSY_RETRIES) {
        rest = jittered(100 * MILLISECOND * ++session->busy_failures);
    } else {
        if (session->state == SESSION_STREAMING &&
            clock_now() - session->streaming_since > LONGEST_REST)
            session->failures = 0;
        model_set_host_state(session->context->model, session->host, HOST_DOWN, reason);
        settle(session);
        /* A refused login that is repeated quickly can get the user locked out. */
        rest = failure == FAILURE_LASTING ? 2 * LONGEST_REST
                                          : MIN(SECOND << session->failures, LONGEST_REST);
        rest = jittered(rest);
        session->failures = MIN(session->failures + 1, 8);
    }
    session_close(session);
    enter_state(session, SESSION_RESTING, rest);
    session->context->needs_service = true;
}

static void note_sample_end(struct session *session)
{
    if (session->samples_owed > 0 && --session->samples_owed == 0)
        session->context->samples_awaited--;
    settle(session);
}

static void read_file_piece(struct session *session, struct cursor payload)
{
    struct file_piece piece;
    cursor_text(&payload, piece.name, sizeof piece.name);
    piece.offset = cursor_uint(&payload);
    piece.bytes = cursor_slice(&payload);
    if (session->runs_task && session->context->receive_file && !payload.failed)
        session->context->receive_file(session->context->file_context, session->host, &piece);
}

static void read_records(struct session *session)
{
    struct session_context *context = session->context;
    struct transport *transport = session->transport;
    struct cursor stream = cursor_over(transport->received.data, transport->received.length);
    struct record record;
    enum record_status status;
    const char *problem = NULL;
    while (!problem && (status = record_next(&stream, &record)) != RECORD_INCOMPLETE) {
        if (status != RECORD_READ) {
            problem = status == RECORD_TOO_LARGE ? "a record is over the limit of 16 MiB"
                                                 : "a record is malformed";
            break;
        }
        session->heard_at = clock_now();
        if (context->model->hosts[session->host].state != HOST_UP)
            model_set_host_state(context->model, session->host, HOST_UP, NULL);
        problem = model_ingest(context->model, session->host, &record);
        followed_logs_take(context->logs, session->host, &record, &transport->to_send);
        if (record.type == RECORD_SAMPLE_END)
            note_sample_end(session);
        else if (record.type == RECORD_FILE)
            read_file_piece(session, record.payload);
        else if (record.type == RECORD_TASK_END)
            end_task(session);
    }
    buffer_consume(&transport->received, transport->received.length - cursor_left(&stream));
    if (problem)
        transport_fail(transport, FAILURE_PASSING, "the probe sent bad data: %s", problem);
}

static void queue_sample_request(struct session *session)
{
    record_put(&session->transport->to_send, RECORD_SAMPLE, NULL);
    session->context->samples_awaited += session->samples_owed++ == 0;
}

static void start_streaming(struct session *session)
{
    leave_gate(session);
    session->state = SESSION_STREAMING;
    session->streaming_since = session->heard_at = clock_now();
    session->busy_failures = 0;
    const struct buffer *opening = &session->context->opening;
    buffer_append(&session->transport->to_send, opening->data, opening->length);
    queue_sample_request(session);
}

static void wake(void *context)
{
    struct session *session = context;
    struct transport *transport = session->transport;
    size_t unsent;
    do {
        transport->pump(transport);
        unsent = transport->to_send.length;
        if (session->state == SESSION_STARTING && bootstrap_advance(&session->bootstrap, transport))
            start_streaming(session);
        if (session->state == SESSION_STREAMING)
            read_records(session);
    } while (!transport->failure && transport->to_send.length > unsent);
    session->context->needs_service |= transport->has_more;
    if (transport->failure)
        fail(session, transport->failure, transport->reason);
}

static void start(struct session *session, struct transport *transport)
{
    session->route = NULL;
    session->transport = transport;
    session->bootstrap = (struct bootstrap){0};
    transport->wake = wake;
    transport->context = session;
    enter_state(session, SESSION_STARTING, session->context->ssh->timeout);
    wake(session);
}

static void start_locally(struct session *session)
{
    struct strings arguments = {0};
    strings_add(&arguments, "/bin/sh");
    strings_add(&arguments, "-c");
    strings_add(&arguments, bootstrap_command);
    start(session, transport_process(&arguments, NULL));
    strings_free(&arguments);
}

static void log_in_when_admitted(struct session *session)
{
    struct route *route = session->route;
    if (session->uses_system_ssh || route->needs_ssh) {
        if (enter_gate(session, GATE_SYSTEM_SSH))
            start(session, transport_system_ssh(route, bootstrap_command));
        return;
    }
    uint64_t server =
        hash_bytes(HASH_START, route->addresses->ai_addr, route->addresses->ai_addrlen);
    if (enter_gate(session, GATE_FIRST_SERVER + (int)(server % (GATES - GATE_FIRST_SERVER))))
        start(session, transport_libssh2(route, bootstrap_command));
}

static void find_route(void *context)
{
    route_find(((struct routing *)context)->route);
}

static void route_found(void *context)
{
    struct routing routing = *(struct routing *)context;
    free(context);
    struct session *session = routing.session;
    if (!session) {
        route_free(routing.route);
        return;
    }
    session->routing = NULL;
    session->route = routing.route;
    leave_gate(session);
    if (session->route->error.length) {
        fail(session, FAILURE_PASSING, session->route->error.data);
        return;
    }
    session->state = SESSION_QUEUED;
    log_in_when_admitted(session);
}

static void route_when_admitted(struct session *session)
{
    if (!enter_gate(session, GATE_ROUTING))
        return;
    session->routing = NEW(struct routing, 1);
    *session->routing =
        (struct routing){session, route_new(session->context->ssh, session->target)};
    enter_state(session, SESSION_ROUTING, session->context->ssh->timeout);
    loop_offload(find_route, route_found, session->routing);
}

static void time_out(struct session *session, const char *stage, int64_t after)
{
    struct buffer reason = {0};
    buffer_printf(&reason, "timed out: %s in %g s", stage, (double)after / SECOND);
    fail(session, FAILURE_PASSING, reason.data);
    buffer_free(&reason);
}

void session_service(struct session *session)
{
    struct model *model = session->context->model;
    if (session->transport && session->transport->has_more)
        wake(session);
    int64_t now = clock_now(), timeout = session->context->ssh->timeout;
    if (now > session->gate_until)
        leave_gate(session);
    switch (session->state) {
    case SESSION_RESTING:
        if (now >= session->deadline)
            (session->target ? route_when_admitted : start_locally)(session);
        break;
    case SESSION_QUEUED:
        log_in_when_admitted(session);
        break;
    case SESSION_ROUTING:
    case SESSION_STARTING:
        if (now >= session->deadline)
            time_out(session,
                     session->transport ? session->transport->stage
                                        : "no answer from the name look-up",
                     timeout);
        break;
    case SESSION_STREAMING:
        if (now - session->heard_at > LOST_AFTER)
            time_out(session, "nothing from the probe", LOST_AFTER);
        else if (!session->settled && now - session->streaming_since > MAX(timeout, STALE_AFTER))
            time_out(session, "no sample from the probe", MAX(timeout, STALE_AFTER));
        else if (now - session->heard_at > STALE_AFTER &&
                 model->hosts[session->host].state == HOST_UP)
            model_set_host_state(model, session->host, HOST_STALE,
                                 "the probe has stopped answering");
        break;
    }
}

void session_send(struct session *session, const struct buffer *records)
{
    if (session->state != SESSION_STREAMING ||
        session->transport->to_send.length > MOST_UNSENT_BYTES)
        return;
    buffer_append(&session->transport->to_send, records->data, records->length);
    wake(session);
}

void session_request_sample(struct session *session)
{
    /* A host that is behind is not waited for, and catches up with one sample. */
    if (session->state != SESSION_STREAMING || session->samples_owed)
        return;
    queue_sample_request(session);
    wake(session);
}

void session_start_task(struct session *session, enum task_kind kind, const struct buffer *request)
{
    if (session->state != SESSION_STREAMING || session->runs_task != (kind == TASK_CANCEL))
        return;
    struct buffer payload = {0};
    buffer_put_uint(&payload, kind);
    if (request)
        buffer_append(&payload, request->data, request->length);
    record_put(&session->transport->to_send, RECORD_TASK, &payload);
    buffer_free(&payload);
    session->context->tasks_running += !session->runs_task;
    session->runs_task = true;
    wake(session);
}
