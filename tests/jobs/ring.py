"""ring.py FILE all-reduces a megabyte in each step. The rank that FILE names works longer."""

import pathlib
import sys
import time

import torch
import torch.distributed as dist


def work(seconds):
    time.sleep(seconds)


torch.set_num_threads(1)
dist.init_process_group("gloo")
gradients = torch.zeros(1 << 18)
print("ready", flush=True)
while True:
    work(0.4 if pathlib.Path(sys.argv[1]).read_text() == str(dist.get_rank()) else 0.2)
    dist.all_reduce(gradients)
