"""
train.py PATTERN STEPS FILE is a PyTorch job that knows nothing of ranktop. In each step the rank
that FILE names works longer. It prints its last loss.
"""

import os
import pathlib
import sys
import time

import torch
import torch.distributed as dist


def layers():
    torch.manual_seed(0)
    return torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(4)))


def learn(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.manual_seed(rank)
    while True:
        optimizer.zero_grad()
        loss = model(torch.randn(8, 64)).square().mean()
        loss.backward()
        optimizer.step()
        yield loss.item()


def ddp():
    return learn(torch.nn.parallel.DistributedDataParallel(layers(), bucket_cap_mb=0.01))


def fsdp():
    from torch.distributed.fsdp import fully_shard

    model = layers()
    for layer in model:
        fully_shard(layer)
    return learn(fully_shard(model))


def pipeline():
    """Two stages, each a group of its own."""
    stages = [dist.new_group(range(first, size, 2)) for first in (0, 1)]
    value = torch.ones(4)
    while True:
        for sender in 0, 1:
            (dist.send if rank % 2 == sender else dist.recv)(value, rank ^ 1)
        dist.all_reduce(value, group=stages[rank % 2])
        yield value.div_(size / 2).sum().item()


def compiled():
    @torch.compile(backend="aot_eager", fullgraph=True)
    def whole(value):
        dist.all_reduce(value)
        return value.sin()

    @torch.compile(backend="aot_eager")
    def broken(value):
        value = value.cos()
        dist.barrier()
        return value + 1

    while True:
        yield broken(whole(torch.ones(4))).sum().item()


if os.environ.get("BACKEND") == "hccl":
    import torch_npu  # noqa: F401
dist.init_process_group(os.environ.get("BACKEND", "gloo"))
rank, size, slow = dist.get_rank(), dist.get_world_size(), pathlib.Path(sys.argv[3])
steps = globals()[sys.argv[1]]()
for _ in range(int(sys.argv[2])):
    time.sleep(0.15 if slow.exists() and slow.read_text() == str(rank) else 0.05)
    result = next(steps)
if rank == 0:
    print(f"loss {result!r}")
dist.barrier()
dist.destroy_process_group()
time.sleep(0.2)  # or gloo may free its last tensor while Python shuts down, and abort
