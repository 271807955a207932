#include "probes/common/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/text.h"

static const struct address ipv4_mapped = {{[10] = 0xff, [11] = 0xff}};

bool address_from_socket(struct address *address, const struct sockaddr *socket)
{
    *address = ipv4_mapped;
    if (socket && socket->sa_family == AF_INET)
        memcpy(address->bytes + 12, &((const struct sockaddr_in *)socket)->sin_addr, 4);
    else if (socket && socket->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, 16);
    else
        return false;
    return true;
}

bool address_parse(struct address *address, const char *text)
{
    *address = ipv4_mapped;
    return inet_pton(AF_INET, text, address->bytes + 12) == 1 ||
           inet_pton(AF_INET6, text, address->bytes) == 1;
}

bool address_is_ipv4(const struct address *address)
{
    return memcmp(address->bytes, ipv4_mapped.bytes, 12) == 0;
}

bool address_equal(const struct address *a, const struct address *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

bool address_is_routable(const struct address *address)
{
    const uint8_t *bytes = address->bytes;
    if (!address_is_ipv4(address))
        return bytes[0] != 0 && bytes[0] < 0xfe;
    bytes += 12;
    return bytes[0] != 0 && bytes[0] != 127 && bytes[0] < 224 &&
           !(bytes[0] == 169 && bytes[1] == 254);
}

struct subnet subnet_around(const struct address *address, int prefix)
{
    struct subnet subnet = {*address, prefix};
    for (int i = prefix / 8; i < 16; i++)
        subnet.address.bytes[i] &= i == prefix / 8 ? (uint8_t)(0xff00 >> prefix % 8) : 0;
    return subnet;
}

bool subnet_contains(const struct subnet *subnet, const struct address *address)
{
    struct subnet other = subnet_around(address, subnet->prefix);
    return address_equal(&other.address, &subnet->address);
}

bool subnet_parse(struct subnet *subnet, const char *text)
{
    char written[SUBNET_TEXT];
    struct address address;
    const char *slash = strchr(text, '/');
    if (!slash)
        return false;
    text_printable(written, sizeof written, text, (size_t)(slash - text));
    int prefix, offset = strchr(written, ':') ? 0 : ADDRESS_IPV4_PREFIX;
    if (!address_parse(&address, written) ||
        !text_to_int(slash + 1, 0, ADDRESS_BITS - offset, &prefix))
        return false;
    *subnet = subnet_around(&address, offset + prefix);
    return true;
}

void subnet_format(const struct subnet *subnet, char out[SUBNET_TEXT])
{
    bool ipv4 = address_is_ipv4(&subnet->address);
    inet_ntop(ipv4 ? AF_INET : AF_INET6, subnet->address.bytes + (ipv4 ? 12 : 0), out, SUBNET_TEXT);
    size_t used = strlen(out);
    snprintf(out + used, SUBNET_TEXT - used, "/%d",
             subnet->prefix - (ipv4 ? ADDRESS_IPV4_PREFIX : 0));
}
