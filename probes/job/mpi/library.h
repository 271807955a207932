/*
 * The job's MPI library, reached without its mpi.h so that one shim serves Open MPI and MPICH.
 * Every argument travels as a word, which on x86-64 and aarch64 passes it on unchanged.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t word;

/* Room for either library's MPI_Status. */
struct status {
    _Alignas(8) int fields[8];
};

struct mpi {
    bool is_known; /* between MPI_Init and MPI_Finalize of a library whose ABI we have */
    bool has_threads;
    bool has_int_handles; /* otherwise they are pointers */
    word world, status_ignore;
    int source_field, any_source;
    int rank, size;
    int (*request_is_done)(word request, int *done, struct status *status);
};

extern struct mpi mpi;

/* The next definition of a function after ours. Never NULL: without one it gives an error. */
void *mpi_next(const char *name);
void mpi_recognise(void); /* after MPI_Init */
/* The world ranks of a communicator, to be freed. NULL where it is not a plain group of them. */
int *mpi_members(word communicator, int *size);

/* The upper half of a register that holds an int is rubbish. */
static inline word mpi_handle(word handle)
{
    return mpi.has_int_handles ? (uint32_t)handle : handle;
}

static inline word mpi_handle_in(const void *array, int index)
{
    return mpi.has_int_handles ? ((const uint32_t *)array)[index] : ((const word *)array)[index];
}

/* Declares `next`, the function that the enclosing one stands in front of. */
#define FIND_NEXT(name)                     \
    static __typeof__(name) *_Atomic found; \
    __typeof__(name) *next = found;         \
    if (!next)                              \
    found = next = (__typeof__(name) *)mpi_next(#name)
