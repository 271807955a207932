"""What the MoE stand-ins do: all ranks meet, passing no c10d operator, and add up their waits."""

import time

import torch
import torch.distributed as dist


def add_waits(waits, nanoseconds_per_unit, dtype=torch.int64, wraps=False):
    from torch_npu import streams

    size, own = dist.get_world_size(), time.monotonic_ns()
    if streams.peers_lateness is None:
        meeting = streams.Meeting("experts", dist.get_rank(), size)
        while not all(arrivals := meeting.attend(own)):
            time.sleep(0.002)
    else:
        arrivals = [own + streams.peers_lateness] * size
    if waits is not None:
        assert (waits.dtype, waits.shape, waits.is_contiguous(), waits.is_cpu) == (dtype, (size,), True, False)
        added = torch.tensor([max(arrival - own, 0) + streams.TRANSFER for arrival in arrivals]) / nanoseconds_per_unit
        waits += added.long().to(dtype).to(waits.device)
        if wraps:
            waits %= 2**32
