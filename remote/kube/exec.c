/* A shell in a container. libcurl connects, and each WebSocket message starts with its channel. */
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "remote/kube/api.h"
#include "remote/kube/websocket.h"
#include "remote/readers/input/json_text.h"

#define PROTOCOL "v4.channel.k8s.io"
enum { CHANNEL_UNKNOWN = -1, CHANNEL_INPUT, CHANNEL_OUTPUT, CHANNEL_ERRORS, CHANNEL_STATUS };
enum { PIECE = 16 << 10, MOST_HEADER_BYTES = 64 << 10, PIECES_IN_A_TURN = 16 };

struct shell {
    struct transport base;
    struct kube_request request;
    curl_socket_t fd; /* CURL_SOCKET_BAD until libcurl has connected */
    struct buffer incoming, outgoing, status;
    bool is_upgraded;
    int channel; /* of the message that is arriving */
};

static void write_upgrade(struct shell *self)
{
    const char *host = self->request.url.data + strlen("https://"), *path = strchr(host, '/');
    buffer_printf(&self->outgoing, "GET %s HTTP/1.1\r\nHost: %.*s\r\n", path, (int)(path - host),
                  host);
    for (const struct curl_slist *header = self->request.headers; header; header = header->next)
        buffer_printf(&self->outgoing, "%s\r\n", header->data);
    buffer_printf(&self->outgoing, "User-Agent: ranktop/" RANKTOP_VERSION "\r\n"
                                   "Connection: Upgrade\r\nUpgrade: websocket\r\n"
                                   "Sec-WebSocket-Protocol: " PROTOCOL "\r\n"
                                   "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ");
    websocket_write_key(&self->outgoing);
    buffer_printf(&self->outgoing, "\r\n\r\n");
}

static void read_upgrade(struct shell *self)
{
    const char *answer = buffer_text(&self->incoming), *end = strstr(answer, "\r\n\r\n");
    if (!end) {
        if (self->incoming.length > MOST_HEADER_BYTES)
            kube_fail_by_status(&self->base, 0, "no HTTP");
        return;
    }
    long status = strtol(answer + strcspn(answer, " "), NULL, 10);
    size_t length = (size_t)(end - answer) + strlen("\r\n\r\n");
    self->is_upgraded = status == 101 && memmem(answer, length, PROTOCOL, strlen(PROTOCOL));
    if (!self->is_upgraded)
        kube_fail_by_status(&self->base, status, answer + length);
    buffer_consume(&self->incoming, length);
}

/* The status says why a shell could not be started, and its own errors why it ended. */
static void explain_end(struct shell *self)
{
    if (!self->is_upgraded)
        transport_fail(&self->base, FAILURE_NEEDS_PROGRAM, "the API server opened no WebSocket");
    cJSON *status = cJSON_Parse(buffer_text(&self->status));
    if (!self->base.errors.length)
        buffer_printf(&self->base.errors, "%s", json_text(status, "message"));
    cJSON_Delete(status);
    transport_explain_end(&self->base);
}

static void take_data(struct shell *self, struct cursor data)
{
    if (self->channel == CHANNEL_UNKNOWN && cursor_left(&data))
        self->channel = *data.at++;
    struct buffer *into = self->channel == CHANNEL_OUTPUT   ? &self->base.received
                          : self->channel == CHANNEL_ERRORS ? &self->base.errors
                          : self->channel == CHANNEL_STATUS ? &self->status
                                                            : NULL;
    if (!into)
        return;
    buffer_append(into, data.at, cursor_left(&data));
    if (self->channel != CHANNEL_OUTPUT && into->length > TRANSPORT_ERROR_BYTES)
        buffer_consume(into, into->length - TRANSPORT_ERROR_BYTES);
}

static void read_frames(struct shell *self)
{
    struct cursor stream = cursor_over(self->incoming.data, self->incoming.length);
    struct websocket_frame frame;
    enum websocket_status status;
    while ((status = websocket_next(&stream, &frame)) == WEBSOCKET_READ) {
        if (frame.opcode == WEBSOCKET_BINARY)
            self->channel = CHANNEL_UNKNOWN;
        if (frame.opcode == WEBSOCKET_BINARY || frame.opcode == WEBSOCKET_CONTINUES)
            take_data(self, frame.payload);
        else if (frame.opcode == WEBSOCKET_PING && self->outgoing.length < MOST_HEADER_BYTES)
            websocket_put(&self->outgoing, WEBSOCKET_PONG, frame.payload);
        else if (frame.opcode == WEBSOCKET_CLOSE)
            explain_end(self);
    }
    if (status == WEBSOCKET_MALFORMED)
        transport_fail(&self->base, FAILURE_PASSING, "the API server sent a malformed frame");
    buffer_consume(&self->incoming, self->incoming.length - cursor_left(&stream));
}

