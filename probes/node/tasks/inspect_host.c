/* How a host is set up. It only reads. ranktop-records(5) lists the facts. */
#include <fcntl.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/identity.h"
#include "probes/common/memory.h"
#include "probes/common/old_glibc.h"
#include "probes/common/process.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"
#include "probes/node/devices/tool.h"
#include "probes/node/files.h"
#include "probes/node/tasks/tasks.h"

USE_OLDEST(glob);

/* Its text, or "". Valid until the next call. */
PRINTF_LIKE(1) static char *text_of(const char *format, ...)
{
    static char text[16384];
    char path[PATH_MAX];
    struct stat status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int fd = file_open_regular(AT_FDCWD, path, true, &status);
    ssize_t got = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[MAX(got, 0)] = '\0';
    if (fd >= 0)
        close(fd);
    return text;
}

/* The value on the line that starts with `start`, or "". It cuts `text`. */
static const char *value_in(char *text, const char *start)
{
    for (char *line; (line = strsep(&text, "\n"));)
        if (text_starts_with(line = text_trim(line), start))
            return text_trim(line + strlen(start));
    return "";
}

void send_cann_version(struct probe *probe, pid_t pid, const char *root, char *const *variables)
{
    const char *homes[] = {identity_variable(variables, "ASCEND_HOME_PATH"),
                           identity_variable(variables, "ASCEND_TOOLKIT_HOME"),
                           "/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"};
    struct utsname system = {0};
    const char *version = "";
    uname(&system);
    for (size_t i = 0; !*version && i < COUNT_OF(homes); i++)
        if (homes[i])
            version = value_in(text_of("%s%s/%s-linux/ascend_toolkit_install.info", root, homes[i],
                                       system.machine),
                               "version=");
    if (!*version)
        version = value_in(
            text_of("%s/usr/local/Ascend/nnae/latest/ascend_nnae_install.info", root), "version=");
    if (*version)
        fact_send(probe, pid, "cann", "%s", version);
}

/* Only long runs matter: Mooncake tries a hundred ports for each device. */
void send_busy_ports(struct probe *probe, pid_t pid)
{
    bool *is_busy = NEW(bool, UINT16_MAX + 2), was_read = false;
    for (int version = 0; version < 2; version++) {
        char path[64], line[512];
        snprintf(path, sizeof path, "/proc/%d/net/tcp%s", (int)(pid ? pid : getpid()),
                 version ? "6" : "");
        FILE *file = fopen(path, "re");
        while (file && fgets(line, sizeof line, file)) {
            const char *number = strchr(line, ':'), *port = number ? strchr(number + 1, ':') : NULL;
            if (port)
                is_busy[strtoul(port + 1, NULL, 16) & UINT16_MAX] = true;
        }
        if (file)
            was_read = fclose(file) == 0;
    }
    struct buffer runs = {0};
    for (int port = 1, first = 1; port <= UINT16_MAX + 1; port++) {
        if (!is_busy[port] && port - first >= 100)
            buffer_printf(&runs, "%d-%d ", first, port - 1);
        first = is_busy[port] ? first : port + 1;
    }
    if (was_read)
        fact_send(probe, pid, "busy ports", "%s", runs.length ? text_trim(runs.data) : "none");
    buffer_free(&runs);
    free(is_busy);
}

/* A tool gives the driver's version where a container lacks the driver's files. */
static void send_from_tool(struct probe *probe, const char *name, const char *words,
                           const char *before)
{
    char *path = tool_find(name);
    if (!path)
        return;
    struct tool tool = tool_start_with(path, words);
    tool_wait(&tool, 1, clock_now() + TOOL_TIME);
    const char *at = strstr(buffer_text(&tool.output), before);
    if (at &&
        (at += strlen(before) + strspn(at + strlen(before), " \r\n"), *at >= '0' && *at <= '9'))
        fact_send(probe, 0, "driver", "%.*s", (int)strcspn(at, " |\r\n"), at);
    tool_end(&tool);
    free(path);
}

const char *npu_configuration(const char *key, int npu)
{
    char start[48];
    snprintf(start, sizeof start, "%s_%d=", key, npu);
    return value_in(text_of("/etc/hccn.conf"), start);
}

