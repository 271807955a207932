#include "probes/node/ranks/counter_search.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/counters.h"
#include "probes/common/text.h"

/* The first sweep is whole, so that a snapshot sees everything. Later ones must cost little. */
#define FIRST_SWEEP_TIME (400 * MILLISECOND)
#define SWEEP_TIME_PER_SAMPLE MILLISECOND
#define SWEEP_PERIOD (3 * SECOND)

static DIR *open_folder(int parent, const char *name, int flags)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !folder)
        close(fd);
    return folder;
}

/* Returns false where permission is lacking. */
static bool search_folder(int parent, const char *name, int flags, counter_found *found)
{
    DIR *folder = open_folder(parent, name, flags);
    if (!folder)
        return errno != EACCES;
    int left = 4 * LIMIT_HOST_COUNTER_FILES;
    for (struct dirent *entry; left-- > 0 && (entry = readdir(folder));)
        if (text_ends_with(entry->d_name, COUNTER_SUFFIX))
            found(dirfd(folder), entry->d_name, false);
    closedir(folder);
    return true;
}

static void search_shared_memory(counter_found *found)
{
    DIR *parent = opendir(COUNTER_PARENT);
    if (!parent)
        return;
    for (struct dirent *entry; (entry = readdir(parent));)
        if (text_starts_with(entry->d_name, COUNTER_FOLDER_PREFIX))
            search_folder(dirfd(parent), entry->d_name, O_NOFOLLOW, found);
    closedir(parent);
}

/* Returns false where the time ran out first. */
static bool search_descriptors(DIR *descriptors, int64_t deadline, counter_found *found)
{
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1);
        target[MAX(length, 0)] = '\0';
        if (text_ends_with(target, COUNTER_SUFFIX) ||
            text_ends_with(target, COUNTER_SUFFIX " (deleted)"))
            found(dirfd(descriptors), entry->d_name, true);
        if (clock_now() > deadline)
            return false;
    }
    return true;
}

/* A probe holds counter files too. Finding them there would keep them alive for ever. */
static bool is_probe(int processes, const char *pid)
{
    char path[NAME_MAX + 8], name[16] = "";
    snprintf(path, sizeof path, "%s/comm", pid);
    int fd = openat(processes, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool probe = read(fd, name, sizeof name - 1) > 0 && text_starts_with(name, "ranktop-probe");
    close(fd);
    return probe;
}

static void sweep_processes(counter_found *found)
{
    static DIR *processes, *descriptors;
    static int64_t next_sweep;
    int64_t now = clock_now();
    int64_t deadline = now + (next_sweep ? SWEEP_TIME_PER_SAMPLE : FIRST_SWEEP_TIME);
    if (!processes && now >= next_sweep) {
        processes = opendir("/proc");
        next_sweep = now + SWEEP_PERIOD;
    }
    while (processes && clock_now() < deadline) {
        if (descriptors) {
            if (!search_descriptors(descriptors, deadline, found))
                return;
            closedir(descriptors);
            descriptors = NULL;
        }
        struct dirent *entry = readdir(processes);
        if (!entry) {
            closedir(processes);
            processes = NULL;
        } else if (isdigit((unsigned char)entry->d_name[0]) &&
                   !is_probe(dirfd(processes), entry->d_name)) {
            char path[NAME_MAX + 8];
            snprintf(path, sizeof path, "%s/fd", entry->d_name);
            descriptors = open_folder(dirfd(processes), path, 0);
        }
    }
}

const char *counter_search(counter_found *found)
{
    const char *chosen = getenv("RANKTOP_DIR");
    if (chosen && *chosen)
        return search_folder(AT_FDCWD, chosen, 0, found) ? NULL : chosen;
    search_shared_memory(found);
    sweep_processes(found);
    return NULL;
}

const char *counter_search_full_folder(void)
{
    enum { ROOM_FOR_A_JOB = 64 << 10 };
    const char *chosen = getenv("RANKTOP_DIR");
    const char *folder = chosen && *chosen ? chosen : COUNTER_PARENT;
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0)
        return NULL;
    bool lacks_room = disk.f_blocks && disk.f_bavail * disk.f_frsize < ROOM_FOR_A_JOB;
    return lacks_room || (disk.f_files && !disk.f_favail) ? folder : NULL;
}
