#include "remote/transport/transport.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "remote/system/subprocess.h"

void transport_fail(struct transport *transport, enum failure failure, const char *format, ...)
{
    if (transport->failure)
        return;
    transport->failure = failure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(transport->reason, sizeof transport->reason, format, arguments);
    va_end(arguments);
}

void transport_release(struct transport *transport)
{
    buffer_free(&transport->received);
    buffer_free(&transport->to_send);
    buffer_free(&transport->errors);
}

void transport_explain_end(struct transport *transport)
{
    const char *said = last_line(&transport->errors);
    if (strstr(said, "sudo: ") || strstr(said, "sudoers") || strstr(said, "may not run sudo"))
        transport_fail(transport, FAILURE_LASTING,
                       "--sudo needs a rule that asks for no password: %s", said);
    transport_fail(transport, FAILURE_PASSING, "the probe's connection ended%s%s",
                   *said ? ": " : "", said);
}

void transport_fail_to_open(struct transport *transport, const char *what)
{
    transport_fail(transport, FAILURE_PASSING, "cannot %s: %m%s", what,
                   errno == EMFILE ? ": raise ulimit -n to 3 for each host, and 64 more" : "");
}

static void pump_nothing(struct transport *transport)
{
    (void)transport;
}

static void close_failed(struct transport *transport)
{
    transport_release(transport);
    free(transport);
}

struct transport *transport_failed(enum failure failure, const char *reason)
{
    struct transport *transport = NEW(struct transport, 1);
    *transport = (struct transport){.pump = pump_nothing, .close = close_failed};
    transport_fail(transport, failure, "%s", reason);
    return transport;
}
