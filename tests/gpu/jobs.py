"""
jobs.py DEVICE JOB... runs each job on ranks of its own, and prints a line of JSON for it. The jobs
know nothing of ranktop. On "cuda" all ranks share GPU 0: NCCL allows that where each claims to be
another host. On "cpu" they use Gloo.
"""

import contextlib
import datetime
import json
import os
import pathlib
import resource
import signal
import statistics
import sys
import tempfile
import time

import torch
import torch.distributed as dist

PATIENCE = 45  # seconds for one job
PEERS_LATENESS = 0.2
ONE_GPU = {
    "NCCL_NET": "Socket",
    "NCCL_SOCKET_IFNAME": "lo",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_NVLS_ENABLE": "0",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_MAX_CTAS": "2",
    "NCCL_DEBUG": "WARN",
}

on_gpu = sys.argv[1] == "cuda"
device = "cuda:0" if on_gpu else "cpu"
jobs = {}


def job(ranks=2, is_endless=False, **variables):
    """A job gives a figure that may vary, and a result that must not."""

    def register(function):
        jobs[function.__name__] = function, ranks, is_endless, variables
        return function

    return register


def finish_stream():
    if on_gpu:
        torch.cuda.current_stream().synchronize()


def ones(count=4):
    return torch.ones(count, device=device)


@job(CUDA_DEVICE_MAX_CONNECTIONS="1")
def overlap(rank):
    """Milliseconds until a small kernel ends, after an all-reduce whose peer is late."""
    value, other, times = ones(), ones(), []
    for _ in range(4):
        dist.all_reduce(value)
        other.add_(1)
        finish_stream()
        time.sleep(PEERS_LATENESS * rank)
        work = dist.all_reduce(value, async_op=True)
        began = time.perf_counter()
        other.add_(1)
        finish_stream()
        times.append(time.perf_counter() - began)
        work.wait()
    return 1000 * statistics.median(times[1:]), value.sum().item()


@job()
def shared_streams(rank):
    """It hangs if anything makes one of the two operations' streams wait for the other's."""
    value, message, kept = ones(), ones(), []
    for warm_up in lambda: dist.all_reduce(value), lambda: (dist.send if rank else dist.recv)(message, 1 - rank):
        warm_up()
        finish_stream()
    began = time.perf_counter()
    for number in range(200):
        if on_gpu and number == 100:
            kept.append(torch.cuda.Stream())
        if rank == 0:
            for work in dist.irecv(message, 1), dist.all_reduce(value, dist.ReduceOp.MAX, async_op=True):
                work.wait()
        else:
            dist.all_reduce(value, dist.ReduceOp.MAX)
            finish_stream()
            dist.send(message, 0)
    result = (value + message).sum().item()
    return time.perf_counter() - began, result


@job()
def memory(rank):
    """The most mebibytes in use, over asynchronous all-gathers into new tensors."""
    share = ones(1 << (22 if on_gpu else 16))
    for _ in range(20):
        gathered = torch.empty(2 * len(share), device=device)
        dist.group.WORLD._allgather_base(gathered, share).wait()
    result = gathered.sum().item()
    most = torch.cuda.max_memory_reserved() if on_gpu else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    return most / 2**20, result


@job()
def graphs(rank):
    """Captured, replayed and eager operations on one group. Gloo has no graphs, and runs all eagerly."""
    value = ones()

    def step():
        dist.all_reduce(value, async_op=True).wait()
        value.mul_(0.5).add_(1)

    step()
    finish_stream()
    replay, began = step, time.perf_counter()
    if on_gpu:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="global"):
            step()
            time.sleep(0.5)  # long enough for a thread that ignores captures to spoil it
        replay = graph.replay
    for _ in range(20):
        replay()
        step()
    result = value.sum().item()
    return time.perf_counter() - began, result


@job()
def uneven(rank):
    """Its Work has no future up to PyTorch 2.8. Gloo takes only even sizes."""
    parts, began = [ones(4), ones(2 if on_gpu else 4)], time.perf_counter()
    dist.all_gather(parts, parts[rank] * (rank + 2), async_op=True).wait()
    dist.all_reduce(parts[0])
    result = torch.cat(parts).sum().item()
    return time.perf_counter() - began, result


def pass_along(rank, value):
    for direction in 1, -1:
        if 0 <= rank - direction < dist.get_world_size():
            dist.recv(value, rank - direction)
        if 0 <= rank + direction < dist.get_world_size():
            dist.send(value.add_(1), rank + direction)
    return value.sum().item()


@job(ranks=3)
def pipeline(rank):
    value, began = ones(), time.perf_counter()
    results = [pass_along(rank, value) for _ in range(20)]
    return time.perf_counter() - began, results[-1]


def training(rank):
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).to(device))
    slow = pathlib.Path(os.environ.get("SLOW_RANK_FILE", "/nonexistent"))
    while True:
        time.sleep(0.15 if slow.exists() and slow.read_text() == str(rank) else 0.05)
        model(ones(64)).sum().backward()
        yield model.module.bias.grad.sum().item()


@job()
def step(rank):
    """Milliseconds for a step of DDP that works for 50."""
    steps, times = training(rank), []
    for _ in range(100 if on_gpu else 5):
        began = time.perf_counter()
        result = next(steps)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times), result


@job(ranks=3, is_endless=True)
def endless_training(rank):
    for _ in training(rank):
        pass


@job(ranks=3, is_endless=True)
def endless_pipeline(rank):
    while pass_along(rank, ones()):
        time.sleep(0.05)


def be_rank(name, rank, folder):
    function, size, _, variables = jobs[name]
    os.environ.update(ONE_GPU, **variables, NCCL_HOSTID=f"rank{rank}", RANK=str(rank), WORLD_SIZE=str(size))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if on_gpu:
        torch.cuda.set_device(0)
    timeout = datetime.timedelta(seconds=2 * PATIENCE)
    dist.init_process_group("nccl" if on_gpu else "gloo", f"file://{folder}/store", timeout, size, rank)
    (folder / str(rank)).write_text(json.dumps(function(rank)))
    while len(list(folder.glob("[0-9]"))) < size:  # a peer may still need this one
        time.sleep(0.01)
    os._exit(0)


def run(name):
    _, size, is_endless, _ = jobs[name]
    with tempfile.TemporaryDirectory() as path:
        folder, deadline, failure = pathlib.Path(path), time.monotonic() + PATIENCE, None
        ranks = []
        for rank in range(size):
            if not (pid := os.fork()):
                try:
                    be_rank(name, rank, folder)
                except BaseException:
                    sys.excepthook(*sys.exc_info())
                    os._exit(1)
            ranks.append(pid)
        while ranks and not failure:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid:
                ranks.remove(pid)
                failure = status and f"exit status {os.waitstatus_to_exitcode(status)}"
            elif not is_endless and time.monotonic() > deadline:
                failure = "hangs"
            else:
                time.sleep(0.02)
        for pid in ranks:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        figure, result = (None, None) if failure else json.loads((folder / "0").read_text())
        return {"job": name, "failure": failure or None, "figure": figure, "result": result}


if {"step", "endless_training"} & set(sys.argv):
    import torch._dynamo  # DDP would, in each rank
for name in sys.argv[2:]:
    print(json.dumps(run(name)), flush=True)
