#include "probes/job/mpi/groups.h"

#include <stdlib.h>

#include "probes/common/bounds.h"

enum { MOST_GROUPS = 1024, RECENT = 64, PENDING = 4096 };

atomic_flag groups_lock = ATOMIC_FLAG_INIT;
static struct group groups[MOST_GROUPS], *recent[RECENT];
static int group_count, channel_count;
static struct pending pending[PENDING];
static struct ranktop *peer_channel;

static size_t spread(word handle)
{
    return (size_t)(handle * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

/* Some programs make and free a communicator in every step, and a file for each would cost. */
static struct group *adopt(word communicator)
{
    int size = 0, *members = mpi_members(communicator, &size);
    struct group *group = groups;
    size = members ? size : 0;
    while (group < groups + group_count &&
           (group->communicator || group->size != size ||
            (size && memcmp(group->members, members, (size_t)size * sizeof *members) != 0)))
        group++;
    if (group < groups + group_count || group_count == MOST_GROUPS)
        free(members);
    else
        groups[group_count++] = (struct group){.members = members, .size = size};
    if (group == groups + MOST_GROUPS)
        return NULL;
    group->communicator = communicator;
    return group;
}

struct group *groups_find(word communicator)
{
    communicator = mpi_handle(communicator);
    struct group **slot = &recent[spread(communicator) % RECENT], *group = *slot;
    if (!group || group->communicator != communicator) {
        for (group = groups; group < groups + group_count && group->communicator != communicator;)
            group++;
        *slot = group = group < groups + group_count ? group : adopt(communicator);
    }
    return group && group->members ? group : NULL;
}

struct ranktop *groups_channel(struct group *group)
{
    if (!group || group->was_opened)
        return group ? group->channel : NULL;
    group->was_opened = true;
    if (++channel_count > HOOK_CHANNELS) {
        writer_note_unmeasured(groups_peer_channel(),
                               "some communicators: the limit is 128 in a process");
        return NULL;
    }
    char name[CHANNEL_NAME_BYTES] = "mpi world";
    if (group->communicator != mpi.world)
        snprintf(name, sizeof name, group->size == 2 ? "mpi %d,%d" : "mpi %d,%d..%d",
                 group->members[0], group->members[1], group->members[group->size - 1]);
    group->channel = hook_open(&(struct channel_spec){.name = name,
                                                      .rank = mpi.rank,
                                                      .members = group->members,
                                                      .size = group->size,
                                                      .basis = BASIS_DERIVED});
    return group->channel;
}

struct ranktop *groups_peer_channel(void)
{
    static bool was_opened;
    if (was_opened)
        return peer_channel;
    was_opened = true;
    if (mpi.size > LIMIT_MEASURED_MEMBERS)
        writer_note_unmeasured(groups_channel(groups_find(mpi.world)),
                               "point-to-point waits: the limit is 8192 ranks");
    else
        peer_channel = hook_open(&(struct channel_spec){.name = "mpi point-to-point",
                                                        .rank = mpi.rank,
                                                        .size = mpi.size,
                                                        .traits = TRAIT_POINT_TO_POINT});
    return peer_channel;
}

void groups_forget(word communicator)
{
    for (struct group *group = groups; group < groups + group_count; group++)
        if (group->communicator == communicator)
            group->communicator = 0;
}

void groups_close(void)
{
    mpi.is_known = false;
    for (struct group *group = groups; group < groups + group_count; group++) {
        ranktop_close(group->channel);
        group->channel = NULL;
    }
    ranktop_close(peer_channel);
    peer_channel = NULL;
}

struct pending *groups_pending(word request)
{
    return &pending[spread(request) % PENDING];
}
