/* The settings of the ranks, of the processes on devices, and of those that use Mooncake. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/identity.h"
#include "probes/common/process.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"
#include "probes/node/files.h"
#include "probes/node/processes/environment.h"
#include "probes/node/tasks/tasks.h"

enum { MOST_INSPECTED = 256, MOST_ANCESTORS = 4, MOST_MAPS = 4 << 20 };

/* A worker of vLLM or SGLang overwrites its variables with its title. Its parent has the same. */
static struct environment environment_of(pid_t pid)
{
    struct environment found = environment_read(pid);
    struct process_stat stat;
    for (int depth = 0; depth < MOST_ANCESTORS && found.text.length &&
                        !(found.variables[0] && strchr(found.variables[0], '=') &&
                          found.variables[0] == found.text.data) &&
                        process_read_stat(pid, &stat) && stat.parent > 0;
         depth++) {
        environment_free(&found);
        found = environment_read(pid = stat.parent);
    }
    return found;
}

int process_open(pid_t pid, const char *name, struct stat *status)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s/%s", (int)pid, *name == '/' ? "root" : "cwd", name);
    return file_open_regular(AT_FDCWD, path, true, status);
}

static void send_presence(struct probe *probe, pid_t pid, const char *key, const char *name)
{
    struct stat status;
    int fd = process_open(pid, name, &status);
    fact_send(probe, pid, key, fd < 0 ? "absent" : "present");
    if (fd >= 0)
        close(fd);
}

static int open_rank_table(pid_t pid, const struct environment *environment)
{
    struct stat status;
    const char *name = identity_variable(environment->variables, "RANK_TABLE_FILE");
    int fd = name ? process_open(pid, name, &status) : -1;
    if (fd < 0 || status.st_size <= LIMIT_RECORD_BYTES)
        return fd;
    close(fd);
    return -1;
}

/* Every host of a job has the same table, so the console asks one of them for it. */
static void send_rank_table_hash(struct probe *probe, pid_t pid,
                                 const struct environment *environment)
{
    char bytes[16384];
    uint64_t hash = HASH_START;
    int fd = open_rank_table(pid, environment);
    if (fd < 0)
        return;
    for (ssize_t got; (got = read(fd, bytes, sizeof bytes)) > 0;)
        hash = hash_bytes(hash, bytes, (size_t)got);
    close(fd);
    fact_send(probe, pid, "rank table", "%016" PRIx64, hash);
}

void rank_table_task(struct probe *probe, struct cursor *request)
{
    pid_t pid = cursor_up_to(request, INT32_MAX);
    struct environment environment = environment_of(pid);
    int fd = open_rank_table(pid, &environment);
    if (fd >= 0)
        file_send(probe, fd, "rank-table.json");
    environment_free(&environment);
}

static void send_lease(struct probe *probe, pid_t pid)
{
    static const char flag[] = "-default_kv_lease_ttl";
    struct buffer command = {0};
    process_read_file(pid, "cmdline", &command, 1 << 16);
    const char *at =
        command.length ? memmem(command.data, command.length, flag, strlen(flag)) : NULL;
    bool has_value = at && at + sizeof flag < command.data + command.length;
    fact_send(probe, pid, "lease", "%.32s", has_value ? at + sizeof flag : "");
    buffer_free(&command);
}

static bool uses_mooncake(pid_t pid, const struct environment *environment, bool is_in_a_job)
{
    for (char *const *variable = environment->variables; *variable; variable++)
        if (setting_is_mooncakes(*variable))
            return true;
    /* Reading the maps holds up a process's own mmap calls, so few are asked. */
    struct buffer maps = {0};
    if (is_in_a_job)
        process_read_file(pid, "maps", &maps, MOST_MAPS);
    bool found = false;
    for (char *rest = maps.data, *line; !found && (line = strsep(&rest, "\n"));)
        found = strstr(line, ".so") &&
                (strstr(line, "/mooncake/") || strstr(line, "/libmooncake") ||
                 strstr(line, "/libtransfer_engine") || strstr(line, "ascend_transport"));
    buffer_free(&maps);
    return found;
}

