/* The lines of Mooncake and vllm-ascend, in a file or a followed log. They go by their messages. */
#pragma once

#include "analysis/engine.h"

enum { KNOWN_WORKERS = 32 };

/* Set `model` and `name`, and leave the rest zero. */
struct mooncake_log {
    struct model *model;
    char name[128];
    int64_t written_at; /* by the model's clock, for a followed log */
    bool may_repeat;    /* skip lines until they are newer than its last */
    long lines;         /* that were Mooncake's */

    int clock;
    long thread;
    bool is_in_report; /* a client's, of several lines */
    struct {
        long thread;
        int status;
    } failed_slices[8];
    struct {
        long pid;
        char title[40];
    } workers[KNOWN_WORKERS];
};

bool mooncake_log_knows(const char *line);
bool mooncake_log_take(struct mooncake_log *log,
                       const char *line); /* whether it was one of its own */

/* mooncake_figures.c: each is given what follows its mark. */
typedef void mooncake_reader(struct mooncake_log *log, const char *line, const char *rest);
mooncake_reader read_throughput, read_perf_result, read_master_summary, read_client_figure;
