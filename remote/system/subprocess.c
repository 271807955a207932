#include "remote/system/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/system/loop.h"

enum { MOST_CAPTURED = 256 << 20 }; /* thousands of pods, as JSON */

static pid_t *abandoned;
static int abandoned_count;

#ifdef POSIX_SPAWN_SETSID
static int spawn(pid_t *pid, char **argv, int stream, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stream, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stream, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}
#else /* before glibc 2.26, as in `make portable` */
static int spawn(pid_t *pid, char **argv, int stream, int errors)
{
    sigset_t signals, before;
    sigfillset(&signals); /* no handler may run in the child, which shares our memory */
    pthread_sigmask(SIG_SETMASK, &signals, &before);
    volatile int error = 0;
    pid_t child = vfork();
    if (child == 0) {
        struct sigaction action;
        for (int number = 1; number < NSIG; number++)
            if (number == SIGPIPE ||
                (!sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN))
                signal(number, SIG_DFL);
        setsid();
        dup2(stream, STDIN_FILENO);
        dup2(stream, STDOUT_FILENO);
        dup2(errors, STDERR_FILENO);
        sigemptyset(&signals);
        sigprocmask(SIG_SETMASK, &signals, NULL);
        execvp(argv[0], argv);
        error = errno;
        _exit(127);
    }
    if (child < 0)
        error = errno;
    else if (error)
        waitpid(child, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *pid = child;
    return error;
}
#endif

bool subprocess_start(struct subprocess *child, const struct strings *arguments)
{
    int stream[2] = {-1, -1}, errors[2] = {-1, -1};
    char **argv = NEW(char *, (size_t)arguments->count + 1);
    memcpy(argv, arguments->items, (size_t)arguments->count * sizeof *argv);
    bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) == 0 &&
                     pipe2(errors, O_CLOEXEC) == 0;
    int error = connected ? spawn(&child->pid, argv, stream[1], errors[1]) : errno;
    free(argv);
    int *ends[] = {stream, errors};
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i][0] >= 0; i++) {
        close(ends[i][1]);
        if (error)
            close(ends[i][0]);
        else
            fcntl(ends[i][0], F_SETFL, O_NONBLOCK);
    }
    *child = error ? (struct subprocess){0, -1, -1}
                   : (struct subprocess){child->pid, stream[0], errors[0]};
    errno = error;
    return !error;
}

void subprocess_abandon(struct subprocess *child, bool terminate)
{
    loop_close(&child->stream);
    loop_close(&child->errors);
    if (child->pid <= 0)
        return;
    if (terminate)
        kill(-child->pid, SIGTERM);
    PUSH(abandoned, abandoned_count, child->pid);
    child->pid = 0;
}

bool subprocess_reap(void)
{
    for (int i = abandoned_count - 1; i >= 0; i--)
        if (waitpid(abandoned[i], NULL, WNOHANG) != 0)
            abandoned[i] = abandoned[--abandoned_count];
    return abandoned_count > 0;
}

bool read_available(int fd, struct buffer *into)
{
    char bytes[1 << 16];
    ssize_t got = read(fd, bytes, sizeof bytes);
    if (got > 0)
        buffer_append(into, bytes, (size_t)got);
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

int subprocess_capture(const struct strings *arguments, int64_t deadline, struct buffer *output,
                       struct buffer *errors)
{
    return subprocess_feed(arguments, "", deadline, output, errors);
}

int subprocess_feed(const struct strings *arguments, const char *input, int64_t deadline,
                    struct buffer *output, struct buffer *errors)
{
    struct subprocess child;
    if (!subprocess_start(&child, arguments)) {
        buffer_printf(errors,
                      errno == ENOENT ? "%s is not installed, or not on PATH" : "cannot run %s: %m",
                      arguments->items[0]);
        return -1;
    }
    send(child.stream, input, strlen(input), MSG_NOSIGNAL);
    shutdown(child.stream, SHUT_WR);
    struct pollfd watched[] = {{child.stream, POLLIN, 0}, {child.errors, POLLIN, 0}};
    bool open = true;
    while (open && output->length + errors->length < MOST_CAPTURED &&
           poll(watched, 2, clock_milliseconds_until(deadline)) != 0) {
        open = read_available(child.stream, output);
        if (!read_available(child.errors, errors))
            watched[1].fd = -1;
    }
    siginfo_t ended = {0}; /* it may close its output and go on */
    while (!open && waitid(P_PID, (id_t)child.pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !ended.si_pid) {
        nanosleep(&(struct timespec){0, 200 * MICROSECOND}, NULL);
        open = clock_now() > deadline;
    }
    if (open) {
        kill(-child.pid, SIGKILL);
        buffer_printf(errors, "\nit did not answer in time");
    }
    read_available(child.errors, errors);
    int status = -1;
    waitpid(child.pid, &status, 0);
    close(child.stream);
    close(child.errors);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

const char *last_line(struct buffer *text)
{
    const char *trimmed = text->length ? text_trim(text->data) : "";
    const char *newline = strrchr(trimmed, '\n');
    return newline ? newline + 1 : trimmed;
}
