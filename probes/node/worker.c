#include "probes/node/worker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/common/clock.h"

#define WORTH_SAYING (3 * SECOND)
#define DEADLINE (15 * SECOND) /* under Xid 119, one call takes 6 s */
#define REST_AFTER_FAILURE (5 * SECOND)

enum { ASK_QUICK, ASK_COSTLY, ASK_MESSAGE, MOST_MESSAGE_BYTES = 8192 };

struct board *board;

bool board_open(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* to learn when a killed worker's tool has gone too */
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return board != MAP_FAILED;
}

bool pid_list_has(const struct pid_list *list, pid_t pid)
{
    for (int i = list->count - 1; i >= 0; i--)
        if (list->pids[i] == pid)
            return true;
    return false;
}

uint64_t pid_list_hash(const struct pid_list *list)
{
    uint64_t hash = HASH_START;
    for (int i = 0; i < list->count; i++)
        hash = hash_number(hash, (uint64_t)list->pids[i]);
    return hash;
}

void pid_list_add(struct pid_list *list, int *count, pid_t pid)
{
    for (int i = 0; i < *count; i++)
        if (list->pids[i] == pid)
            return;
    if (*count < BOARD_PIDS)
        list->pids[(*count)++] = pid;
}

/* A stuck worker must not hold the SSH session open, nor a library print into the records. */
static void keep_only(int socket)
{
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != socket && fd != dirfd(descriptors))
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
}

static void take_message(const struct worker *worker, struct probe *probe, int socket)
{
    uint8_t bytes[MOST_MESSAGE_BYTES];
    uint16_t length;
    if (recv(socket, &length, sizeof length, MSG_WAITALL) != sizeof length ||
        length > sizeof bytes || recv(socket, bytes, length, MSG_WAITALL) != length)
        _exit(1);
    struct cursor message = cursor_over(bytes, length);
    worker->take(probe, &message);
}

static _Noreturn void serve(const struct worker *worker, int socket)
{
    struct probe probe = {.worker_socket = socket};
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "ranktop-probe+");
    keep_only(socket);
    for (char ask; read(socket, &ask, 1) == 1;) {
        if (ask == ASK_MESSAGE) {
            take_message(worker, &probe, socket);
        } else {
            worker->read(&probe, ask == ASK_COSTLY);
            probe_send(&probe, RECORD_SAMPLE_END);
        }
        if (worker->meanwhile)
            worker->meanwhile(socket);
    }
    _exit(0);
}

static void start(struct worker *worker)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0)
        serve(worker, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return;
    }
    setpgid(pid, pid);
    worker->pid = pid;
    worker->socket = ends[0];
    worker->next_costly = 0;
}

void worker_tell(const struct worker *worker, struct probe *probe, const char *trouble)
{
    char text[160];
    if (!worker->trouble)
        return;
    snprintf(text, sizeof text, worker->trouble, trouble);
    probe_notice(probe, worker->topic, text);
}

void worker_stop(struct worker *worker)
{
    if (!worker->socket)
        return;
    kill(-worker->pid, SIGKILL);
    close(worker->socket);
    buffer_clear(&worker->received);
    worker->socket = 0;
    worker->is_busy = false;
}

static void abandon(struct worker *worker)
{
    worker_stop(worker);
    worker->next_start = clock_now() + REST_AFTER_FAILURE * (worker->has_failed ? 12 : 1);
    worker->has_failed = true;
    if (worker->before_restart)
        worker->before_restart();
}

void worker_enforce_deadline(struct worker *worker)
{
    if (worker->is_busy && clock_now() - worker->heard_at > DEADLINE)
        abandon(worker);
}

void worker_run_once(struct worker *worker, struct probe *probe)
{
    while (worker->pid && waitpid(-worker->pid, NULL, WNOHANG) > 0)
        continue;
    worker->has_failed = false;
    start(worker);
    worker->is_busy = worker->socket && write(worker->socket, "", 1) == 1;
    worker->heard_at = clock_now();
    if (!worker->is_busy)
        worker_tell(worker, probe, "needs a process that could not be started");
}

void worker_ask(struct worker *worker, struct probe *probe)
{
    int64_t now = clock_now();
    if (worker->is_busy && now - worker->heard_at > WORTH_SAYING)
        worker_tell(worker, probe, "hangs");
    worker_enforce_deadline(worker);
    while (worker->pid && !worker->socket) {
        pid_t ended = waitpid(-worker->pid, NULL, WNOHANG);
        if (ended == 0)
            return;
        worker->pid = ended < 0 ? 0 : worker->pid;
    }
    if (worker->costly_period && !worker->pid && now >= worker->next_start) {
        start(worker);
        if (!worker->pid)
            worker_tell(worker, probe, "needs a process that could not be started");
    }
    if (!worker->socket || worker->is_busy)
        return;
    worker->is_costly = now >= worker->next_costly;
    worker->is_busy = write(worker->socket, &(uint8_t){worker->is_costly}, 1) == 1;
    worker->heard_at = now;
}

void worker_pass(struct worker *worker, const struct cursor *message)
{
    size_t length = cursor_left(message);
    if (!worker->socket || !length || length > MOST_MESSAGE_BYTES)
        return;
    struct buffer whole = {0};
    buffer_append(&whole, &(uint8_t){ASK_MESSAGE}, 1);
    buffer_append(&whole, &(uint16_t){(uint16_t)length}, sizeof(uint16_t));
    buffer_append(&whole, message->at, length);
    send(worker->socket, whole.data, whole.length, MSG_DONTWAIT); /* so little goes whole or not */
    buffer_free(&whole);
}

static void finish_round(struct worker *worker, struct probe *probe)
{
    worker->is_busy = worker->has_failed = false;
    /* From its end, so that slow tools get a rest; a little early, so that it meets a sample. */
    if (worker->is_costly)
        worker->next_costly = clock_now() + worker->costly_period / 10 * 9;
    if (worker->trouble)
        probe_notice(probe, worker->topic, "");
}

void worker_receive(struct worker *worker, struct probe *probe)
{
    char bytes[16384];
    ssize_t got = recv(worker->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        worker_tell(worker, probe, "crashed");
        abandon(worker);
        return;
    }
    buffer_append(&worker->received, bytes, (size_t)MAX(got, 0));
    worker->heard_at = clock_now();
    struct cursor stream = cursor_over(worker->received.data, worker->received.length);
    struct record record;
    for (const uint8_t *start = stream.at; record_next(&stream, &record) == RECORD_READ;
         start = stream.at) {
        if (record.type == RECORD_SAMPLE_END)
            finish_round(worker, probe);
        else
            buffer_append(&probe->out, start, (size_t)(stream.at - start));
    }
    buffer_consume(&worker->received, worker->received.length - cursor_left(&stream));
}
