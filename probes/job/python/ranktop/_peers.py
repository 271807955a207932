"""Times PyTorch's sends and receives, in one measured channel of all the job's ranks."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

import torch.distributed as dist

from ._device_timer import DeviceReceives
from ._groups import PerGroup, hide_from_compiler, members_of, runtime_of
from ._safety import guard
from ._works import around_wait
from ._writer import MOST_MEASURED_MEMBERS, POINT_TO_POINT, Writer


@functools.lru_cache(None)
def _writer(rank: int, size: int) -> Writer:
    if size <= MOST_MEASURED_MEMBERS:
        return Writer("point-to-point", rank, range(size), traits=POINT_TO_POINT)
    writer = Writer("point-to-point", rank, [rank], traits=POINT_TO_POINT)
    writer.unmeasured(f"the job is over the limit of {MOST_MEASURED_MEMBERS} members in a measured channel")
    return writer


class HostPeers:
    """A send waits for its receiver too. Leaving that out would make the sender look slow."""

    def __init__(self, writer: Writer, members: list[int]) -> None:
        self.writer, self.members = writer, members

    def begin(self, label: bytes, peer: int | None) -> tuple[bytes, int | None]:
        return label, peer

    def end(self, begun: tuple[bytes, int | None], work: Any) -> None:
        label, peer = begun

        def after(work: Any) -> None:
            waited = self.writer.leave()
            self.writer.wait(self.members[work._source_rank() if peer is None else peer], waited)

        if work is not None:
            around_wait(work, lambda: self.writer.enter(label, -1 if peer is None else self.members[peer]), after)


def _make_timer(group: Any, backend: str) -> Any:
    writer, runtime = _writer(dist.get_rank(), dist.get_world_size()), runtime_of(backend)
    return DeviceReceives(writer, runtime, members_of(group)) if runtime else HostPeers(writer, members_of(group))


_timers = PerGroup(_make_timer)


def _wrap(name: str, label: bytes) -> None:
    original = getattr(dist.ProcessGroup, name)

    def method(group: Any, *args: Any, **kwargs: Any) -> Any:
        timer = begun = None
        with guard:
            if len(args) > 1 and (timer := _timers.find(group, args[0][0].device.type)):
                begun = timer.begin(label, None if name == "recv_anysource" else args[1])
        work = original(group, *args, **kwargs)
        if timer and begun:
            with guard:
                timer.end(begun, work)
        return work

    hide_from_compiler(method)
    setattr(dist.ProcessGroup, name, method)


def install(_torch: ModuleType) -> None:
    if dist.is_available():
        _wrap("send", b"send")
        _wrap("recv", b"recv")
        _wrap("recv_anysource", b"recv")
