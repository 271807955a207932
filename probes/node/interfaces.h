/* This host's own addresses. */
#pragma once

#include "probes/common/address.h"
#include "probes/common/record.h"

struct interface_address {
    struct address address;
    int prefix;
    bool login; /* the SSH connection arrived on it */
    char name[16];
};

/* Lists the routable addresses inside `allowed` of the interfaces that are up. */
int interfaces_list(struct interface_address out[HOST_ADDRESSES], const struct subnet *allowed);
/* Whether any interface, up or down, had this address when they were last listed. */
bool interfaces_have(const struct address *address);
int interface_mtu(const char *name); /* 0 where unknown */
