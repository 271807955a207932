"""Sees the job's own waits for what it has launched: Work.wait, and wait_tensor for functional collectives."""

from __future__ import annotations

import collections
import functools
import threading
import time
import weakref
from typing import Any, Callable, Protocol, TypeVar

import torch.distributed as dist

from ._groups import hide_from_compiler
from ._safety import guard

_MOST_STORAGES = 4096
_KEPT_FOR = 0.2  # seconds

Result = TypeVar("Result")


class Waiter(Protocol):
    def before_wait(self) -> None: ...

    def after_wait(self, work: Any) -> None: ...


_by_work: weakref.WeakKeyDictionary[Any, Waiter] = weakref.WeakKeyDictionary()
_by_storage: collections.OrderedDict[int, Waiter] = collections.OrderedDict()
# The job is handed the same Python object only if that still exists. A Work keeps its tensors, so
# each thread's newest is the only one that is kept, and not for long.
_newest: dict[int, tuple[Any, float]] = {}


def expect_wait(work: Any, waiter: Waiter) -> None:
    _wrap_wait()
    _by_work[work] = waiter
    _newest[threading.get_ident()] = work, time.monotonic()


def let_go() -> None:
    """Of this thread's last Work, which the job has by now if it wanted it."""
    _newest.pop(threading.get_ident(), None)


def let_go_of_old() -> bool:
    """For the poller."""
    for thread, newest in list(_newest.items()):
        if time.monotonic() - newest[1] > _KEPT_FOR and _newest.get(thread) is newest:
            _newest.pop(thread, None)
    return True


def _storage_of(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def expect_wait_for_tensor(tensor: Any, waiter: Waiter) -> None:
    _by_storage[_storage_of(tensor)] = waiter
    if len(_by_storage) > _MOST_STORAGES:
        _by_storage.popitem(last=False)


def waiter_of_tensor(tensor: Any) -> Waiter | None:
    return _by_storage.pop(_storage_of(tensor), None) if _by_storage else None


def around(waiter: Waiter | None, work: Any, wait: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    if waiter is None:
        return wait(*args, **kwargs)
    with guard:
        waiter.before_wait()
    try:
        return wait(*args, **kwargs)
    finally:
        with guard:
            waiter.after_wait(work)


@functools.lru_cache(None)
def _wrap_wait() -> None:
    original = dist.Work.wait

    # pybind11 tells a subclass's super().wait() by the name and first argument of the frame that calls it.
    def wait(work: Any, *args: Any, **kwargs: Any) -> Any:
        waiter = None
        with guard:
            let_go()
            if waiter := _by_work.pop(work, None):
                waiter.before_wait()
        try:
            return original(work, *args, **kwargs)
        finally:
            if waiter:
                with guard:
                    waiter.after_wait(work)

    hide_from_compiler(wait)
    dist.Work.wait = wait
