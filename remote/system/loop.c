#include "remote/system/loop.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT, "poll's flags are passed to epoll");

struct watch {
    loop_callback *ready;
    void *context;
    int events;
};

struct offload {
    loop_callback *work, *done;
    void *context;
};

static struct watch *watches; /* by descriptor */
static int watch_count, offloaded;
static bool nudged;
static int finished[2] = {-1, -1}; /* threads hand their offload back through this pipe */

static int epoll_descriptor(void)
{
    static int fd = -1;
    if (fd < 0 && (fd = epoll_create1(EPOLL_CLOEXEC)) < 0) {
        perror("ranktop: cannot start the event loop");
        abort();
    }
    return fd;
}

void loop_watch(int fd, int events, loop_callback *ready, void *context)
{
    while (watch_count <= fd)
        PUSH(watches, watch_count, (struct watch){0});
    struct epoll_event event = {.events = (uint32_t)events, .data.fd = fd};
    if (!watches[fd].ready || watches[fd].events != events)
        epoll_ctl(epoll_descriptor(), watches[fd].ready ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd,
                  &event);
    watches[fd] = (struct watch){ready, context, events};
}

void loop_forget(int fd)
{
    if (fd < 0 || fd >= watch_count || !watches[fd].ready)
        return;
    epoll_ctl(epoll_descriptor(), EPOLL_CTL_DEL, fd, NULL);
    watches[fd] = (struct watch){0};
}

void loop_close(int *fd)
{
    loop_forget(*fd);
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void loop_wait(int64_t deadline)
{
    struct epoll_event events[128];
    int count = epoll_wait(epoll_descriptor(), events, COUNT_OF(events),
                           nudged ? 0 : clock_milliseconds_until(deadline));
    for (int i = 0; i < count; i++) {
        struct watch watch = watches[events[i].data.fd]; /* an earlier callback may have ended it */
        if (watch.ready)
            watch.ready(watch.context);
    }
}

void loop_nudge(void)
{
    nudged = true;
}

bool loop_take_nudge(void)
{
    bool was_nudged = nudged;
    nudged = false;
    return was_nudged;
}

static void collect_finished(void *unused)
{
    (void)unused;
    struct offload offload;
    if (read(finished[0], &offload, sizeof offload) == sizeof offload) {
        offloaded--;
        offload.done(offload.context);
    }
}

static void *run_offload(void *argument)
{
    struct offload offload = *(struct offload *)argument;
    free(argument);
    offload.work(offload.context);
    if (write(finished[1], &offload, sizeof offload) != sizeof offload)
        abort();
    return NULL;
}

void loop_offload(loop_callback *work, loop_callback *done, void *context)
{
    if (finished[0] < 0) {
        if (pipe2(finished, O_CLOEXEC) != 0) {
            perror("ranktop: cannot make a pipe");
            abort();
        }
        fcntl(finished[0], F_SETFL, O_NONBLOCK);
        loop_watch(finished[0], POLLIN, collect_finished, NULL);
    }
    struct offload *offload = duplicate(&(struct offload){work, done, context}, 1, sizeof *offload);
    offloaded++;
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);                    /* blocked, it would leave the terminal as it is */
    pthread_sigmask(SIG_SETMASK, &all, &before); /* signals are for the loop's thread */
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run_offload, offload) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        run_offload(offload); /* a stall is better than losing the host */
}

bool loop_has_offloaded_work(void)
{
    return offloaded > 0;
}
