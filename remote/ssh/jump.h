/*
 * One connection to a jump host for all the hosts behind it. The first host's `ssh -W` becomes
 * ssh's control master, which ends by itself soon after the last has gone; the others wait for it.
 */
#pragma once

#include "remote/ssh/route.h"
#include "remote/transport/transport.h"

struct jump *jump_for(const struct ssh_options *options, const char *hops);
enum jump_turn { JUMP_WAIT, JUMP_GO, JUMP_LEAD, JUMP_FAILED };
enum jump_turn jump_turn(struct jump *jump);
struct transport *jump_failure(const struct jump *jump); /* after JUMP_FAILED */
char *jump_proxy_command(const struct jump *jump, const struct route *route);
/* Must follow JUMP_LEAD. `failed` is the leader's transport, or NULL. */
void jump_stop_leading(struct jump *jump, struct transport *failed);
void jumps_close(void);
