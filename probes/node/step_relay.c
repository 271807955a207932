#include "probes/node/step_relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "probes/common/record.h"
#include "probes/common/step_lines.h"

enum { MOST_WAITING = 1 << 20 };

struct relay {
    uint64_t task;
    int probe;
    struct buffer frames, down, up;
};

/* Reads all the time, because a task that does not would stop the input of every other. */
static bool read_frames(struct relay *relay)
{
    char bytes[1 << 14];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    buffer_append(&relay->frames, bytes, (size_t)got);
    struct cursor stream = cursor_over(relay->frames.data, relay->frames.length);
    struct record frame;
    enum record_status status;
    while ((status = record_next(&stream, &frame)) == RECORD_READ) {
        uint64_t tasks = cursor_uint(&frame.payload);
        if (relay->task < frame.type || relay->task - frame.type >= tasks)
            continue;
        if (!cursor_left(&frame.payload) || relay->down.length > MOST_WAITING)
            return false;
        buffer_append(&relay->down, frame.payload.at, cursor_left(&frame.payload));
    }
    buffer_consume(&relay->frames, relay->frames.length - cursor_left(&stream));
    return status == RECORD_INCOMPLETE;
}

static bool read_probe(struct relay *relay)
{
    char bytes[1 << 14];
    ssize_t got = read(relay->probe, bytes, sizeof bytes);
    if (got > 0)
        step_lines_encode(&relay->up, bytes, (size_t)got);
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

static bool flush(int fd, struct buffer *waiting)
{
    ssize_t sent = waiting->length ? write(fd, waiting->data, waiting->length) : 0;
    buffer_consume(waiting, (size_t)MAX(sent, 0));
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

static void run(struct relay *relay)
{
    for (bool open = true; open;) {
        struct pollfd watched[] = {
            {.fd = STDIN_FILENO, .events = POLLIN},
            {.fd = relay->up.length ? STDOUT_FILENO : -1, .events = POLLOUT},
            {.fd = relay->probe,
             .events =
                 (short)((relay->up.length ? 0 : POLLIN) | (relay->down.length ? POLLOUT : 0))},
        };
        poll(watched, COUNT_OF(watched), -1);
        open = (!watched[0].revents || read_frames(relay)) &&
               (!(watched[2].revents & ~POLLOUT) || read_probe(relay)) &&
               flush(relay->probe, &relay->down) && flush(STDOUT_FILENO, &relay->up);
    }
    buffer_printf(&relay->up, STEP_LINE_END "\n");
    flush(STDOUT_FILENO, &relay->up);
}

bool step_relay_start(int task)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        return false;
    close(ends[child > 0]);
    if (child > 0) {
        run(&(struct relay){.task = (uint64_t)task, .probe = ends[0]});
        _exit(0);
    }
    dup2(ends[1], STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    close(ends[1]);
    return true;
}
