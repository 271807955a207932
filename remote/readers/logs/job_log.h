/* The lines of Megatron, of PyTorch's NCCL watchdog and of HCCL's timeouts, in any job's output. */
#pragma once

#include "analysis/model/model.h"

/* Set `clues`, and leave the rest zero. */
struct job_log {
    struct clues *clues;
    long lines;     /* that it knew */
    int named_rank; /* 1 more than the rank that torch_npu's last error named */
};

bool job_log_knows(const char *line);
void job_log_take(struct job_log *log, const char *line);
