/* The interfaces and adapters that a job could use, and the settings that choose among them. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/address.h"
#include "probes/common/identity.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"
#include "probes/node/interfaces.h"
#include "probes/node/tasks/tasks.h"

enum { MOST_CONF_LINES = 256 };

/* A node of Kubernetes has more names than one fact holds. NULL sends what is left. */
static void add_interface(struct probe *probe, pid_t pid, struct buffer *names, const char *name)
{
    if (names->length && (!name || names->length + IFNAMSIZ + 2 > FACT_BYTES)) {
        fact_send(probe, pid, "interfaces", "%s", names->data);
        buffer_clear(names);
    }
    if (name)
        buffer_printf(names, "%s%.*s", names->length ? " " : "", IFNAMSIZ, name);
    else
        buffer_free(names);
}

static bool has_address(const struct ifaddrs *one)
{
    return one->ifa_addr && one->ifa_flags & IFF_RUNNING &&
           (one->ifa_addr->sa_family == AF_INET || one->ifa_addr->sa_family == AF_INET6);
}

static bool is_first_address(const struct ifaddrs *all, const struct ifaddrs *one)
{
    while (all != one && !(has_address(all) && strcmp(all->ifa_name, one->ifa_name) == 0))
        all = all->ifa_next;
    return all == one && has_address(one);
}

void send_interfaces(struct probe *probe)
{
    struct ifaddrs *all = NULL;
    struct buffer names = {0};
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        struct address address;
        char text[SUBNET_TEXT];
        if (is_first_address(all, one))
            add_interface(probe, 0, &names, one->ifa_name);
        if (!one->ifa_addr || !address_from_socket(&address, one->ifa_addr) ||
            !address_is_routable(&address))
            continue;
        subnet_format(&(struct subnet){address, ADDRESS_BITS}, text);
        fact_send(probe, 0, "own address", "%.*s", (int)strcspn(text, "/"), text);
        int mtu = interface_mtu(one->ifa_name);
        snprintf(text, sizeof text, "%d", mtu);
        fact_send_of(probe, "mtu", one->ifa_name, mtu > 0 ? text : "");
    }
    add_interface(probe, 0, &names, NULL);
    if (all)
        freeifaddrs(all);
}

static void send_conf_file(struct probe *probe, pid_t pid, const char *path)
{
    struct stat status;
    char line[1024], key[96];
    int fd = process_open(pid ? pid : getpid(), path, &status);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    for (int left = MOST_CONF_LINES; file && left && fgets(line, sizeof line, file); left--) {
        char *value = strchr(line, '=');
        if (value && text_starts_with(line, "NCCL_") && setting_chooses_network(line)) {
            snprintf(key, sizeof key, "conf %.*s", (int)(value - line), line);
            fact_send(probe, pid, key, "%s", text_trim(value + 1));
        }
    }
    if (file)
        fclose(file);
}

/* The user's file overrides the system's, and so is sent last. */
void send_nccl_conf(struct probe *probe, pid_t pid, char *const *variables)
{
    const char *named = identity_variable(variables, "NCCL_CONF_FILE"),
               *home = identity_variable(variables, "HOME");
    struct buffer path = {0};
    send_conf_file(probe, pid, "/etc/nccl.conf");
    if (named || home) {
        buffer_printf(&path, "%s%s", named ? named : home, named ? "" : "/.nccl.conf");
        send_conf_file(probe, pid, path.data);
    }
    buffer_free(&path);
}

static void send_own_interfaces(struct probe *probe, pid_t pid)
{
    char line[512];
    struct buffer names = {0};
    snprintf(line, sizeof line, "/proc/%d/net/dev", (int)pid);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *colon = strrchr(line, ':');
        if (colon) {
            *colon = '\0';
            add_interface(probe, pid, &names, text_trim(line));
        }
    }
    add_interface(probe, pid, &names, NULL);
    if (file)
        fclose(file);
}

void send_network_view(struct probe *probe, pid_t pid)
{
    char path[64], theirs[64] = "", ours[64] = "";
    snprintf(path, sizeof path, "/proc/%d/ns/net", (int)pid);
    if (readlink(path, theirs, sizeof theirs - 1) <= 0)
        return;
    fact_send(probe, pid, "network", "%s", theirs);
    if (readlink("/proc/self/ns/net", ours, sizeof ours - 1) > 0 && strcmp(ours, theirs) != 0)
        send_own_interfaces(probe, pid);
    snprintf(path, sizeof path, "/proc/%d/root/dev/infiniband", (int)pid);
    if (access(path, F_OK) != 0 && errno == ENOENT)
        fact_send(probe, pid, "verbs", "absent");
}
