/* Follows log files by name, as tail -F does, without knowing what is in them. */
#pragma once

#include "probes/node/probe.h"

void logs_follow(struct cursor *request);

extern const struct collector log_collector;
