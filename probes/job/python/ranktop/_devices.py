"""A GPU or NPU of this process: its events, and what may be done with them."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from typing import Any

import torch

# What the hooks rely on was read in the source of these, and may differ elsewhere.
_KNOWN_TYPES = "cuda", "npu"
_OLDEST, _NEWEST = (2, 6), (2, 15)


def obstacle(device_type: str) -> str:
    """Why operations on such a device are left alone, if they are."""
    version = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
    if device_type not in _KNOWN_TYPES:
        return f"ranktop does not know devices of type {device_type}"
    if not _OLDEST <= version <= _NEWEST:
        known = "{}.{} to {}.{}".format(*_OLDEST, *_NEWEST)
        return f"ranktop times devices under PyTorch {known}, and this is {torch.__version__}"
    return ""


class Device:
    """Events are used again and never destroyed: on an NPU, destroying one can swallow the job's error."""

    def __init__(self, device_type: str, index: int) -> None:
        self.runtime, self.index = getattr(torch, device_type), index
        self._spare: tuple[list[Any], list[Any]] = [], []
        self._has_one_queue = os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS", "").strip() == "1"

    def stream(self) -> Any:
        return self.runtime.current_stream(self.index)

    def may_time(self, stream: Any) -> bool:
        """A timing event holds up its hardware queue, and so every stream that shares the queue."""
        return not self._has_one_queue or bool(stream == self.runtime.default_stream(self.index))

    def take_event(self, is_timed: bool) -> Any:
        try:
            return self._spare[is_timed].pop()
        except IndexError:
            return self.runtime.Event(enable_timing=is_timed)

    def give_back(self, event: Any, is_timed: bool) -> None:
        self._spare[is_timed].append(event)

    def select(self) -> None:
        """For the poller. A new thread is on device 0, where any call would make a context."""
        self.runtime.set_device(self.index)

    def nanoseconds_between(self, earlier: Any, later: Any) -> float:
        return float(earlier.elapsed_time(later)) * 1e6


class Npu(Device):
    def nanoseconds_between(self, earlier: Any, later: Any) -> float:
        """As Event.elapsed_time, but that first drains the job's task queue, with the GIL held."""
        acl, milliseconds = _ascend_library(), ctypes.c_float()
        events = ctypes.c_void_p(earlier.npu_event), ctypes.c_void_p(later.npu_event)
        error = any(map(acl.aclrtSynchronizeEvent, events))
        if error or acl.aclrtEventElapsedTime(ctypes.byref(milliseconds), *events):
            raise OSError("CANN gives no time between two events")
        return milliseconds.value * 1e6


@functools.lru_cache(None)
def _ascend_library() -> ctypes.CDLL:
    return ctypes.CDLL("libascendcl.so", os.RTLD_NOLOAD)


@functools.lru_cache(None)
def device_of(device: Any) -> Device:
    """For a tensor's torch.device."""
    return (Npu if device.type == "npu" else Device)(device.type, device.index)
