"""Finds, for each operation that is launched on a device, the place where the job is held up by it."""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable

import torch
import torch.distributed as dist

from . import _backward, _timers, _works
from ._device_timer import DeviceCollectives, Operation
from ._groups import hide_from_compiler
from ._safety import guard


class _Batch:
    """Between _start_coalescing and _end_coalescing nothing is launched, and then all as one."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.is_blocking = False

    def merged(self) -> Operation | None:
        if not self.operations:
            return None
        last = self.operations[-1]
        alike = [operation for operation in self.operations if operation.timer is last.timer]
        if not isinstance(last.timer, DeviceCollectives):
            alike = [operation for operation in alike if operation.label == b"recv"] or alike
            last.label, last.peers = alike[0].label, sorted({peer for each in alike for peer in each.peers})
        return last


class _Thread(threading.local):
    enclosing_calls = 0


_batches: dict[int, _Batch] = {}
_thread = _Thread()


def begin(group: Any, operation: Operation | None, is_blocking: bool) -> Operation | None:
    """Returns the operation if `end` is to follow."""
    _works.let_go()
    batch = _batches.get(id(group))
    if operation is None or _thread.enclosing_calls:
        return None
    if batch:
        batch.operations.append(operation)
        batch.is_blocking |= is_blocking
        return None
    if is_blocking:
        operation.before_wait()
    else:
        operation.before_launch()
    return operation


def end(operation: Operation, is_blocking: bool, work: Any, outputs: Any = ()) -> None:
    """Some backends run even a blocking operation on a stream of their own, and return its Work."""
    operation.after_wait()
    if work is None:
        return
    _works.expect_wait(work, operation)
    if is_blocking:
        return
    for output in outputs:
        if isinstance(output, torch.Tensor) and not output.is_sparse:
            _works.expect_wait_for_tensor(output, operation)
    if isinstance(operation.timer, DeviceCollectives):
        operation.expect_wait()
        _backward.expect_wait_at_end(operation)


def open_batch(group: Any) -> None:
    _batches[id(group)] = _Batch()


def close_batch(group: Any) -> _Batch:
    return _batches.pop(id(group), None) or _Batch()


def wrap_coalescing() -> None:
    start, finish = dist.ProcessGroup._start_coalescing, dist.ProcessGroup._end_coalescing

    def _start_coalescing(group: Any, *args: Any, **kwargs: Any) -> Any:
        result = start(group, *args, **kwargs)
        open_batch(group)
        return result

    def _end_coalescing(group: Any, *args: Any, **kwargs: Any) -> Any:
        batch, operation, work = close_batch(group), None, None
        with guard:
            operation = begin(group, batch.merged(), batch.is_blocking)
        try:
            work = finish(group, *args, **kwargs)
            return work
        finally:
            if operation:
                with guard:
                    end(operation, batch.is_blocking, work)

    for method in _start_coalescing, _end_coalescing:
        hide_from_compiler(method)
        setattr(dist.ProcessGroup, method.__name__, method)


def first_tensor(value: Any) -> Any:
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    return value if isinstance(value, torch.Tensor) else None


def wrap_blocking(owner: Any, name: str, label: bytes, group_of: Callable[[Any], Any]) -> None:
    """For a function that runs a whole collective on the job's stream. `group_of` is given its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(*args, **kwargs)
        operation = None
        with guard:
            tensor = next((t for t in map(first_tensor, (*args, *kwargs.values())) if t is not None), None)
            if tensor is not None and not tensor.is_cpu and not _thread.enclosing_calls:
                timer = _timers.collectives.find(group_of(args[0]), tensor.device.type)
                operation = timer and timer.launch(label, -1, tensor.device)
        _thread.enclosing_calls += bool(operation)
        try:
            return _works.around(operation, None, original, *args, **kwargs)
        finally:
            _thread.enclosing_calls -= bool(operation)

    hide_from_compiler(call)
    setattr(owner, name, call)
