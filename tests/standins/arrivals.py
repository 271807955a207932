"""What both MoE stand-ins do: a real all-to-all of arrival times, turned into waits."""

import time

import torch
import torch.distributed as dist

TRANSFER = 100_000  # nanoseconds


def add_waits(waits, nanoseconds_per_unit):
    size, arrival = dist.get_world_size(), torch.tensor([time.monotonic_ns()])
    arrivals = [torch.zeros_like(arrival) for _ in range(size)]
    # Through the backend itself, as the real kernels pass no c10d operator.
    dist.group.WORLD._get_backend(torch.device("cpu")).allgather([arrivals], [arrival]).wait()
    if waits is not None:
        assert (waits.dtype, waits.shape, waits.is_contiguous()) == (torch.int64, (size,), True)
        waits += (((torch.cat(arrivals) - arrival).clamp(min=0) + TRANSFER) / nanoseconds_per_unit).long()
