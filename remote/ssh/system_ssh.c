/* The system's ssh: slower to start and larger, but it does all that a site may have set up. */
#include <string.h>

#include "remote/ssh/host_keys.h"
#include "remote/ssh/secrets.h"
#include "remote/ssh/transports.h"
#include "remote/system/subprocess.h"

static void explain_refusal(struct transport *transport, const char *said)
{
    bool takes_password = strstr(said, "password") || strstr(said, "keyboard-interactive");
    transport_fail(transport, FAILURE_LASTING,
                   "login refused (permission denied): check the user (-l) and key (-i), and "
                   "ssh-add a key that has a passphrase%s",
                   takes_password ? ". A password is asked for only in a terminal, at the start"
                                  : "");
}

void ssh_explain_end(struct transport *transport)
{
    const char *said = buffer_text(&transport->errors), *no_channel = strstr(said, "open failed: ");
    if (strstr(said, "REVOKED HOST KEY") || strstr(said, "revoked by file"))
        host_keys_refuse(transport, KEY_REVOKED);
    else if (strstr(said, "HOST IDENTIFICATION HAS CHANGED") && strstr(said, "verification failed"))
        host_keys_refuse(transport, KEY_CHANGED);
    else if (strstr(said, "Host key verification failed"))
        host_keys_refuse(transport, KEY_UNKNOWN);
    else if (strstr(said, "Permission denied (") || strstr(said, "Too many authentication") ||
             strstr(said, SECRET_WITHHELD))
        explain_refusal(transport, said);
    else if (strstr(said, "Unable to negotiate"))
        transport_fail(transport, FAILURE_LASTING,
                       "the SSH configuration allows nothing that the server offers: %s",
                       last_line(&transport->errors));
    else if (no_channel || strstr(said, "Session open refused"))
        transport_fail(transport, FAILURE_PASSING, "the jump host cannot reach it%s%.*s",
                       no_channel ? ": " : "", no_channel ? (int)strcspn(no_channel, "\r\n") : 0,
                       no_channel ? no_channel : "");
    else if (strstr(said, "Connection refused"))
        transport_fail(transport, FAILURE_PASSING, "connection refused");
    else if (strstr(said, "ssh: ") || strstr(said, "timed out"))
        transport_fail(transport, FAILURE_PASSING, "%s", last_line(&transport->errors));
    else if (strstr(said, "kex_exchange_identification"))
        transport_fail(transport, FAILURE_BUSY, "the server closed the connection before greeting");
    else
        transport_explain_end(transport);
}

static void add_proxy(struct strings *arguments, const char *proxy)
{
    struct buffer option = {0};
    buffer_printf(&option, "-oProxyCommand=");
    for (; *proxy; proxy++)
        buffer_printf(&option, *proxy == '%' ? "%%%c" : "%c", *proxy);
    strings_take(arguments, &option);
}

struct transport *transport_system_ssh(struct route *route, const char *command)
{
    struct strings arguments = {0};
    secrets_start_command(&arguments);
    /* The first value of a setting wins. ssh must end too, if we are killed while cut off. */
    strings_add_words(&arguments,
                      "ssh -Tax -oClearAllForwardings=yes -oControlMaster=no "
                      "-oPermitLocalCommand=no -oLogLevel=INFO -oServerAliveInterval=5");
    if (!secrets_are_at_hand())
        strings_add(&arguments, "-oBatchMode=yes");
    strings_addf(&arguments, "-oConnectTimeout=%d", (int)(route->timeout / SECOND) + 2);
    if (*route_setting(route, "remotecommand"))
        strings_add(&arguments, "-oRemoteCommand=none");
    /* Nobody is asked about a key, and a revoked one is refused even where checking is off. */
    if (strcmp(route_setting(route, "stricthostkeychecking"), "ask") == 0 ||
        route->revoked_keys.count)
        strings_add(&arguments, "-oStrictHostKeyChecking=yes");
    if (route->proxy && *route_setting(route, "proxyjump"))
        add_proxy(&arguments, route->proxy);
    for (int i = 1; i < route->arguments.count; i++)
        strings_add(&arguments, route->arguments.items[i]);
    strings_add(&arguments, "--");
    strings_add(&arguments, route->name);
    strings_add(&arguments, command);
    struct transport *transport = transport_process(&arguments, ssh_explain_end);
    strings_free(&arguments);
    route_free(route);
    return transport;
}
