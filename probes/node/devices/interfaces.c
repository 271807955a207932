/* The host's network interfaces, without those that only join its containers. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "probes/node/devices/devices.h"
#include "probes/node/network_counters.h"
#include "probes/node/numbers.h"

enum { MOST_INTERFACES = 32, MOST_STATISTICS = 1 << 15 };

static bool ask_driver(int fd, const char *interface, void *command)
{
    struct ifreq request = {.ifr_data = command};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%.15s", interface);
    return ioctl(fd, SIOCETHTOOL, &request) == 0;
}

/* PFC is not in sysfs. mlx5 calls it rx_prio3_pause and so on. */
void interface_add_pauses(struct sample *port, const char *interface)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (fd >= 0 && ask_driver(fd, interface, &driver) && driver.n_stats &&
        driver.n_stats < MOST_STATISTICS) {
        size_t room =
            2 * (size_t)driver.n_stats + 1024; /* the kernel writes as many as there are by then */
        struct ethtool_gstrings *names = allocate(1 + room, ETH_GSTRING_LEN);
        struct ethtool_stats *values = allocate(1 + room, sizeof(uint64_t));
        *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
        values->cmd = ETHTOOL_GSTATS;
        bool read = ask_driver(fd, interface, names) && ask_driver(fd, interface, values) &&
                    names->len == values->n_stats;
        for (size_t i = 0; read && i < MIN(names->len, room); i++) {
            char name[ETH_GSTRING_LEN + 1] = "";
            memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
            if (text_starts_with(name + 1, "x_prio") && text_ends_with(name, "_pause"))
                sample_add(port, *name == 'r' ? METRIC_PAUSES_RECEIVED : METRIC_PAUSES_SENT,
                           (double)values->data[i]);
        }
        free(names);
        free(values);
    }
    if (fd >= 0)
        close(fd);
}

static void send_interface(const char *name, const struct sample *counters, void *round)
{
    static const char *const local[] = {"veth", "docker", "br-",   "cali",  "cni", "lxc",
                                        "tap",  "tun",    "virbr", "dummy", "sit", "ip6tnl"};
    static char names[MOST_INTERFACES][IFNAMSIZ];
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if (text_starts_with(name, local[i]))
            return;
    int index = 0;
    while (index < MOST_INTERFACES && names[index][0] && strcmp(names[index], name) != 0)
        index++;
    if (index == MOST_INTERFACES || (!names[index][0] && counters->values[METRIC_SENT] == 0))
        return;
    snprintf(names[index], sizeof *names, "%.15s", name);
    struct sample port = *counters;
    double speed = number_in_file("/sys/class/net/%s/speed", name);
    port.index = index;
    port.values[METRIC_RATE] = speed > 0 ? speed / 1000 : NAN;
    port.values[METRIC_UP] = number_in_file("/sys/class/net/%s/carrier", name);
    port.values[METRIC_LINK_DOWNS] = number_in_file("/sys/class/net/%s/carrier_down_count", name);
    sample_label(&port, LABEL_NAME, "%s", name);
    round_send(round, &port);
}

static bool read_interfaces(struct round *round)
{
    if (round->is_costly)
        network_counters_each(send_interface, round);
    return true;
}

const struct backend interface_backend = {.read = read_interfaces};
