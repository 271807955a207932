/*
 * NCCL's profiler plugin. Collectives are timed by the GPU's own clock, and network receives by
 * the proxy thread's. Handles are numbers and never pointers: NCCL hands them back long after an
 * event has stopped, and with PXN even in another process.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/identity.h"
#include "probes/job/hook.h"
#include "probes/job/nccl/profiler.h"

enum { MOST_COMMUNICATORS = 4095, RUNNING = 64 };

union handle {
    void *opaque;
    struct {
        uint64_t type : 7, communicator : 12;    /* from 1 */
        uint64_t channel_count : 8, number : 37; /* a collective's sequence number, or a peer */
    };
};

struct collective {
    uint64_t sequence, started, stopped;
    unsigned channels_stopped;
};

struct peer {
    int steps_awaited;
    int64_t since;
};

struct communicator {
    struct ranktop *collectives, *network;
    struct collective running[RUNNING];
    uint64_t inside, busy_until;
    struct peer *peers;
};

static atomic_flag lock = ATOMIC_FLAG_INIT;
static struct communicator *communicators[MOST_COMMUNICATORS + 1];
static int created, open_count;

/* NCCL numbers each communicator's ranks from 0. Failing a launcher, the first one is the job. */
static struct channel_spec describe(const char *name, int size, int rank)
{
    static int job_rank, job_size;
    if (!job_size && !identity_launched_rank(environ, &job_rank, &job_size)) {
        job_rank = rank;
        job_size = size;
    }
    return (struct channel_spec){.name = name,
                                 .rank = rank,
                                 .size = size,
                                 .global_rank = job_rank,
                                 .traits = size < job_size ? TRAIT_UNLISTED : 0};
}

static void open_channels(struct communicator *communicator, uint64_t hash, int nodes, int size,
                          int rank)
{
    char name[CHANNEL_NAME_BYTES];
    struct channel_spec collectives = describe(name, size, rank), network = collectives;
    collectives.basis = BASIS_DERIVED;
    collectives.traits |= TRAIT_ASYNCHRONOUS;
    network.traits |= TRAIT_NESTED;
    snprintf(name, sizeof name, "nccl %" PRIx64, hash);
    communicator->collectives = hook_open(&collectives);
    if (nodes < 2 || size > LIMIT_MEASURED_MEMBERS ||
        !(communicator->peers = calloc((size_t)size, sizeof(struct peer))))
        return;
    snprintf(name, sizeof name, "nccl %" PRIx64 " network", hash);
    communicator->network = hook_open(&network);
}

static int init(void **context, int *mask, const char *name, uint64_t hash, int nodes, int size,
                int rank, void *logger)
{
    (void)name, (void)logger;
    union handle handle = {NULL};
    *mask = EVENT_COLLECTIVE | EVENT_KERNEL | EVENT_TRANSFER | EVENT_STEP;
    hook_lock(&lock);
    bool has_room = size > 1 && created < MOST_COMMUNICATORS && open_count < HOOK_CHANNELS;
    struct communicator *communicator = has_room ? calloc(1, sizeof *communicator) : NULL;
    if (communicator) {
        open_channels(communicator, hash, nodes, size, rank);
        communicators[++created] = communicator;
        handle.communicator = (unsigned)created;
        open_count++;
    }
    hook_unlock(&lock);
    *context = handle.opaque;
    return 0;
}

/* NCCL's function names are constants, so the writer may keep the pointer. */
static union handle start_collective(union handle handle, const struct event *event)
{
    struct ranktop *channel = communicators[handle.communicator]->collectives;
    const char *function = event->collective.function ? event->collective.function : "collective";
    writer_enter(channel, function,
                 strcmp(function, "Broadcast") == 0 ? event->collective.root : -1);
    handle.number = channel ? channel->header->entered : 0;
    handle.channel_count = event->collective.channel_count;
    return handle;
}

static void start_kernel(union handle handle, uint64_t started)
{
    struct collective *collective =
        &communicators[handle.communicator]->running[handle.number % RUNNING];
    if (collective->sequence != handle.number)
        *collective = (struct collective){.sequence = handle.number, .started = started};
    collective->started = MIN(collective->started, started);
}

