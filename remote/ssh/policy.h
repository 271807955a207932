/* The algorithms and ways of logging in that the user's ssh_config allows, as libssh2 needs them.
 */
#pragma once

#include <libssh2.h>

#include "remote/ssh/route.h"

/* Whether libssh2 may offer a key of this type, such as "ssh-ed25519". */
bool ssh_policy_accepts_key(const struct route *route, const char *type);
/* The setting that libssh2 cannot keep to, or NULL. The host's known keys must have been read. */
const char *ssh_policy_obstacle(const struct route *route);
/* Before the handshake. Gives libssh2's result. */
int ssh_policy_apply(const struct route *route, LIBSSH2_SESSION *session);
