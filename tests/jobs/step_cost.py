"""Prints the median microseconds of a small all_reduce, and of a DDP step that works for 50 ms."""

import statistics
import time

import torch
import torch.distributed as dist


def median_time(action, count):
    times = []
    for _ in range(count):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def step():
    time.sleep(0.05)
    model(torch.ones(8, 64)).sum().backward()


dist.init_process_group("gloo")
value, model = torch.zeros(4), torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
figures = min(median_time(lambda: dist.all_reduce(value), 500) for _ in range(7)), median_time(step, 60)
if dist.get_rank() == 0:
    print(*figures)
dist.destroy_process_group()
time.sleep(0.2)  # or gloo may free its last tensor while Python shuts down, and abort
