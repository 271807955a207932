#include "remote/ssh/login.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/ssh/jump.h"
#include "remote/ssh/login_history.h"
#include "remote/ssh/secrets.h"
#include "remote/ssh/transports.h"

/* A route that a thread is finding. It outlives a login that stops waiting for it. */
struct routing {
    struct ssh_login *login;
    struct route *route;
};

static void find_route(void *context)
{
    route_find(((struct routing *)context)->route);
}

static void route_found(void *context)
{
    struct routing routing = *(struct routing *)context;
    free(context);
    if (!routing.login) {
        route_free(routing.route);
        return;
    }
    routing.login->routing = NULL;
    routing.login->route = routing.route;
    free(routing.login->direct_name);
    routing.login->direct_name =
        routing.route->host && !routing.route->proxy && !*route_setting(routing.route, "proxyjump")
            ? duplicate_text(routing.route->host)
            : NULL;
    gate_leave(&routing.login->place);
    loop_nudge();
}

static void start_routing(struct ssh_login *login, const struct ssh_options *options,
                          const struct target *target)
{
    login->routing = NEW(struct routing, 1);
    *login->routing = (struct routing){login, route_new(options, target)};
    login->routing_deadline = clock_now() + options->timeout;
    loop_offload(find_route, route_found, login->routing);
}

static bool takes_system_ssh(const struct ssh_login *login, const struct ssh_options *options)
{
    struct route *route = login->route;
    if (options->transport != TRANSPORT_AUTO)
        return options->transport == TRANSPORT_SSH;
    route->history = route->history ? route->history : login_history_for(route);
    return login->uses_system_ssh || route->needs_ssh ||
           login_history_says_to_use_ssh(route->history);
}

static int gate_for(const struct route *route, bool system_ssh)
{
    if (system_ssh || !route->addresses)
        return GATE_PROGRAM;
    return gate_of_server(
        hash_bytes(HASH_START, route->addresses->ai_addr, route->addresses->ai_addrlen));
}

static struct transport *log_in(struct ssh_login *login, const struct ssh_options *options,
                                const char *command)
{
    struct route *route = login->route;
    bool system_ssh = route->host && takes_system_ssh(login, options); /* else ssh -G failed */
    if (!system_ssh && route->needs_ssh)
        buffer_printf(&route->error, "only ssh can deal with %s: leave out --transport libssh2",
                      route->needs_ssh);
    if (route->error.length)
        return transport_failed(route->needs_ssh ? FAILURE_LASTING : FAILURE_PASSING,
                                route->error.data);
    const char *hops = route_setting(route, "proxyjump");
    struct jump *jump = *hops ? jump_for(options, hops) : NULL;
    enum jump_turn turn = jump && !login->led_jump ? jump_turn(jump) : JUMP_GO;
    if (turn == JUMP_FAILED)
        return jump_failure(jump);
    if (turn == JUMP_LEAD)
        login->led_jump = jump;
    if (turn == JUMP_WAIT || !gate_enter(&login->place, gate_for(route, system_ssh)))
        return NULL;
    if (jump) {
        free(route->proxy);
        route->proxy = jump_proxy_command(jump, route);
    }
    login->route = NULL;
    return (system_ssh ? transport_system_ssh : transport_libssh2)(route, command);
}

struct transport *ssh_login_advance(struct ssh_login *login, const struct ssh_options *options,
                                    const struct target *target, const char *command)
{
    if (login->route)
        return log_in(login, options, command);
    if (login->routing && clock_now() > login->routing_deadline)
        return transport_failed(FAILURE_PASSING, "timed out: no answer from the name look-up");
    if (!login->routing && gate_enter(&login->place, GATE_ROUTING))
        start_routing(login, options, target);
    return NULL;
}

static void stop_leading(struct ssh_login *login, struct transport *failed)
{
    if (login->led_jump)
        jump_stop_leading(login->led_jump, failed);
    login->led_jump = NULL;
}

void ssh_login_note_success(struct ssh_login *login, const struct transport *transport)
{
    gate_leave(&login->place);
    stop_leading(login, NULL);
    secrets_note_login(transport->pid);
}

bool ssh_login_note_failure(struct ssh_login *login, const struct ssh_options *options,
                            struct transport *transport)
{
    stop_leading(login, transport);
    if (transport->failure != FAILURE_NEEDS_PROGRAM)
        return false;
    if (options->transport == TRANSPORT_AUTO)
        return login->uses_system_ssh = true;
    size_t used = strlen(transport->reason);
    snprintf(transport->reason + used, sizeof transport->reason - used,
             ": without --transport libssh2, ssh may get further");
    transport->failure = FAILURE_LASTING;
    return false;
}

void ssh_login_end(struct ssh_login *login)
{
    gate_leave(&login->place);
    stop_leading(login, NULL);
    if (login->routing)
        login->routing->login = NULL;
    route_free(login->route);
    login->routing = NULL;
    login->route = NULL;
}
