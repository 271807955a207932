/*
 * The kernel's figures for the ranks' TCP connections to other hosts, from sock_diag. Listing all
 * sockets takes milliseconds, so between costly rounds only those in use are asked for. Listing the
 * ranks' descriptors takes more, and is done only when a socket that has no known owner is in use.
 * No address leaves the node: both ends of a connection report the same hash of it.
 */
#include <dirent.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/address.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/netlink.h"
#include "probes/node/processes/processes.h"
#include "probes/node/worker.h"

#define LEAST_SPAN (800 * MILLISECOND)
#define IDLE_AFTER (120 * SECOND) /* longer than a step */
#define OWNER_SEARCH_PERIOD (60 * SECOND)
enum { ESTABLISHED = 1, FOREIGN = -1, MOST_SOCKETS = 1 << 14, MOST_ASKED_SINGLY = 128 };
enum { FEWEST_SEGMENTS = 4 }; /* heartbeats are no traffic */

struct connection {
    uint32_t inode;
    pid_t owner; /* 0 until it is looked for */
    uint8_t family;
    struct inet_diag_sockid id;
    int64_t read_at, used_at;
    struct totals {
        uint64_t busy, bytes;
        uint32_t sent, received, retransmits;
    } totals;
};

static struct {
    struct connection *items; /* by inode, up to `sorted` */
    int count, sorted, reported;
    int64_t now;
    struct buffer *payload;
} known;

static int by_inode(const void *left, const void *right)
{
    const struct connection *a = left, *b = right;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static struct connection *find(uint32_t inode)
{
    return known.sorted ? bsearch(&(struct connection){.inode = inode}, known.items,
                                  (size_t)known.sorted, sizeof *known.items, by_inode)
                        : NULL;
}

static struct address address_of(int family, const uint32_t words[4])
{
    struct address address = {{[10] = 0xff, 0xff}};
    if (family == AF_INET)
        memcpy(address.bytes + 12, words, 4);
    else
        memcpy(address.bytes, words, sizeof address.bytes);
    return address;
}

static uint64_t hash_end(int family, const uint32_t words[4], uint16_t port)
{
    struct address address = address_of(family, words);
    return hash_number(hash_bytes(HASH_START, &address, sizeof address), port);
}

static uint64_t hash_ends(uint64_t a, uint64_t b)
{
    return hash_number(hash_number(HASH_START, MIN(a, b)), MAX(a, b));
}

static void put(const struct connection *own, const struct tcp_info *info, const struct totals *now)
{
    const struct inet_diag_sockid *id = &own->id;
    const struct totals *before = &own->totals;
    uint64_t figures[] = {
        (uint64_t)own->owner,
        hash_ends(hash_end(own->family, id->idiag_src, id->idiag_sport),
                  hash_end(own->family, id->idiag_dst, id->idiag_dport)),
        hash_ends(hash_end(own->family, id->idiag_src, 0),
                  hash_end(own->family, id->idiag_dst, 0)) >>
            40,
        (uint64_t)(known.now - own->read_at),
        (now->busy - MIN(before->busy, now->busy)) * MICROSECOND,
        now->bytes - before->bytes,
        now->sent - before->sent,
        (uint64_t)MAX((int32_t)(now->retransmits - before->retransmits), 0),
        info->tcpi_retransmits,
        (uint64_t)info->tcpi_rtt * MICROSECOND,
        (uint64_t)info->tcpi_rttvar * MICROSECOND,
        info->tcpi_min_rtt == UINT32_MAX ? 0 : (uint64_t)info->tcpi_min_rtt * MICROSECOND};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_put_uint(known.payload, figures[i]);
    known.reported++;
}

static bool is_in_use(const struct connection *own)
{
    return own->owner > 0 && own->used_at && known.now - own->used_at < IDLE_AFTER;
}

static void note_socket(struct cursor message)
{
    struct inet_diag_msg header;
    struct tcp_info info = {0};
    cursor_bytes(&message, &header, sizeof header);
    struct cursor figures = netlink_attribute(message, INET_DIAG_INFO);
    struct address local = address_of(header.idiag_family, header.id.idiag_src),
                   peer = address_of(header.idiag_family, header.id.idiag_dst);
    if (cursor_left(&figures) < offsetof(struct tcp_info, tcpi_sndbuf_limited) || /* before 4.10 */
        !address_is_routable(&peer) || address_equal(&local, &peer))
        return;
    memcpy(&info, figures.at, MIN(cursor_left(&figures), sizeof info));
    /* A full window is the receiver's doing, and a duplicate was not lost. */
    struct totals totals = {info.tcpi_busy_time - info.tcpi_rwnd_limited, info.tcpi_bytes_acked,
                            info.tcpi_data_segs_out, info.tcpi_data_segs_in,
                            info.tcpi_total_retrans - info.tcpi_dsack_dups};
    struct connection *own = find(header.idiag_inode);
    if (!own && known.count < MOST_SOCKETS)
        PUSH(known.items, known.count,
             (struct connection){header.idiag_inode, 0, header.idiag_family, header.id, known.now,
                                 totals.sent + totals.received >= FEWEST_SEGMENTS ? known.now : 0,
                                 totals});
    if (!own)
        return;
    bool is_used = totals.sent - own->totals.sent + totals.received - own->totals.received >=
                       FEWEST_SEGMENTS ||
                   info.tcpi_retransmits;
    /* The far end of a cut link is silent, and is reported all the same, to say whose it is. */
    own->used_at = is_used ? known.now : own->used_at;
    if (is_in_use(own) && known.reported < HOST_CONNECTIONS)
        put(own, &info, &totals);
    own->totals = totals;
    own->read_at = known.now;
}

static void ask(int fd, int family, const struct inet_diag_sockid *id)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | (id ? 0 : NLM_F_DUMP)},
        {(uint8_t)family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
         .idiag_states = 1 << ESTABLISHED}};
    if (id)
        request.body.id = *id;
    netlink_ask(fd, &request.header, note_socket);
}

