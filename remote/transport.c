#include "remote/transport.h"

#include <stdio.h>

#include "remote/subprocess.h"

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
    transport_fail(transport, FAILURE_PASSING, "the probe's connection ended%s%s",
                   *said ? ": " : "", said);
}
