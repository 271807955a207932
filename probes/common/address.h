/* IP addresses and networks in one form: IPv6, with IPv4 mapped into it. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum { ADDRESS_BITS = 128, ADDRESS_IPV4_PREFIX = 96, SUBNET_TEXT = INET6_ADDRSTRLEN + 4 };

struct address {
    uint8_t bytes[16];
};

struct subnet {
    struct address address;
    int prefix; /* of ADDRESS_BITS; 0 holds every address */
};

bool address_from_socket(struct address *address, const struct sockaddr *socket);
bool address_parse(struct address *address, const char *text);
bool address_is_ipv4(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);
/* False for loopback, link-local, multicast and unspecified addresses. */
bool address_is_routable(const struct address *address);

struct subnet subnet_around(const struct address *address, int prefix);
bool subnet_contains(const struct subnet *subnet, const struct address *address);
bool subnet_parse(struct subnet *subnet, const char *text); /* 10.0.0.0/8 or fd00::/64 */
void subnet_format(const struct subnet *subnet, char out[SUBNET_TEXT]);
