/* The dynamic symbols of a loaded ELF object. No file is needed, so it may be deleted or in a pod.
 */
#pragma once

#include "probes/node/stacks/remote_memory.h"

struct symbols {
    const struct remote *remote;
    uint64_t bias, hash_table, symbols, strings;
};

/* `start` is where its ELF header is mapped. */
bool symbols_open(struct symbols *symbols, const struct remote *remote, uint64_t start);
uint64_t symbols_find(const struct symbols *symbols, const char *name); /* its address, or 0 */
