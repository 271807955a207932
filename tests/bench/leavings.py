"""How fast analyze reads what a large job leaves behind, and in how much memory."""

import json
import os
import random

from tests.bench.appetite import timed_analysis
from tests.bench.rows import row
from tests.support.job_output import NO_MEMORY, PEER_CLOSED, prefixed, steps, timeout, trace, traceback

RANKS = 1024
CHATTER = (
    "{task:3}: node{task}:{pid}:{pid} [{local}] NCCL INFO AllReduce: opCount {n:x} sendbuff 0x7f3a{n:08x} recvbuff "
    "0x7f3b{n:08x} count 1048576 datatype 9 op 0 root 0 comm 0x55d0 [nranks=1024] stream 0x55d1\n",
    "{task:3}: [rank{rank}]: 2026-01-05 10:00:00,123 - data - INFO - read shard {n} of /data/train, "
    "timeout=30 errors=0\n",
    "{task:3}: [default{local}]:/usr/lib/python3/site-packages/torch/utils/checkpoint.py:{n}: "
    "UserWarning: no gradient\n",
    "{task:3}: [default{local}]:[Rank {rank}] (after {n} iterations) memory (MB) | "
    "allocated: 51200.5 | reserved: 60000\n",
)


def write_log(log, size):
    chance = random.Random(1)
    chatter = "".join(
        chance.choice(CHATTER).format(task=rank // 8, local=rank % 8, rank=rank, pid=100 + rank % 8, n=n)
        for n, rank in enumerate(chance.choices(range(RANKS), k=8 * RANKS))
    )
    for step in range(int(size / len(chatter))):
        log.write(chatter + steps([2], first=step + 1))
    log.write(traceback(NO_MEMORY, 77))
    for rank in set(range(RANKS)) - {77}:
        log.write(prefixed(f"{rank // 8:3}: ", timeout(rank) if rank % 2 else traceback(PEER_CLOSED, rank)))


def compare(title, least, small, large):
    (_, short, little, _), (size, long, much, is_named) = small, large
    row(title, size / 1e6 / long, "MB/s", least=least, holds=is_named)
    row("  CPU time (peer: a tenth of it)", long, "s", short, 12 * short)
    row("  peak memory (peer: the same)", much, "MiB", little, little + 1)


def measure(path, rank):
    before = os.times()
    _, peak, report = timed_analysis(path)
    after = os.times()
    size = sum(file.stat().st_size for file in path.iterdir())
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return size, seconds, peak, [finding["ranks"] for finding in json.loads(report)["findings"]] == [[rank]]


def output(place):
    results = []
    for size in 1e8, 1e9:
        with place.write("output/job.out", "").open("w") as log:
            write_log(log, size)
        results.append(measure(place.folder / "output", 77))
    compare("analyze, 1 GB of simulated output, 1,024 ranks", 200, *results)


def traces(place):
    results = []
    for repeats in 15, 150:
        for rank in range(4):
            head, rest = trace(rank, 2, range(4), range(8), filler=1000).split('"traceEvents": [')
            events = json.loads("[" + rest.rstrip("}"))
            filler = "".join(json.dumps(event, indent=1) + "," for event in events if event["cat"] == "cpu_op")
            with place.write(f"traces/{rank}.json", "").open("w") as file:
                file.writelines([head, '"traceEvents": [', *[filler] * repeats, rest])
        results.append(measure(place.folder / "traces", 2))
    compare("analyze, simulated traces of 4 ranks", 100, *results)
