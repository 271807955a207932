/* A simulated all-to-all: each rank sends when its work is done, and waits for every peer. */
#pragma once

#include "analysis/engine.h"

enum fault_kind {
    FAULT_NONE,
    FAULT_LATE,
    FAULT_EARLY,
    FAULT_LATE_HOST,
    FAULT_PORT,
    FAULT_LINK,
    FAULT_HOST_PAIR,
    FAULT_KINDS
};

struct fault {
    enum fault_kind kind;
    int rank, receiver; /* a link goes from `rank` to `receiver` */
    double size;        /* in transfers between hosts, which take 1 */
};

struct simulation {
    int size, per_host;
    struct fault faults[2];
};

struct matrix simulate(const struct simulation *simulation, double scale);
/* Whether some finding names this fault exactly, with the right kind. */
bool fault_is_named(const struct findings *findings, const struct simulation *simulation,
                    const struct fault *fault);
