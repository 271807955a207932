"""
scenes.py [NAME...] plays each scene in a process of its own, as rank 0 of 3 on the stand-in device,
and prints what became of it as JSON. A scene returns the fault that it saw in the job, if any.
"""

import datetime
import gc
import json
import os
import pathlib
import struct
import sys
import tempfile
import threading
import time
import traceback

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch_npu
from torch_npu import npu, streams

MILLISECOND = 1_000_000
LATE = 0.2  # seconds
scenes, in_use = {}, []
offsets = {}  # by channel: the seconds that went into preparing a scene


def scene(flavour="late", one_queue=False):
    def register(function):
        scenes[function.__name__] = function, flavour, one_queue
        return function

    return register


def peers_are_late(seconds):
    streams.peers_lateness = int(seconds * 1e9)


def ones(count=4):
    return torch.ones(count, device="npu:0")


def is_held_up(kernel):
    return kernel.end - kernel.queued > 1e9


def events_in_use():
    return sum(type(thing) is npu.Event for thing in gc.get_objects())


def channels():
    """What this process's counter files hold, by the layout in ranktop-records(5)."""
    found = {}
    for path in pathlib.Path(os.environ["RANKTOP_DIR"]).glob("*.ranktop"):
        data = path.read_bytes()
        size, runs, _, basis = struct.unpack_from("4I", data, 36)
        name, gap, entered, finished, _, awaited = struct.unpack_from("64s160s4Q", data, 200)
        body = list(struct.iter_unpack("3Q" if basis else "2Q", data[488 + 16 * runs :]))
        name = name.split(b"\0")[0].decode()
        found[name] = {
            "gap": gap.split(b"\0")[0].decode(),
            "waits": entered > finished,
            "entered": entered,
            "awaited": awaited - 1,
            "seconds": max(body)[1] / 1e9 - offsets.get(name, 0) if basis else [cell[0] / 1e9 for cell in body[:size]],
        }
    return found


def settle():
    """Lets the device finish, and whatever watches it look a few times."""
    npu.synchronize()
    time.sleep(0.6)


# Harm


@scene("old")
def uneven_all_gather():
    dist.all_gather([ones(4), ones(2), ones(3)], ones(4), async_op=True).wait()


@scene()
def pooled_streams():
    peers_are_late(9)
    own, works = npu.Stream(), [dist.all_reduce(ones(), async_op=True) for _ in range(streams.POOL)]
    with npu.stream(own):
        return is_held_up(npu.compute(0)) and f"a stream of the job's waits for {len(works)} collectives"


@scene()
def memory():
    peers_are_late(9)
    for _ in range(8):
        dist.group.WORLD._allgather_base(ones(3 << 16), ones(1 << 16)).wait()
    return npu.max_memory_reserved() > 2 << 20 and "outputs are kept"


@scene("nccl2")
def asynchronous_on_nccl2():
    peers_are_late(9)
    work = dist.all_reduce(ones(), async_op=True)
    return is_held_up(npu.compute(0)) and work and "an asynchronous collective blocks"


@scene(one_queue=True)
def overlap_in_one_queue():
    peers_are_late(9)
    work = dist.all_reduce(ones(), async_op=True)
    return is_held_up(npu.compute(0)) and work and "computation waits for communication"


@scene(one_queue=True)
def side_stream_in_one_queue():
    """As FSDP overlaps."""
    peers_are_late(9)
    with npu.stream(npu.Stream()):
        dist.all_reduce(ones())
    time.sleep(0.4)
    return is_held_up(npu.compute(0)) and "computation waits for communication"


@scene()
def device_that_was_never_selected():
    value = torch.ones(4, device="npu:2")
    dist.all_reduce(value)
    dist.all_reduce(value, async_op=True).wait()
    dist.recv(value, 1)
    settle()
    return npu.contexts != {2} and f"contexts on {sorted(npu.contexts)}"


def is_launch_error_lost(*actions):
    npu.has_launch_error = True
    try:
        for action in *actions, npu.synchronize:
            action()
    except RuntimeError as error:
        return "The Inner error" not in str(error)
    return "the job's error is lost"


@scene()
def launch_error_before_a_collective():
    value = ones()
    return is_launch_error_lost(lambda: dist.all_reduce(value))


@scene()
def launch_error_while_events_are_read():
    peers_are_late(LATE)
    for _ in range(3):
        dist.all_reduce(ones())
    return is_launch_error_lost(lambda: time.sleep(3 * LATE + 0.4))