static int start_event(void *context, void **out, const struct event *event)
{
    bool is_child = event->type == EVENT_KERNEL || event->type == EVENT_STEP;
    union handle handle = {is_child ? event->parent : context};
    bool is_wanted =
        is_child ? handle.type == (event->type == EVENT_KERNEL ? EVENT_COLLECTIVE : EVENT_TRANSFER)
        : event->type == EVENT_TRANSFER
            ? !event->transfer.is_send && event->transfer.pid == getpid()
            : event->type == EVENT_COLLECTIVE;
    *out = NULL;
    if (!is_wanted)
        return 0;
    hook_lock(&lock);
    if (communicators[handle.communicator]) {
        handle.type = event->type;
        if (event->type == EVENT_COLLECTIVE)
            handle = start_collective(handle, event);
        else if (event->type == EVENT_KERNEL)
            start_kernel(handle, event->kernel.started);
        else if (event->type == EVENT_TRANSFER)
            handle.number = (unsigned)event->transfer.peer;
        *out = handle.opaque;
    }
    hook_unlock(&lock);
    return 0;
}

/* A collective lasts from its first channel's start to its last one's stop. */
static void stop_kernel(struct communicator *communicator, union handle handle, uint64_t stopped)
{
    struct collective *collective = &communicator->running[handle.number % RUNNING];
    if (collective->sequence != handle.number)
        return;
    collective->stopped = MAX(collective->stopped, stopped);
    if (++collective->channels_stopped != MAX(handle.channel_count, 1))
        return;
    uint64_t from = MAX(collective->started, communicator->busy_until);
    communicator->busy_until = MAX(from, collective->stopped);
    communicator->inside += communicator->busy_until - from;
    writer_mark(communicator->collectives, handle.number, communicator->inside,
                communicator->busy_until);
    writer_confirm(communicator->collectives, handle.number);
}

/* Several steps are awaited from a peer at once, and that time counts once. */
static void note_step(struct communicator *communicator, uint64_t index, int change)
{
    if (!communicator->network || index >= communicator->network->cell_count)
        return;
    struct peer *peer = &communicator->peers[index];
    int64_t now = clock_now();
    if (peer->steps_awaited)
        ranktop_wait(communicator->network, (int)index, (uint64_t)(now - peer->since));
    peer->steps_awaited = MAX(peer->steps_awaited + change, 0);
    peer->since = now;
}

static int record_state(void *opaque, int state, const uint64_t *argument)
{
    union handle handle = {opaque};
    bool is_kernel = handle.type == EVENT_KERNEL && state == STATE_KERNEL_STOP && argument;
    if (!is_kernel &&
        !(handle.type == EVENT_STEP && (state == STATE_AWAITS_DATA || state == STATE_HAS_DATA)))
        return 0;
    hook_lock(&lock);
    struct communicator *communicator = communicators[handle.communicator];
    if (communicator && is_kernel)
        stop_kernel(communicator, handle, *argument);
    else if (communicator)
        note_step(communicator, handle.number, state == STATE_AWAITS_DATA ? 1 : -1);
    hook_unlock(&lock);
    return 0;
}

static int stop_event(void *handle)
{
    (void)handle; /* for a collective it means only "queued" */
    return 0;
}

static int finalize(void *context)
{
    union handle handle = {context};
    hook_lock(&lock);
    struct communicator *communicator = communicators[handle.communicator];
    communicators[handle.communicator] = NULL;
    open_count -= communicator != NULL;
    hook_unlock(&lock);
    if (communicator) {
        ranktop_close(communicator->collectives);
        ranktop_close(communicator->network);
        free(communicator->peers);
        free(communicator);
    }
    return 0;
}

EXPORTED const struct profiler ncclProfiler_v4 = {
    .name = "ranktop",
    .init = init,
    .start_event = start_event,
    .stop_event = stop_event,
    .record_state = record_state,
    .finalize = finalize,
};
