#include "probes/job/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/process.h"
#include "probes/common/text.h"

enum { LIVE_JOBS = 256 };

/* Only the owner may open a file with O_NOATIME. (stat would need glibc 2.33.) */
static bool is_own_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool private = fchmod(fd, 0700) == 0;
    close(fd);
    return private;
}

bool folder_prepare(char *path, size_t size)
{
    const char *chosen = getenv("RANKTOP_DIR");
    bool is_chosen = chosen && *chosen;
    int length = is_chosen ? snprintf(path, size, "%s", chosen)
                           : snprintf(path, size, COUNTER_PARENT "/" COUNTER_FOLDER_PREFIX "%u",
                                      (unsigned)geteuid());
    if (length < 0 || (size_t)length >= size) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return false;
    return is_chosen || is_own_folder(path);
}

void folder_file_name(char *out, size_t size, const struct counter_header *header)
{
    uint64_t job = hash_bytes(HASH_START, header->job, strlen(header->job));
    snprintf(out, size, "%" PRIx64 "-%" PRIx32 "-%" PRIx64 "-%" PRIx64 COUNTER_SUFFIX,
             job + header->restart, header->pid, header->process_start, header->token);
}

struct owner {
    uint64_t job, pid, start;
};

static bool parse_name(const char *name, struct owner *owner)
{
    uint64_t *fields[] = {&owner->job, &owner->pid, &owner->start};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char *end;
        *fields[i] = strtoull(name, &end, 16);
        if (end == name || *end != '-')
            return false;
        name = end + 1;
    }
    return text_ends_with(name, COUNTER_SUFFIX);
}

static bool is_live(DIR *folder, const char *name, const struct owner *owner, uint64_t own_start)
{
    pid_t pid = (pid_t)owner->pid;
    /* Closing any descriptor of one of our own files would drop our lock on it. */
    if (pid == getpid() && owner->start == own_start)
        return true;
    int fd = openat(dirfd(folder), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char state;
    bool live = fd < 0 ? errno != ENOENT : process_writes_file(fd, &pid, owner->start, &state);
    if (fd >= 0)
        close(fd);
    return live;
}

static bool listed(const uint64_t *jobs, size_t count, uint64_t job)
{
    for (size_t i = 0; i < count; i++)
        if (jobs[i] == job)
            return true;
    return false;
}

void folder_clear_ended_jobs(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    struct process_stat self = {0};
    process_read_stat(0, &self);
    uint64_t live_jobs[LIVE_JOBS];
    size_t count = 0;
    struct owner owner;
    for (struct dirent *entry; count < LIVE_JOBS && (entry = readdir(folder));)
        if (parse_name(entry->d_name, &owner) && !listed(live_jobs, count, owner.job) &&
            is_live(folder, entry->d_name, &owner, self.start))
            live_jobs[count++] = owner.job;

    /* Ask again before each removal: another rank may have started in the meantime. */
    rewinddir(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (parse_name(entry->d_name, &owner) && !listed(live_jobs, count, owner.job) &&
            !is_live(folder, entry->d_name, &owner, self.start))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}
