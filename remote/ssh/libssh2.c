/* SSH through libssh2, as a state machine. Each step returns false where it would have to wait. */
#include <ctype.h>
#include <errno.h>
#include <libssh2.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "remote/ssh/host_keys.h"
#include "remote/ssh/login_history.h"
#include "remote/ssh/policy.h"
#include "remote/ssh/secrets.h"
#include "remote/ssh/transports.h"
#include "remote/system/subprocess.h"

enum { READ_AT_ONCE = 256 << 10 };

struct connection {
    struct transport base;
    bool (*step)(struct connection *self);
    struct route *route; /* until the login is done */
    const char *command;
    const struct addrinfo *address;
    int fd, identity;
    struct subprocess proxy; /* its stream is `fd` */
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *channel;
    size_t sending;  /* libssh2 wants a write that must wait to be repeated exactly */
    bool adjusting;  /* and likewise a read, which may have to send a window adjustment */
    bool with_agent; /* a thread has the session */
    bool abandoned;  /* closed while a thread has the session */
};

static bool go(struct connection *self, bool (*step)(struct connection *), const char *stage)
{
    self->step = step;
    self->base.stage = stage;
    return true;
}

/* Whether a call's result lets the step go on. Fails the transport for an error. */
static bool succeeded(struct connection *self, long result, enum failure failure, const char *what)
{
    char *message = NULL;
    if (result < 0 && result != LIBSSH2_ERROR_EAGAIN) {
        libssh2_session_last_error(self->session, &message, NULL, 0);
        transport_fail(&self->base, failure, "%s: %s", what, message);
    }
    return result >= 0;
}

typedef void io_callback(void);

/* Gives the one that it replaces. */
static io_callback *replace_io(struct connection *self, int which, io_callback *callback)
{
#if LIBSSH2_VERSION_NUM >= 0x010b01
    return libssh2_session_callback_set2(self->session, which, callback);
#else
    return (io_callback *)libssh2_session_callback_set(self->session, which, (void *)callback);
#endif
}

/* Until such a packet is out, any call but the one that began it may fail or lose data. */
static bool has_half_sent_packet(const struct connection *self)
{
    return libssh2_session_block_directions(self->session) & LIBSSH2_SESSION_BLOCK_OUTBOUND;
}

static bool receive(struct connection *self, int stream, struct buffer *into)
{
    char bytes[1 << 15];
    ssize_t got = libssh2_channel_read_ex(self->channel, stream, bytes, sizeof bytes);
    self->adjusting = got == LIBSSH2_ERROR_EAGAIN && has_half_sent_packet(self);
    if (succeeded(self, got, FAILURE_PASSING, "connection lost"))
        buffer_append(into, bytes, (size_t)got);
    return got > 0;
}

/* Returns whether it may read next. */
static bool send_what_waits(struct connection *self)
{
    struct buffer *to_send = &self->base.to_send;
    while (to_send->length && !self->adjusting) {
        self->sending = self->sending ? self->sending : MIN(to_send->length, 1U << 14);
        ssize_t sent = libssh2_channel_write(self->channel, to_send->data, self->sending);
        if (sent <= 0) /* reading tells more about an error */
            return sent != LIBSSH2_ERROR_EAGAIN || !has_half_sent_packet(self);
        buffer_consume(to_send, (size_t)sent);
        self->sending = 0;
    }
    return true;
}

static bool stream(struct connection *self)
{
    struct transport *base = &self->base;
    bool was_adjusting = self->adjusting;
    if (!(base->has_more = send_what_waits(self)))
        return false;
    bool had_to_wait =
        base->to_send.length && (was_adjusting || !libssh2_channel_window_write(self->channel));
    for (int rounds = READ_AT_ONCE >> 15; base->has_more && rounds > 0; rounds--) {
        if (base->errors.length > TRANSPORT_ERROR_BYTES)
            buffer_consume(&base->errors, base->errors.length - TRANSPORT_ERROR_BYTES);
        base->has_more = receive(self, SSH_EXTENDED_DATA_STDERR, &base->errors);
        base->has_more |= receive(self, 0, &base->received);
    }
    /* Any call can take packets off the socket: another stream's, or the room for a write. */
    unsigned long queued = 0;
    libssh2_channel_window_read_ex(self->channel, &queued, NULL);
    base->has_more |= queued || (had_to_wait && libssh2_channel_window_write(self->channel));
    base->has_more &= !self->adjusting;
    if (libssh2_channel_eof(self->channel) == 1)
        transport_explain_end(base);
    return false;
}

static bool start_command(struct connection *self)
{
    int result = libssh2_channel_exec(self->channel, self->command);
    return succeeded(self, result, FAILURE_PASSING, "the server would not run a command") &&
           go(self, stream, "no answer from the login shell");
}

