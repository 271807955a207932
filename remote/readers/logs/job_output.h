/* The lines of Megatron, of PyTorch's NCCL watchdog and of HCCL's timeouts, in any job's output. */
#pragma once

#include "analysis/engine.h"

/* Set `log`, or for a followed log `model`, and leave the rest zero. */
struct job_output {
    struct job_log *log;
    struct model *model;
    long lines;     /* that it knew */
    int named_rank; /* 1 more than the rank that torch_npu's last error named */
};

bool job_output_knows(const char *line);
void job_output_take(struct job_output *log, const char *line);
