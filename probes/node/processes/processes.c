/*
 * Watches the ranks, the holders of devices, and the busiest of the other processes. All of /proc
 * is scanned only in a costly round, and a process's variables are read only while it is young.
 */
#include "probes/node/processes/processes.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "probes/node/files.h"
#include "probes/node/numbers.h"
#include "probes/node/worker.h"

enum { BUSIEST_OTHERS = 6, MOST_WATCHED = 512, EXAMINATIONS = 3, MOST_PROCESSES = 1 << 16 };
static const double WORTH_WATCHING = 0.1; /* CPUs */

static struct process_table table;

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

struct process *process_table_find(const struct process_table *in, pid_t pid)
{
    return in->count ? bsearch(&(struct process){.pid = pid}, in->items, (size_t)in->count,
                               sizeof *in->items, by_pid)
                     : NULL;
}

static double cpu_nanoseconds(const struct process_stat *stat)
{
    return (double)stat->ticks * SECOND / (double)sysconf(_SC_CLK_TCK);
}

static void report_gone(struct probe *probe, struct process *process)
{
    struct sample sample = sample_new(PART_PROCESS, process->pid, SOURCE_QUICK);
    if (process->was_reported) {
        sample_label(&sample, LABEL_STATE, STATE_GONE);
        probe_send_sample(probe, &sample);
    }
    process->is_watched = process->was_reported = false;
    for (int file = 0; file < PROCESS_FILES; file++)
        file_close_kept(&process->files[file]);
}

/* Takes over what the last scan knew of it. Returns false where it has gone. */
static bool look_at(struct process *process, int folder, const char *name, double elapsed)
{
    struct process *before = process_table_find(&table, process->pid);
    struct process_stat stat = {.is_kernel = true};
    if (!(before && before->stat.is_kernel && before->examinations++ % 64) &&
        !process_read_stat(process->pid, &stat))
        return false;
    if (before && (stat.is_kernel ? before->stat.is_kernel : before->stat.start == stat.start)) {
        *process = *before;
        *before = (struct process){.pid = process->pid};
        process->busy = (cpu_nanoseconds(&stat) - cpu_nanoseconds(&process->stat)) / elapsed;
        process->examinations = stat.is_kernel || strcmp(stat.name, process->stat.name) == 0
                                    ? process->examinations
                                    : 0;
    }
    process->stat = stat;
    struct stat status;
    if (!stat.is_kernel && process->examinations < EXAMINATIONS &&
        file_status_at(folder, name, true, &status)) {
        process->examinations++;
        process->user = status.st_uid;
        if (board->finds_ranks && !text_starts_with(stat.name, "ranktop"))
            claims_read(process);
    }
    return true;
}

static void scan(struct probe *probe)
{
    static int64_t scanned_at;
    int64_t now = clock_now();
    struct process_table found = {0};
    DIR *folder = opendir("/proc");
    for (struct dirent *entry;
         folder && found.count < MOST_PROCESSES && (entry = readdir(folder));) {
        struct process process = {0};
        if (text_to_int(entry->d_name, 1, INT32_MAX, &process.pid) &&
            look_at(&process, dirfd(folder), entry->d_name, (double)(now - scanned_at)))
            PUSH(found.items, found.count, process);
    }
    if (folder)
        closedir(folder);
    for (int i = 0; i < table.count; i++) {
        report_gone(probe, &table.items[i]);
        free(table.items[i].claim);
        free(table.items[i].cgroup);
    }
    free(table.items);
    table = found;
    if (table.count)
        qsort(table.items, (size_t)table.count, sizeof *table.items, by_pid);
    scanned_at = now;
}

static bool belongs_to_a_job(const struct process *process)
{
    return process->is_rank || pid_list_has(&board->counting, process->pid) ||
           pid_list_has(&board->holding, process->pid);
}

static void post_ranks(void)
{
    int count = 0;
    for (const struct process *process = table.items; process < table.items + table.count;
         process++)
        if (process->is_rank || pid_list_has(&board->counting, process->pid))
            pid_list_add(&board->ranks, &count, process->pid);
    for (int i = 0; i < count; i++)
        endings_follow(board->ranks.pids[i]);
    board->ranks.count = count;
    board->has_scanned = true;
}

