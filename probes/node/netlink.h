/* Questions to the kernel over netlink. */
#pragma once

#include <linux/netlink.h>

#include "probes/common/buffer.h"

int netlink_open(int protocol); /* -1 where the kernel lacks it */
/* Gives each message of the answer to `note`. Returns false for an error. */
bool netlink_ask(int fd, const struct nlmsghdr *request, void (*note)(struct cursor message));
bool netlink_next_attribute(struct cursor *list, int *type, struct cursor *value);
struct cursor netlink_attribute(struct cursor list, int type); /* empty where it is absent */
