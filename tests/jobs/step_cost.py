"""
Prints what a small all_reduce and a DDP step that works for 50 ms take, in microseconds of wall and
of CPU time: with no kernel in front of the operator, with one that only passes the call on, and
with the hook's. They take turns within one job, since separate runs differ by more than the hook costs.
"""

import statistics
import time

import torch
import torch.distributed as dist
from ranktop import _c10d, _kernels

LOWER, MEDIAN = 0, 1
OPERATOR = torch.ops.c10d.allreduce_.default
redispatch, ON_HOST = _kernels.redispatch_of(OPERATOR), torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
KERNELS = None, lambda _, *args: redispatch(ON_HOST, *args), _c10d._Operator("allreduce_", OPERATOR).kernel()


def use(kernel):
    while _kernels._libraries:
        _kernels._libraries.pop()._destroy()
    if kernel:
        _kernels.put_in_front("c10d", "allreduce_", kernel)


def time_of(action):
    began = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - began[0], time.process_time() - began[1]


def quartiles(action, rounds, count, which):
    times = [[] for _ in KERNELS]
    for _ in range(rounds):
        for own, kernel in zip(times, KERNELS):
            use(kernel)
            action()
            own += [time_of(action) for _ in range(count)]
    return [statistics.quantiles(column)[which] * 1e6 for own in times for column in zip(*own)]


def step():
    time.sleep(0.05)
    model(torch.ones(8, 64)).sum().backward()


dist.init_process_group("gloo")
value, model = torch.zeros(4), torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
# With any kernel, up to half of the steps spin for some milliseconds more, and a median falls on either side.
figures = quartiles(lambda: dist.all_reduce(value), 30, 100, MEDIAN) + quartiles(step, 80, 5, LOWER)
if dist.get_rank() == 0:
    print(*figures)
dist.destroy_process_group()
time.sleep(0.2)  # or gloo may free its last tensor while Python shuts down, and abort