def dispatch(**options):
    torch_npu.npu_moe_distribute_dispatch_v2(ones(), ones(), "group", 3, 0, 8, **options)


def dispatch_for_a_while(call=dispatch, times=3):
    for _ in range(times):
        call()
        time.sleep(0.3)


@scene()
def mc2_on_an_older_cann():
    torch_npu.operator_version = 3
    dispatch()
    dispatch()


@scene()
def subclasses_that_call_their_parent():
    class Group(dist.ProcessGroup):
        def send(self, *arguments):
            return super().send(*arguments)

    class Work(dist.Work):
        def wait(self, *arguments):
            return super().wait(*arguments)

    dist.send(ones(), 1)
    for call, complaint in (
        (lambda: Group(0, 2).send([torch.ones(1)], 1, 0), "No backend"),
        (lambda: Work().wait(datetime.timedelta(milliseconds=1)), "timed out"),
    ):
        try:
            call()
        except RuntimeError as error:
            assert complaint in str(error), repr(error)


@scene()
def capture():
    value, graph = ones(), npu.NPUGraph()
    peers_are_late(LATE)
    dist.all_reduce(value)
    graph.capture_begin()
    dist.all_reduce(value, async_op=True).wait()
    time.sleep(0.4)
    graph.capture_end()
    graph.replay()
    settle()


# What is timed. In each, the job is held up for LATE.


def seconds_so_far():
    if not npu.contexts:
        return 0
    settle()
    return channels().get("world", {"seconds": 0})["seconds"]


def timed(name, action, flavour="late", one_queue=False):
    def play():
        prepared = action()
        next(prepared)
        before = seconds_so_far()
        npu.compute(1)  # from here the host is ahead, so its pace does not matter
        peers_are_late(LATE)
        next(prepared, None)
        peers_are_late(0)
        dist.all_reduce(ones())
        settle()
        offsets["world"] = before

    scenes[name] = play, flavour, one_queue


def blocking():
    yield
    dist.all_reduce(ones())


def half_overlapped():
    yield
    peers_are_late(2 * LATE)
    work = dist.all_reduce(ones(), async_op=True)
    npu.compute(LATE)
    work.wait()


def functional_collective():
    yield
    functional.wait_tensor(torch.ops._c10d_functional.all_reduce(ones(), "sum", dist.group.WORLD.group_name))


def coalesced(is_async):
    yield
    with dist._coalescing_manager(device=torch.device("npu:0"), async_ops=is_async) as manager:
        dist.all_reduce(ones())
        dist.all_reduce(ones())
    manager.wait()


def distributed(module):
    model = torch.nn.parallel.DistributedDataParallel(module.to("npu:0"))
    for _ in range(2):
        model(ones(8).view(2, 4)).sum().backward()
    return model


def ddp():
    model = distributed(torch.nn.Linear(4, 4))
    yield
    model(ones()).sum().backward()


def ddp_buffers():
    module = torch.nn.Linear(4, 4)
    module.register_buffer("count", torch.ones(1))
    model = distributed(module)
    yield
    model(ones())


def vllm():
    from vllm.distributed.parallel_state import GroupCoordinator

    yield
    GroupCoordinator(dist.group.WORLD)._all_reduce_out_place(ones())


def hybrid_ep():
    import deep_ep

    yield
    deep_ep.HybridEPBuffer(dist.group.WORLD).dispatch_with_permute(hidden=ones())


def early_receive():
    yield
    peers_are_late(2 * LATE)
    work = dist.irecv(ones(), 2)
    npu.compute(LATE)
    work.wait()


def batch():
    yield
    for work in dist.batch_isend_irecv([dist.P2POp(dist.isend, ones(), 1), dist.P2POp(dist.irecv, ones(), 2)]):
        work.wait()


def functional_send():
    yield
    functional.wait_tensor(torch.ops._c10d_functional.isend(ones(), 2, 0, dist.group.WORLD.group_name))


def functional_batch():
    yield
    name = dist.group.WORLD.group_name
    for result in torch.ops._c10d_functional.batch_p2p_ops(["isend", "irecv"], [1, 2], [0, 0], [ones(), ones()], name):
        functional.wait_tensor(result)


for flavour in "old", "late", "nccl2":
    timed(f"blocking, {flavour}", blocking, flavour)
