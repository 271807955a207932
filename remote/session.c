#include "remote/session.h"

#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"

#define STALE_AFTER (3 * SECOND)
#define LOST_AFTER (8 * SECOND)
/* With its jitter, and a login's usual timeout, a host that returns is reached within 15 s. */
#define LONGEST_REST (7 * SECOND)
/* A refused login that is repeated quickly can get the user locked out. */
#define REST_AFTER_REFUSAL (60 * SECOND)
enum { MOST_BUSY_RETRIES = 6, MOST_UNSENT_BYTES = 1 << 20 };
enum { MOST_LOAD = 48 << 20, LOAD_OF_RECORD = 256 };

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

struct session *session_new(struct session_context *context, int host, const struct target *target,
                            bool is_named)
{
    context->unsettled++;
    struct session session = {
        .context = context,
        .host = host,
        .reach = {.ways = &context->ways, .target = *target, .is_named = is_named},
    };
    return duplicate(&session, 1, sizeof session);
}

void session_free(struct session *session)
{
    if (session)
        free(session->reach.ssh.direct_name);
    free(session);
}

static void end_task(struct session *session)
{
    session->context->tasks_running -= session->runs_task;
    session->runs_task = false;
}

static void end_attempt(struct session *session)
{
    end_task(session);
    if (session->transport)
        session->transport->close(session->transport);
    reach_end_attempt(&session->reach);
    session->context->samples_awaited -= session->samples_owed > 0;
    session->samples_owed = session->heartbeats_owed = 0;
    session->load = 0;
    session->transport = NULL;
}

void session_shelve(struct session *session)
{
    end_attempt(session);
    reach_forget(&session->reach);
    settle(session);
    session->state = SESSION_SHELVED;
}

void session_unshelve(struct session *session)
{
    if (session->state != SESSION_SHELVED)
        return;
    session->failures = 0;
    enter_state(session, SESSION_RESTING, 0);
    intake_host_state(session->context->model, session->host, HOST_CONNECTING, NULL);
}

static int64_t jittered(int64_t time)
{
    return time / 2 + (int64_t)(hash_number(HASH_START, (uint64_t)clock_now()) % (uint64_t)time);
}

static bool has_sat_through_pause(const struct session *session)
{
    const struct session_context *context = session->context;
    int64_t now = clock_now();
    return now - context->serviced_at > CONSOLE_PAUSE ||
           (session->started_at < context->resumed_at && now - context->resumed_at < CONSOLE_PAUSE);
}

/* Marks the host, and gives how long to rest. */
static int64_t go_down(struct session *session)
{
    if (session->state == SESSION_STREAMING && clock_now() - session->streaming_since > LOST_AFTER)
        session->failures = 0;
    intake_host_state(session->context->model, session->host, HOST_DOWN,
                      session->transport->reason);
    settle(session);
    session->failures = MIN(session->failures + 1, 8);
    if (session->transport->failure == FAILURE_LASTING)
        return jittered(REST_AFTER_REFUSAL);
    int64_t rest = jittered(MIN(SECOND << (session->failures - 1), LONGEST_REST));
    int64_t waited = session->state == SESSION_STARTING ? clock_now() - session->started_at : 0;
    return MAX(rest - waited, SECOND / 2);
}

