"""PyTorch's process groups: their members, their backends, and what is kept for each."""

from __future__ import annotations

import functools
import weakref
from typing import Any, Callable, Generic, TypeVar

import torch
import torch.distributed as dist

from ._safety import guard
from ._writer import notice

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


def suffix_of(group: Any, device_type: str) -> str:
    """Tells apart a group's channels on the host and on a device. The one that it is mainly for has none."""
    backends = backends_of(group)
    on_host = backends.get("cpu")
    if device_type == "cpu":
        return "" if set(backends.values()) == {on_host} else f" ({on_host or 'cpu'})"
    return f" ({device_type})" if backends.get(device_type, on_host) == on_host else ""


@functools.lru_cache(None)
def say_unmeasured(name: str, reason: str) -> None:
    """Of the job as a whole."""
    if dist.is_initialized():
        notice(name, dist.get_rank(), range(dist.get_world_size()), reason)


class PerGroup(Generic[Timer]):
    """A timer for each group and type of device, made on first use. It keeps no group alive."""

    def __init__(self, make: Callable[[Any, str], Timer | None], close: Callable[[Timer], None] | None = None) -> None:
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
            if group.size() < 2 or device == "meta":
                return None
            if group not in dist.distributed_c10d._world.pg_map:
                say_unmeasured("other groups", "process groups that torch.distributed does not know")
            elif "fake" not in backends_of(group).values():
                self._timers[key] = self._make(group, device)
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