static bool open_channel(struct connection *self)
{
    route_free(self->route);
    self->route = NULL;
    self->channel = libssh2_channel_open_session(self->session);
    int result = self->channel ? 0 : MIN(libssh2_session_last_errno(self->session), -1);
    return succeeded(self, result, FAILURE_PASSING, "the server would not open a session") &&
           go(self, start_command, self->base.stage);
}

static bool try_key_files(struct connection *self)
{
    const struct route *route = self->route;
    for (; !libssh2_userauth_authenticated(self->session); self->identity++) {
        if (self->identity == route->identities.count) {
            login_history_learn(route->history, false);
            transport_fail(&self->base, FAILURE_NEEDS_PROGRAM, "no key was accepted");
            return false;
        }
        /* With an empty passphrase an encrypted key fails at once, and prompts nobody. */
        if (libssh2_userauth_publickey_fromfile(self->session, route->user, NULL,
                                                route->identities.items[self->identity],
                                                "") == LIBSSH2_ERROR_EAGAIN)
            return false;
    }
    login_history_learn(route->history, true);
    return go(self, open_channel, "no session after the login");
}

static bool is_worth_trying(const struct route *route, const struct libssh2_agent_publickey *key)
{
    enum { LENGTH_BYTES = 4 }; /* a key begins with the length of its type's name, and that name */
    if (key->blob_len <= LENGTH_BYTES)
        return false;
    char type[64];
    snprintf(type, sizeof type, "%.*s",
             (int)MIN(key->blob[LENGTH_BYTES - 1], key->blob_len - LENGTH_BYTES),
             key->blob + LENGTH_BYTES);
    return ssh_policy_accepts_key(route, type);
}

static bool is_listening(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    if (fd >= 0)
        close(fd);
    return is_connected;
}

/* libssh2 would go on reading for ever from an agent that has closed. */
static ssize_t receive_or_fail(libssh2_socket_t fd, void *out, size_t size, int flags,
                               void **unused)
{
    (void)unused;
    ssize_t got = recv(fd, out, size, flags);
    return got > 0 || !size ? got : got ? -errno : -ECONNRESET;
}

/* libssh2 talks to the agent with blocking calls, so this runs in a thread. */
static void ask_agent(void *context)
{
    struct connection *self = context;
    const char *path = self->route->agent;
    LIBSSH2_AGENT *agent = is_listening(path) ? libssh2_agent_init(self->session) : NULL;
    if (!agent)
        return;
    libssh2_agent_set_identity_path(agent, path);
    /* Freeing it after a failure would close its descriptor again, by now another thread's. */
    if (libssh2_agent_connect(agent) != 0)
        return;
    io_callback *usual = replace_io(self, LIBSSH2_CALLBACK_RECV, (io_callback *)receive_or_fail);
    libssh2_session_set_blocking(self->session, 1);
    libssh2_session_set_timeout(self->session, (long)(self->route->timeout / MILLISECOND));
    struct libssh2_agent_publickey *key = NULL;
    if (libssh2_agent_list_identities(agent) == 0)
        while (libssh2_agent_get_identity(agent, &key, key) == 0 &&
               (!is_worth_trying(self->route, key) ||
                libssh2_agent_userauth(agent, self->route->user, key) != 0))
            continue;
    libssh2_agent_free(agent);
    libssh2_session_set_blocking(self->session, 0);
    replace_io(self, LIBSSH2_CALLBACK_RECV, usual);
}

static void close_connection(struct transport *transport);

static void agent_finished(void *context)
{
    struct connection *self = context;
    self->with_agent = false;
    if (self->abandoned)
        close_connection(&self->base);
    else
        self->base.wake(self->base.context);
}

static bool log_in_when_admitted(struct connection *self)
{
    if (login_history_says_to_use_ssh(self->route->history))
        transport_fail(&self->base, FAILURE_NEEDS_PROGRAM, "other hosts accepted no key");
    self->base.has_more = !self->base.failure && !login_history_admits_login(self->route->history);
    if (self->base.failure || self->base.has_more)
        return false;
    if (!self->route->agent)
        return go(self, try_key_files, "no answer to the login");
    go(self, try_key_files, "no answer to the login from the server or the SSH agent");
    self->with_agent = true;
    loop_offload(ask_agent, agent_finished, self);
    return false;
}

static bool verify_host(struct connection *self)
{
    size_t length = 0;
    const char *key = libssh2_session_hostkey(self->session, &length, NULL);
    enum key_verdict verdict = host_keys_judge(self->route, key, key ? length : 0);
    if (verdict == KEY_FOR_SSH_TO_JUDGE)
        transport_fail(&self->base, FAILURE_NEEDS_PROGRAM, "the host key is not listed");
    else if (verdict != KEY_TRUSTED)
        host_keys_refuse(&self->base, verdict);
    return verdict == KEY_TRUSTED && go(self, log_in_when_admitted, "no answer to the login");
}

