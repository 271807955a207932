"""
torch.npu, and the answers to device.cpp. It has the worst of CUDA and of Ascend: a context on each
device that a thread touches, a pool of streams, a hardware queue that timing events block, and a
launch error that is raised once. It kills the process at anything that would spoil a capture.
"""

import contextlib
import ctypes
import os
import threading
import traceback
from ctypes import c_char_p, c_int64

from torch_npu import streams
from torch_npu.streams import Command, Meeting

library = ctypes.CDLL(os.environ["STANDIN_DEVICE"])
library.get_stream.restype = library.most_bytes.restype = c_int64

# "old" is NCCL's group in PyTorch 2.6, and HCCL's. "late" runs a blocking operation on the job's
# stream and returns no Work. "nccl2" returns one, and its get_future makes the job's stream wait.
flavour = os.environ.get("STANDIN_FLAVOUR", "late")
product = os.environ.get("PRODUCT", "Ascend910B3")
contexts, groups, late_frees = set(), [], []
capture = None  # what the graph that is being captured will do
has_launch_error = False
broken_calls = set()


def harm(what):
    print(f"harm: {what}", flush=True)
    os._exit(9)


def use_queue():
    global has_launch_error
    if has_launch_error:
        has_launch_error = False
        raise RuntimeError("The Inner error is reported as above. The process exits for this inner error")


def touch(call):
    contexts.add(current_device())
    if capture is not None:
        harm(f"{call} during a capture, by {threading.current_thread().name}")
    if call in broken_calls:
        raise RuntimeError(f"{call} failed")


def launch(action):
    use_queue()
    return action() if capture is None else capture.append(action)


class Stream:
    def __init__(self, device=None, number=None):
        self.device = current_device() if device is None else getattr(device, "index", device)
        self.number = streams.pooled_stream(self.device) if number is None else number

    def __eq__(self, other):
        return (self.device, self.number) == (other.device, other.number)

    def wait_stream(self, other):
        Command(self.device, self.number, [Command(other.device, other.number)])

    def synchronize(self):
        Command(self.device, self.number).wait()


class Event:
    def __init__(self, enable_timing=False):
        self.enable_timing, self.command, self.npu_event = enable_timing, None, None

    def __del__(self):
        global has_launch_error
        has_launch_error &= self.command is None  # its destructor uses the queue, and hides what that raises

    def record(self, stream=None):
        stream = stream or current_stream()
        if capture is not None:
            harm("an event recorded during a capture")
        if "record" in broken_calls or (self.command and self.command.device != stream.device):
            raise RuntimeError("record failed")
        use_queue()
        contexts.add(stream.device)
        self.command = Command(stream.device, stream.number, is_timing_event=self.enable_timing)
        self.npu_event = self.command.number if self.enable_timing else 0

    def query(self):
        touch("query")
        return self.command is None or self.command.has_ended()

    def elapsed_time(self, end):
        touch("elapsed_time")
        use_queue()
        return (answer_time(end.npu_event) - answer_time(self.npu_event)) / 1e6

    def synchronize(self):
        self.command.wait()


class NPUGraph:
    def capture_begin(self):
        global capture
        self.calls = capture = []

    def capture_end(self):
        global capture
        capture = None

    def replay(self):
        for call in self.calls:
            call()


def current_device():
    return library.get_device()


def set_device(device):
    library.set_device(getattr(device, "index", device))
    touch("set_device")


def current_stream(device=None):
    device = current_device() if device is None else getattr(device, "index", device)
    return Stream(device, library.get_stream(device))


def default_stream(device=None):
    return Stream(device, 0)


@contextlib.contextmanager
def stream(chosen):
    before = library.get_stream(chosen.device)
    library.set_stream(chosen.device, c_int64(chosen.number))
    yield
    library.set_stream(chosen.device, c_int64(before))


def compute(seconds, device=None):
    """A kernel."""
    on = current_stream(device)
    return launch(lambda: Command(on.device, on.number, lasts=int(seconds * 1e9)))


