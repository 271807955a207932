/*
 * Which ranks have connected queue pairs on which ports, from the kernel's RDMA netlink, which
 * needs no privilege. Each entry can be a query to the adapter's firmware, and a job has thousands,
 * so the list is read ever more rarely while the ranks stay the same.
 */
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/devices/devices.h"
#include "probes/node/netlink.h"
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
static bool is_read;

static uint32_t number_of(struct cursor list, int wanted)
{
    uint32_t number = 0; /* little-endian, so shorter ones fit too */
    struct cursor value = netlink_attribute(list, wanted);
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
    struct cursor name = netlink_attribute(message, RDMA_NLDEV_ATTR_DEV_NAME), entry,
                  table = netlink_attribute(message, RDMA_NLDEV_ATTR_RES_QP);
    memcpy(use.device, name.at, MIN(cursor_left(&name), sizeof use.device - 1));
    for (int type, at; netlink_next_attribute(&table, &type, &entry);) {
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

static bool dump(int fd, int command, const uint32_t *adapter, void (*note)(struct cursor))
{
    struct {
        struct nlmsghdr header;
        struct nlattr attribute;
        uint32_t adapter;
    } request = {{.nlmsg_len = adapter ? sizeof request : sizeof request.header,
                  .nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {NLA_HDRLEN + sizeof(uint32_t), RDMA_NLDEV_ATTR_DEV_INDEX},
                 adapter ? *adapter : 0};
    return netlink_ask(fd, &request.header, note);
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
    int fd = board->ranks.count ? netlink_open(NETLINK_RDMA) : -1;
    is_read = fd >= 0 && dump(fd, RDMA_NLDEV_CMD_GET, NULL, note_adapter);
    for (int i = 0; is_read && i < adapter_count; i++)
        is_read = dump(fd, RDMA_NLDEV_CMD_RES_QP_GET, &adapters[i], note_queue_pairs);
    if (fd >= 0)
        close(fd);
    next = clock_now() + rest;
}

void queue_pairs_add_holders(struct sample *port, const char *name)
{
    size_t length = strcspn(name, ":");
    for (const struct use *use = uses; use && use < uses + use_count; use++)
        if (strlen(use->device) == length && strncmp(use->device, name, length) == 0 &&
            use->port == strtoul(name + length + 1, NULL, 10))
            sample_hold(port, (int)use->pid, use->count);
    port->has_holders |= is_read;
}
