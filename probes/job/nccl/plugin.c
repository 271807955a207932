/*
 * NCCL's profiler plugin. Collectives are timed by the GPU's own clock, and network receives by
 * the proxy thread's. Handles are numbers and never pointers: NCCL hands them back long after an
 * event has stopped, and with PXN even in another process.
 */
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/identity.h"
#include "probes/job/hook.h"
#include "probes/job/nccl/profiler.h"

enum { MOST_COMMUNICATORS = 4095, RUNNING = 64 };
enum { A_CALL = 1 }; /* the type of a handle for one of version 5's calls */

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
    int kernels; /* that run now */
    int64_t kernel_time, kernels_since;
    uint64_t hash;
    const void *broadcast_group; /* the group of calls that last had a broadcast */
    int broadcast_root;
    bool has_several_roots, is_skewed;
};

static atomic_flag lock = ATOMIC_FLAG_INIT;
static struct communicator *communicators[MOST_COMMUNICATORS + 1];
static int created, open_count;

static int job_rank, job_size;
static bool is_launched, has_given_up, is_rccl;

static int is_of_rocm(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size, (void)context;
    return strstr(library->dlpi_name, "/librccl") || strstr(library->dlpi_name, "/libamdhip64");
}

/*
 * RCCL's stamps are ticks at a rate that only HIP knows. Its proxy thread polls for each start and
 * stop, so the time of the call stands in for them.
 */
static uint64_t time_of(uint64_t stamp)
{
    return is_rccl ? (uint64_t)clock_now() : stamp;
}

/* NCCL numbers each communicator's ranks from 0. Failing a launcher, the first one is the job. */
static void learn_job(int size, int rank)
{
    is_launched = identity_launched_rank(environ, &job_rank, &job_size) && job_size > 1;
    if (!is_launched) {
        job_rank = rank;
        job_size = size;
    }
}

/* A process has one global rank, so its several GPUs can be told apart only in the whole job. */
static bool shares_its_rank(uint64_t hash, int size)
{
    bool is_again = false;
    for (int i = 1; i <= created; i++)
        is_again |= communicators[i] && communicators[i]->hash == hash;
    return is_launched ? is_again || size > job_size : is_again && size < job_size;
}

static struct channel_spec describe(const char *name, int size, int rank)
{
    return (struct channel_spec){.name = name,
                                 .rank = rank,
                                 .size = size,
                                 .global_rank = job_rank,
                                 .traits = size < job_size ? TRAIT_UNLISTED : 0};
}

