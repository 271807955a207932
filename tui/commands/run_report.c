#include "tui/commands/run_report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "remote/system/files.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/monitor.h"
#include "tui/report/job_summary.h"

#define SAVING_PERIOD (60 * SECOND) /* in case all is killed at once */
#define LAST_INTERVAL (100 * MILLISECOND)
enum { SUMMARY_PATIENCE_SECONDS = 10, LAST_SAMPLES = 8 };

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static bool save(struct job_summary *summary, const struct model *model,
                 const struct options *options, bool has_ended)
{
    struct buffer text = {0};
    const char *path = options->run.report;
    job_summary_write(&text, summary, model, formats[options->format] == &json_format, has_ended);
    lines_repair(&text, 0);
    bool is_stream = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
                     strcmp(path, "/dev/stderr") == 0;
    bool is_saved =
        is_stream
            ? !has_ended || file_write_all(strstr(path, "err") ? STDERR_FILENO : STDOUT_FILENO,
                                           text.data, text.length)
            : strcmp(path, "/dev/null") == 0 || file_replace(path, text.data, text.length);
    if (!is_saved && has_ended)
        complain("cannot write the summary to %s: %s", path, strerror(errno));
    buffer_free(&text);
    return is_saved;
}

/* The ranks' last steps and their endings are in the samples that follow them. */
static void take_last_samples(struct monitor *monitor, struct job_summary *summary)
{
    struct model *model = &monitor->model;
    cluster_finish_at_once(monitor->cluster);
    for (int left = LAST_SAMPLES; left > 0; cluster_finish_again(monitor->cluster, LAST_INTERVAL)) {
        model->has_ended = left == 1;
        while (!cluster_has_finished(monitor->cluster))
            monitor_step(monitor);
        job_summary_note(summary, model);
        left = left > 2 && !model->job_count ? 1 : left - 1;
    }
}

static _Noreturn void monitor_job(struct options *options, const volatile int *job_status)
{
    struct monitor monitor;
    struct job_summary summary = {0};
    setsid();
    signal(SIGTERM, SIG_DFL);
    interrupts_catch();
    signal(SIGUSR1, SIG_IGN); /* Slurm can send them to every process of the batch script */
    signal(SIGUSR2, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    options->operands.count = 0;
    options->model.starts_job = true;
    if (!monitor_open(&monitor, options, INT64_MAX))
        _exit(EXIT_BAD_INPUT);
    job_summary_note(&summary, &monitor.model);
    for (int64_t saved_at = clock_now(); !interrupted();) {
        if (monitor_step(&monitor))
            job_summary_note(&summary, &monitor.model);
        if (clock_now() - saved_at > SAVING_PERIOD) {
            save(&summary, &monitor.model, options, false);
            saved_at = clock_now();
        }
    }
    take_last_samples(&monitor, &summary);
    summary.status = *job_status;
    save(&summary, &monitor.model, options, true);
    job_summary_free(&summary);
    _exit(monitor_close(&monitor, EXIT_NOTHING_FOUND));
}

/* A terminal's signals reach the job by themselves. */
static int wait_for_job(pid_t job, const sigset_t *signals)
{
    int status = 0;
    for (siginfo_t signal; waitpid(job, &status, WNOHANG) == 0;)
        if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
            signal.si_code != SI_KERNEL)
            kill(job, signal.si_signo);
    return status;
}

static void end_monitor(pid_t monitor)
{
    kill(monitor, SIGTERM);
    for (int left = SUMMARY_PATIENCE_SECONDS * 100; left > 0; left--) {
        if (waitpid(monitor, NULL, WNOHANG) != 0)
            return;
        usleep(10000);
    }
    kill(monitor, SIGKILL);
}

static _Noreturn void end_like(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t own;
        sigemptyset(&own);
        sigaddset(&own, WTERMSIG(status));
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the job's own core is the one to keep */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &own, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

void run_with_monitor(struct options *options)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(forwarded); i++)
        sigaddset(&signals, forwarded[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    signal(SIGCHLD, SIG_DFL);
    pid_t job = fork();
    if (job <= 0) {
        if (job < 0)
            complain("the job goes on, but is not watched: %s", strerror(errno));
        else
            prctl(PR_SET_PDEATHSIG, SIGKILL); /* as if we had become it */
        sigprocmask(SIG_SETMASK, &before, NULL);
        return;
    }
    int *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t monitor = shared == MAP_FAILED ? -1 : fork();
    if (monitor == 0)
        monitor_job(options, shared);
    int status = wait_for_job(job, &signals);
    if (monitor > 0) {
        *shared = status;
        end_monitor(monitor);
    }
    end_like(status);
}
