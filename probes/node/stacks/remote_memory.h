/* Reads another process's memory, which may change or go at any moment, without stopping it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "probes/common/basics.h"

struct remote {
    pid_t pid;
    int fd; /* of a file whose offsets are the addresses; -1 to use process_vm_readv */
};

/* Each sets errno where it fails. */
bool remote_open(struct remote *remote, pid_t pid);
bool remote_read(const struct remote *remote, uint64_t address, void *out, size_t length);
uint64_t remote_word(const struct remote *remote, uint64_t address); /* 0 where it fails */
void remote_close(struct remote *remote);

enum { MOST_PAGES = 96 };

/* The pages that a thread's recent stacks lay in, by address. */
struct page_set {
    int count;
    uint64_t addresses[MOST_PAGES];
    uint8_t ages[MOST_PAGES]; /* copies since it was last used */
};

/*
 * One call copies all the pages, so that a stack is seen as it was at one moment: read frame by
 * frame, a busy thread gives stacks that never were. One copy exists at a time.
 */
void pages_copy(const struct remote *remote, struct page_set *pages);
/* Up to 8 aligned bytes. What the copy lacks is fetched now, and is part of the next one. */
bool pages_read(uint64_t address, void *out, size_t length);
bool pages_were_enough(void);
