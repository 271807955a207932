"""What PyTorch, its launchers and the usual trainers print."""

import json

GLOO = "RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] "
PEER_CLOSED = GLOO + "Connection closed by peer [192.0.2.7]:4711"
NO_MEMORY = (
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 5 has a total capacity of 80 GiB"
)


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def traceback(exception, rank=None):
    text = (
        "Traceback (most recent call last):\n"
        '  File "/home/u/fit.py", line 41, in update\n'
        "    loss.backward()\n"
        '  File "/usr/lib/python3/site-packages/torch/_tensor.py", line 581, in backward\n'
        "    torch.autograd.backward(\n"
        f"{exception}\n"
    )
    return text if rank is None else prefixed(f"[rank{rank}]: ", text)


def timeout(rank, member=None, group="0(default_pg)", operation="ALLREDUCE", number=8):
    start = f"[rank{rank}]:[E626 06:24:44.9 ProcessGroupNCCL.cpp:616]"
    member = rank if member is None else member
    return (
        f"{start} [Rank {member}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={number}, "
        f"OpType={operation}, NumelIn=64, NumelOut=64, Timeout(ms)=600000) ran for 600009 milliseconds\n"
        f"{start} [PG ID 0 PG GUID {group} Rank {member}] Exception (either an error or timeout) detected by watchdog "
        f"at work: {number}, last enqueued NCCL work: {number}, last completed NCCL work: {number - 1}.\n"
    )


def summary_entry(host, rank, local, code, second=0):
    return (
        f"[0]:\n  time      : 2026-06-26_06:25:{second:02}\n  host      : {host}\n"
        f"  rank      : {rank} (local_rank: {local})\n  exitcode  : {code} (pid: {900 + rank})\n"
    )


def torchrun_ends(host, ranks, first, code):
    """It saw `first` fail, and stopped the others."""
    start = "0626 06:25:00.1 77 torch/distributed/elastic/multiprocessing/api.py:869]"
    return (
        "".join(f"W{start} Sending process {900 + rank} closing signal SIGTERM\n" for rank in ranks if rank != first)
        + f"E{start} failed (exitcode: {code}) local_rank: {first - ranks[0]} (pid: {900 + first}) of binary: python\n"
        + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
        + "Root Cause (first observed failure):\n"
        + summary_entry(host, first, first - ranks[0], code)
    )


def clock(seconds):
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


STEP_LINES = {
    "Megatron": "iteration {n:6}/ 9000 | elapsed time per iteration (ms): {ms:.1f} | global batch size: 64 |\n",
    "Megatron in seconds": "[default7]: iteration {n:6}/ 9000 | elapsed time per iteration (s): {s:.2f} |\n",
    "NeMo": "Training epoch 0, iteration {n}/9000 | global_batch_size: 8 | global_step: {n} | "
    "train_step_timing in s: {s:.3f}\n",
    "torchtitan": "[titan] 2026-01-05 {at},{milli:03} - root - INFO - \x1b[31mstep: {n:2}  \x1b[32mloss: 7.1  "
    "tps: {tokens:,}  mfu: 40%\n",
    "DeepSpeed": "[2026-01-05 {at}] [INFO] [timer.py:264:stop] epoch=0/micro_step={n}/global_step={n}, "
    "RunningAvgSamplesPerSec=9, CurrSamplesPerSec={rate:.4f}, MemAllocated=1GB\n",
    "Trainer": "\r 10%|#    | {n}/9000 [{at}<9:00:00, {s:5.2f}s/it]",
    "Lightning": "\rEpoch 0:  10%|#    | {n}/9000 [{at}<9:00:00, {mean:5.2f}s/it, v_num=0]",
}


def steps(times, form=STEP_LINES["Megatron"], first=1):
    lines, total = [], 0
    for n, s in enumerate(times, first):
        total += s
        fields = {"at": clock(total), "milli": int(total % 1 * 1000), "mean": total / n}
        lines.append(form.format(n=n, s=s, ms=1000 * s, rate=64 / s, tokens=int(81920 / s), **fields))
    return "".join(lines) + "\n" * (not form.endswith("\n"))


def trace(rank, late, group, numbers=range(5), filler=0):
    """As Kineto writes one on a GPU. `late` runs a longer kernel, and the rest of `group` wait for it."""

    def event(category, name, start, length, **arguments):
        return {"ph": "X", "cat": category, "name": name, "pid": 0, "ts": start, "dur": length, "args": arguments}

    events = []
    for step in numbers:
        start, work = 1.7e12 + rank * 1e9 + step * 1e5, 80e3 if rank == late else 50e3
        end = 82e3 if late in group else 52e3
        names = {"Process Group Name": str(group[0] + 1), "Collective name": "allreduce"}
        events += [
            event("user_annotation", f"ProfilerStep#{step}", start, 1e5),
            *(event("cpu_op", "aten::add", start + i, 0.5, **{"Input Dims": [[8, 8]], "id": i}) for i in range(filler)),
            event("kernel", "sm90_gemm", start + 100, work - 100),
            event("kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", start + work, end - work, **names),
        ]
    groups = [{"pg_name": str(group[0] + 1), "pg_desc": "dp", "ranks": list(group)}]
    about = {"backend": "nccl", "rank": rank, "world_size": 8, "pg_config": groups}
    return json.dumps({"schemaVersion": 1, "distributedInfo": about, "traceEvents": events}, indent=1)
