"""A tensor into which an MoE operator adds its wait for each peer, and the channel that it feeds."""

from __future__ import annotations

from typing import Any

import torch

from . import Channel, _poller


class WaitTensor:
    def __init__(self, name: str, rank: int, members: list[int], unit: str) -> None:
        self.channel, self.unit, self.size = Channel(name, rank, members), unit, len(members)
        self.channel.publish([0] * self.size, unit)
        self.own: Any = None
        self.watched: Any = None  # the job's own, where it passes one
        self.runtime: Any = None
        self.copied: Any = None
        self.is_open = True

    def unmeasured(self, reason: str) -> None:
        self.channel._writer.unmeasured(reason)

    def allocate(self, device: Any) -> None:
        """A graph keeps the address that it captured, so this must come before any capture."""
        runtime = None if device.type == "cpu" else getattr(torch, device.type)
        if self.own is not None or _poller.is_capturing(runtime):
            return
        with torch.inference_mode(False):
            if runtime:
                self.copy = torch.zeros(self.size, dtype=torch.int64, device="cpu").pin_memory()
                self.stream = runtime.Stream()
            self.runtime, self.own = runtime, torch.zeros(self.size, dtype=torch.int64, device=device)
        _poller.add(runtime, self.read)

    def choose(self, given: Any, device: Any) -> Any:
        """The tensor to pass to the operator."""
        self.allocate(device)
        if self.own is None:
            self.unmeasured("its first call was inside a graph capture, too late to allocate a wait tensor")
        chosen = self.own if given is None else given
        if chosen is not None and chosen.shape == (self.size,):
            self.watched = chosen
        return chosen

    def read(self) -> bool:
        if self.watched is not None and not self.runtime:
            self.channel.publish(self.watched, self.unit)
        elif self.watched is not None and (not self.copied or self.copied.query()):
            if self.copied:
                self.channel.publish(self.copy, self.unit)
            with self.runtime.stream(self.stream):  # one of its own, which waits for nothing
                self.copy.copy_(self.watched, non_blocking=True)
                self.copied = self.runtime.Event()
                self.copied.record()
        return self.is_open

    def close(self) -> None:
        self.is_open = False
        self.channel.close()
