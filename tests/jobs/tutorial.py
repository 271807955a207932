"""The tutorial's job. A sleep stands for the accelerator, and a file brings on each fault."""

import os
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()


def decode_images():
    time.sleep(0.1 if rank == 2 and os.path.exists("slow") else 0.01)
    return torch.ones(2, 8)


def wait_for_lock():
    while rank == 1 and os.path.exists("hang"):
        time.sleep(0.2)


def load_batch():
    wait_for_lock()
    if rank == 3 and os.path.exists("fail"):
        raise ValueError("shard 17 is truncated")
    return decode_images()


class Net(torch.nn.Linear):
    def forward(self, batch):
        time.sleep(0.2)
        return super().forward(batch)


def train():
    model = torch.nn.parallel.DistributedDataParallel(Net(8, 8))
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    for step in range(10**6):
        model(load_batch()).sum().backward()
        optimizer.step()
        if rank == 0 and step == 3:
            print("training", flush=True)


train()
