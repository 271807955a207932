"""
Stands in for torch_npu: an "hccl" backend that is gloo inside, events on the host's clock, graphs,
and the MC2 operators with the leading arguments of their schemas in Ascend's ops-transformer. It
kills the process at anything that would harm a real job.
"""

import os
import threading
import time
import types

import torch
import torch.distributed as dist
from arrivals import add_waits

PRODUCT = os.environ.get("PRODUCT", "Ascend910B3")
capture = None  # the calls of the graph that is being captured


def harm(what):
    print(f"harm: {what}", flush=True)
    os._exit(9)


def call_device():
    if capture is not None:
        harm(f"a call to the device during a capture, by {threading.current_thread().name}")


class Event:
    def __init__(self, enable_timing=False):
        self.enable_timing, self.time = enable_timing, None

    def record(self, stream=None):
        call_device()
        self.time = time.monotonic()

    def query(self):
        call_device()
        return True  # as it is for an event that was never recorded

    def elapsed_time(self, end):
        assert self.enable_timing and end.enable_timing
        return (end.time - self.time) * 1000

    def synchronize(self):
        harm("a wait for the device")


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


npu = torch.npu = types.ModuleType("torch_npu.npu")
vars(npu).update(
    Event=Event,
    NPUGraph=NPUGraph,
    current_stream=object,
    current_device=lambda: 0,
    set_device=lambda _: call_device(),
    is_current_stream_capturing=lambda: capture is not None,
    get_device_name=lambda: PRODUCT,
    synchronize=lambda: harm("a wait for the device"),
)
dist.Backend.register_backend("hccl", dist.ProcessGroupGloo, devices=["cpu"])


def run_operator(*_, performance_info=None):
    if performance_info is not None and not PRODUCT.startswith("Ascend910B"):
        harm("performance_info on a product that reserves it")
    if capture is None:
        add_waits(performance_info, 1000)
    else:
        capture.append(lambda: add_waits(performance_info, 1000))


library = torch.library.Library("npu", "DEF")
for name, tensors in (
    ("dispatch", ["x", "expert_ids"]),
    ("combine", ["expand_x", "expert_ids", "assist_info_for_combine", "ep_send_counts", "expert_scales"]),
):
    operator = f"npu_moe_distribute_{name}_v2"
    library.define(
        f"{operator}({''.join(f'Tensor {tensor}, ' for tensor in tensors)}str group_ep, int ep_world_size, "
        "int ep_rank_id, int moe_expert_num, *, Tensor? performance_info=None) -> ()"
    )
    library.impl(operator, run_operator, "CPU")
    globals()[operator] = getattr(torch.ops.npu, operator)
