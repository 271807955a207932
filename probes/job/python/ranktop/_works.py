"""Learning when one of PyTorch's operations ends. Some have a future, and some only a wait."""

from __future__ import annotations

import collections
import functools
import weakref
from typing import Any, Callable

import torch.distributed as dist

from ._groups import hide_from_compiler
from ._safety import guard

_MOST_UNWAITED = 16

# What to call before and after the job's own wait.
_around_wait: weakref.WeakKeyDictionary[Any, tuple[Callable[[], object], Callable[[Any], object]]]
_around_wait = weakref.WeakKeyDictionary()
# The job gets the same Python object only while one exists, so these are held for a while.
_held: collections.OrderedDict[Any, None] = collections.OrderedDict()


def on_completion(work: Any, callback: Callable[[Any], object]) -> None:
    """Calls back once, and at once where there is no work."""
    if work is None:
        callback(None)
        return
    try:
        future = work.get_future()
    except RuntimeError:
        _hold_until_wait(work, callback)
    else:
        future.add_done_callback(callback)


def _hold_until_wait(work: Any, callback: Callable[[Any], object]) -> None:
    for earlier in list(_held):  # C++ may have waited for it, which no hook sees
        if len(_held) >= _MOST_UNWAITED or earlier.is_completed():
            del _held[earlier]
            _around_wait.pop(earlier)[1](earlier)
    _held[work] = None
    around_wait(work, lambda: _held.pop(work, None), callback)


def around_wait(work: Any, before: Callable[[], object], after: Callable[[Any], object]) -> None:
    _wrap_wait()
    _around_wait[work] = before, after


@functools.lru_cache(None)
def _wrap_wait() -> None:
    original = dist.Work.wait

    def wait(work: Any, *args: Any, **kwargs: Any) -> Any:
        hooks = None
        with guard:
            if _around_wait and (hooks := _around_wait.pop(work, None)):
                hooks[0]()
        try:
            return original(work, *args, **kwargs)
        finally:
            if hooks:
                with guard:
                    hooks[1](work)

    hide_from_compiler(wait)
    dist.Work.wait = wait
