"""
layouts.py LAYOUT CONTROL is a PyTorch job on gloo that knows nothing of ranktop. Its collectives are real, and its
device's time is a sleep. CONTROL is read in each step, and is as for transformer.py.
"""

import json
import pathlib
import random
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh

STEP, WIDTH = 0.24, 8
layout, control = sys.argv[1], pathlib.Path(sys.argv[2])
order, pace = {}, 1.0


def planted(name):
    return order["size"] if order.get("fault") == name and rank in order["ranks"] else 0


def occupy_device(share):
    time.sleep(STEP * share * pace * random.uniform(0.97, 1.03))


class Layer(nn.Module):
    def __init__(self, share, experts=None):
        super().__init__()
        self.inner, self.outer = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.share, self.experts = share, experts

    def forward(self, value):
        if self.experts:
            dist.all_to_all_single(torch.empty(size), torch.ones(size), group=self.experts)
        occupy_device(self.share)
        return self.outer(self.inner(value))


def layers(experts=None):
    return nn.Sequential(Layer(0.5, experts), Layer(0.5, experts))


def learner(model):
    return lambda batch: model(batch).sum().backward()


def ddp():
    return learner(nn.parallel.DistributedDataParallel(layers()))


def fsdp(model=None, **where):
    from torch.distributed.fsdp import fully_shard

    return learner(fully_shard(model or layers(), **where or {"mesh": init_device_mesh("cpu", (size,))}))


def tensor():
    from torch.distributed.tensor import parallel

    mesh, model = init_device_mesh("cpu", (size // 2, 2), mesh_dim_names=("data", "tensor")), layers()
    for layer in model:
        plan = {"inner": parallel.ColwiseParallel(), "outer": parallel.RowwiseParallel()}
        parallel.parallelize_module(layer, mesh["tensor"], plan)
    return fsdp(model, mesh=mesh["data"])


def experts():
    mesh = init_device_mesh("cpu", (2, size // 2), mesh_dim_names=("data", "experts"))
    return learner(nn.parallel.DistributedDataParallel(layers(mesh["experts"].get_group())))


def pipeline():
    """Each stage is two neighbours."""
    from torch.distributed import pipelining

    mesh = init_device_mesh("cpu", (size // 2, 2), mesh_dim_names=("stages", "data"))
    layer, index, last = Layer(0.125), rank // 2, size // 2 - 1
    stage = pipelining.PipelineStage(layer, index, last + 1, torch.device("cpu"), group=mesh["stages"].get_group())
    schedule = pipelining.ScheduleGPipe(stage, 8, loss_fn=nn.functional.mse_loss)

    def step(batch):
        schedule.step(*([batch] if index == 0 else []), target=batch if index == last else None)
        dist.all_reduce(layer.inner.weight.grad, group=mesh["data"].get_group())

    return step


def queued():
    """As with a GPU, the host waits in a method that has no frame."""

    def step(batch):
        occupy_device(1)
        dist.group.WORLD.allreduce([batch]).wait()

    return step


def read_samples(seconds):
    time.sleep(seconds)


def upload_logs(seconds):
    time.sleep(seconds)


def await_lock():
    while json.loads(control.read_text()).get("fault") == "hang":
        time.sleep(2)


def main():
    global order, pace
    train, saved = globals()[layout](), None
    for step in range(10**7):
        order = json.loads(control.read_text())
        pace = 1 + planted("compute") + planted("uneven") * random.uniform(-1, 1)
        if planted("input"):
            read_samples(STEP * planted("input"))
        if planted("stall") and step % 8 == 0:
            upload_logs(8 * STEP * planted("stall"))
        if planted("pause") and saved != order and time.time() > control.stat().st_mtime + 7:
            saved = order
            upload_logs(planted("pause"))
        if planted("hang"):
            await_lock()
        train(torch.randn(8, WIDTH))
        if step == 3:
            pathlib.Path(f"{control}.started").touch()


torch.set_num_threads(1)
dist.init_process_group("gloo")
rank, size = dist.get_rank(), dist.get_world_size()
main()
