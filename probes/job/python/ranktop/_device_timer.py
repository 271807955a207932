"""
Measures how long a job's own stream is held up: by a blocking operation, or by the job's wait for
an asynchronous one. Such a hold has an event on that stream at each end, which the poller reads
later. That orders nothing that the job has not ordered itself.
"""

from __future__ import annotations

import collections
import time
from typing import Any

from . import _poller
from ._devices import Device, device_of
from ._writer import Writer

_MOST_HOLDS = 4096
_EPOCH = 4096  # collectives between two choices of the stride
_STRIDES = (8000, 64), (500, 8), (0, 1)  # above so many collectives a second, one in so many is timed
_MOST_UNWAITED, _MOST_BEFORE_ANY_WAIT = 512, 16

_IN_A_GRAPH = "operations inside a replayed graph, which the host does not see"
_ON_A_SIDE_STREAM = "waits on a side stream, which timing would slow under CUDA_DEVICE_MAX_CONNECTIONS=1"
_ON_ANOTHER_DEVICE = "a process uses several devices, and only its first is timed"
_FAR_AHEAD = f"the host is over the limit of {_MOST_HOLDS} operations ahead of its device"
_UNWAITED = "operations that the job waits for through a future, in C++, or not at all"


class Operation:
    """One that was launched. It counts `weight` times, and is not timed where that is 0."""

    __slots__ = "hold", "is_unwaited", "label", "number", "peers", "timer", "weight"

    def __init__(self, timer: DeviceTimer, number: int, label: bytes, peers: list[int], weight: int = 1) -> None:
        self.timer, self.number, self.label, self.peers, self.weight = timer, number, label, peers, weight
        self.hold: _Hold | None = None
        self.is_unwaited = False

    def expect_wait(self) -> None:
        self.is_unwaited = True
        self.timer.unwaited += 1

    def note_waited(self) -> None:
        self.timer.unwaited -= self.is_unwaited
        self.is_unwaited = False

    def before_launch(self) -> None:
        self.timer.host_is_in = self

    def before_wait(self) -> None:
        self.note_waited()
        self.timer.host_is_in = self
        self.hold = self.timer.begin_hold(self)

    def after_wait(self, _work: Any = None) -> None:
        hold, self.hold, self.timer.host_is_in = self.hold, None, None
        if hold:
            self.timer.end_hold(hold)

    def awaited(self) -> int:
        return self.peers[0] if len(self.peers) == 1 else -1


class _Hold:
    __slots__ = "is_queued", "operation", "start", "stop", "stream"

    def __init__(self, operation: Operation, stream: Any, start: Any, stop: Any) -> None:
        self.operation, self.stream, self.start, self.stop = operation, stream, start, stop
        self.is_queued = False  # until its stop has been recorded


