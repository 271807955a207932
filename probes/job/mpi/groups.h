/* The job's communicators and pending requests, and the channels that belong to them. */
#pragma once

#include "probes/job/hook.h"
#include "probes/job/mpi/library.h"

/* Lives as long as the process, and passes to the next communicator with the same members. */
struct group {
    word communicator;  /* 0 while it is spare */
    int *members, size; /* NULL for one that is not timed */
    struct ranktop *channel;
    bool was_opened;
};

/* What a request waits for: a peer of the group, any peer, or its collective. */
struct pending {
    word request;
    struct group *group; /* NULL where nothing is known */
    int peer;
    bool is_collective;
};

extern atomic_flag groups_lock;

/* Everything below is called between these two. */
static inline void groups_enter(void)
{
    if (mpi.has_threads)
        hook_lock(&groups_lock);
}

static inline void groups_leave(void)
{
    if (mpi.has_threads)
        hook_unlock(&groups_lock);
}

struct group *groups_find(word communicator);        /* NULL unless it is timed */
struct ranktop *groups_channel(struct group *group); /* of its collectives; may be NULL */
struct ranktop *groups_peer_channel(void);           /* of all point-to-point waits */
void groups_forget(word communicator);
void groups_close(void);
struct pending *groups_pending(word request); /* its slot, which may hold another request */
