/*
 * Arrivals are stamped by the kernel and the responder's delay is subtracted, so that a busy CPU
 * does not look like a slow network. Departures are stamped just before the call; the median of
 * a burst discards the rare one that is preempted in between.
 */
#include "probes/node/ping/ping.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/node/interfaces.h"
#include "probes/node/ping/ping_packet.h"

enum { ANSWERS_PER_SECOND = 8 * PING_TARGETS * PING_ROUNDS };

union endpoint {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct target {
    uint64_t network, host; /* the console's numbers, handed back with the result */
    union endpoint endpoint;
    int64_t sent_at[PING_ROUNDS]; /* 0 once it is answered */
    int64_t round_trips[PING_ROUNDS];
    int answered;
};

static struct {
    int fd, family;
    uint8_t key[PING_KEY_BYTES];
    struct subnet allowed;
    struct target targets[PING_TARGETS];
    int target_count, round, unanswered;
    int64_t burst, next_step; /* a burst is known by the time that it began */
    struct answer_budget budget;
} ping = {.fd = -1};

static union endpoint endpoint_of(const struct address *address, int port)
{
    union endpoint endpoint = {.ipv6 = {.sin6_family = (sa_family_t)ping.family}};
    endpoint.ipv6.sin6_port = htons((uint16_t)port); /* in the same place for both families */
    if (address && ping.family == AF_INET)
        memcpy(&endpoint.ipv4.sin_addr, address->bytes + 12, 4);
    else if (address)
        memcpy(&endpoint.ipv6.sin6_addr, address->bytes, 16);
    return endpoint;
}

/* Returns the port, or 0. One socket serves IPv4 and IPv6. */
static int open_port(const struct address *only, int port)
{
    int flags = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    ping.family = AF_INET6;
    if ((ping.fd = socket(AF_INET6, flags, 0)) >= 0) {
        setsockopt(ping.fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    } else {
        ping.family = AF_INET;
        ping.fd = socket(AF_INET, flags, 0);
    }
    union endpoint local = endpoint_of(only, port);
    socklen_t length = sizeof local;
    if (ping.fd >= 0 && bind(ping.fd, &local.any, length) == 0 &&
        setsockopt(ping.fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int)) == 0 &&
        getsockname(ping.fd, &local.any, &length) == 0)
        return ntohs(local.ipv6.sin6_port);
    int cause = errno;
    if (ping.fd >= 0)
        close(ping.fd);
    ping.fd = -1;
    errno = cause;
    return 0;
}

void ping_configure(struct probe *probe, struct cursor *settings)
{
    bool wanted = cursor_uint(settings);
    if (!wanted || ping.fd >= 0)
        return;
    cursor_bytes(settings, ping.key, sizeof ping.key);
    int port = cursor_up_to(settings, UINT16_MAX);
    cursor_bytes(settings, ping.allowed.address.bytes, sizeof ping.allowed.address.bytes);
    ping.allowed.prefix = cursor_up_to(settings, ADDRESS_BITS);
    if (settings->failed)
        return;
    struct interface_address own[HOST_ADDRESSES];
    int count = interfaces_list(own, &ping.allowed);
    if (!count && ping.allowed.prefix)
        probe_notice(probe, NOTICE_PING, "not pinged: it has no address inside --ping-network");
    if (!count)
        return;
    bool confined = ping.allowed.prefix && count == 1;
    if (!(port = open_port(confined ? &own[0].address : NULL, port))) {
        char text[128];
        snprintf(text, sizeof text, "not pinged: cannot open a UDP port: %s", strerror(errno));
        probe_notice(probe, NOTICE_PING, text);
        return;
    }
    buffer_put_uint(&probe->payload, (uint64_t)port);
    buffer_put_uint(&probe->payload, (uint64_t)count);
    for (int i = 0; i < count; i++) {
        buffer_append(&probe->payload, own[i].address.bytes, sizeof own[i].address.bytes);
        buffer_put_uint(&probe->payload, (uint64_t)own[i].prefix);
        buffer_put_uint(&probe->payload, own[i].login);
    }
    probe_send(probe, RECORD_ADDRESSES);
}

static bool may_ping(const struct address *address)
{
    return address_is_routable(address) && subnet_contains(&ping.allowed, address) &&
           !interfaces_have(address) && (ping.family == AF_INET6 || address_is_ipv4(address));
}

void ping_start(struct probe *probe, struct cursor *targets)
{
    int64_t now = clock_now();
    ping_advance(probe);
    if (ping.fd < 0 || ping.target_count || now < ping.burst + PING_BURST_GAP)
        return;
    for (int left = cursor_up_to(targets, PING_TARGETS); left > 0; left--) {
        struct target target = {0};
        struct address address;
        target.network = cursor_uint(targets);
        target.host = cursor_uint(targets);
        cursor_bytes(targets, address.bytes, sizeof address.bytes);
        target.endpoint = endpoint_of(&address, cursor_up_to(targets, UINT16_MAX));
        if (!targets->failed && may_ping(&address))
            ping.targets[ping.target_count++] = target;
    }
    ping.round = 0;
    ping.unanswered = ping.target_count * PING_ROUNDS;
    ping.burst = ping.next_step = now;
}

int ping_socket(void)
{
    return ping.fd;
}

int64_t ping_deadline(void)
{
    return ping.target_count ? ping.next_step : INT64_MAX;
}

static void send_packet(const struct ping_packet *packet, const union endpoint *to)
{
    uint8_t bytes[PING_PACKET_BYTES];
    ping_packet_encode(packet, ping.key, bytes);
    sendto(ping.fd, bytes, sizeof bytes, 0, &to->any, sizeof *to); /* a failure shows as loss */
}

static void answer(struct ping_packet *packet, const union endpoint *from, int64_t arrived)
{
    if (!answer_budget_allows(&ping.budget, ANSWERS_PER_SECOND))
        return;
    int64_t held = clock_read(CLOCK_REALTIME) - arrived;
    packet->reply = true;
    packet->held = (uint64_t)MAX(held, 0);
    send_packet(packet, from);
}

static void note_reply(const struct ping_packet *packet, int64_t arrived)
{
    if (packet->burst != (uint64_t)ping.burst || packet->target >= ping.target_count ||
        packet->round >= PING_ROUNDS)
        return;
    struct target *target = &ping.targets[packet->target];
    int64_t sent_at = target->sent_at[packet->round];
    if (!sent_at)
        return;
    target->sent_at[packet->round] = 0;
    ping_insert(target->round_trips, target->answered++,
                arrived - sent_at - (int64_t)MIN(packet->held, INT32_MAX));
    ping.unanswered--;
}

void ping_receive(void)
{
    /* Bounded, so that a flood cannot keep the probe from the console. */
    for (int left = 256; left > 0; left--) {
        uint8_t bytes[PING_PACKET_BYTES + 1];
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
        union endpoint from = {0};
        struct iovec data = {bytes, sizeof bytes};
        struct msghdr message = {.msg_name = &from,
                                 .msg_namelen = sizeof from,
                                 .msg_iov = &data,
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        ssize_t length = recvmsg(ping.fd, &message, 0);
        if (length < 0)
            return;
        struct cmsghdr *stamp = CMSG_FIRSTHDR(&message);
        struct ping_packet packet;
        struct address sender;
        if (!stamp || stamp->cmsg_type != SCM_TIMESTAMPNS ||
            !address_from_socket(&sender, &from.any) || !subnet_contains(&ping.allowed, &sender) ||
            !ping_packet_decode(&packet, ping.key, bytes, (size_t)length))
            continue;
        struct timespec time;
        memcpy(&time, CMSG_DATA(stamp), sizeof time);
        if (packet.reply)
            note_reply(&packet, time.tv_sec * SECOND + time.tv_nsec);
        else
            answer(&packet, &from, time.tv_sec * SECOND + time.tv_nsec);
    }
}

static void report(struct probe *probe)
{
    buffer_put_uint(&probe->payload, (uint64_t)ping.target_count);
    for (int i = 0; i < ping.target_count; i++) {
        const struct target *target = &ping.targets[i];
        buffer_put_uint(&probe->payload, target->network);
        buffer_put_uint(&probe->payload, target->host);
        buffer_put_uint(&probe->payload, PING_ROUNDS);
        buffer_put_uint(&probe->payload, (uint64_t)target->answered);
        buffer_put_uint(&probe->payload,
                        (uint64_t)target->round_trips[MAX(target->answered - 1, 0) / 2]);
    }
    probe_send(probe, RECORD_PING_RESULTS);
    ping.target_count = 0;
}

void ping_advance(struct probe *probe)
{
    int64_t now = clock_now();
    if (!ping.target_count || (now < ping.next_step && ping.unanswered))
        return;
    if (ping.round == PING_ROUNDS) {
        ping_receive(); /* what arrived while we were not running is not lost */
        report(probe);
        return;
    }
    for (int i = 0; i < ping.target_count; i++) {
        struct ping_packet request = {
            .target = (uint8_t)i, .round = (uint8_t)ping.round, .burst = (uint64_t)ping.burst};
        ping.targets[i].sent_at[ping.round] = clock_read(CLOCK_REALTIME);
        send_packet(&request, &ping.targets[i].endpoint);
    }
    ping.next_step = now + (++ping.round == PING_ROUNDS ? PING_REPLY_TIMEOUT : PING_ROUND_GAP);
}
