/* Each wait for one peer adds to the measured channel, under the peer's world rank. */
#include "probes/common/clock.h"
#include "probes/job/mpi/groups.h"

/* Polls that fail this soon after each other are a rank that spins, and so waits. */
#define SPINNING (20 * MICROSECOND)
enum { REQUESTS_AT_ONCE = 64 };

static int world_rank(const struct pending *wait, const struct status *status)
{
    int peer =
        wait->peer == mpi.any_source && status ? status->fields[mpi.source_field] : wait->peer;
    return peer >= 0 && peer < wait->group->size ? wait->group->members[peer] : -1;
}

static void enter(const struct pending *wait, const char *operation)
{
    if (!wait->group)
        return;
    groups_enter();
    if (wait->is_collective)
        writer_resume(wait->group->channel);
    else
        writer_enter(groups_peer_channel(), operation, world_rank(wait, NULL));
    groups_leave();
}

static int leave(const struct pending *wait, const struct status *status, int error)
{
    if (!wait->group)
        return error;
    groups_enter();
    struct ranktop *channel = wait->is_collective ? wait->group->channel : groups_peer_channel();
    ranktop_wait(channel, world_rank(wait, error ? NULL : status), writer_leave(channel));
    groups_leave();
    return error;
}

static struct pending wait_for(word communicator, word peer)
{
    if (!mpi.is_known)
        return (struct pending){0};
    groups_enter();
    struct pending wait = {.group = groups_find(communicator), .peer = (int)peer};
    groups_leave();
    return wait;
}

static struct pending wait_of_request(const void *requests, int index, bool is_last_use)
{
    if (!mpi.is_known || !requests)
        return (struct pending){0};
    word request = mpi_handle_in(requests, index);
    groups_enter();
    struct pending *slot = groups_pending(request);
    struct pending wait = slot->request == request ? *slot : (struct pending){0};
    if (wait.group && is_last_use)
        *slot = (struct pending){0};
    groups_leave();
    return wait;
}

/* Only the status tells who "any source" was, so supply one where the job ignores it. */
static struct status *status_for(const struct pending *wait, struct status *given,
                                 struct status *spare)
{
    return wait->group && wait->peer == mpi.any_source && (word)given == mpi.status_ignore ? spare
                                                                                           : given;
}