static bool shake_hands(struct connection *self)
{
    int result = libssh2_session_handshake(self->session, self->fd);
    if (result < 0 && result != LIBSSH2_ERROR_EAGAIN) {
        if (self->proxy.pid)
            read_available(self->proxy.errors, &self->base.errors);
        if (libssh2_session_banner_get(self->session))
            login_history_learn(self->route->history, false);
        else if (self->base.errors.length)
            ssh_explain_end(&self->base);
        else
            transport_fail(&self->base, FAILURE_BUSY,
                           "the server closed the connection before greeting");
    }
    return succeeded(self, result, FAILURE_NEEDS_PROGRAM, "key exchange failed") &&
           go(self, verify_host, self->base.stage);
}

static bool start_session(struct connection *self)
{
    if (!(self->session = libssh2_session_init())) {
        transport_fail(&self->base, FAILURE_NEEDS_PROGRAM, "libssh2 cannot start");
        return false;
    }
    libssh2_session_set_blocking(self->session, 0);
    int result = ssh_policy_apply(self->route, self->session);
    return succeeded(self, result, FAILURE_NEEDS_PROGRAM, "no algorithm is left") &&
           go(self, shake_hands, "no SSH greeting from the server");
}

static bool reach_server(struct connection *self)
{
    for (; self->address; self->address = self->address->ai_next) {
        if (self->fd < 0) {
            self->fd =
                socket(self->address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
            if (self->fd < 0)
                continue;
            setsockopt(self->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        }
        /* Calling it again tells how the attempt has gone. */
        if (connect(self->fd, self->address->ai_addr, self->address->ai_addrlen) == 0 ||
            errno == EISCONN)
            return start_session(self);
        if (errno == EINPROGRESS || errno == EALREADY)
            return false;
        int cause = errno;
        loop_close(&self->fd);
        errno = cause;
    }
    if (errno == EMFILE)
        transport_fail_to_open(&self->base, "connect");
    transport_fail(&self->base, FAILURE_PASSING, "%m");
    self->base.reason[0] = (char)tolower((unsigned char)self->base.reason[0]);
    return false;
}

static bool start_proxy(struct connection *self)
{
    struct strings command = {0};
    secrets_start_command(&command);
    strings_add_words(&command, "/bin/sh -c");
    strings_addf(&command, "exec %s", self->route->proxy);
    if (!subprocess_start(&self->proxy, &command))
        transport_fail_to_open(&self->base, "run the proxy");
    strings_free(&command);
    self->fd = self->proxy.stream;
    self->proxy.stream = -1;
    self->base.pid = self->proxy.pid;
    return !self->base.failure && start_session(self);
}

static void pump(struct transport *transport)
{
    struct connection *self = (struct connection *)transport;
    while (!self->with_agent && !transport->failure && self->step(self))
        continue;
    if (self->with_agent || transport->failure || self->step == log_in_when_admitted) {
        loop_forget(self->fd);
        return;
    }
    if (self->step == stream && transport->has_more)
        loop_nudge();
    bool writing = !self->session || has_half_sent_packet(self);
    bool reading = !writing || self->step != stream;
    loop_watch(self->fd, (reading ? POLLIN : 0) | (writing ? POLLOUT : 0), transport->wake,
               transport->context);
}

static ssize_t discard(libssh2_socket_t fd, const void *bytes, size_t size, int flags,
                       void **unused)
{
    (void)fd, (void)bytes, (void)flags, (void)unused;
    return (ssize_t)size;
}

static void close_connection(struct transport *transport)
{
    struct connection *self = (struct connection *)transport;
    /* libssh2 1.11.1 frees no session that has a packet left to send. */
    if (self->step == stream && has_half_sent_packet(self)) {
        replace_io(self, LIBSSH2_CALLBACK_SEND, (io_callback *)discard);
        stream(self);
    }
    if (self->session && !self->with_agent)
        libssh2_session_disconnect(self->session, "done");
    /* After this, freeing the session does not wait for a peer that has gone silent. */
    if (self->fd >= 0)
        shutdown(self->fd, SHUT_RDWR);
    if ((self->abandoned = self->with_agent))
        return;
    for (int tries = 0; self->session && tries < 64; tries++)
        if (libssh2_session_free(self->session) != LIBSSH2_ERROR_EAGAIN)
            break;
    loop_close(&self->fd);
    if (self->proxy.pid)
        subprocess_abandon(&self->proxy, true);
    route_free(self->route);
    transport_release(transport);
    free(self);
}

struct transport *transport_libssh2(struct route *route, const char *command)
{
    struct connection *self = NEW(struct connection, 1);
    *self = (struct connection){
        .base = {.pump = pump, .close = close_connection, .stage = "no answer"},
        .step = route->proxy ? start_proxy : reach_server,
        .route = route,
        .command = command,
        .address = route->addresses,
        .fd = -1,
    };
    return &self->base;
}
