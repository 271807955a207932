/* The probe's side of the rdma channel: like ping, but between RDMA ports and in a worker. */
#pragma once

#include "probes/node/worker.h"

extern struct worker echo_worker; /* it is passed each RECORD_RDMA_TARGETS */

void echo_configure(struct cursor *settings);
