/* torch.profiler's traces, one for each rank, summed up as they stream by. Times are nanoseconds.
 */
#pragma once

#include "remote/readers/input/input.h"

struct traced_group {
    char name[CHANNEL_NAME_BYTES], title[CHANNEL_NAME_BYTES];
    struct ids ranks;
};

enum { TRACE_NO_GROUP = -1, TRACE_POINT_TO_POINT = -2 };

/* Collectives in a row. Where there are very many, neighbours are merged. */
struct traced_wait {
    double start, end, inside;
    int group, count;
};

struct traced_step {
    int number;
    double start, end, device_start; /* the last is NaN without kernels */
};

struct traced_operator {
    char *name;
    uint64_t hash;
    double total;
    int count;
    bool is_kernel;
};

struct trace {
    int rank, size; /* -1 and 0 where it does not say */
    char host[64];
    struct traced_group *groups;
    struct traced_wait *waits;
    struct traced_step *steps;
    struct traced_operator *operators;
    int group_count, wait_count, step_count, operator_count;
    double first, last;
};

bool is_trace(const char *start);
void trace_read(struct input *input, struct trace *trace);
void trace_merge_waits(struct trace *trace); /* sorts them by group and time, without overlaps */
void trace_free(struct trace *trace);