static void give_up(void)
{
    static struct ranktop *notice;
    struct channel_spec spec = describe("nccl", job_size, job_rank);
    spec.basis = BASIS_DERIVED;
    notice = notice ? notice : hook_open(&spec);
    writer_note_unmeasured(notice, "--nccl needs a process for each GPU");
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

static int init_v4(void **context, int *mask, const char *name, uint64_t hash, int nodes, int size,
                   int rank, void *logger)
{
    (void)name, (void)logger;
    union handle handle = {NULL};
    *context = NULL;
    *mask = 0;
    if (writer_is_disabled())
        return 0;
    *mask = EVENT_COLLECTIVE | EVENT_PAIRWISE | EVENT_KERNEL | EVENT_TRANSFER | EVENT_STEP;
    bool has_rocm = dl_iterate_phdr(is_of_rocm, NULL);
    hook_lock(&lock);
    is_rccl = has_rocm;
    bool has_room = size > 1 && created < MOST_COMMUNICATORS && open_count < HOOK_CHANNELS;
    if (has_room && !job_size)
        learn_job(size, rank);
    has_given_up |= has_room && shares_its_rank(hash, size);
    if (has_given_up)
        give_up();
    struct communicator *communicator =
        has_room && !has_given_up ? calloc(1, sizeof *communicator) : NULL;
    if (communicator) {
        communicator->hash = hash;
        open_channels(communicator, hash, nodes, size, rank);
        communicators[++created] = communicator;
        handle.communicator = (unsigned)created;
        open_count++;
    }
    hook_unlock(&lock);
    *context = handle.opaque;
    return 0;
}

static int init_v5(void **context, uint64_t hash, int *mask, const char *name, int nodes, int size,
                   int rank, void *logger)
{
    return init_v4(context, mask, name, hash, nodes, size, rank, logger);
}

/*
 * From 2.29.2, broadcasts from several roots in one group run as one kernel. It has no event, and
 * counts on the GPU but not on the host, so every later time would belong to an earlier operation.
 * Where they do run one by one, an event follows whose parent is the call.
 */
static void note_call(struct communicator *communicator, const struct event *event)
{
    if (!event->call.function || strcmp(event->call.function, "Broadcast") != 0)
        return;
    communicator->has_several_roots |= communicator->broadcast_group == event->parent &&
                                       communicator->broadcast_root != event->call.root;
    communicator->broadcast_group = event->parent;
    communicator->broadcast_root = event->call.root;
}

static void check_for_skew(struct communicator *communicator, bool is_called_broadcast)
{
    static const char reason[] = "NCCL's times are wrong after broadcasts from several roots at "
                                 "once: set NCCL_ALLGATHERV_ENABLE=0";
    if (communicator->has_several_roots && !is_called_broadcast) {
        communicator->is_skewed = true;
        writer_note_unmeasured(communicator->collectives, reason);
        ranktop_close(communicator->network);
        communicator->network = NULL;
    }
    communicator->has_several_roots = false;
}

/* NCCL's function names are constants, so the writer may keep the pointer. */
static union handle start_collective(union handle handle, const struct event *event)
{
    struct communicator *communicator = communicators[handle.communicator];
    struct ranktop *channel = communicator->collectives;
    const char *function = event->collective.function ? event->collective.function : "collective";
    bool is_broadcast = strcmp(function, "Broadcast") == 0;
    check_for_skew(communicator, is_broadcast && event->parent);
    writer_enter(channel, function, is_broadcast ? event->collective.root : -1);
    handle.number = channel ? channel->header->entered : 0;
    if (communicator->is_skewed) { /* still counted, or this rank would seem never to arrive */
        writer_confirm(channel, handle.number);
        return (union handle){NULL};
    }
    handle.channel_count = event->collective.channel_count;
    return handle;
}

/*
 * A receive is posted when the host queues it, which may be long before the GPU gets there. So
 * waits are read off a clock that runs only while one of the communicator's kernels does.
 */
static int64_t read_kernel_clock(struct communicator *communicator, int change)
{
    int64_t now = clock_now();
    communicator->kernel_time += communicator->kernels ? now - communicator->kernels_since : 0;
    communicator->kernels_since = now;
    communicator->kernels = MAX(communicator->kernels + change, 0);
    return communicator->kernel_time;
}

static void start_kernel(union handle handle, uint64_t started)
{
    read_kernel_clock(communicators[handle.communicator], 1);
    if (!handle.number) /* a send or a receive */
        return;
    struct collective *collective =
        &communicators[handle.communicator]->running[handle.number % RUNNING];
    if (collective->sequence != handle.number)
        *collective = (struct collective){.sequence = handle.number, .started = started};
    collective->started = MIN(collective->started, started);
}

static bool is_wanted(uint64_t type, const struct event *event, unsigned parent)
{
    switch (type) {
    case EVENT_KERNEL:
        return parent == EVENT_COLLECTIVE || parent == EVENT_PAIRWISE;
    case EVENT_STEP:
        return parent == EVENT_TRANSFER;
    case EVENT_TRANSFER:
        return !event->transfer.is_send && event->transfer.pid == getpid();
    default:
        return type == EVENT_COLLECTIVE || type == EVENT_PAIRWISE || type == EVENT_GROUP_CALL ||
               type == EVENT_COLLECTIVE_CALL;
    }
}

static int start_event(void *context, void **out, uint64_t type, const struct event *event)
{
    static uint64_t groups;
    bool is_child = type == EVENT_KERNEL || type == EVENT_STEP;
    union handle handle = {is_child ? event->parent : context};
    *out = NULL;
    if (!is_wanted(type, event, handle.type))
        return 0;
    hook_lock(&lock);
    struct communicator *communicator = communicators[handle.communicator];
    if (communicator || type == EVENT_GROUP_CALL) { /* a group may span communicators */
        handle.type = type < EVENT_GROUP_CALL ? type : A_CALL;
        if (type == EVENT_GROUP_CALL)
            handle.number = ++groups;
        else if (type == EVENT_COLLECTIVE_CALL)
            note_call(communicator, event);
        else if (type == EVENT_COLLECTIVE)
            handle = start_collective(handle, event);
        else if (type == EVENT_PAIRWISE)
            check_for_skew(communicator, false);
        else if (type == EVENT_KERNEL)
            start_kernel(handle, time_of(event->kernel.started));
        else if (type == EVENT_TRANSFER)
            handle.number = (unsigned)event->transfer.peer;
        *out = handle.opaque;
    }
    hook_unlock(&lock);
    return 0;
}

static int start_event_v4(void *context, void **out, const struct event *event)
{
    return start_event(context, out, event->type_v4, event);
}

static int start_event_v5(void *context, void **out, const struct event *event)
{
    return start_event(context, out, event->type_v5, event);
}

/* A collective lasts from its first channel's start to its last one's stop. */
static void stop_kernel(struct communicator *communicator, union handle handle, uint64_t stopped)
{
    struct collective *collective = &communicator->running[handle.number % RUNNING];
    read_kernel_clock(communicator, -1);
    if (!handle.number || collective->sequence != handle.number)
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
    int64_t now = read_kernel_clock(communicator, 0);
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
        stop_kernel(communicator, handle, time_of(*argument));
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
    .init_v4 = init_v4,
    .start_event = start_event_v4,
    .stop_event = stop_event,
    .record_state = record_state,
    .finalize = finalize,
};

EXPORTED const struct profiler ncclProfiler_v5 = {
    .name = "ranktop",
    .init_v5 = init_v5,
    .start_event = start_event_v5,
    .stop_event = stop_event,
    .record_state = record_state,
    .finalize = finalize,
};
