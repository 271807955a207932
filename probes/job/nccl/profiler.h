/* The parts of NCCL's profiler interface, versions 4 and 5, that the plugin uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    EVENT_COLLECTIVE = 2,
    EVENT_PAIRWISE = 4,
    EVENT_TRANSFER = 8,
    EVENT_STEP = 16,
    EVENT_KERNEL = 64,
    EVENT_GROUP_CALL = 256, /* version 5 */
    EVENT_COLLECTIVE_CALL = 512
};
enum { STATE_AWAITS_DATA = 10, STATE_HAS_DATA = 11, STATE_KERNEL_STOP = 22 };

struct event {
    union {
        uint8_t type_v4;
        uint64_t type_v5;
    };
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
            const char *function;
            size_t count;
            const char *datatype;
            int root;
        } call;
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
    union {
        int (*init_v4)(void **context, int *mask, const char *name, uint64_t hash, int nodes,
                       int size, int rank, void *logger);
        int (*init_v5)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                       int size, int rank, void *logger);
    };
    int (*start_event)(void *context, void **handle, const struct event *event);
    int (*stop_event)(void *handle);
    int (*record_state)(void *handle, int state, const uint64_t *argument);
    int (*finalize)(void *context);
};
