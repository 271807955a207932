/* The ports and the class of traffic that the ranks' NCCL variables choose. */
#pragma once

#include "probes/common/buffer.h"

struct choices {
    struct buffer adapters; /* each rank's NCCL_IB_HCA, and a NUL after each */
    int gid_index;          /* -1 where it is not given */
    int traffic_class, service_level;
};

const struct choices *choices_of_ranks(void); /* read again only when the ranks have changed */
/* Whether some rank may use the port, or none has a list. */
bool choices_allow(const struct choices *choices, const char *device, int port);
