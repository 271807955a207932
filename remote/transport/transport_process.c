#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "probes/common/memory.h"
#include "remote/system/subprocess.h"
#include "remote/transport/transport.h"

struct process_transport {
    struct transport base;
    struct subprocess child;
    transport_explainer *explain;
};

static void pump(struct transport *transport)
{
    struct process_transport *self = (struct process_transport *)transport;
    struct subprocess *child = &self->child;
    if (transport->failure)
        return;
    bool open = read_available(child->stream, &transport->received);
    if (transport->errors.length > TRANSPORT_ERROR_BYTES)
        buffer_consume(&transport->errors, transport->errors.length - TRANSPORT_ERROR_BYTES);
    if (child->errors >= 0 && !read_available(child->errors, &transport->errors))
        loop_close(&child->errors);
    if (!open) {
        (self->explain ? self->explain : transport_explain_end)(transport);
        return;
    }
    if (transport->to_send.length) {
        ssize_t sent =
            send(child->stream, transport->to_send.data, transport->to_send.length, MSG_NOSIGNAL);
        /* After any other error the stream ends, and that tells more. */
        buffer_consume(&transport->to_send, sent >= 0         ? (size_t)sent
                                            : errno == EAGAIN ? 0
                                                              : transport->to_send.length);
    }
    loop_watch(child->stream, POLLIN | (transport->to_send.length ? POLLOUT : 0), transport->wake,
               transport->context);
    if (child->errors >= 0)
        loop_watch(child->errors, POLLIN, transport->wake, transport->context);
}

static void close_process(struct transport *transport)
{
    struct process_transport *self = (struct process_transport *)transport;
    subprocess_abandon(&self->child, self->explain != NULL);
    transport_release(transport);
    free(self);
}

struct transport *transport_process(const struct strings *arguments, transport_explainer *explain)
{
    struct process_transport *self = NEW(struct process_transport, 1);
    self->base = (struct transport){.pump = pump, .close = close_process, .stage = "no answer"};
    self->explain = explain;
    char what[64];
    snprintf(what, sizeof what, "run %s", arguments->items[0]);
    if (!subprocess_start(&self->child, arguments))
        transport_fail_to_open(&self->base, what);
    self->base.pid = self->child.pid;
    return &self->base;
}

struct transport *transport_shell(const char *script, transport_explainer *explain)
{
    return transport_process(&(struct strings){(char *[]){"/bin/sh", "-c", (char *)script}, 3},
                             explain);
}