timed("blocking, in one queue", blocking, one_queue=True)
timed("coalesced", lambda: coalesced(True))
timed("coalesced, blocking", lambda: coalesced(False))
for action in half_overlapped, functional_collective, ddp, ddp_buffers, vllm, hybrid_ep:
    timed(action.__name__, action)
for action in early_receive, batch, functional_send, functional_batch:
    timed(action.__name__, action)


@scene()
def sampled():
    from ranktop import _device_timer

    _device_timer._EPOCH, _device_timer._STRIDES, value = 16, [(0, 8)], ones()
    npu.compute(0.5)
    peers_are_late(0.002)
    for _ in range(500):
        dist.all_reduce(value)
    settle()
    before = events_in_use()
    dist.all_reduce(value)
    return (before > 600 or events_in_use() > before) and "too many events"


# Where the rank is said to be


@scene()
def stuck_in_a_receive():
    peers_are_late(99)
    dist.recv(ones(), 2)
    dist.send(ones(), 1)
    dist.all_reduce(ones())
    time.sleep(0.6)


@scene()
def stuck_in_its_first_barrier():
    peers_are_late(99)
    threading.Thread(target=dist.barrier, daemon=True).start()
    while not streams.tails:
        time.sleep(0.05)
    time.sleep(0.6)


@scene()
def waits_through_futures():
    for _ in range(20):
        dist.all_reduce(ones(), async_op=True).get_future().wait()
    settle()


def with_a_broken(call):
    def play():
        for is_broken in False, True:
            npu.broken_calls = {call} if is_broken else set()
            for _ in range(2):
                dist.all_reduce(ones())
                dist.recv(ones(), 1)
                time.sleep(0.3)

    scenes[f"broken {call}"] = play, "late", False


with_a_broken("query")
with_a_broken("record")


@scene()
def unknown_version():
    torch.__version__ = "3.0.0"
    dist.all_reduce(ones())
    return events_in_use() and "events are recorded all the same"


# Wait counters


@scene()
def mc2_past_32_bits():
    peers_are_late(1500)
    dispatch_for_a_while(times=5)


@scene()
def mc2_that_fills_nothing():
    torch_npu.operator_version = 2
    dispatch_for_a_while(times=6)


def mc2_on(product, **options):
    def play():
        npu.product = product
        peers_are_late(LATE)
        dispatch_for_a_while(lambda: dispatch(**options))

    scenes[" ".join(["mc2 on", product, *options.values()])] = play, "late", False


mc2_on("Ascend910_9392")
mc2_on("Ascend910_9392", comm_alg="hierarchy")
mc2_on("Ascend950DT_9582")
mc2_on("Ascend950PR_9599")


@scene()
def sglang_on_ascend():
    sys.path.insert(0, f"{pathlib.Path(torch_npu.__file__).parents[1]}/ascend")
    import deep_ep

    buffer = deep_ep.Buffer(dist.group.WORLD)
    peers_are_late(1000)  # two experts' worth passes 31 bits

    def step():
        buffer.dispatch((ones(), ones()), num_tokens_per_expert=ones(6))
        buffer.combine(ones(), ())

    buffer.low_latency_dispatch(ones(), ones())
    dispatch_for_a_while(step)
    in_use.append(buffer)


def play(name, folder):
    os.dup2(os.open(folder / "output", os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.environ["RANKTOP_DIR"] = str(folder)
    function, npu.flavour, streams.HAS_ONE_QUEUE = scenes[name]
    os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1" if streams.HAS_ONE_QUEUE else "8"
    peers_are_late(0)
    try:
        dist.init_process_group("hccl", rank=0, world_size=3, store=dist.HashStore())
        fault = function()
    except Exception:
        fault = traceback.format_exc(limit=-3)
    (folder / "result").write_text(json.dumps({"fault": fault or None, "channels": channels()}))
    os._exit(0)


def main(names):
    results = {}
    with tempfile.TemporaryDirectory() as parent:
        for first in range(0, len(names), 12):  # they mostly sleep
            players = {}
            for name in names[first : first + 12]:
                folder = pathlib.Path(tempfile.mkdtemp(dir=parent))
                players[name] = os.fork() or play(name, folder), folder
            for name, (pid, folder) in players.items():
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                result = {"fault": f"exit status {status}"} if status else json.loads((folder / "result").read_text())
                results[name] = {**result, "output": (folder / "output").read_text()}
    print(json.dumps(results))


main(sys.argv[1:] or list(scenes))
