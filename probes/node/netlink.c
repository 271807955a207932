#include "probes/node/netlink.h"

#include <sys/socket.h>
#include <sys/time.h>

int netlink_open(int protocol)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1, 0}, sizeof(struct timeval));
    return fd;
}

bool netlink_ask(int fd, const struct nlmsghdr *request, void (*note)(struct cursor message))
{
    static uint32_t words[8192];
    if (send(fd, request, request->nlmsg_len, 0) < 0)
        return false;
    for (ssize_t got; (got = recv(fd, words, sizeof words, 0)) > 0;) {
        for (struct nlmsghdr *header = (struct nlmsghdr *)words; NLMSG_OK(header, got);
             header = NLMSG_NEXT(header, got)) {
            if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
                return header->nlmsg_type == NLMSG_DONE;
            note(cursor_over(NLMSG_DATA(header), header->nlmsg_len - NLMSG_HDRLEN));
        }
        if (!(request->nlmsg_flags & NLM_F_DUMP))
            return true;
    }
    return false;
}

bool netlink_next_attribute(struct cursor *list, int *type, struct cursor *value)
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

struct cursor netlink_attribute(struct cursor list, int type)
{
    struct cursor value;
    for (int own; netlink_next_attribute(&list, &own, &value);)
        if (own == type)
            return value;
    return cursor_over("", 0);
}
