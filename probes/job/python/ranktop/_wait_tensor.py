"""A tensor into which an MoE operator adds its wait for each peer, and the channel that it feeds."""

from __future__ import annotations

import time
from typing import Any

import torch

from . import Channel, _devices, _poller

_COPY_PERIOD = 0.25
_MOST_EMPTY_COPIES = 4
_STAYS_ZERO = "its wait counters stay at zero: this version or mode of the operator does not fill them"


class WaitTensor:
    """The job's thread copies it to the host, on the job's stream and without waiting. The poller reads the copy."""

    def __init__(self, name: str, rank: int, members: list[int], unit: str, dtype: Any = torch.int64) -> None:
        self.channel, self.unit, self.size, self.dtype = Channel(name, rank, members), unit, len(members), dtype
        self.channel.publish([0] * self.size, unit)
        self.share = 1.0  # of a total, where it sums several waits for the same data
        self.own: Any = None
        self.watched: Any = None  # the job's own, where it passes one
        self.last, self.totals = [0] * self.size, [0] * self.size
        self.is_copying, self.copied_at, self.empty_copies = False, 0.0, 0
        self.is_open = True

    def unmeasured(self, reason: str) -> None:
        self.channel._writer.unmeasured(reason)

    def stop(self) -> None:
        """It keeps its tensor, whose address a graph may hold."""
        self.is_open, self.watched = False, None

    def give_up(self, reason: str) -> None:
        """A row with no waits in it would look like the late rank's."""
        self.stop()
        self.channel._writer = self.channel._writer.as_notice()
        self.unmeasured(reason)

    def allocate(self, place: Any) -> None:
        """A graph keeps the address that it captured, so this must come before any capture."""
        if self.own is not None or not self.is_open:
            return
        if obstacle := _devices.obstacle(place.type):
            return self.unmeasured(obstacle)
        self.device = _devices.device_of(place)
        if _poller.is_capturing(self.device.runtime):
            return self.unmeasured("its first call was inside a graph capture, too late to allocate a wait tensor")
        with torch.inference_mode(False), torch._C._DisableTorchDispatch():
            self.copy = torch.zeros(self.size, dtype=self.dtype, device="cpu").pin_memory()
            self.copied = self.device.take_event(False)
            self.own = torch.zeros(self.size, dtype=self.dtype, device=place)
        _poller.add(self.read)
        _poller.before_replay.append(self.start_copy)

    def choose(self, given: Any, place: Any) -> Any:
        """The tensor to pass to the operator."""
        self.allocate(place)
        if self.own is None or not self.is_open:
            return given
        self.start_copy()
        chosen = self.own if given is None else given
        if (chosen.shape, chosen.dtype) == (self.own.shape, self.dtype):
            self.watched = chosen
        return chosen

    def start_copy(self) -> None:
        if self.watched is None or self.is_copying or time.monotonic() - self.copied_at < _COPY_PERIOD:
            return
        if not _poller.is_capturing(self.device.runtime):
            self.copied_at, self.copy_is_own = time.monotonic(), self.watched is self.own
            with torch._C._DisableTorchDispatch():
                self.copy.copy_(self.watched, non_blocking=True)
            self.copied.record(self.device.stream())
            self.is_copying = True

    def read(self) -> bool:
        try:
            if self.is_copying and self.is_open:
                self.device.select()
                if self.copied.query():
                    self.publish(self.copy.tolist())
                    self.is_copying = False
        except Exception as error:
            self.give_up(f"its device could not be read: {error!r}")
        return self.is_open

    def publish(self, row: list[int]) -> None:
        if self.copy_is_own and self.unit == "us":  # nobody zeroes it, and Ascend's kernels add in 32 bits
            self.totals = [total + (now - last) % 2**32 for total, now, last in zip(self.totals, row, self.last)]
            self.last, row = row, self.totals
        self.channel.publish([total * self.share for total in row] if self.copy_is_own else row, self.unit)
        self.empty_copies = 0 if any(row) else self.empty_copies + 1
        if any(row) or self.empty_copies >= _MOST_EMPTY_COPIES:
            self.unmeasured("" if any(row) else _STAYS_ZERO)

    def close(self) -> None:
        self.stop()
        self.channel.close()
