"""A rank for any Python from 3.9, which does what its argument names and prints a line once it is there."""

import asyncio
import contextlib
import ctypes
import functools
import gc
import json
import os
import queue
import random
import sys
import threading
import time


def ready(word=""):
    print(word, flush=True)


def report_main_stack(frame=None):
    while not frame or frame.f_code.co_name != "größe_测试":
        time.sleep(0.05)
        frame = sys._current_frames()[threading.main_thread().ident]
    frames = []
    while frame:
        frames.insert(0, (frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    ready(json.dumps(frames))


def größe_测试(seconds):
    time.sleep(seconds)


# A line table needs its long forms for this one.
exec(
    compile(
        "def far(seconds):\n" + "\n" * 700 + " a = 1; " * 200 + "größe_测试(seconds)\n", "/far/\U0001f40d.py", "exec"
    )
)


class Model:
    def __init__(self, seconds):
        with contextlib.ExitStack():
            [sorted([0], key=lambda _: next(self.layers(seconds))) for _ in range(1)]

    def layers(self, seconds):
        yield globals()["far"](seconds)


def in_many_kinds_of_frames():
    async def steps():
        for seconds in [0] * 2000 + [999]:  # by then its code has been specialized
            if seconds:
                threading.Thread(target=report_main_stack).start()
            Model(seconds)

    asyncio.run(steps())


class Tensor:
    item = staticmethod(functools.partial(time.sleep, 0.001))
    mean = staticmethod(functools.partial(time.sleep, 0.001))


def waits_in_c():
    loss = Tensor()
    ready()
    while True:
        loss.item()
        loss.mean()


def collects():
    kept = [[i] for i in range(300000)]
    ready()
    while kept:
        gc.collect()


def nap(seconds):
    time.sleep(seconds)


def a_quarter():
    nap(0.01)


def three_quarters():
    nap(0.03)


def alternates():
    ready()
    while True:
        a_quarter()
        three_quarters()


def in_a_thread():
    nap(999)


def in_a_grandchild():
    nap(999)


def waits_for_helpers():
    if not os.fork():
        os.wait() if os.fork() else in_a_grandchild()
    threading.Thread(target=in_a_thread).start()
    ready()
    queue.Queue().get()


def waits_for_autograd():
    """As PyTorch does on a GPU: a thread that Python did not start runs the backward pass's hooks."""
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    hook = ctypes.CFUNCTYPE(None)(in_a_thread)
    threading.Thread(target=nap, args=[999]).start()
    libc.pthread_create(ctypes.byref(thread), None, hook, None)
    ready()
    exec(compile("time.sleep(999)", "/site-packages/torch/autograd/graph.py", "exec"))


def makes_endless_stacks():
    ready()
    kept = []
    for serial in range(10**9):
        kept.append({"nap": nap})
        source = "".join(f"def f{serial}_{i}(): f{serial}_{i + 1}()\n" for i in range(200))
        exec(f"{source}def f{serial}_200(): nap(0.005)\nf{serial}_0()", kept[-1])


def execs():
    ready()
    sys.stdin.readline()
    os.execv("/bin/sh", ["sh", "-c", 'read -r line; exec "$@"', "sh", sys.executable, __file__, "alternates"])


def holds_garbage():
    """Scribbles on its sleeping main thread's state, as the probe reads it, and then mends it."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    state = ctypes.pythonapi.PyThreadState_Get()
    words, chance = (ctypes.c_uint64 * 12).from_address(state), random.Random(1)

    def scribble():
        nap(0.2)
        sound = list(words)
        ready()
        for _ in range(600):
            words[chance.randrange(12)] = chance.choice([0, state, chance.getrandbits(64), *sound, id(words)])
            nap(0.003)
            words[:] = sound
        ready()
        nap(999)

    threading.Thread(target=scribble).start()
    nap(999)


def is_from_the_future():
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        memory.seek(ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version")))
        memory.write((0x036300F0).to_bytes(4, sys.byteorder))
    alternates()


def keeps_its_memory_private():
    assert ctypes.CDLL(sys.argv[2]).ranktop_open(b"x", 0, 2)
    ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
    alternates()


ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1))  # PR_SET_PTRACER_ANY, where there is Yama
globals()[sys.argv[1]]()
