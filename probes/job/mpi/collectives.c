/* Each collective adds to its communicator's derived channel. */
#include "probes/job/mpi/groups.h"

enum { NO_ROOT = -1 };

/* Receivers wait for the root alone, which tells an idle server from a hang. */
static struct group *enter(word communicator, const char *operation, int root)
{
    if (!mpi.is_known)
        return NULL;
    groups_enter();
    struct group *group = groups_find(communicator);
    writer_enter(groups_channel(group), operation, root);
    groups_leave();
    return group;
}

/* A call that only starts a collective counts now, and the wait for its request is added. */
static int leave(struct group *group, const void *request, int error)
{
    if (!group)
        return error;
    groups_enter();
    writer_leave(group->channel);
    if (request && !error) {
        word handle = mpi_handle_in(request, 0);
        *groups_pending(handle) = (struct pending){handle, group, .is_collective = true};
    }
    groups_leave();
    return error;
}

/* The arguments before the communicator. */
#define WORDS_0
#define WORDS_4 word a, word b, word c, word d,
#define WORDS_5 WORDS_4 word e,
#define WORDS_6 WORDS_5 word f,
#define WORDS_7 WORDS_6 word g,
#define WORDS_8 WORDS_7 word h,
#define PASS_0
#define PASS_4 a, b, c, d,
#define PASS_5 PASS_4 e,
#define PASS_6 PASS_5 f,
#define PASS_7 PASS_6 g,
#define PASS_8 PASS_7 h,

#define COLLECTIVE(name, started_name, count, root)                             \
    EXPORTED int name(WORDS_##count word communicator)                          \
    {                                                                           \
        FIND_NEXT(name);                                                        \
        struct group *group = enter(communicator, #name, (int)(root));          \
        return leave(group, NULL, next(PASS_##count communicator));             \
    }                                                                           \
    EXPORTED int started_name(WORDS_##count word communicator, void *request)   \
    {                                                                           \
        FIND_NEXT(started_name);                                                \
        struct group *group = enter(communicator, #started_name, (int)(root));  \
        return leave(group, request, next(PASS_##count communicator, request)); \
    }

COLLECTIVE(MPI_Barrier, MPI_Ibarrier, 0, NO_ROOT)
COLLECTIVE(MPI_Bcast, MPI_Ibcast, 4, d)
COLLECTIVE(MPI_Scatter, MPI_Iscatter, 7, g)
COLLECTIVE(MPI_Scatterv, MPI_Iscatterv, 8, h)
COLLECTIVE(MPI_Gather, MPI_Igather, 7, NO_ROOT)
COLLECTIVE(MPI_Gatherv, MPI_Igatherv, 8, NO_ROOT)
COLLECTIVE(MPI_Reduce, MPI_Ireduce, 6, NO_ROOT)
COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, 5, NO_ROOT)
COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter, 5, NO_ROOT)
COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, 5, NO_ROOT)
COLLECTIVE(MPI_Scan, MPI_Iscan, 5, NO_ROOT)
COLLECTIVE(MPI_Exscan, MPI_Iexscan, 5, NO_ROOT)
COLLECTIVE(MPI_Allgather, MPI_Iallgather, 6, NO_ROOT)
COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv, 7, NO_ROOT)
COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, 6, NO_ROOT)
COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv, 8, NO_ROOT)
COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw, 8, NO_ROOT)
