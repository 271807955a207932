"""Stands in for DeepEP. Parameters are in the order of deep_ep/buffers/legacy.py at dd758ca."""

import torch_npu
from arrivals import add_waits

NANOSECONDS_PER_CYCLE = 0.5


class Buffer:
    def __init__(self, group, num_nvl_bytes=0, num_rdma_bytes=0, low_latency_mode=False):
        self.group, self.rank, self.group_size = group, group.rank(), group.size()
        self.low_latency_mode = low_latency_mode

    def dispatch(self, x, handle=None):
        add_waits(None, NANOSECONDS_PER_CYCLE)

    def combine(self, x, handle):
        add_waits(None, NANOSECONDS_PER_CYCLE)

    def low_latency_dispatch(
        self,
        x,
        topk_idx,
        num_max_dispatch_tokens_per_rank,
        num_experts,
        cumulative_local_expert_recv_stats=None,
        dispatch_wait_recv_cost_stats=None,
        use_fp8=True,
    ):
        add_waits(dispatch_wait_recv_cost_stats, NANOSECONDS_PER_CYCLE)

    def low_latency_combine(
        self,
        x,
        topk_idx,
        topk_weights,
        handle,
        use_logfmt=False,
        zero_copy=False,
        async_finish=False,
        return_recv_hook=False,
        out=None,
        combine_wait_recv_cost_stats=None,
    ):
        add_waits(combine_wait_recv_cost_stats, NANOSECONDS_PER_CYCLE)


class HybridEPBuffer:
    """Of the branch hybrid-ep at 94a9f8f. Its kernels run on the job's stream."""

    def __init__(self, group):
        self.group = group

    def dispatch_with_permute(self, *, hidden):
        torch_npu.npu.groups[0].run(hidden.device.index, [("collective", False)])
