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
    return torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(4))).to(device)


def learn(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.manual_seed(rank)
    while True:
        optimizer.zero_grad()
        loss = model(torch.randn(8, 64).to(device)).square().mean()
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
    value = torch.ones(4).to(device)
    while True:
        for sender in 0, 1:
            (dist.send if rank % 2 == sender else dist.recv)(value, rank ^ 1)
        dist.all_reduce(value, group=stages[rank % 2])
        yield value.div_(size / 2).sum().item()


def stages():
    """One rank a stage, through functional operators, with no collective at all."""
    operators, value, name = torch.ops._c10d_functional, torch.ones(4).to(device), dist.group.WORLD.group_name
    while True:
        for direction in 1, -1:
            for operator, peer in (operators.irecv, rank - direction), (operators.isend, rank + direction):
                if 0 <= peer < size:
                    # A copy, as Gloo hangs on a second wait for a send, which stays tied to its tensor.
                    value = value.clone()
                    operators.wait_tensor(operator(value, peer, 0, name))
        yield value.sum().item()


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

    normed = torch.nn.parallel.DistributedDataParallel(torch.nn.BatchNorm1d(2))
    normed = torch.compile(normed, backend="aot_eager")
    while True:
        yield normed(broken(whole(torch.ones(4))).view(2, 2)).sum().item() + normed.module.running_mean.sum().item()


device = "npu:1" if "STANDIN_DEVICE" in os.environ else "cpu"
if device != "cpu":
    import torch_npu  # noqa: F401
dist.init_process_group("gloo" if device == "cpu" else "hccl")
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