static void send_versions(struct probe *probe)
{
    char root[256];
    const char *installed =
        value_in(text_of("/etc/ascend_install.info"), "Driver_Install_Path_Param=");
    snprintf(root, sizeof root, "%s", *installed ? installed : "/usr/local/Ascend");
    fact_send(probe, 0, "firmware", "%s",
              value_in(text_of("%s/firmware/version.info", root), "Version="));
    const char *driver = value_in(text_of("%s/driver/version.info", root), "Version=");
    driver = *driver ? driver : text_trim(text_of("/sys/module/nvidia/version"));
    driver = *driver ? driver : text_trim(text_of("/sys/module/amdgpu/version"));
    fact_send(probe, 0, "driver", "%s", driver);
    if (!*driver) {
        send_from_tool(probe, "npu-smi", "info", "Version:");
        send_from_tool(probe, "nvidia-smi", "--query-gpu=driver_version --format=csv",
                       "driver_version");
    }
    send_cann_version(probe, 0, "", environ);
}

/* Calls `visit` with each path that matches. Returns how many did. */
static size_t for_each_path(struct probe *probe, const char *pattern,
                            void (*visit)(struct probe *probe, const char *path, const char *name))
{
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; visit && i < count; i++)
        visit(probe, found.gl_pathv[i], strrchr(found.gl_pathv[i], '/') + 1);
    globfree(&found);
    return count;
}

static void visit_pci_device(struct probe *probe, const char *path, const char *name)
{
    (void)name;
    if (!text_starts_with(text_of("%s/vendor", path), "0x19e5"))
        return;
    const char *device = text_trim(text_of("%s/device", path));
    if (text_starts_with(device, "0xd80") || text_starts_with(device, "0xd50"))
        fact_send(probe, 0, "pci device", "%s", device);
}

static void visit_adapter(struct probe *probe, const char *path, const char *name)
{
    fact_send_of(probe, "firmware", name, text_trim(text_of("%s/fw_ver", path)));
    fact_send_of(probe, "link layer", name, text_trim(text_of("%s/ports/1/link_layer", path)));
}

static void visit_gpu(struct probe *probe, const char *path, const char *name)
{
    (void)name;
    fact_send(probe, 0, "firmware", "%s", value_in(text_of("%s/information", path), "Video BIOS:"));
}

/* What a job would inherit from the login, or in a pod from its container. */
static void send_own_variables(struct probe *probe)
{
    for (char *const *variable = environ; *variable; variable++)
        if (setting_chooses_network(*variable) || setting_asks_for_vnpus(*variable))
            variable_send(probe, 0, *variable);
    send_nccl_conf(probe, 0, environ);
}

void inspect_task(struct probe *probe, struct cursor *request)
{
    (void)request;
    struct utsname system = {0};
    char *msprof = msprof_find();
    uname(&system);
    fact_send(probe, 0, "kernel", "%s", system.release);
    fact_send(probe, 0, "glibc", "%s", gnu_get_libc_version());
    fact_send(probe, 0, "maker", "%s", text_trim(text_of("/sys/class/dmi/id/sys_vendor")));
    fact_send(probe, 0, "msprof", "%s", msprof ? msprof : "");
    fact_send(probe, 0, "vnpus", "%zu",
              for_each_path(probe, "/dev/vdavinci*", NULL) +
                  for_each_path(probe, "/dev/davinci[1-9][0-9][0-9]*", NULL)); /* in a container */
    fact_send(probe, 0, "hccn.conf", access("/etc/hccn.conf", F_OK) ? "absent" : "present");
    for_each_path(probe, "/sys/bus/pci/devices/*", visit_pci_device);
    for_each_path(probe, "/sys/class/infiniband/*", visit_adapter);
    for_each_path(probe, "/proc/driver/nvidia/gpus/*", visit_gpu);
    inspect_npus(probe); /* first, so that the driver's own files have the last word */
    send_versions(probe);
    send_interfaces(probe);
    send_own_variables(probe);
    send_busy_ports(probe, 0);
    inspect_processes(probe);
    fact_send(probe, 0, "inspected", "yes");
    free(msprof);
}
