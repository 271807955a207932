/*
 * The probe's side of the ping mesh. The console names a few targets each second. The probe
 * sends each a short burst, reports what came back, and answers other probes' bursts.
 */
#pragma once

#include "probes/node/probe.h"

void ping_configure(struct probe *probe, struct cursor *settings); /* opens the port, if asked */
void ping_start(struct probe *probe, struct cursor *targets);
int ping_socket(void);       /* -1 where there is none */
int64_t ping_deadline(void); /* when ping_advance next has work */
void ping_receive(void);
void ping_advance(struct probe *probe);
