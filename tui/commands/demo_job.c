#include "tui/commands/demo_job.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/job/folder.h"
#include "probes/job/ranktop.h"

#define STEP_WORK (50 * MILLISECOND)
#define HEALTHY_START (3 * SECOND)
enum { BLOCK_BYTES = 4096 };

struct rank {
    const struct demo_job *job;
    int number;
    int peers[DEMO_MOST_RANKS];
    struct ranktop *timings;
};

static volatile sig_atomic_t stopping;

static void note_stop(int number)
{
    stopping = number;
}

static int listen_on_loopback(struct sockaddr_in *address)
{
    *address =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)address, sizeof *address) != 0 ||
         listen(fd, DEMO_MOST_RANKS) != 0 ||
         getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Each rank calls the lower ranks, and is called by the higher ones. */
static bool connect_peers(struct rank *rank, int listener, const struct sockaddr_in *addresses)
{
    for (int i = 0; i < rank->job->size; i++)
        rank->peers[i] = -1;
    for (int i = 0; i < rank->job->size - 1 && !stopping; i++) {
        int peer = i,
            fd = i < rank->number ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
        if (fd < 0)
            return false;
        bool introduced =
            i < rank->number
                ? connect(fd, (const struct sockaddr *)&addresses[i], sizeof *addresses) == 0 &&
                      send(fd, &rank->number, sizeof peer, MSG_NOSIGNAL) == sizeof peer
                : recv(fd, &peer, sizeof peer, MSG_WAITALL) == sizeof peer;
        if (!introduced || peer < 0 || peer >= rank->job->size)
            return false;
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        rank->peers[peer] = fd;
    }
    return close(listener) == 0;
}

/* A device would do the work while the host sleeps, and so the demo needs no spare cores. */
static void work(const struct rank *rank)
{
    const struct demo_fault *fault = rank->job->fault;
    bool slow = fault->rank == rank->number && clock_now() >= fault->starts;
    int64_t time = STEP_WORK + (slow ? STEP_WORK * fault->percent / 100 : 0);
    nanosleep(&(struct timespec){time / SECOND, time % SECOND}, NULL);
}

static bool exchange(const struct rank *rank, uint64_t step)
{
    int size = rank->job->size;
    uint64_t block[BLOCK_BYTES / sizeof step] = {step};
    struct pollfd awaited[DEMO_MOST_RANKS];
    for (int k = 1; k <= size; k++) {
        int peer = (rank->number + k) % size;
        awaited[peer] = (struct pollfd){rank->peers[peer], POLLIN, 0};
        if (k < size && send(rank->peers[peer], block, sizeof block, MSG_NOSIGNAL) != sizeof block)
            return false;
    }
    int64_t started = clock_now();
    for (int left = size - 1; left > 0 && !stopping;) {
        if (poll(awaited, (nfds_t)size, 500) <= 0)
            continue;
        int64_t waited = clock_now() - started;
        for (int peer = 0; peer < size; peer++) {
            if (awaited[peer].fd < 0 || !awaited[peer].revents)
                continue;
            if (recv(awaited[peer].fd, block, sizeof block, MSG_WAITALL) != sizeof block ||
                block[0] != step)
                return false;
            ranktop_wait(rank->timings, peer, (uint64_t)waited);
            awaited[peer].fd = -1;
            left--;
        }
    }
    return true;
}

static _Noreturn void run_rank(struct rank *rank, int listener, const struct sockaddr_in *addresses,
                               pid_t console)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = note_stop}, NULL);
    /* The ranks clean up after themselves even where the console is killed. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_NAME, "ranktop-demo");
    setpgid(0, 0);
    if (getppid() == console) {
        rank->timings = ranktop_open("exchange", rank->number, rank->job->size);
        if (!rank->timings)
            perror("ranktop: the demo cannot write its counters");
        bool going = connect_peers(rank, listener, addresses);
        for (uint64_t step = 0; going && !stopping; step++) {
            work(rank);
            going = exchange(rank, step);
        }
        ranktop_close(rank->timings);
    }
    rmdir(rank->job->folder); /* succeeds for the last one out */
    _exit(0);
}

static bool make_folder(struct demo_job *job)
{
    const char *parents[] = {getenv("TMPDIR"), "/dev/shm", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i])
            continue;
        snprintf(job->folder, sizeof job->folder, "%s/demo-ranktop-XXXXXX", parents[i]);
        if (mkdtemp(job->folder))
            return setenv("RANKTOP_DIR", job->folder, 1) == 0 &&
                   setenv("RANKTOP_JOB", "demo", 1) == 0;
    }
    job->folder[0] = '\0';
    return false;
}

bool demo_job_start(struct demo_job *job, int size, int slow_rank, int percent)
{
    *job = (struct demo_job){.size = size};
    void *shared =
        mmap(NULL, sizeof *job->fault, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    job->fault = shared;
    *job->fault = (struct demo_fault){slow_rank, clock_now() + HEALTHY_START, percent};
    if (!make_folder(job))
        return false;
    struct sockaddr_in addresses[DEMO_MOST_RANKS];
    pid_t console = getpid();
    for (int number = 0; number < size; number++) {
        int listener = listen_on_loopback(&addresses[number]);
        if (listener < 0 || (job->pids[number] = fork()) < 0)
            return false;
        if (job->pids[number] == 0)
            run_rank(&(struct rank){.job = job, .number = number}, listener, addresses, console);
        close(listener);
    }
    return true;
}

void demo_job_stop(struct demo_job *job)
{
    for (int i = 0; i < job->size && job->pids[i] > 0; i++)
        kill(job->pids[i], SIGKILL);
    for (int i = 0; i < job->size && job->pids[i] > 0; i++)
        waitpid(job->pids[i], NULL, 0);
    if (job->folder[0]) {
        folder_clear_ended_jobs(job->folder);
        rmdir(job->folder);
    }
    if (job->fault)
        munmap(job->fault, sizeof *job->fault);
}
