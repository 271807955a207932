"""A DDP job to which things happen: living.py [NAME=VALUE...]. A sleep stands for the accelerator.

It reads the file `event` in its folder before each step, and rank 0 keeps the truth in `steps`.
"""

import os
import pathlib
import signal
import sys
import time

import torch
import torch.distributed as dist

settings = {"steps": 10**6, "compute": 0.1, "load": 0.0, "megabytes": 0.0, "accumulate": 1, "plan": "", "late": 0.05}
settings.update({name: type(settings[name])(value) for name, value in (word.split("=") for word in sys.argv[1:])})
attempt = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))
store = dist.FileStore(f"store-{os.environ['TORCHELASTIC_RUN_ID']}-{attempt}", int(os.environ["WORLD_SIZE"]))
dist.init_process_group("gloo", store=store, rank=int(os.environ["RANK"]), world_size=int(os.environ["WORLD_SIZE"]))
rank = dist.get_rank()
# ATTEMPT/STEP/EVENT,... where an event is WHAT:RANK:SECONDS
plan = {tuple(map(int, entry.split("/")[:2])): entry.split("/")[2] for entry in settings["plan"].split(",") if entry}


def fetch_record():
    time.sleep(settings["load"] + 3 * settings["compute"] * pathlib.Path("slow-storage").exists())


class Records(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            fetch_record()
            yield torch.ones(2, 8)


def multiply(seconds):
    time.sleep(seconds)


def dump_state(seconds):
    with open(os.devnull, "wb", buffering=0) as file:
        for _ in range(round(seconds * 20)):
            file.write(bytes(50_000))
            time.sleep(0.05)


def wait_for_lock():
    while pathlib.Path("event").exists():
        time.sleep(1)


def next_event(step):
    """Rank 0 reads it for all, so that they meet it in the same step."""
    path = pathlib.Path("event")
    text = plan.get((attempt, step), path.read_text() if rank == 0 and path.exists() else "")
    shared = torch.tensor(list(text.encode().ljust(32)), dtype=torch.uint8)
    dist.broadcast(shared, 0)
    what, who, seconds = (bytes(shared.tolist()).decode().strip() + "::").split(":")[:3]
    if rank == 0 and what not in ("", "stick"):
        path.unlink(missing_ok=True)
    return what, int(who or -1), float(seconds or 0)


def happen(what, who, seconds):
    if what == "save":
        if rank == who:
            dump_state(seconds)
        dist.barrier()
    elif what in ("straggle", "recover"):
        settings["straggler"] = who
    elif rank != who:
        return
    elif what == "raise":
        raise ValueError("the secret sample is corrupt")
    elif what == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif what == "skip":
        dist.barrier()
    elif what == "stick":
        wait_for_lock()


def train():
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    records = iter(torch.utils.data.DataLoader(Records(), batch_size=None, num_workers=1))
    payload = torch.zeros(1 + int(settings["megabytes"] * 250_000))
    with open("steps" if rank == 0 else os.devnull, "a", buffering=1) as truth:
        for step in range(settings["steps"]):
            event = next_event(step)
            happen(*event)
            for _ in range(settings["accumulate"]):
                batch = next(records)
                multiply(settings["compute"] + settings["late"] * (settings.get("straggler") == rank))
                model(batch).sum().backward()
            dist.all_reduce(payload)
            optimizer.step()
            print(attempt, time.time(), event[0] or "-", file=truth)


train()
dist.destroy_process_group()
time.sleep(0.2)  # or gloo may free its last tensor while Python shuts down, and abort