static void list_all(int fd)
{
    ask(fd, AF_INET, NULL);
    ask(fd, AF_INET6, NULL);
    int kept = 0;
    for (int i = 0; i < known.count; i++)
        if (known.items[i].read_at == known.now)
            known.items[kept++] = known.items[i];
    if ((known.count = known.sorted = kept))
        qsort(known.items, (size_t)kept, sizeof *known.items, by_inode);
}

static void claim_sockets(pid_t pid)
{
    char path[64], target[64];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        target[MAX(length, 0)] = '\0';
        struct connection *own = strncmp(target, "socket:[", 8) == 0
                                     ? find((uint32_t)strtoul(target + 8, NULL, 10))
                                     : NULL;
        if (own)
            own->owner = pid;
    }
    if (folder)
        closedir(folder);
}

/* Storage clients open sockets all the time, so the searches grow rarer. */
static void find_owners(void)
{
    static uint64_t ranks;
    static int64_t next, rest;
    bool has_new_ranks = ranks != pid_list_hash(&board->ranks), is_needed = false;
    for (int i = 0; i < known.count; i++) {
        known.items[i].owner = has_new_ranks ? 0 : known.items[i].owner;
        is_needed |= !known.items[i].owner && known.items[i].used_at;
    }
    ranks = pid_list_hash(&board->ranks);
    if (has_new_ranks)
        next = rest = 0;
    if (!is_needed || known.now < next)
        return;
    for (int i = 0; i < known.count; i++)
        known.items[i].owner = known.items[i].owner ? known.items[i].owner : FOREIGN;
    for (int i = 0; i < board->ranks.count; i++)
        claim_sockets(board->ranks.pids[i]);
    next = known.now + (rest = MIN(2 * rest + SECOND, OWNER_SEARCH_PERIOD));
}

void connections_report(struct probe *probe, bool costly_too)
{
    static bool owes_list;
    static int reported_before;
    owes_list |= costly_too;
    if (!board->ranks.count || clock_now() - known.now < LEAST_SPAN)
        return;
    known.now = clock_now();
    known.payload = &probe->payload;
    known.reported = 0;
    int in_use = 0;
    for (int i = 0; i < known.count; i++)
        in_use += is_in_use(&known.items[i]);
    int fd = owes_list || in_use ? netlink_open(NETLINK_SOCK_DIAG) : -1;
    if (fd < 0)
        return;
    if (owes_list || in_use > MOST_ASKED_SINGLY) {
        list_all(fd);
        find_owners();
    } else {
        for (int i = 0; i < known.sorted; i++)
            if (is_in_use(&known.items[i]))
                ask(fd, known.items[i].family, &known.items[i].id);
    }
    close(fd);
    owes_list = false;
    if (known.reported || reported_before)
        probe_send(probe, RECORD_CONNECTIONS);
    reported_before = known.reported;
}
