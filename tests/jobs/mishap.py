"""mishap.py WHAT RANK [FOLDER] is a PyTorch job to which something happens, and that traces itself into FOLDER."""

import contextlib
import datetime
import os
import resource
import signal
import sys
import time

import torch
import torch.distributed as dist

what, victim, folder = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
if "SLURM_PROCID" in os.environ:
    os.environ.setdefault("RANK", os.environ["SLURM_PROCID"])
    os.environ.setdefault("WORLD_SIZE", os.environ["SLURM_NTASKS"])
dist.init_process_group("gloo")
rank = dist.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))


def load_batch():
    if what == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif what == "crashes":
        os.kill(os.getpid(), signal.SIGSEGV)
    elif what == "starves":
        resource.setrlimit(resource.RLIMIT_AS, (1 << 36, 1 << 36))
        torch.empty(1 << 37)
    elif what == "raises":
        {}["label"]
    elif what == "exits":
        sys.exit(7)
    elif what == "hangs":
        time.sleep(999)
    elif what == "slows":
        with torch.profiler.record_function("decode"):
            time.sleep(0.1)


def traced():
    schedule = torch.profiler.schedule(wait=19, warmup=1, active=10, repeat=1)
    handler = torch.profiler.tensorboard_trace_handler(folder[0], use_gzip=bool(rank % 2))
    return torch.profiler.profile(schedule=schedule, on_trace_ready=handler)


print(f"rank {rank}: timeout=1800 on_error=raise, error rate 0.02", flush=True)
with traced() if folder else contextlib.nullcontext() as profiler:
    for step in range(1, 31):
        began = time.monotonic()
        if step == 15 and what == "hangs":
            dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=3))
        if step >= 20 and rank == victim:
            load_batch()
        time.sleep(0.05)
        model(torch.ones(8)).sum().backward()
        if profiler:
            profiler.step()
        if rank == 0:
            print(f"step {step} took {time.monotonic() - began:.4f} s", flush=True)
dist.destroy_process_group()
