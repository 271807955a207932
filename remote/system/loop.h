/* The console's one event loop, and a way to run what can block where it cannot stall it. */
#pragma once

#include <poll.h> /* POLLIN and POLLOUT */
#include <stdbool.h>
#include <stdint.h>

typedef void loop_callback(void *context);

/* Replaces an earlier watch on `fd`. A callback may be called when nothing is ready. */
void loop_watch(int fd, int events, loop_callback *ready, void *context);
void loop_forget(int fd);
void loop_close(int *fd); /* forgets it, closes it and sets it to -1, unless it is -1 */
/* Calls what is ready. Returns after one round, at the deadline or on a signal. */
void loop_wait(int64_t deadline);

/* Says that something which waits for its turn could move on now. */
void loop_nudge(void);
bool loop_take_nudge(void);

/* Calls `work` in a thread of its own, and then `done` from the loop. */
void loop_offload(loop_callback *work, loop_callback *done, void *context);
bool loop_has_offloaded_work(void);
