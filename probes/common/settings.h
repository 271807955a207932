/* The only variables of a process, beyond its launcher's, whose values may leave a node. */
#pragma once

#include <stdbool.h>

/* Each takes a name, alone or with "=value" after it. */
bool setting_is_collective(const char *name); /* HCCL's or NCCL's */
bool setting_is_mooncakes(const char *name);
bool setting_chooses_network(const char *name);
bool setting_asks_for_vnpus(const char *name);
bool setting_may_be_sent(const char *name);
