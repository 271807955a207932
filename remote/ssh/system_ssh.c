/* The system's ssh: slower to start and larger, but it does all that a site may have set up. */
#include <string.h>

#include "remote/ssh/host_keys.h"
#include "remote/ssh/transports.h"
#include "remote/subprocess.h"

static void explain(struct transport *transport)
{
    const char *said = buffer_text(&transport->errors);
    if (strstr(said, "REVOKED HOST KEY") || strstr(said, "revoked by file"))
        host_keys_refuse(transport, KEY_REVOKED);
    else if (strstr(said, "HOST IDENTIFICATION HAS CHANGED"))
        host_keys_refuse(transport, KEY_CHANGED);
    else if (strstr(said, "Host key verification failed"))
        host_keys_refuse(transport, KEY_UNKNOWN);
    else if (strstr(said, "Permission denied (") || strstr(said, "Too many authentication"))
        transport_fail(transport, FAILURE_LASTING,
                       "login refused (permission denied): check the user (-l) and key (-i), and "
                       "ssh-add a key that has a passphrase");
    else if (strstr(said, "Connection refused"))
        transport_fail(transport, FAILURE_PASSING, "connection refused");
    else if (strstr(said, "kex_exchange_identification"))
        transport_fail(transport, FAILURE_BUSY, "the server closed the connection before greeting");
    else if (strstr(said, "ssh: ") || strstr(said, "timed out"))
        transport_fail(transport, FAILURE_PASSING, "%s", last_line(&transport->errors));
    else
        transport_explain_end(transport);
}

struct transport *transport_system_ssh(struct route *route, const char *command)
{
    static const char *const options[] = {
        "-Tax",
        "-oBatchMode=yes",
        "-oClearAllForwardings=yes",
        "-oControlMaster=no",
        "-oPermitLocalCommand=no",
        "-oLogLevel=INFO",
        "-oServerAliveInterval=5", /* so that it ends too, if we are killed while cut off */
    };
    struct strings *arguments = &route->arguments;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        strings_add(arguments, options[i]);
    strings_addf(arguments, "-oConnectTimeout=%d", (int)(route->timeout / SECOND) + 2);
    if (*route_setting(route, "remotecommand"))
        strings_add(arguments, "-oRemoteCommand=none");
    /* Even where checking is off, a key that differs from the listed one is refused. */
    if ((route->known_keys.count && !route->keys_are_for_another_port) || route->revoked_keys.count)
        strings_add(arguments, "-oStrictHostKeyChecking=yes");
    strings_add(arguments, "--");
    strings_add(arguments, route->name);
    strings_add(arguments, command);
    struct transport *transport = transport_process(arguments, explain);
    route_free(route);
    return transport;
}
