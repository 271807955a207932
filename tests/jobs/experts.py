"""experts.py LIBRARY MODE calls an MoE library's stand-in. Rank 1 is late for each dispatch."""

import importlib
import os
import sys
import time

import torch
import torch.distributed as dist

library, mode = importlib.import_module(sys.argv[1]), sys.argv[2]
dist.init_process_group("hccl")
rank, size, tokens = dist.get_rank(), dist.get_world_size(), torch.ones(4, device="npu:0")
buffer = library.Buffer(dist.group.WORLD, low_latency_mode=mode != "normal") if sys.argv[1] == "deep_ep" else None
own = torch.zeros(size, dtype=torch.int64, device="npu:0") if mode == "own" else None


def step():
    if mode == "normal":
        buffer.dispatch(tokens)
    elif buffer:
        buffer.low_latency_dispatch(tokens, tokens, 128, 8, None, own)
        buffer.low_latency_combine(x=tokens, topk_idx=tokens, topk_weights=tokens, handle=())
    else:
        library.npu_moe_distribute_dispatch_v2(tokens, tokens, "group", size, rank, 8)
        library.npu_moe_distribute_combine_v2(
            *[tokens] * 5, group_ep="group", ep_world_size=size, ep_rank_id=rank, moe_expert_num=8
        )


step()
if mode == "graph":
    graph = torch.npu.NPUGraph()
    graph.capture_begin()
    step()
    time.sleep(1)  # long enough for a reader that ignores captures to spoil it
    graph.capture_end()
    step = graph.replay
while os.getppid() > 1:
    time.sleep(0.15 if rank == 1 else 0.05)
    step()
    assert own is None or own.sum() > 0, "the job's own tensor was replaced"
