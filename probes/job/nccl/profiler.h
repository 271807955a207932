/* The parts of NCCL's profiler interface, version 4, that the plugin uses. No package has them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    EVENT_COLLECTIVE = 2,
    EVENT_PAIRWISE = 4,
    EVENT_TRANSFER = 8,
    EVENT_STEP = 16,
    EVENT_KERNEL = 64
};
enum { STATE_AWAITS_DATA = 10, STATE_HAS_DATA = 11, STATE_KERNEL_STOP = 22 };

struct event {
    uint8_t type;
    void *parent;
    int rank;
    union {
        struct {
            uint64_t sequence;
            const char *function;
            const void *sent, *received;
            size_t count;
            int root;
            const char *datatype;
            uint8_t channel_count;
        } collective;
        struct {
            pid_t pid;
            uint8_t channel;
            int peer, steps, chunk, is_send;
        } transfer;
        struct {
            uint8_t channel;
            uint64_t started; /* nanoseconds on the GPU's clock */
        } kernel;
    };
};

struct profiler {
    const char *name;
    int (*init)(void **context, int *mask, const char *name, uint64_t hash, int nodes, int size,
                int rank, void *logger);
    int (*start_event)(void *context, void **handle, const struct event *event);
    int (*stop_event)(void *handle);
    int (*record_state)(void *handle, int state, const uint64_t *argument);
    int (*finalize)(void *context);
};
