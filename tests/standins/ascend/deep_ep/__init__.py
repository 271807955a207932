"""Stands in for the deep_ep of sgl-kernel-npu at f425bdf."""

import torch
from arrivals import add_waits


class Buffer:
    def __init__(self, group, low_latency_mode=False):
        self.group, self.rank, self.group_size = group, group.rank(), group.size()
        self.low_latency_mode = low_latency_mode

    def dispatch(self, x, handle=None, num_tokens_per_expert=None, dispatch_wait_recv_cost_stats=None):
        local_experts = len(num_tokens_per_expert) // self.group_size
        add_waits(dispatch_wait_recv_cost_stats, 1000 / local_experts, torch.int32)

    def combine(self, x, handle, combine_send_cost_stats=None):
        add_waits(combine_send_cost_stats, 1000, torch.int32)

    def low_latency_dispatch(self, x, topk_idx):
        add_waits(None, 1000)
