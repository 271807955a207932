"""
DDP launches its buckets during backward, and waits for them in C++, in one of the callbacks that
end it. Those run in order, on the job's stream, and may add more. So one that is queued at the
first launch comes before DDP's, and one that it queues comes after.
"""

from __future__ import annotations

import weakref
from typing import Any

import torch

from ._device_timer import Operation
from ._groups import hide_from_compiler
from ._safety import guard

_NO_BACKWARD = -1


class _Backward:
    def __init__(self) -> None:
        self.launched: list[Operation] = []

    def before_callbacks(self) -> None:
        with guard:
            _running.pop(torch._C._current_graph_task_id(), None)
            last_of = {operation.timer: operation for operation in self.launched if operation.is_unwaited}
            for operation in self.launched:
                operation.note_waited()
            if last_of:
                _queue(_End(list(last_of.values())))


class _End:
    def __init__(self, operations: list[Operation]) -> None:
        self.operations = operations
        for operation in operations:
            operation.before_wait()

    def __call__(self) -> None:
        with guard:
            while self.operations:
                self.operations.pop().after_wait()

    def __del__(self) -> None:
        for operation in self.operations:  # backward raised before it got here
            operation.timer.fail("a backward pass failed while it waited")


_running: weakref.WeakValueDictionary[int, _Backward] = weakref.WeakValueDictionary()


def _queue(callback: Any) -> None:
    torch.autograd.Variable._execution_engine.queue_callback(callback)


def expect_wait_at_end(operation: Operation) -> None:
    """Does nothing outside a backward pass."""
    task = torch._C._current_graph_task_id()
    if task == _NO_BACKWARD:
        return
    backward = _running.get(task)
    if backward is None:
        backward = _running[task] = _Backward()
        _queue(backward.before_callbacks)
    backward.launched.append(operation)


hide_from_compiler(_Backward.before_callbacks)
hide_from_compiler(_End.__call__)
