/*
 * Which ranks have connected queue pairs on which ports, from the kernel's RDMA netlink, which
 * needs no privilege. Each entry can be a query to the adapter's firmware, and a job has thousands,
 * so the list is read ever more rarely while the ranks stay the same.
 */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/devices/devices.h"
#include "probes/node/worker.h"

#define FIRST_REST (4 * SECOND)
#define LONGEST_REST (900 * SECOND)
enum { RELIABLE_CONNECTED = 2, MOST_ADAPTERS = 128 };

static struct use {
    char device[64];
    uint32_t port, pid;
    int count;
} * uses;
static int use_count;
static uint32_t adapters[MOST_ADAPTERS];
static int adapter_count;

static bool next_attribute(struct cursor *list, int *type, struct cursor *value)
{
    struct nlattr header;
    cursor_bytes(list, &header, sizeof header);
    if (list->failed || header.nla_len < sizeof header ||
        header.nla_len - sizeof header > cursor_left(list))
        return false;
    *type = header.nla_type & NLA_TYPE_MASK;
    *value = cursor_over(list->at, header.nla_len - sizeof header);
    list->at += MIN(NLA_ALIGN(header.nla_len) - sizeof header, cursor_left(list));
    return true;
}

static struct cursor attribute(struct cursor list, int wanted)
{
    struct cursor value;
    for (int type; next_attribute(&list, &type, &value);)
        if (type == wanted)
            return value;
    return cursor_over("", 0);
}

static uint32_t number_of(struct cursor list, int wanted)
{
    uint32_t number = 0; /* little-endian, so shorter ones fit too */
    struct cursor value = attribute(list, wanted);
    memcpy(&number, value.at, MIN(cursor_left(&value), sizeof number));
    return number;
}

static void note_adapter(struct cursor message)
{
    if (adapter_count < MOST_ADAPTERS)
        adapters[adapter_count++] = number_of(message, RDMA_NLDEV_ATTR_DEV_INDEX);
}

static void note_queue_pairs(struct cursor message)
{
    struct use use = {.count = 1};
    struct cursor name = attribute(message, RDMA_NLDEV_ATTR_DEV_NAME), entry,
                  table = attribute(message, RDMA_NLDEV_ATTR_RES_QP);
    memcpy(use.device, name.at, MIN(cursor_left(&name), sizeof use.device - 1));
    for (int type, at; next_attribute(&table, &type, &entry);) {
        use.port = number_of(entry, RDMA_NLDEV_ATTR_PORT_INDEX);
        use.pid = number_of(entry, RDMA_NLDEV_ATTR_RES_PID);
        if (number_of(entry, RDMA_NLDEV_ATTR_RES_TYPE) != RELIABLE_CONNECTED ||
            !pid_list_has(&board->ranks, (pid_t)use.pid))
            continue;
        for (at = 0; at < use_count && memcmp(&uses[at], &use, offsetof(struct use, count)) != 0;)
            at++;
        if (at < use_count)
            uses[at].count++;
        else
            PUSH(uses, use_count, use);
    }
}

static void dump(int fd, int command, const uint32_t *adapter, void (*note)(struct cursor))
{
    static uint32_t words[8192];
    struct {
        struct nlmsghdr header;
        struct nlattr attribute;
        uint32_t adapter;
    } request = {{.nlmsg_len = adapter ? sizeof request : sizeof request.header,
                  .nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {NLA_HDRLEN + sizeof(uint32_t), RDMA_NLDEV_ATTR_DEV_INDEX},
                 adapter ? *adapter : 0};
    if (send(fd, &request, request.header.nlmsg_len, 0) < 0)
        return;
    for (ssize_t got; (got = recv(fd, words, sizeof words, 0)) > 0;) {
        for (struct nlmsghdr *header = (struct nlmsghdr *)words; NLMSG_OK(header, got);
             header = NLMSG_NEXT(header, got)) {
            if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
                return;
            note(cursor_over(NLMSG_DATA(header), header->nlmsg_len - NLMSG_HDRLEN));
        }
    }
}

void queue_pairs_update(void)
{
    static uint64_t known;
    static int64_t next, rest;
    uint64_t ranks = pid_list_hash(&board->ranks);
    if (ranks == known && clock_now() < next)
        return;
    rest = ranks == known ? MIN(2 * rest, LONGEST_REST) : FIRST_REST;
    known = ranks;
    use_count = adapter_count = 0;
    int fd = board->ranks.count ? socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA) : -1;
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1, 0}, sizeof(struct timeval));
        dump(fd, RDMA_NLDEV_CMD_GET, NULL, note_adapter);
        for (int i = 0; i < adapter_count; i++)
            dump(fd, RDMA_NLDEV_CMD_RES_QP_GET, &adapters[i], note_queue_pairs);
        close(fd);
    }
    next = clock_now() + rest;
}

void queue_pairs_add_holders(struct sample *port, const char *name)
{
    size_t length = strcspn(name, ":");
    for (const struct use *use = uses; use && use < uses + use_count; use++)
        if (strlen(use->device) == length && strncmp(use->device, name, length) == 0 &&
            use->port == strtoul(name + length + 1, NULL, 10))
            sample_hold(port, (int)use->pid, use->count);
    port->has_holders = true;
}
