/* The start and end of MPI and of its communicators. */
#include "probes/job/mpi/groups.h"

static int after_init(int error)
{
    if (!error && !writer_is_disabled())
        mpi_recognise();
    /* At once, so that a rank that never reaches its first collective is known. */
    if (mpi.is_known)
        groups_channel(groups_find(mpi.world));
    return error;
}

EXPORTED int MPI_Init(word count, word arguments)
{
    FIND_NEXT(MPI_Init);
    return after_init(next(count, arguments));
}

EXPORTED int MPI_Init_thread(word count, word arguments, word wanted, word provided)
{
    FIND_NEXT(MPI_Init_thread);
    return after_init(next(count, arguments, wanted, provided));
}

EXPORTED int MPI_Finalize(void)
{
    FIND_NEXT(MPI_Finalize);
    groups_close();
    return next();
}

/* After the call, since the callbacks of its attributes may still use it. */
static int free_communicator(int (*next)(void *), void *communicator)
{
    word handle = mpi.is_known && communicator ? mpi_handle_in(communicator, 0) : 0;
    int error = next(communicator);
    if (handle && !error) {
        groups_enter();
        groups_forget(handle);
        groups_leave();
    }
    return error;
}

EXPORTED int MPI_Comm_free(void *communicator)
{
    FIND_NEXT(MPI_Comm_free);
    return free_communicator(next, communicator);
}

EXPORTED int MPI_Comm_disconnect(void *communicator)
{
    FIND_NEXT(MPI_Comm_disconnect);
    return free_communicator(next, communicator);
}
