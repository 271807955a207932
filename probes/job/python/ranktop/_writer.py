"""A counter file, written by the same C code as the C API's. Calls keep the GIL, as their lock."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_uint64, c_void_p

from ._safety import guard, warn

POINT_TO_POINT, ASYNCHRONOUS, LIFE = 1, 2, 16
MOST_MEASURED_MEMBERS = 8192

_open_writers: set[Writer] = set()


class _Spec(ctypes.Structure):
    """struct channel_spec"""

    _fields_ = (
        ("name", c_char_p),
        ("rank", c_int),
        ("members", ctypes.POINTER(c_int)),
        ("size", c_int),
        ("basis", c_int),
        ("unit", c_int),
        ("traits", c_int),
        ("global_rank", c_int),
    )


@functools.lru_cache(None)
def _library() -> ctypes.PyDLL:
    library = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "writer.so"), use_errno=True)
    library.writer_open.restype = c_void_p
    library.ranktop_wait.argtypes = c_void_p, c_int, c_uint64
    library.writer_place.argtypes = c_void_p, c_uint64, c_uint64, c_char_p, c_int
    library.writer_mark_up_to.argtypes = c_void_p, c_uint64, c_uint64, c_uint64
    library.writer_leave.restype = c_uint64
    return library


class Writer:
    """Does nothing once closed, or where the file could not be made."""

    def __init__(
        self,
        name: str,
        rank: int,
        members: Sequence[int],
        *,
        derived: bool = False,
        cycles: bool = False,
        traits: int = 0,
    ) -> None:
        self.name, self.rank, self.members, self.cycles = name, rank, members, cycles
        self._handle, self._has_waits, self._is_derived, self._reason = c_void_p(), False, derived, ""
        with guard:
            self._c = _library()
            spec = _Spec(name.encode(), rank, (c_int * len(members))(*members), len(members), derived, cycles, traits)
            self._handle.value = self._c.writer_open(ctypes.byref(spec))
            if self._handle:
                _open_writers.add(self)
            else:
                self.warn(f"{os.strerror(ctypes.get_errno())}: check its ranks, and RANKTOP_DIR or /dev/shm")

    def warn(self, problem: object) -> None:
        warn(f"channel {self.name}: {problem}")

    def in_other_unit(self) -> Writer:
        if self._has_waits:
            raise ValueError("cycles and times cannot be mixed")
        if not self._handle:
            return self
        self.close()
        return Writer(self.name, self.rank, self.members, cycles=not self.cycles)

    def as_notice(self) -> Writer:
        """Gives up its row of a measured channel, for a file that can only say why."""
        if self._is_derived or not self._handle:
            return self
        self.close()
        return Writer(f"{self.name} of rank {self.rank}", self.rank, [self.rank], derived=True)

    def wait(self, peer: int, amount: float) -> None:
        if self._handle and 0 <= peer < len(self.members) and 0 <= amount < 1e19:
            self._has_waits = True
            self._c.ranktop_wait(self._handle, peer, round(amount))

    def enter(self, operation: bytes, awaited: int = -1) -> None:
        """`operation` must be a constant."""
        if self._handle:
            self._c.writer_enter(self._handle, operation, awaited)

    def leave(self, _future: object = None) -> int:
        return self._c.writer_leave(self._handle) if self._handle else 0

    def place(self, entered: int, finished: int, operation: bytes | None = None, awaited: int = -1) -> None:
        if self._handle:
            self._c.writer_place(self._handle, entered, finished, operation, awaited)

    def mark_up_to(self, sequence: int, inside: float, clock: float) -> None:
        if self._handle:
            self._c.writer_mark_up_to(self._handle, sequence, round(inside), round(clock))

    def unmeasured(self, reason: str) -> None:
        if self._handle and reason != self._reason:
            self._reason = reason
            self._c.writer_note_unmeasured(self._handle, reason.encode())

    def close(self) -> None:
        # Emptied in place, since another thread may be about to pass it.
        handle, self._handle.value = self._handle.value, None
        _open_writers.discard(self)
        if handle:
            self._c.ranktop_close(c_void_p(handle))


def notice(name: str, rank: int, members: Sequence[int], reason: str) -> None:
    """A channel that only says why it is not measured."""
    Writer(name, rank, members, derived=True).unmeasured(reason)


def _close_all() -> None:
    for writer in list(_open_writers):
        writer.close()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_close_all)  # a child must not write its parent's counters
