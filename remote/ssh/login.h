/* One attempt to reach a host over SSH: find its route, wait for its turn, and pick a client. */
#pragma once

#include "remote/ssh/route.h"
#include "remote/transport/gate.h"
#include "remote/transport/transport.h"

/* All zero is one that has not begun. */
struct ssh_login {
    struct routing *routing;
    int64_t routing_deadline;
    struct route *route;
    struct gate_place place;
    struct jump *led_jump;
    char *direct_name;    /* its HostName, where no proxy lies between; else NULL */
    bool uses_system_ssh; /* from now on */
};

/* Gives NULL until it has a transport, which may have failed already. */
struct transport *ssh_login_advance(struct ssh_login *login, const struct ssh_options *options,
                                    const struct target *target, const char *command);
void ssh_login_note_success(struct ssh_login *login, const struct transport *transport);
/* Returns whether to try again at once, with the system's ssh. */
bool ssh_login_note_failure(struct ssh_login *login, const struct ssh_options *options,
                            struct transport *transport);
void ssh_login_end(struct ssh_login *login);
