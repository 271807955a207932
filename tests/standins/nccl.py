"""
Stands in for NCCL: calls a profiler plugin as one of four ranks would, in pairs on two nodes. The
offsets are those of profiler_v4.h and _v5.h in NCCL 2.30, and the order of calls that of plugin/profiler.cc.
Rank 2 is late, so that rank 3 waits for it in their pair and the other pair waits in the world.
nccl.py 5 merged|separate uses version 5, and begins with broadcasts from two roots in one group.
Ranks that are given one time in BEGAN keep step from then on, and catch up if they are held up.
With RCCL naming a library, it loads that, stamps ticks of 10 ns, and takes real time.
"""

import ctypes
import itertools
import os
import struct
import sys
import time
from ctypes import byref, c_int, c_uint64, c_void_p

COLLECTIVE, P2P, PROXY_OP, PROXY_STEP, KERNEL_CHANNEL = 2, 4, 8, 16, 64
GROUP_API, COLLECTIVE_API = 256, 512
ALL_REDUCE, BROADCAST = ctypes.create_string_buffer(b"AllReduce"), ctypes.create_string_buffer(b"Broadcast")
VERSION, BROADCASTS = sys.argv[1:] or ("4", None)
MILLISECOND = 1_000_000

is_rccl = "RCCL" in os.environ and ctypes.CDLL(os.environ["RCCL"])
table = (c_void_p * 6).in_dll(ctypes.CDLL(os.environ["NCCL_PROFILER_PLUGIN"]), f"ncclProfiler_v{VERSION}")
init, start_event, stop_event, record_state = (ctypes.CFUNCTYPE(c_int)(address) for address in table[1:5])
rank = int(os.environ["RANK"])


def communicator(identity, nodes, size, own):
    context, mask = c_void_p(), c_int()
    middle = (byref(mask), None, c_uint64(identity)) if VERSION == "4" else (c_uint64(identity), byref(mask), None)
    assert init(byref(context), *middle, nodes, size, own, None) == 0
    if "RANKTOP_DISABLE" in os.environ:
        sys.exit(mask.value)
    assert mask.value == COLLECTIVE | P2P | PROXY_OP | PROXY_STEP | KERNEL_CHANNEL
    return context


def start(context, kind, parent, *fields):
    event, handle = ctypes.create_string_buffer(104), c_void_p()
    typed = (0, "Q", kind if VERSION == "5" else kind | 0xDEAD00)  # version 4 leaves its padding unset
    for offset, form, value in typed, (8, "Q", parent.value or 0), *fields:
        struct.pack_into(form, event, offset, value)
    assert start_event(context, byref(handle), event) == 0
    return handle


def all_reduce(context, began, ended, seconds=0):
    handle = start(context, COLLECTIVE, c_void_p(), (32, "Q", ctypes.addressof(ALL_REDUCE)), (80, "B", 2))
    stop_event(handle)
    kernels = [start(context, KERNEL_CHANNEL, handle, (24, "B", k), (32, "Q", began + k)) for k in range(2)]
    time.sleep(seconds)
    for kernel in kernels:
        record_state(kernel, 22, byref(c_uint64(ended)))
        stop_event(kernel)
    return handle


def receive(context, parent, pid, peer, backlog=0.0):
    """The receive is posted at once, and its kernel starts when the GPU has done what came before."""
    operation = start(context, PROXY_OP, parent, (24, "i", pid), (32, "i", peer), (44, "i", 0))
    step = start(context, PROXY_STEP, operation)
    record_state(step, 10, byref(c_uint64()))
    time.sleep(backlog)
    kernel = start(context, KERNEL_CHANNEL, parent) if backlog else None
    time.sleep(0.001)
    record_state(step, 11, byref(c_uint64()))
    record_state(kernel, 22, byref(c_uint64()))


def broadcast(context, roots, is_merged):
    group, name = start(context, GROUP_API, c_void_p()), ctypes.addressof(BROADCAST)
    calls = [start(context, COLLECTIVE_API, group, (24, "Q", name), (48, "i", root)) for root in roots]
    for call in [] if is_merged else calls:
        handle = start(context, COLLECTIVE, call, (32, "Q", name), (80, "B", 1))
        record_state(start(context, KERNEL_CHANNEL, handle, (32, "Q", 1)), 22, byref(c_uint64(2)))


world, pair = communicator(0xA, 2, 4, rank), communicator(0xB + rank // 2, 1, 2, rank % 2)
clock = 10**12 * (rank + 1)  # each GPU has its own
if BROADCASTS:
    broadcast(world, [0, 1], BROADCASTS == "merged")
    for root in 0, 1:  # one root in each group does no harm
        broadcast(pair, [root, root], is_merged=True)
while is_rccl:
    time.sleep(0.2 - time.time() % 0.2)
    held = 1 if rank == 2 else 101
    all_reduce(world, clock // 10, (clock + held * MILLISECOND) // 10, held / 1000)
    clock += 200 * MILLISECOND
began = float(os.environ.get("BEGAN", time.time()))
for step in itertools.count():
    ahead = began + step / 10 - time.time()
    time.sleep(max(ahead, 0))
    paired = clock + (90 if rank >= 2 else 50) * MILLISECOND
    all_reduce(pair, clock + (90 if rank == 2 else 50) * MILLISECOND, paired + MILLISECOND)
    all_reduce(world, paired + MILLISECOND, clock + 100 * MILLISECOND)
    receive(world, start(world, P2P, c_void_p()), os.getpid(), rank ^ 2, backlog=0.06 if ahead > 0 else 0)
    receive(c_void_p(0xDEAD0000), c_void_p(0xBEEF0008), os.getpid() + 1, rank ^ 1)  # another process's, by PXN
    clock += 100 * MILLISECOND
