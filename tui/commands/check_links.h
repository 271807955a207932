#pragma once

#include "tui/commands/monitor.h"

/* Loads the links of hosts that have been inspected. Complains and gives false where it must not.
 */
bool check_links(struct monitor *monitor, const struct options *options);
