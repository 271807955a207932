"""Supplies DeepEP's wait-cost tensors to its two low-latency calls."""

from __future__ import annotations

import functools
import inspect
import weakref
from types import ModuleType
from typing import Any

import torch
import torch.distributed as dist

from ._groups import members_of
from ._safety import guard
from ._wait_tensor import WaitTensor


def _tensor_of(buffer: Any, name: str) -> WaitTensor:
    tensors: dict[str, WaitTensor] = vars(buffer).setdefault("_ranktop", {})
    if name not in tensors:
        if isinstance(buffer.group, dist.ProcessGroup):
            rank, members = dist.get_rank(), members_of(buffer.group)
        else:  # an MPI communicator
            rank, members = buffer.rank, list(range(buffer.group_size))
        tensors[name] = WaitTensor(name, rank, members, "cycles")
        weakref.finalize(buffer, tensors[name].close)
    return tensors[name]


def _wrap_init(buffer_class: Any) -> None:
    original = buffer_class.__init__

    @functools.wraps(original)
    def init(buffer: Any, *args: Any, **kwargs: Any) -> None:
        original(buffer, *args, **kwargs)
        with guard:
            if buffer.low_latency_mode and torch.cuda.is_available():
                for name in "dispatch", "combine":
                    _tensor_of(buffer, name).allocate(torch.device("cuda", torch.cuda.current_device()))

    buffer_class.__init__ = init


def _wrap_low_latency(buffer_class: Any, name: str) -> None:
    method, parameter = f"low_latency_{name}", f"{name}_wait_recv_cost_stats"
    original = getattr(buffer_class, method)
    parameters = list(inspect.signature(original).parameters)[1:]
    if parameter not in parameters:
        _wrap_unmeasured(buffer_class, method, name, "this DeepEP has no wait counters: they came in July 2025")
        return
    place = parameters.index(parameter)

    @functools.wraps(original)
    def call(buffer: Any, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            with guard:
                tensor, device = _tensor_of(buffer, name), (args[0] if args else kwargs["x"]).device
                if len(args) > place:
                    args = (*args[:place], tensor.choose(args[place], device), *args[place + 1 :])
                else:
                    kwargs[parameter] = tensor.choose(kwargs.get(parameter), device)
        return original(buffer, *args, **kwargs)

    setattr(buffer_class, method, call)


def _wrap_unmeasured(buffer_class: Any, method: str, name: str, reason: str) -> None:
    original = getattr(buffer_class, method)

    @functools.wraps(original)
    def call(buffer: Any, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            with guard:
                _tensor_of(buffer, name).unmeasured(reason)
        return original(buffer, *args, **kwargs)

    setattr(buffer_class, method, call)


def install(deep_ep: ModuleType) -> None:
    _wrap_init(deep_ep.Buffer)
    for name in "dispatch", "combine":
        _wrap_low_latency(deep_ep.Buffer, name)
    _wrap_unmeasured(deep_ep.Buffer, "dispatch", "normal dispatch", "DeepEP's normal mode has no wait counters")
    if hasattr(deep_ep, "ElasticBuffer"):
        _wrap_unmeasured(deep_ep.ElasticBuffer, "dispatch", "elastic dispatch", "ElasticBuffer has no wait counters")