def synchronize(device=None):
    use_queue()
    for command in list(streams.tails.values()):
        command.wait()


def max_memory_reserved(device=None):
    return library.most_bytes()


def is_current_stream_capturing():
    return capture is not None


def get_device_name(device=None):
    return product


def is_available():
    return True


def is_initialized():
    return True


def device_count():
    return 4


def _is_in_bad_fork():
    return False


def manual_seed_all(seed):
    pass


class Group:
    def __init__(self, name, rank, size):
        self.name, self.rank, self.size = name, rank, size
        self.streams, self.batch = {}, None

    def meeting(self, kind, peer):
        if kind in ("send", "recv"):
            pair = (self.rank, peer) if kind == "send" else (peer, self.rank)
            return Meeting(f"{self.name}-{pair[0]}-{pair[1]}", kind == "send", 2)
        return Meeting(self.name, self.rank, self.size)

    def run(self, device, operations):
        """Returns the number of the command for its Work, or 0 for no Work."""
        kind, detail = operations[0]
        is_inline = kind == "collective" and not detail and flavour != "old"
        key = device, detail if kind in ("send", "recv") and len(operations) == 1 else None
        if key not in self.streams:
            self.streams[key] = streams.pooled_stream(device)
        contexts.add(device)

        def queue():
            own = library.get_stream(device)
            meetings = [self.meeting(*operation) for operation in operations]
            on = own if is_inline else self.streams[key]
            return Command(device, on, [Command(device, own)], streams.TRANSFER, meetings)

        command = launch(queue) or Command(device, self.streams[key])
        if kind == "barrier":
            command.wait()
        return 0 if is_inline and flavour == "late" else command.number


def answer_launch(kind, group, device, detail):
    group = groups[group]
    if kind == "end batch":
        operations, group.batch = group.batch, None
        return group.run(device, operations) if operations else 0
    if group.batch is not None:
        group.batch.append((kind, detail))
        return 0
    return group.run(device, [(kind, detail)])


def answer_time(number):
    touch("elapsed_time")
    if not number or not streams.commands[number].has_ended():
        harm("the time was asked of an event that has none")
    return streams.commands[number].end


def answer_future(device, number):
    if flavour == "nccl2":
        Command(device, library.get_stream(device), [streams.commands[number]])


def answer_copy(device, is_asynchronous):
    launch(lambda: None)
    if not is_asynchronous:
        current_stream(device).synchronize()


def answer_block(device, on, number):
    waited = streams.commands[number]
    launch(lambda: Command(device, on, [waited]))


ANSWERS = {
    "pooled stream": lambda device, *_: streams.pooled_stream(device),
    "record": lambda device, on, _: Command(device, on).number,
    "block": answer_block,
    "query": lambda number, *_: streams.commands[number].has_ended(),
    "stream of": lambda number, *_: streams.commands[number].stream,
    "future": lambda device, number, _: answer_future(device, number),
    "time": lambda number, *_: answer_time(number),
    "expect finished": lambda number, *_: answer_time(number),
    "copy to host": lambda device, is_asynchronous, _: answer_copy(device, is_asynchronous),
    "free later": lambda device, on, size: late_frees.append((Command(device, on), size)),
    "start batch": lambda group, *_: setattr(groups[group], "batch", []),
}


@ctypes.CFUNCTYPE(c_int64, c_char_p, c_int64, c_int64, c_int64)
def answer(question, *numbers):
    for free in [free for free in late_frees if free[0].has_ended()]:
        late_frees.remove(free)
        library.free_bytes(c_int64(free[1]))
    try:
        name = question.decode()
        return int((ANSWERS[name](*numbers) if name in ANSWERS else answer_launch(name, *numbers)) or 0)
    except Exception as error:
        if "The Inner error" not in str(error):
            harm(traceback.format_exc())
        return -1


library.open_device(answer)
