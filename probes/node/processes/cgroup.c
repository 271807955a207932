/* CPU quotas, in either version of cgroups. */
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/node/numbers.h"
#include "probes/node/processes/processes.h"

char *cgroup_find_limit(pid_t pid)
{
    char path[64], text[4096];
    snprintf(path, sizeof path, "/proc/%d/cgroup", (int)pid);
    if (!read_small_file(path, text, sizeof text))
        return NULL;
    const char *first_version =
        strstr(text, ":cpu,cpuacct:/") ? strstr(text, ":cpu,cpuacct:/") : strstr(text, ":cpu:/");
    const char *line = first_version ? first_version : strstr(text, "0::/");
    if (!line)
        return NULL;
    line = strchr(line, '/');
    struct buffer folder = {0};
    buffer_printf(&folder, "/sys/fs/cgroup%s", first_version ? "/cpu" : "");
    size_t root = folder.length;
    buffer_append(&folder, line, strcspn(line, "\n"));
    /* The limit may be an ancestor's. */
    while (!(number_in_file("%s/%s", folder.data, first_version ? "cpu.cfs_quota_us" : "cpu.max") >
             0)) {
        if (folder.length <= root) {
            buffer_free(&folder);
            return NULL;
        }
        folder.length = (size_t)(strrchr(folder.data, '/') - folder.data);
        folder.data[folder.length] = '\0';
    }
    buffer_printf(&folder, "/cpu.stat");
    return folder.data;
}

double cgroup_throttled_percent(struct process *process)
{
    char text[1024];
    if (!process->cgroup || !read_small_file(process->cgroup, text, sizeof text))
        return NAN;
    double periods = number_after(text, "nr_periods"),
           throttled = number_after(text, "nr_throttled");
    double percent =
        process->periods > 0 && periods > process->periods
            ? 100 * (throttled - process->throttled_periods) / (periods - process->periods)
            : NAN;
    process->periods = periods;
    process->throttled_periods = throttled;
    return percent;
}
