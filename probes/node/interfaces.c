#include "probes/node/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "probes/common/memory.h"

static struct address *own;
static size_t own_count;

static int prefix_of(const struct ifaddrs *entry)
{
    struct address mask;
    if (!address_from_socket(&mask, entry->ifa_netmask))
        return ADDRESS_BITS;
    bool ipv4 = entry->ifa_addr->sa_family == AF_INET;
    int prefix = ipv4 ? ADDRESS_IPV4_PREFIX : 0;
    for (int i = prefix / 8; i < 16; i++)
        prefix += __builtin_popcount(mask.bytes[i]);
    return prefix;
}

static bool is_login_address(const struct address *address)
{
    const char *connection = getenv("SSH_CONNECTION");
    char text[64];
    struct address login;
    return connection && sscanf(connection, "%*s %*s %63s", text) == 1 &&
           address_parse(&login, text) && address_equal(&login, address);
}

int interfaces_list(struct interface_address out[HOST_ADDRESSES], const struct subnet *allowed)
{
    struct ifaddrs *list;
    if (getifaddrs(&list) != 0)
        return 0;
    int count = 0;
    own_count = 0;
    for (struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
        struct address address;
        if (!address_from_socket(&address, entry->ifa_addr))
            continue;
        PUSH(own, own_count, address);
        if (entry->ifa_flags & IFF_UP && count < HOST_ADDRESSES && address_is_routable(&address) &&
            subnet_contains(allowed, &address)) {
            out[count] = (struct interface_address){address, prefix_of(entry),
                                                    is_login_address(&address), ""};
            snprintf(out[count++].name, sizeof out->name, "%.15s", entry->ifa_name);
        }
    }
    freeifaddrs(list);
    return count;
}

bool interfaces_have(const struct address *address)
{
    for (size_t i = 0; i < own_count; i++)
        if (address_equal(&own[i], address))
            return true;
    return false;
}

int interface_mtu(const char *name)
{
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%.15s", name);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_read = fd >= 0 && ioctl(fd, SIOCGIFMTU, &request) == 0;
    if (fd >= 0)
        close(fd);
    return is_read ? request.ifr_mtu : 0;
}