#define SEND(name, started_name)                                                      \
    EXPORTED int name(word a, word b, word c, word peer, word tag, word communicator) \
    {                                                                                 \
        FIND_NEXT(name);                                                              \
        struct pending wait = wait_for(communicator, peer);                           \
        enter(&wait, #name);                                                          \
        return leave(&wait, NULL, next(a, b, c, peer, tag, communicator));            \
    }                                                                                 \
    START(started_name)

#define START(name)                                                                   \
    EXPORTED int name(word a, word b, word c, word peer, word tag, word communicator, \
                      void *request)                                                  \
    {                                                                                 \
        FIND_NEXT(name);                                                              \
        return note_request(request, communicator, peer,                              \
                            next(a, b, c, peer, tag, communicator, request));         \
    }

static int note_request(const void *request, word communicator, word peer, int error)
{
    if (error || !mpi.is_known)
        return error;
    word handle = mpi_handle_in(request, 0);
    groups_enter();
    *groups_pending(handle) = (struct pending){handle, groups_find(communicator), (int)peer, false};
    groups_leave();
    return 0;
}

SEND(MPI_Send, MPI_Isend)
SEND(MPI_Ssend, MPI_Issend)
START(MPI_Irecv)

/* The body of a call that waits for `wait`, and whose arguments end with `status`. */
#define RECEIVE(name, ...)                      \
    FIND_NEXT(name);                            \
    struct status spare;                        \
    status = status_for(&wait, status, &spare); \
    enter(&wait, #name);                        \
    return leave(&wait, status, next(__VA_ARGS__, status))

EXPORTED int MPI_Recv(word a, word b, word c, word peer, word tag, word communicator,
                      struct status *status)
{
    struct pending wait = wait_for(communicator, peer);
    RECEIVE(MPI_Recv, a, b, c, peer, tag, communicator);
}

EXPORTED int MPI_Probe(word peer, word tag, word communicator, struct status *status)
{
    struct pending wait = wait_for(communicator, peer);
    RECEIVE(MPI_Probe, peer, tag, communicator);
}

EXPORTED int MPI_Mprobe(word peer, word tag, word communicator, word message, struct status *status)
{
    struct pending wait = wait_for(communicator, peer);
    RECEIVE(MPI_Mprobe, peer, tag, communicator, message);
}

EXPORTED int MPI_Sendrecv(word a, word b, word c, word d, word e, word f, word g, word h, word peer,
                          word tag, word communicator, struct status *status)
{
    struct pending wait = wait_for(communicator, peer);
    RECEIVE(MPI_Sendrecv, a, b, c, d, e, f, g, h, peer, tag, communicator);
}

EXPORTED int MPI_Sendrecv_replace(word a, word b, word c, word d, word e, word peer, word tag,
                                  word communicator, struct status *status)
{
    struct pending wait = wait_for(communicator, peer);
    RECEIVE(MPI_Sendrecv_replace, a, b, c, d, e, peer, tag, communicator);
}

EXPORTED int MPI_Wait(void *request, struct status *status)
{
    struct pending wait = wait_of_request(request, 0, true);
    RECEIVE(MPI_Wait, request);
}

/*
 * An even split would blame the innocent. So watch each request until it is done, which frees
 * none, and leave the real call nothing to wait for.
 */
EXPORTED int MPI_Waitall(int count, void *requests, word statuses)
{
    FIND_NEXT(MPI_Waitall);
    for (int i = 0, error = 0; mpi.is_known && !error && i < count; i++) {
        struct pending wait = wait_of_request(requests, i, true);
        struct status status;
        int done = 0;
        if (!wait.group || (error = mpi.request_is_done(wait.request, &done, &status)) || done)
            continue;
        enter(&wait, "MPI_Waitall");
        while (!done && !error)
            error = mpi.request_is_done(wait.request, &done, &status);
        leave(&wait, &status, error);
    }
    return next(count, requests, statuses);
}

/* The wait goes to the request that ends it, which is known only afterwards. */
struct any {
    struct pending waits[REQUESTS_AT_ONCE], whoever;
    int count;
};

static void enter_any(struct any *any, int count, const void *requests, const char *operation)
{
    any->count = mpi.is_known ? MIN(count, REQUESTS_AT_ONCE) : 0;
    any->whoever = (struct pending){.peer = mpi.any_source};
    for (int i = 0; i < any->count; i++) {
        any->waits[i] = wait_of_request(requests, i, false);
        if (any->waits[i].group && !any->waits[i].is_collective)
            any->whoever.group = any->waits[i].group;
    }
    enter(&any->whoever, operation);
}

static int leave_any(const struct any *any, int index, int error)
{
    bool is_known = any->whoever.group && index >= 0 && index < any->count &&
                    any->waits[index].group && !any->waits[index].is_collective;
    return leave(is_known ? &any->waits[index] : &any->whoever, NULL, error);
}

EXPORTED int MPI_Waitany(int count, void *requests, int *index, word status)
{
    FIND_NEXT(MPI_Waitany);
    struct any any;
    enter_any(&any, count, requests, "MPI_Waitany");
    int error = next(count, requests, index, status);
    return leave_any(&any, error ? -1 : *index, error);
}

EXPORTED int MPI_Waitsome(int count, void *requests, int *done, int *indexes, word statuses)
{
    FIND_NEXT(MPI_Waitsome);
    struct any any;
    enter_any(&any, count, requests, "MPI_Waitsome");
    int error = next(count, requests, done, indexes, statuses);
    return leave_any(&any, error || *done < 1 ? -1 : indexes[0], error);
}

/* Without this, a rank that polls would seem to work all the time, and so to be the slow one. */
static int note_poll(const struct pending *wait, const int *done, int error)
{
    static int64_t failed_at;
    if (!wait->group || wait->is_collective || error)
        return error;
    groups_enter();
    int64_t now = *done ? 0 : clock_now();
    if (now && now - failed_at < SPINNING)
        ranktop_wait(groups_peer_channel(), world_rank(wait, NULL), (uint64_t)(now - failed_at));
    failed_at = now;
    groups_leave();
    return 0;
}

EXPORTED int MPI_Test(void *request, int *done, word status)
{
    FIND_NEXT(MPI_Test);
    struct pending wait = wait_of_request(request, 0, false);
    return note_poll(&wait, done, next(request, done, status));
}

EXPORTED int MPI_Iprobe(word peer, word tag, word communicator, int *done, word status)
{
    FIND_NEXT(MPI_Iprobe);
    struct pending wait = wait_for(communicator, peer);
    return note_poll(&wait, done, next(peer, tag, communicator, done, status));
}
