"""Supplies the wait-cost tensors of DeepEP, and of SGLang's port of it to Ascend."""

from __future__ import annotations

import functools
import inspect
import weakref
from types import ModuleType
from typing import Any, Callable

import torch
import torch.distributed as dist

from ._groups import members_of
from ._launches import wrap_blocking
from ._safety import guard
from ._wait_tensor import WaitTensor

_HYBRID_METHODS = {
    "dispatch": b"dispatch",
    "dispatch_with_permute": b"dispatch",
    "combine": b"combine",
    "combine_with_unpermute": b"combine",
}


def _tensor_of(buffer: Any, name: str, unit: str = "cycles", dtype: Any = torch.int64) -> WaitTensor:
    tensors: dict[str, WaitTensor] = vars(buffer).setdefault("_ranktop", {})
    if name not in tensors:
        if isinstance(buffer.group, dist.ProcessGroup):
            rank, members = dist.get_rank(), members_of(buffer.group)
        else:  # an MPI communicator
            rank, members = buffer.rank, list(range(buffer.group_size))
        tensors[name] = WaitTensor(name, rank, members, unit, dtype)
        weakref.finalize(buffer, tensors[name].close)
    return tensors[name]


def _wrap_init(buffer_class: Any) -> None:
    original = buffer_class.__init__

    @functools.wraps(original)
    def init(buffer: Any, *args: Any, **kwargs: Any) -> None:
        original(buffer, *args, **kwargs)
        with guard:
            if buffer.low_latency_mode and torch.cuda.is_available():  # DeepEP itself goes by the thread's device
                for name in "dispatch", "combine":
                    _tensor_of(buffer, name).allocate(torch.device("cuda", torch.cuda.current_device()))

    buffer_class.__init__ = init


def _parameters_of(buffer_class: Any, method: str) -> list[str]:
    return list(inspect.signature(getattr(buffer_class, method)).parameters)[1:]


def _wrap_measured(
    buffer_class: Any, method: str, parameter: str, tensor_for: Callable[[Any, dict[str, Any]], WaitTensor]
) -> None:
    original, parameters = getattr(buffer_class, method), _parameters_of(buffer_class, method)
    place = parameters.index(parameter)

    @functools.wraps(original)
    def call(buffer: Any, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            with guard:
                given = {**dict(zip(parameters, args)), **kwargs}
                tokens = given["x"][0] if isinstance(given["x"], tuple) else given["x"]
                chosen = tensor_for(buffer, given).choose(given.get(parameter), tokens.device)
                if len(args) > place:
                    args = (*args[:place], chosen, *args[place + 1 :])
                else:
                    kwargs[parameter] = chosen
        return original(buffer, *args, **kwargs)

    setattr(buffer_class, method, call)


def _wrap_unmeasured(buffer_class: Any, method: str, name: str, reason_for: Callable[[Any], str]) -> None:
    original = getattr(buffer_class, method)

    @functools.wraps(original)
    def call(buffer: Any, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            with guard:
                if reason := reason_for(buffer):
                    _tensor_of(buffer, name).unmeasured(reason)
        return original(buffer, *args, **kwargs)

    setattr(buffer_class, method, call)


def _wrap_low_latency(buffer_class: Any, name: str) -> None:
    method, parameter = f"low_latency_{name}", f"{name}_wait_recv_cost_stats"
    if parameter in _parameters_of(buffer_class, method):
        _wrap_measured(buffer_class, method, parameter, lambda buffer, _: _tensor_of(buffer, name))
    else:
        _wrap_unmeasured(buffer_class, method, name, lambda _: "this DeepEP has no wait counters: upgrade it")


def _ascend_dispatch(buffer: Any, given: dict[str, Any]) -> WaitTensor:
    """Its kernel adds the wait for a peer once for each of this rank's experts."""
    tensor = _tensor_of(buffer, "normal dispatch", "us", torch.int32)
    if given.get("num_tokens_per_expert") is not None:
        tensor.share = buffer.group_size / len(given["num_tokens_per_expert"])
    return tensor


def _ascend_low_latency(buffer: Any) -> str:
    uses_mc2 = type(getattr(buffer, "low_latency_strategy", None)).__name__.startswith("Ops")
    return "" if uses_mc2 else "deep_ep's low-latency calls have no wait counters on Ascend, unless DEEP_USE_MODE=ops"


def _install_on_ascend(buffer_class: Any) -> None:
    _wrap_measured(buffer_class, "dispatch", "dispatch_wait_recv_cost_stats", _ascend_dispatch)
    _wrap_unmeasured(buffer_class, "combine", "normal combine", lambda _: "its counters are of sending, not of waiting")
    _wrap_unmeasured(buffer_class, "low_latency_dispatch", "low-latency dispatch", _ascend_low_latency)


def install(deep_ep: ModuleType) -> None:
    if "combine_send_cost_stats" in _parameters_of(deep_ep.Buffer, "combine"):
        return _install_on_ascend(deep_ep.Buffer)
    _wrap_init(deep_ep.Buffer)
    for name in "dispatch", "combine":
        _wrap_low_latency(deep_ep.Buffer, name)
    _wrap_unmeasured(
        deep_ep.Buffer, "dispatch", "normal dispatch", lambda _: "DeepEP's normal mode has no wait counters"
    )
    if hasattr(deep_ep, "ElasticBuffer"):
        _wrap_unmeasured(
            deep_ep.ElasticBuffer, "dispatch", "elastic dispatch", lambda _: "ElasticBuffer has no wait counters"
        )
    for method, label in _HYBRID_METHODS.items():
        if hasattr(getattr(deep_ep, "HybridEPBuffer", None), method):
            wrap_blocking(deep_ep.HybridEPBuffer, method, label, lambda buffer: buffer.group)
