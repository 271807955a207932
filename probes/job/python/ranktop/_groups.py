"""PyTorch's process groups: their members, their backends, and what is kept for each."""

from __future__ import annotations

import weakref
from typing import Any, Callable, Generic, TypeVar

import torch
import torch.distributed as dist

from ._safety import guard

# On these the host only queues an operation. The value names torch's module for the device.
_DEVICE_BACKENDS = {"nccl": "cuda", "hccl": "npu"}

Timer = TypeVar("Timer")


def name_of(group: Any) -> str:
    description = getattr(group, "group_desc", "undefined")
    if description == "default_pg":
        return "world"
    return description if description not in ("", "undefined") else f"group {group.group_name[:12]}"


def members_of(group: Any) -> list[int]:
    return list(dist.get_process_group_ranks(group))


def backends_of(group: Any) -> dict[str, str]:
    """For each type of device, as in {"cpu": "gloo", "cuda": "nccl"}."""
    pairs = (pair.split(":") for pair in dist.get_backend_config(group).split(","))
    return {device: backend for device, backend in pairs}


def runtime_of(backend: str) -> Any:
    """torch.cuda or its like; None where the host's clock sees the whole operation."""
    return getattr(torch, _DEVICE_BACKENDS[backend]) if backend in _DEVICE_BACKENDS else None


class PerGroup(Generic[Timer]):
    """A timer for each group and type of device, made on first use. It keeps no group alive."""

    def __init__(self, make: Callable[[Any, str], Timer], close: Callable[[Timer], None] | None = None) -> None:
        self._make, self._close = make, close
        self._timers: dict[tuple[int, str], Timer | None] = {}

    def find(self, group: Any, device: str) -> Timer | None:
        key = id(group), device
        try:
            return self._timers[key]
        except KeyError:
            self._timers[key] = None
        with guard:
            weakref.finalize(group, self._forget, key)
            if group.size() > 1 and group in dist.distributed_c10d._world.pg_map:
                backend = backends_of(group).get(device, "fake")
                self._timers[key] = None if backend == "fake" else self._make(group, backend)
        return self._timers[key]

    def _forget(self, key: tuple[int, str]) -> None:
        timer = self._timers.pop(key)
        if timer and self._close:
            self._close(timer)


def hide_from_compiler(function: Callable[..., Any]) -> None:
    """torch.compile would otherwise trace a hook that runs between two of its graphs."""
    frames: Any = getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None)
    if hasattr(frames, "_FrameExecStrategy"):
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    elif hasattr(frames, "skip_code"):
        frames.skip_code(function.__code__)
