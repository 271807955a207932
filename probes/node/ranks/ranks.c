/* Keeps the list of this host's counter files, and reports each in every sample. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/node/files.h"
#include "probes/node/ranks/counter_file.h"
#include "probes/node/ranks/counter_search.h"
#include "probes/node/worker.h"

static struct counter_file *files;
static size_t file_count;
static bool handle_taken[LIMIT_HOST_COUNTER_FILES];
static const char *problem;

static bool is_known(const struct stat *status)
{
    for (size_t i = 0; i < file_count; i++)
        if (files[i].inode == status->st_ino && files[i].device == status->st_dev)
            return true;
    return false;
}

static void consider(int folder, const char *name, bool follow_link)
{
    struct stat status;
    if (!file_status_at(folder, name, follow_link, &status) || is_known(&status))
        return;
    if (file_count == LIMIT_HOST_COUNTER_FILES) {
        problem = "some ranks are not read: the limit is 4096 counter files on a host";
        return;
    }
    int fd = file_open_regular(folder, name, follow_link, &status);
    if (fd < 0) {
        if (errno == EMFILE)
            problem = "some ranks are not read: raise the limit on open files (ulimit -n)";
        else if (errno == EACCES)
            problem = "some counter files are another user's: log in as the job's user";
        return;
    }
    struct counter_file file;
    enum counter_status outcome = counter_file_open(&file, fd, &status);
    if (outcome == COUNTERS_OPENED) {
        while (handle_taken[file.handle])
            file.handle++;
        handle_taken[file.handle] = true;
        PUSH(files, file_count, file);
        return;
    }
    close(fd);
    if (outcome == COUNTERS_NEWER)
        problem = "a job uses a newer libranktop than this ranktop can read: upgrade ranktop";
    else if (outcome == COUNTERS_DAMAGED)
        problem = "a counter file is damaged, and is not read";
}

static void forget(struct probe *probe, size_t index)
{
    struct counter_file *file = &files[index];
    if (file->announced) {
        buffer_put_uint(&probe->payload, file->handle);
        probe_send(probe, RECORD_MEMBER_GONE);
    }
    handle_taken[file->handle] = false;
    counter_file_close(file);
    *file = files[--file_count];
}

static void sample_ranks(struct probe *probe)
{
    char text[256] = "";
    problem = NULL;
    const char *unreadable = counter_search(consider);
    if (unreadable)
        snprintf(text, sizeof text, "no permission to read %.200s (RANKTOP_DIR)", unreadable);
    const char *full = file_count ? NULL : counter_search_full_folder();
    if (full)
        snprintf(
            text, sizeof text,
            "%.120s is full, so a job here can write no timings: make room and start the job again",
            full);
    probe_notice(probe, NOTICE_COUNTERS, problem ? problem : text);
    for (size_t i = file_count; i-- > 0;)
        if (!counter_file_report(&files[i], probe))
            forget(probe, i);
    int count = 0;
    for (size_t i = 0; i < file_count; i++)
        if (files[i].state < PROCESS_CLOSED)
            pid_list_add(&board->counting, &count, files[i].pid);
    board->counting.count = count;
}

const struct collector rank_collector = {.sample = sample_ranks};
