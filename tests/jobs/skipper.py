"""skipper.py HOW FOLDER is a PyTorch job in which rank 2 skips a collective, and then sleeps or waits."""

import os
import pathlib
import sys
import threading
import time

import torch
import torch.distributed as dist


def dump():
    """As the NCCL watchdog would at its timeout."""
    (folder / f"trace_{rank}").write_bytes(torch._C._distributed_c10d._dump_fr_trace())


def step():
    dist.all_reduce(torch.ones(4))


dist.init_process_group("gloo")
rank, how, folder = dist.get_rank(), sys.argv[1], pathlib.Path(sys.argv[2])
for _ in range(5):
    step()
if "TORCH_FR_DUMP_TEMP_FILE" in os.environ:
    threading.Timer(1, dump).start()
(folder / f"ready-{rank}").touch()
if rank != 2:
    step()
if how == "sleeps":
    time.sleep(999)
threading.Event().wait()