static void receive(struct shell *self)
{
    CURLcode result = CURLE_OK;
    size_t got = 1;
    for (int i = 0; !result && got && i < PIECES_IN_A_TURN; i++) {
        char bytes[PIECE];
        result = curl_easy_recv(self->request.transfer.handle, bytes, sizeof bytes, &got);
        buffer_append(&self->incoming, bytes, result ? 0 : got);
    }
    self->base.has_more = !result && got; /* TLS may hold what the socket no longer shows */
    if (!self->is_upgraded)
        read_upgrade(self);
    if (self->is_upgraded)
        read_frames(self);
    if (result != CURLE_AGAIN && !self->base.has_more)
        explain_end(self);
}

/* One piece at a time, so that to_send shows how far behind the node is. */
static bool frame_input(struct shell *self)
{
    struct buffer *input = &self->base.to_send;
    if (!self->is_upgraded || !input->length)
        return false;
    uint8_t message[PIECE / 2] = {CHANNEL_INPUT};
    size_t length = MIN(input->length, sizeof message - 1);
    memcpy(message + 1, input->data, length);
    buffer_consume(input, length);
    websocket_put(&self->outgoing, WEBSOCKET_BINARY, cursor_over(message, 1 + length));
    return true;
}

static void send_all(struct shell *self)
{
    CURLcode result = CURLE_OK;
    while (!result && (self->outgoing.length || frame_input(self))) {
        size_t sent = 0;
        result = curl_easy_send(self->request.transfer.handle, self->outgoing.data,
                                self->outgoing.length, &sent);
        buffer_consume(&self->outgoing, sent);
    }
    if (result && result != CURLE_AGAIN)
        explain_end(self);
}

static void pump(struct transport *transport)
{
    struct shell *self = (struct shell *)transport;
    if (transport->failure || self->fd == CURL_SOCKET_BAD)
        return;
    receive(self);
    if (!transport->failure)
        send_all(self);
    loop_watch(self->fd, POLLIN | (self->outgoing.length ? POLLOUT : 0), transport->wake,
               transport->context);
}

static void connected(void *context, CURLcode result)
{
    struct shell *self = context;
    if (result)
        transport_fail(&self->base, FAILURE_PASSING, "cannot reach the API server: %s",
                       *self->request.error ? self->request.error : curl_easy_strerror(result));
    else
        curl_easy_getinfo(self->request.transfer.handle, CURLINFO_ACTIVESOCKET, &self->fd);
    self->base.stage = "no answer from the pod";
    self->base.wake(self->base.context);
}

static void close_shell(struct transport *transport)
{
    struct shell *self = (struct shell *)transport;
    loop_forget(self->fd);
    kube_request_free(&self->request);
    buffer_free(&self->incoming);
    buffer_free(&self->outgoing);
    buffer_free(&self->status);
    transport_release(transport);
    free(self);
}

struct transport *kube_exec(const struct pod *pod, int64_t timeout)
{
    enum kube_access access = kube_api_access(pod, timeout);
    if (access != KUBE_DIRECT)
        return access == KUBE_AWAITED ? NULL : transport_failed(FAILURE_NEEDS_PROGRAM, "");
    struct shell *self = NEW(struct shell, 1);
    *self = (struct shell){
        .base = {.pump = pump, .close = close_shell, .stage = "no answer from the API server"},
        .request.transfer = {.done = connected, .context = self},
        .fd = CURL_SOCKET_BAD,
    };
    kube_request_prepare(&self->request, pod, "exec",
                         "command=sh&stdin=true&stdout=true&stderr=true");
    curl_easy_setopt(self->request.transfer.handle, CURLOPT_CONNECT_ONLY, 1L);
    write_upgrade(self);
    http_start(&self->request.transfer);
    loop_nudge();
    return &self->base;
}
