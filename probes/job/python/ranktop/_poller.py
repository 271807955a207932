"""
A thread that reads what devices have finished, so that nothing waits for them and a hung job still
reports. Any call to a device can spoil a graph capture, so it stays out while one is under way.
"""

from __future__ import annotations

import atexit
import functools
import os
import threading
from typing import Any, Callable

from ._safety import guard, warn

_PERIOD = 0.1
_GRAPH_CLASSES = "CUDAGraph", "NPUGraph"

_readers: list[Callable[[], bool]] = []
_lock = threading.Lock()
_captures: set[int] = set()
_ending = threading.Event()
before_replay: list[Callable[[], None]] = []  # a job that only replays a graph passes no other hook


def is_capturing(runtime: Any) -> bool:
    return bool(_captures) or bool(getattr(runtime, "is_current_stream_capturing", bool)())


def add(read: Callable[[], bool]) -> None:
    """`read` is called until it returns False. It may query events, but queue nothing on a device."""
    _readers.append(read)
    _start(os.getpid())


@functools.lru_cache(None)
def watch_graphs(runtime: Any) -> None:
    """Call it on import, since the job's first collective may be inside a capture."""
    for graph_class in filter(None, (getattr(runtime, name, None) for name in _GRAPH_CLASSES)):
        _wrap_graph(graph_class)


def _wrap_graph(graph_class: Any) -> None:
    begin, end, run = graph_class.capture_begin, graph_class.capture_end, graph_class.replay

    def capture_begin(graph: Any, *args: Any, **kwargs: Any) -> Any:
        with _lock:
            _captures.add(id(graph))
        try:
            return begin(graph, *args, **kwargs)
        except BaseException:
            _captures.discard(id(graph))
            raise

    def capture_end(graph: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return end(graph, *args, **kwargs)
        finally:
            _captures.discard(id(graph))

    def replay(graph: Any, *args: Any, **kwargs: Any) -> Any:
        for call in before_replay:
            with guard:
                call()
        return run(graph, *args, **kwargs)

    graph_class.capture_begin, graph_class.capture_end, graph_class.replay = capture_begin, capture_end, replay


def _poll() -> None:
    while not _ending.wait(_PERIOD):
        for read in list(_readers):
            with _lock:
                try:
                    keep = bool(_captures) or _ending.is_set() or read()
                except Exception as error:
                    keep = False
                    warn(repr(error))
            if not keep:
                _readers.remove(read)


def _stop() -> None:
    """Before the device's library is torn down."""
    _ending.set()
    if _lock.acquire(timeout=2):
        _lock.release()


def _forget_parent() -> None:
    global _lock
    _lock = threading.Lock()
    _readers.clear()


@functools.lru_cache(None)
def _start(_pid: int) -> None:
    threading.Thread(target=_poll, name="ranktop", daemon=True).start()
    atexit.register(_stop)


os.register_at_fork(after_in_child=_forget_parent)
