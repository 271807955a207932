/* How `ssh` would reach a host: its configuration, its known keys and its addresses. */
#pragma once

#include <netdb.h>

#include "analysis/util/words.h"
#include "remote/hostlist.h"

struct ssh_options {
    const char *config, *user; /* may be NULL */
    struct strings identities;
    int port;
    int64_t timeout;
};

struct route {
    struct strings arguments; /* for ssh, before the host */
    char *name;               /* as the user gave it */
    int64_t timeout;

    struct strings config; /* the lines of `ssh -G` */
    const char *host, *port, *user;
    struct strings identities;
    char *agent; /* its socket; NULL where none is to be used */
    struct addrinfo *addresses;
    bool needs_ssh; /* the configuration asks for something that only ssh does */

    struct strings known_keys; /* "TYPE BASE64" */
    struct strings revoked_keys;
    bool keys_are_for_another_port;
    bool has_authority; /* a certificate authority vouches for it */

    struct buffer error; /* why there is no route */
};

struct route *route_new(const struct ssh_options *options, const struct target *target);
void route_find(struct route *route); /* blocks, and touches nothing but the route */
void route_free(struct route *route);
const char *route_setting(const struct route *route, const char *key); /* "" where it is not set */
/* Expands ~ and ssh_config's % tokens. The caller frees it. */
char *route_expand(const struct route *route, const char *path);
