"""
Times operations on NCCL and HCCL with a pair of device events each, which the poller reads later.
Events cost, so a fast job is sampled: in blocks that go by sequence number, and are thus the same
on every rank. The total is scaled up from them.
"""

from __future__ import annotations

import collections
import time
from typing import Any

from . import _poller
from ._works import on_completion
from ._writer import Writer

_BLOCK = 64
_TIMED_PER_SECOND = 100
_MOST_PENDING = 1024
_IN_A_GRAPH = "operations inside a replayed graph, which the host does not see"


class _Sample:
    """The end is recorded on a stream that is ordered after the operation."""

    def __init__(self, runtime: Any, number: int) -> None:
        self.number, self.clock, self.is_recorded = number, time.monotonic_ns(), False
        self.start, self.stop = runtime.Event(enable_timing=True), runtime.Event(enable_timing=True)
        self.start.record()

    def record_stop(self, _future: object) -> None:
        self.stop.record()
        self.is_recorded = True


class _Timer:
    def __init__(self, writer: Writer, runtime: Any) -> None:
        self.writer, self.runtime = writer, runtime
        self.count, self.stride, self.block_began = 0, 1, time.monotonic()
        self.pending: collections.deque[_Sample] = collections.deque()
        self.last: _Sample | None = None
        self.is_open = True
        _poller.add(runtime, self.read)

    def is_in_graph(self) -> bool:
        if capturing := _poller.is_capturing(self.runtime):
            self.writer.unmeasured(_IN_A_GRAPH)
        return capturing

    def sample(self, number: int) -> _Sample | None:
        """Counts an operation, and starts to time it if it is in the last block of a stride."""
        if self.count and not self.count % _BLOCK:
            now = time.monotonic()
            excess = _BLOCK / _TIMED_PER_SECOND / max(now - self.block_began, 1e-9)
            self.stride, self.block_began = 1 if excess <= 1 else 8 if excess <= 16 else 64, now
        block, self.count = self.count // _BLOCK + 1, self.count + 1
        if block % self.stride or len(self.pending) >= _MOST_PENDING:
            return None
        return _Sample(self.runtime, number)

    def end(self, sample: _Sample | None, work: Any) -> None:
        if sample:
            on_completion(work, sample.record_stop)
            self.pending.append(sample)

    def read(self) -> bool:
        while self.pending and self.pending[0].is_recorded and self.pending[0].stop.query():
            sample = self.pending.popleft()
            milliseconds = sample.start.elapsed_time(sample.stop)
            if self.last:  # it may have been queued behind the one before
                milliseconds = min(milliseconds, self.last.stop.elapsed_time(sample.stop))
            self.take(sample, max(milliseconds, 0) * 1e6)
            self.last = sample
        return self.is_open

    def take(self, sample: _Sample, nanoseconds: float) -> None:
        raise NotImplementedError


class DeviceCollectives(_Timer):
    def __init__(self, writer: Writer, runtime: Any) -> None:
        self.inside = self.unmarked_time = 0.0
        self.marked = self.unmarked_samples = self.confirmed = 0
        self.stream: Any = None
        self.checkpoint: tuple[int, Any] | None = None
        super().__init__(writer, runtime)

    def begin(self, operation: bytes, root: int) -> _Sample | None:
        if self.is_in_graph():
            return None
        self.writer.enter(operation, root)
        sample = self.sample(self.count + 1)
        if sample or not self.stream:
            self.stream = self.runtime.current_stream()
        return sample

    def take(self, sample: _Sample, nanoseconds: float) -> None:
        self.unmarked_time += nanoseconds
        self.unmarked_samples += 1
        operations = sample.number - self.marked
        if operations == 1 or not sample.number % _BLOCK:
            self.inside += self.unmarked_time * operations / self.unmarked_samples
            self.marked, self.unmarked_time, self.unmarked_samples = sample.number, 0.0, 0
            self.writer.mark(sample.number, self.inside, sample.clock)
        self.confirm(sample.number)

    end_blocking = _Timer.end  # on a device it blocks only the stream

    def confirm(self, sequence: int) -> None:
        self.confirmed = max(self.confirmed, sequence)
        self.writer.confirm(sequence)

    def read(self) -> bool:
        """What is not sampled has finished once the job's stream has passed a later event."""
        super().read()
        if self.checkpoint and self.checkpoint[1].query():
            self.confirm(self.checkpoint[0])
            self.checkpoint = None
        if not self.checkpoint and not self.pending and self.stream and self.confirmed < self.count:
            self.checkpoint = self.count, self.runtime.Event()
            self.checkpoint[1].record(self.stream)
        return self.is_open

    def close(self) -> None:
        self.is_open = False
        self.writer.close()


class DeviceReceives(_Timer):
    """A pipeline has few enough receives to time each."""

    def __init__(self, writer: Writer, runtime: Any, members: list[int]) -> None:
        self.members = members
        super().__init__(writer, runtime)

    def begin(self, operation: bytes, peer: int | None) -> _Sample | None:
        if operation != b"recv" or peer is None or self.is_in_graph() or len(self.pending) >= _MOST_PENDING:
            return None
        return _Sample(self.runtime, self.members[peer])

    def end(self, sample: _Sample | None, work: Any) -> None:
        if work is None:
            self.writer.unmeasured("receives in a batch (batch_isend_irecv), which run as one kernel")
        else:
            super().end(sample, work)

    def take(self, sample: _Sample, nanoseconds: float) -> None:
        self.writer.wait(sample.number, nanoseconds)
