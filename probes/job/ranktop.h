/* Tell ranktop how long this rank waited for each peer. See ranktop(3). */
#ifndef RANKTOP_H
#define RANKTOP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A handle has one writing thread, in the process that opened it. */
struct ranktop;

/* Opens a channel between all the job's ranks. Gives NULL and sets errno on failure. */
struct ranktop *ranktop_open(const char *channel, int rank, int size);

/* Opens a channel between some ranks. `rank` and `members` are the job's global ranks. */
struct ranktop *ranktop_open_group(const char *channel, int rank, const int *members, int size);

/*
 * Adds a wait for `peer`, an index into the group, with no lock or system call. A NULL handle,
 * a peer out of range and the rank itself are ignored.
 */
void ranktop_wait(struct ranktop *handle, int peer, uint64_t nanoseconds);

/* Marks a clean end and frees the handle, which may be NULL. */
void ranktop_close(struct ranktop *handle);

#ifdef __cplusplus
}
#endif

#endif
