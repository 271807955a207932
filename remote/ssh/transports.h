/* The two ways to run a command over SSH. */
#pragma once

#include "remote/ssh/route.h"
#include "remote/transport/transport.h"

/* Each takes the route over. */
struct transport *transport_libssh2(struct route *route, const char *command);
struct transport *transport_system_ssh(struct route *route, const char *command);

/* Fails a transport by what ssh, or a proxy command, has printed. */
void ssh_explain_end(struct transport *transport);