static void choose_watched(struct probe *probe)
{
    struct process *end = table.items + table.count;
    int watched = 0;
    bool some_are_hidden = false;
    claims_choose_ranks(&table);
    post_ranks();
    for (struct process *process = table.items; process < end; process++) {
        process->is_watched =
            !process->stat.is_kernel && belongs_to_a_job(process) && watched++ < MOST_WATCHED;
        some_are_hidden |= process->is_watched && process->is_hidden && !process->claim;
    }
    for (int left = BUSIEST_OTHERS; left > 0; left--) {
        struct process *busiest = NULL;
        for (struct process *process = table.items; process < end; process++)
            if (!process->is_watched && process->busy > (busiest ? busiest->busy : WORTH_WATCHING))
                busiest = process;
        if (busiest)
            busiest->is_watched = true;
    }
    probe_notice(probe, NOTICE_PROCESSES,
                 some_are_hidden ? "no permission to read the ranks of another user's processes on "
                                   "its devices: log in as that user or as root"
                                 : "");
}

static void add_identity(struct sample *sample, struct process *process)
{
    struct claim claim =
        process->is_rank ? claims_resolve(&table, process) : (struct claim){.stage = -1};
    sample_label(sample, LABEL_NAME, "%s", process->stat.name);
    sample_label(sample, LABEL_JOB, "%s", claim.job);
    sample_label(sample, LABEL_USER, "%u", (unsigned)process->user);
    sample_label(sample, LABEL_PARENT, "%d", (int)process->stat.parent);
    if (process->is_rank) {
        sample_label(sample, LABEL_RANK, "%d", claim.rank);
        sample_label(sample, LABEL_JOB_SIZE, "%d", claim.size);
        sample_label(sample, LABEL_RESTART, "%u", claim.restart);
    }
    if (claim.stage >= 0)
        sample_label(sample, LABEL_ROLE, "stage %d", claim.stage);
    if (!process->was_reported) {
        free(process->cgroup);
        process->cgroup = cgroup_find_limit(process->pid);
    }
}

static bool read_own(struct process *process, enum process_file file, char *out, size_t size)
{
    static const char *const names[PROCESS_FILES] = {"stat", "schedstat", "io"};
    char path[64] = "";
    if (!process->files[file])
        snprintf(path, sizeof path, "/proc/%d/%s", (int)process->pid, names[file]);
    return file_read_kept(&process->files[file], path, out, size);
}

static void report(struct probe *probe, struct process *process, bool with_identity)
{
    struct process_stat stat;
    char text[1024];
    if (!read_own(process, PROCESS_STAT, text, sizeof text) || !process_parse_stat(text, &stat) ||
        stat.start != process->stat.start || stat.state == 'Z') {
        report_gone(probe, process);
        return;
    }
    double times[2]; /* on a CPU, and waiting for one */
    struct sample sample = sample_new(PART_PROCESS, process->pid, SOURCE_QUICK);
    if (with_identity || !process->was_reported)
        add_identity(&sample, process);
    sample_label(&sample, LABEL_STATE, "%c", stat.state);
    sample.values[METRIC_CPU_TIME] = cpu_nanoseconds(&stat);
    sample.values[METRIC_MEMORY_USED] = (double)stat.resident_pages * (double)sysconf(_SC_PAGESIZE);
    sample.values[METRIC_LAST_CPU] = stat.last_cpu;
    sample.values[METRIC_CGROUP_THROTTLED] = cgroup_throttled_percent(process);
    if (read_own(process, PROCESS_SCHEDSTAT, text, sizeof text) &&
        numbers_in(text, times, 2) == 2 && times[0] > 0)
        sample.values[METRIC_RUN_QUEUE_WAIT] = times[1];
    if (belongs_to_a_job(process) && read_own(process, PROCESS_IO, text, sizeof text))
        sample.values[METRIC_WRITTEN] = number_after(text, "wchar:");
    probe_send_sample(probe, &sample);
    process->was_reported = true;
}

/* The other collectors may have found processes since the last scan. */
static bool board_has_changed(void)
{
    static int counting, holding;
    bool has_changed = counting != board->counting.count || holding != board->holding.count;
    counting = board->counting.count;
    holding = board->holding.count;
    return has_changed;
}

static void read_processes(struct probe *probe, bool costly_too)
{
    bool chooses = board_has_changed() || costly_too;
    if (costly_too) {
        scan(probe);
        endings_note_kills();
    }
    for (int i = 0; i < board->counting.count; i++) /* the scan may not have met them yet */
        endings_follow(board->counting.pids[i]);
    if (chooses)
        choose_watched(probe);
    for (int i = 0; i < table.count; i++) {
        if (table.items[i].is_watched)
            report(probe, &table.items[i], chooses);
        else if (table.items[i].was_reported)
            report_gone(probe, &table.items[i]);
    }
    connections_report(probe, costly_too);
}

struct worker process_worker = {.read = read_processes,
                                .meanwhile = endings_await,
                                .trouble = "reading processes %s: their values are stale",
                                .topic = NOTICE_PROCESS_WORKER};