static void fail(struct session *session)
{
    struct transport *transport = session->transport;
    int64_t rest = 0;
    bool is_excused = transport->failure == FAILURE_PASSING && has_sat_through_pause(session);
    if (!is_excused && !reach_note_failure(&session->reach, transport))
        rest = transport->failure == FAILURE_BUSY && session->busy_failures < MOST_BUSY_RETRIES
                   ? jittered(100 * MILLISECOND * ++session->busy_failures)
                   : go_down(session);
    if (session->context->model->hosts[session->host].state == HOST_UP)
        intake_host_state(session->context->model, session->host, HOST_STALE, "connecting again");
    end_attempt(session);
    enter_state(session, SESSION_RESTING, rest);
    loop_nudge();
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

/* Only an answer shows that the probe lives: noise can pass for records of unknown types. */
static bool is_answer(struct session *session, const struct record *record)
{
    if (record->type == RECORD_HEARTBEAT && session->heartbeats_owed) {
        session->heartbeats_owed--;
        return true;
    }
    return (record->type == RECORD_SAMPLE_END && session->samples_owed) ||
           (record->type == RECORD_FILE && session->runs_task) ||
           (record->type == RECORD_HELLO && session->heard_at == session->streaming_since);
}

static const char *take_record(struct session *session, struct record *record)
{
    struct session_context *context = session->context;
    if (is_answer(session, record)) {
        session->heard_at = clock_now();
        if (context->model->hosts[session->host].state != HOST_UP)
            intake_host_state(context->model, session->host, HOST_UP, NULL);
    } else if ((session->load += LOAD_OF_RECORD + cursor_left(&record->payload)) > MOST_LOAD) {
        return "a flood, over the limit of 48 MiB a second";
    }
    const char *problem = intake_record(context->model, session->host, record);
    followed_logs_take(context->logs, session->host, record, &session->transport->to_send);
    if (record->type == RECORD_SAMPLE_END)
        note_sample_end(session);
    else if (record->type == RECORD_FILE)
        read_file_piece(session, record->payload);
    else if (record->type == RECORD_TASK_END)
        end_task(session);
    return problem;
}

static void read_records(struct session *session)
{
    struct transport *transport = session->transport;
    struct cursor stream = cursor_over(transport->received.data, transport->received.length);
    struct record record;
    enum record_status status;
    const char *problem = NULL;
    while (!problem && (status = record_next(&stream, &record)) != RECORD_INCOMPLETE)
        problem = status == RECORD_READ        ? take_record(session, &record)
                  : status == RECORD_TOO_LARGE ? "a record is over the limit of 16 MiB"
                                               : "a record is malformed";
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
    reach_note_success(&session->reach, session->transport);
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
    if (!transport->to_send.length && transport->to_send.capacity > 1 << 14)
        buffer_free(&transport->to_send); /* it has held the probe */
    if (transport->failure)
        fail(session);
}

static void start(struct session *session)
{
    struct transport *transport = session->transport = reach_open(&session->reach);
    if (!transport)
        return;
    session->bootstrap = (struct bootstrap){0};
    session->started_at = clock_now();
    transport->wake = wake;
    transport->context = session;
    enter_state(session, SESSION_STARTING, session->context->ways.settings->ssh.timeout);
    wake(session);
}

static void time_out(struct session *session, const char *stage, int64_t after)
{
    transport_fail(session->transport, FAILURE_PASSING, "timed out: %s in %g s", stage,
                   (double)after / SECOND);
    fail(session);
}

static void watch_stream(struct session *session, int64_t now, int64_t patience)
{
    struct model *model = session->context->model;
    if (now - session->heard_at > LOST_AFTER)
        time_out(session, "nothing from the probe", LOST_AFTER);
    else if (!session->settled && now - session->streaming_since > patience)
        time_out(session, "no sample from the probe", patience);
    else if (now - session->heard_at > STALE_AFTER && model->hosts[session->host].state == HOST_UP)
        intake_host_state(model, session->host, HOST_STALE, "the probe has stopped answering");
}

void session_service(struct session *session)
{
    if (session->transport && session->transport->has_more)
        wake(session);
    int64_t now = clock_now(), timeout = session->context->ways.settings->ssh.timeout;
    reach_service(&session->reach);
    if (session->state == SESSION_RESTING && now >= session->deadline)
        start(session);
    else if (session->state == SESSION_STARTING && now >= session->deadline)
        time_out(session, session->transport->stage, timeout);
    else if (session->state == SESSION_STREAMING)
        watch_stream(session, now, MAX(timeout, STALE_AFTER));
}

void session_excuse(struct session *session, int64_t pause)
{
    session->heard_at += pause;
    session->streaming_since += pause;
    session->reach.ssh.routing_deadline += pause;
    session->deadline += session->state == SESSION_STARTING ? pause : 0;
}

void session_send_heartbeat(struct session *session, const struct buffer *records)
{
    session->load = 0;
    if (session->state != SESSION_STREAMING ||
        session->transport->to_send.length > MOST_UNSENT_BYTES)
        return;
    session->heartbeats_owed++;
    record_put(&session->transport->to_send, RECORD_HEARTBEAT, NULL);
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