static void send_mooncake_facts(struct probe *probe, pid_t pid, char *const *variables)
{
    char root[32];
    const char *topology = identity_variable(variables, "MC_CUSTOM_TOPO_JSON");
    snprintf(root, sizeof root, "/proc/%d/root", (int)pid);
    fact_send(probe, pid, "mooncake", "yes");
    send_presence(probe, pid, "hccn.conf", "/etc/hccn.conf");
    if (topology)
        send_presence(probe, pid, "topology file", topology);
    send_cann_version(probe, pid, root, variables);
    send_busy_ports(probe, pid);
    inspect_logs(probe, pid, identity_variable(variables, "MC_LOG_DIR"));
}

static void send_settings(struct probe *probe, pid_t pid, const struct environment *environment)
{
    for (char *const *variable = environment->variables; *variable; variable++)
        if (setting_may_be_sent(*variable))
            variable_send(probe, pid, *variable);
    fact_send(probe, pid, "variables", "read");
    send_nccl_conf(probe, pid, environment->variables);
    send_network_view(probe, pid);
    send_rank_table_hash(probe, pid, environment);
}

static void send_torch_version(struct probe *probe, pid_t pid)
{
    struct buffer maps = {0}, text = {0}, name = {0};
    process_read_file(pid, "maps", &maps, 1 << 20);
    const char *end = strstr(buffer_text(&maps), "/torch/lib/libtorch"), *start = end;
    while (start && start > maps.data && start[-1] != ' ')
        start--;
    if (end)
        buffer_printf(&name, "root%.*s/torch/version.py", (int)(end - start), start);
    const char *version = end && process_read_file(pid, name.data, &text, 4096)
                              ? strstr(buffer_text(&text), "__version__ = ")
                              : NULL;
    version = version ? strpbrk(version, "'\"") : NULL;
    if (version)
        fact_send(probe, pid, "torch", "%.*s", (int)MIN(strcspn(version + 1, "'\"\n"), 64),
                  version + 1);
    buffer_free(&maps);
    buffer_free(&text);
    buffer_free(&name);
}

static bool inspect(struct probe *probe, pid_t pid, const struct process_stat *stat)
{
    int rank, size;
    struct environment environment = environment_of(pid);
    bool is_in_a_job = pid_list_has(&board->holding, pid) || pid_list_has(&board->counting, pid) ||
                       identity_launched_rank(environment.variables, &rank, &size) ||
                       strstr(stat->name, "::");
    bool is_master = strcmp(stat->name, "mooncake_master") == 0,
         is_ours = !environment_is_foreign(&environment);
    bool is_mooncake =
        is_ours && !is_master &&
        uses_mooncake(pid, &environment,
                      is_in_a_job || text_starts_with(stat->name, "python") ||
                          strstr(stat->name, "mooncake") || strstr(stat->name, "transfer"));
    bool matters = is_ours && (is_in_a_job || is_mooncake || is_master);
    if (matters)
        fact_send(probe, pid, "start", "%" PRIu64, stat->start);
    if (matters && is_master)
        send_lease(probe, pid);
    if (matters && environment.variables[0])
        send_settings(probe, pid, &environment);
    if (matters && is_in_a_job)
        send_torch_version(probe, pid);
    if (is_mooncake)
        send_mooncake_facts(probe, pid, environment.variables);
    environment_free(&environment);
    return matters;
}

void inspect_processes(struct probe *probe)
{
    int count = 0;
    bool has_haveged = false;
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct process_stat stat;
        pid_t pid;
        if (!text_to_int(entry->d_name, 1, INT32_MAX, &pid) || !process_read_stat(pid, &stat) ||
            stat.is_kernel || stat.state == 'Z' || text_starts_with(stat.name, "ranktop"))
            continue;
        has_haveged |= strcmp(stat.name, "haveged") == 0;
        if (count < MOST_INSPECTED)
            count += inspect(probe, pid, &stat);
        else
            probe_notice(probe, NOTICE_TASK,
                         "only 256 processes were inspected, which is the limit");
    }
    if (folder)
        closedir(folder);
    fact_send(probe, 0, "haveged", has_haveged ? "running" : "absent");
}