class DeviceTimer:
    def __init__(self, writer: Writer, runtime: Any) -> None:
        self.writer, self.runtime = writer, runtime
        self.device: Device | None = None
        self.count = self.unwaited = 0
        self.holds: collections.deque[_Hold] = collections.deque()
        self.host_is_in: Operation | None = None  # a barrier blocks it, and so does a group's first operation
        self.last_stop: Any = None
        self.gap = ""  # what it could not time
        self.has_failed, self.is_open = False, True
        _poller.add(self.read)

    def admit(self, place: Any) -> bool:
        """Whether an operation on that torch.device counts. A barrier's is a guess, and so None."""
        if _poller.is_capturing(self.runtime):
            self.gap = self.gap or _IN_A_GRAPH
            return False
        if place is not None:
            device = device_of(place)
            self.device = self.device or device
            if device is not self.device:
                self.fail(_ON_ANOTHER_DEVICE)
        return True

    def begin_hold(self, operation: Operation) -> _Hold | None:
        device = self.device
        if not device or self.has_failed or not self.admit(None):
            return None
        if len(self.holds) >= _MOST_HOLDS:
            self.gap = _FAR_AHEAD
            return None
        try:
            stream, start = device.stream(), None
            if not device.may_time(stream):
                self.gap = _ON_A_SIDE_STREAM
            elif operation.weight:
                start = device.take_event(True)
                start.record(stream)
            hold = _Hold(operation, stream, start, device.take_event(start is not None))
        except Exception as error:
            self.fail(repr(error))
            raise
        self.holds.append(hold)
        return hold

    def end_hold(self, hold: _Hold) -> None:
        try:
            hold.stop.record(hold.stream)
        except Exception as error:
            self.fail(repr(error))
            raise
        hold.is_queued = True

    def fail(self, reason: str) -> None:
        """From now on it never says that the rank waits, since it could not tell when that ends."""
        if not self.has_failed:
            self.has_failed, self.gap = True, reason

    def read(self) -> bool:
        """Tells where the device is, which may be far behind the host."""
        count, operation, has_arrived = self.count, self.host_is_in, True
        try:
            if self.device and self.holds and not self.has_failed:
                self.device.select()
                self.take_finished(self.device)
                if self.holds:
                    hold = self.holds[0]
                    operation, has_arrived = hold.operation, hold.start is None or hold.start.query()
        except Exception as error:
            self.fail(f"its device could not be read: {error!r}")
        if operation and not self.has_failed:
            passed = operation.number - 1
            self.writer.place(passed + has_arrived, passed, operation.label, operation.awaited())
        else:
            self.writer.place(count, count)
        self.tell_gaps()
        return self.is_open

    def take_finished(self, device: Device) -> None:
        for _ in range(len(self.holds)):
            hold = self.holds[0]
            if not hold.is_queued or not hold.stop.query():
                return
            self.holds.popleft()
            if hold.start is None:
                device.give_back(hold.stop, False)
                continue
            held = passed = device.nanoseconds_between(hold.start, hold.stop)
            if self.last_stop is not None:
                passed = device.nanoseconds_between(self.last_stop, hold.stop)
            # Holds on two streams may overlap, and that time counts once.
            self.take(hold.operation, max(min(held, passed), 0), max(passed, 0))
            spare = hold.stop
            if passed >= 0:
                spare, self.last_stop = self.last_stop, spare
            for event in hold.start, spare:
                if event is not None:
                    device.give_back(event, True)

    def take(self, operation: Operation, held: float, passed: float) -> None:
        """`passed` is the device's time since the last hold that was timed."""
        raise NotImplementedError

    def tell_gaps(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.is_open = False
        self.writer.close()


class DeviceCollectives(DeviceTimer):
    """Events cost, so a fast group is sampled. It goes by sequence number, and so alike on every rank."""

    def __init__(self, writer: Writer, runtime: Any) -> None:
        self.stride, self.epoch_began = 1, time.monotonic()
        self.inside = self.owed = self.clock = 0.0
        super().__init__(writer, runtime)

    def launch(self, label: bytes, root: int, place: Any) -> Operation | None:
        if not self.admit(place):
            return None
        number = self.count = self.count + 1
        if not self.has_failed:
            self.writer.enter(label, root)
        if not number % _EPOCH:
            now = time.monotonic()
            self.stride = next(stride for rate, stride in _STRIDES if rate * (now - self.epoch_began) < _EPOCH)
            self.epoch_began = now
        is_sampled = not (number * 0x9E3779B1 >> 26) % self.stride  # scattered, as steps repeat
        return Operation(self, number, label, [root], self.stride * is_sampled)

    def take(self, operation: Operation, held: float, passed: float) -> None:
        self.owed += held * operation.weight
        paid = min(self.owed, passed)  # a sample that was scaled up is spread over the time after it
        self.owed, self.inside, self.clock = self.owed - paid, self.inside + paid, self.clock + passed
        self.writer.mark_up_to(operation.number, self.inside, self.clock)

    def tell_gaps(self) -> None:
        most = _MOST_UNWAITED if self.clock else _MOST_BEFORE_ANY_WAIT
        self.writer.unmeasured(self.gap or (_UNWAITED if self.unwaited > most else ""))


class DevicePeers(DeviceTimer):
    """Sends and receives are posted early, so only the waits for them count, and are numbered."""

    def launch(self, label: bytes, peer: int, place: Any) -> Operation | None:
        return Operation(self, self.count + 1, label, [peer] if peer >= 0 else []) if self.admit(place) else None

    def begin_hold(self, operation: Operation) -> _Hold | None:
        operation.number = self.count + 1
        hold = super().begin_hold(operation)
        if hold:
            self.count += 1
            self.writer.enter(operation.label, operation.awaited())
        return hold

    def take(self, operation: Operation, held: float, passed: float) -> None:
        for peer in operation.peers:  # a batch is one kernel, which does not tell which peer was last
            self.writer.wait(peer, held / len(operation.peers))

    def tell_gaps(self) -> None:
        if self.has_failed:  # a row with no waits in it would look like the late rank's
            self.writer = self.writer.as_notice()
        self.writer.unmeasured(self.gap)
