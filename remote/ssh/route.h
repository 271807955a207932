/* How `ssh` would reach a host: its configuration, its known keys and its addresses. */
#pragma once

#include <netdb.h>

#include "analysis/util/words.h"
#include "remote/hosts/hostlist.h"

enum transport_choice { TRANSPORT_AUTO, TRANSPORT_LIBSSH2, TRANSPORT_SSH };

struct ssh_options {
    const char *config, *user;           /* may be NULL */
    struct strings identities, settings; /* -i and -o */
    int port, transport;
    int64_t timeout;
};

struct route {
    struct strings arguments; /* for ssh, before the host */
    char *name;               /* as the user gave it */
    int64_t timeout;

    struct strings config; /* the lines of `ssh -G` */
    const char *host, *port, *user;
    struct strings identities; /* those that libssh2 can use */
    char *agent;               /* its socket; NULL where none is to be used */
    char *proxy; /* a shell command that leads to the host, where it is not reached directly */
    struct addrinfo *addresses;
    const char *needs_ssh;         /* what only ssh can do here; NULL for nothing */
    struct login_history *history; /* may be NULL */

    struct strings known_keys; /* "TYPE BASE64" */
    struct strings revoked_keys;
    bool keys_are_for_another_port;
    bool has_authority; /* a certificate authority vouches for it */

    struct buffer error; /* why there is no route */
};

bool ssh_options_check(const struct ssh_options *options, struct buffer *error);
/* Adds them as flags, which ssh and ranktop spell alike. */
void ssh_options_spell(const struct ssh_options *options, const struct target *target,
                       struct strings *words);

struct route *route_new(const struct ssh_options *options, const struct target *target);
void route_find(struct route *route); /* blocks, and touches nothing but the route */
/* Whether the name resolves, or ssh has another way to it. It blocks. */
bool route_exists(const struct ssh_options *options, const char *name);
void route_free(struct route *route);
const char *route_setting(const struct route *route, const char *key); /* "" where it is not set */
/* Expands ~ and ssh_config's % tokens. The caller frees it. */
char *route_expand(const struct route *route, const char *path);
