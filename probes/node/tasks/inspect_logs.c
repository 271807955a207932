/* A process's logs are the files behind its output, and those that it has open in its log folder.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "probes/node/files.h"
#include "probes/node/tasks/tasks.h"

enum { END_BYTES = 2 << 20, MOST_LOGS = 8 };

/* A line is sent from its mark on, so that nothing else of the job's output leaves the node. */
static const struct {
    const char *text;
    int most;
} marks[] = {{"Set transfer timeout to:", 1},
             {"Set connection timeout to:", 1},
             {"use_fabric_mem=", 1},
             {"roce_mode=", 1},
             {"Buffer pool mode does not support async", 1},
             {"Find available port failed", 1},
             {"register mem addr:", 256},
             {"Register mem ret:", 1},
             {"Call acl failed", 1},
             {"cannot allocate local segment", 1},
             {"Success to initialize adxl engine", 1},
             {"aclrtGetDevice", 1},
             {"aclrtGetCurrentContext", 1},
             {"Failed to initialize AdxlEngine", 1},
             {"set segment desc", 1},
             {"LEASE_EXPIRED", 1}};

static void search(struct probe *probe, pid_t pid, int fd, off_t offset, int *sent)
{
    char *text = allocate(END_BYTES + 1, 1);
    ssize_t got = pread(fd, text, END_BYTES, offset);
    const char *end = text + MAX(got, 0);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        for (const char *at = text;
             sent[i] < marks[i].most &&
             (at = memmem(at, (size_t)(end - at), marks[i].text, strlen(marks[i].text)));
             at++, sent[i]++)
            fact_send(probe, pid, "log", "%.*s", (int)MIN(strcspn(at, "\r\n"), 120), at);
    free(text);
}

void inspect_logs(struct probe *probe, pid_t pid, const char *log_folder)
{
    char path[64], target[PATH_MAX];
    int sent[COUNT_OF(marks)] = {0}, count = 0;
    ino_t last = 0;
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && count < MOST_LOGS && (entry = readdir(folder));) {
        bool is_output = strcmp(entry->d_name, "1") == 0 || strcmp(entry->d_name, "2") == 0;
        ssize_t length =
            log_folder ? readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) : 0;
        target[MAX(length, 0)] = '\0';
        struct stat status;
        int fd = is_output || (log_folder && text_starts_with(target, log_folder))
                     ? file_open_regular(dirfd(folder), entry->d_name, true, &status)
                     : -1;
        if (fd < 0)
            continue;
        if (status.st_ino != last) {
            count++;
            search(probe, pid, fd, 0, sent);
            if (status.st_size > END_BYTES)
                search(probe, pid, fd, MAX(status.st_size - END_BYTES, END_BYTES), sent);
        }
        last = status.st_ino;
        close(fd);
    }
    if (folder)
        closedir(folder);
}
