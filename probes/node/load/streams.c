/* One TCP stream, where there are no RDMA ports. Its first bytes prove that it has the key. */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/node/interfaces.h"
#include "probes/node/load/load.h"

#define LISTENS_LONGER (300 * MILLISECOND) /* the sender may have been told later */

static int listener = -1;
static struct interface_address own;
static struct subnet allowed_network;
static char bytes[128 << 10];

static int socket_for(const struct address *address, int port, struct sockaddr_storage *out)
{
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = ipv4.sin_port};
    memcpy(&ipv4.sin_addr, address->bytes + 12, sizeof ipv4.sin_addr);
    memcpy(&ipv6.sin6_addr, address->bytes, sizeof ipv6.sin6_addr);
    *out = (struct sockaddr_storage){0};
    if (address_is_ipv4(address))
        memcpy(out, &ipv4, sizeof ipv4);
    else
        memcpy(out, &ipv6, sizeof ipv6);
    return socket(out->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void open_listener(struct buffer *ports, const struct subnet *allowed, int port,
                          struct buffer *problem)
{
    struct interface_address all[HOST_ADDRESSES];
    struct sockaddr_storage local;
    socklen_t length = sizeof local;
    int count = interfaces_list(all, allowed);
    allowed_network = *allowed;
    for (int i = 0; i < count; i++)
        own = !i || all[i].login ? all[i] : own;
    errno = EADDRNOTAVAIL;
    /* Deferred, so that a stranger who says nothing is never even accepted. */
    if (!count || (listener = socket_for(&own.address, port, &local)) < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){60}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&local, length) != 0 || listen(listener, 64) != 0 ||
        getsockname(listener, (struct sockaddr *)&local, &length) != 0) {
        verbs_explain(problem, "TCP", "listen");
        return;
    }
    struct load_address address = {
        .port = {.gid = own.address,
                 .queue_pair = ntohs(((struct sockaddr_in *)&local)->sin_port)}};
    ports_put_entry(ports, 0, own.name, PORT_IP, false, &address, sizeof address);
}

static bool is_ready(int fd, short events, int64_t deadline)
{
    return clock_now() < deadline &&
           poll(&(struct pollfd){fd, events, 0}, 1, clock_milliseconds_until(deadline)) > 0;
}

static void receive_stream(const struct flow *flow)
{
    int64_t deadline = flow->ends_at + LISTENS_LONGER;
    for (bool has_met = false; !has_met && is_ready(listener, POLLIN, deadline);) {
        uint64_t secret;
        int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            continue;
        has_met = recv(fd, &secret, sizeof secret, 0) == sizeof secret && secret == flow->secret;
        while (has_met && is_ready(fd, POLLIN, deadline) && recv(fd, bytes, sizeof bytes, 0) > 0)
            continue;
        close(fd);
    }
}

static void send_stream(struct flow *flow)
{
    struct sockaddr_storage peer;
    const struct address *address = &flow->peer.port.gid;
    if (!address_is_routable(address) || !subnet_contains(&allowed_network, address))
        return;
    int fd = socket_for(address, (int)flow->peer.port.queue_pair, &peer), unacknowledged;
    if (fd < 0) {
        flow->error = errno;
        return;
    }
    /* A reset at the end drops what is still queued. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    bool is_open =
        (connect(fd, (struct sockaddr *)&peer, sizeof peer) == 0 || errno == EINPROGRESS) &&
        is_ready(fd, POLLOUT, flow->ends_at) &&
        send(fd, &flow->secret, sizeof flow->secret, MSG_NOSIGNAL) > 0;
    for (uint64_t queued = sizeof flow->secret; is_open && clock_now() < flow->ends_at;) {
        ssize_t sent = send(fd, bytes, sizeof bytes, MSG_NOSIGNAL);
        is_open = sent >= 0 || errno == EAGAIN;
        queued += (uint64_t)MAX(sent, 0);
        if (is_open && ioctl(fd, SIOCOUTQ, &unacknowledged) == 0 &&
            queued - (uint64_t)unacknowledged > flow->last_bytes)
            flow_note(flow, queued - (uint64_t)unacknowledged);
        if (sent < 0)
            is_ready(fd, POLLOUT, clock_now() + 5 * MILLISECOND);
    }
    close(fd);
}

static void run_stream(struct flow *flow)
{
    if (flow->sends)
        send_stream(flow);
    else
        receive_stream(flow);
}

const struct carrier stream_carrier = {open_listener, NULL, run_stream};
