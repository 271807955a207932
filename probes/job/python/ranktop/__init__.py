"""
Tell ranktop how long this rank waited for each peer. See ranktop(3).

    channel = ranktop.channel("exchange", rank, size)
    channel.wait(peer, seconds)

Nothing here raises: where it cannot work, it warns once and the job goes on.
"""

from __future__ import annotations

TYPE_CHECKING = False  # every Python process under `ranktop run` imports this, so it loads nothing
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

__all__ = ["Channel", "channel"]

_SCALES = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0, "cycles": 1.0}


def _growth(before: list[float], now: list[float], may_wrap: bool) -> list[float]:
    """A fall is a zeroing of the row, unless each total that fell has just passed 32 bits, as Ascend's do."""
    changes = [new - old for old, new in zip(before, now)]
    falls = [change for change in changes if change < 0]
    if all(may_wrap and 0 <= fall + 2**32 < 2**28 for fall in falls):
        return [change + 2**32 if change < 0 else change for change in changes]
    return now


class Channel:
    """One rank's row of a measured channel."""

    def __init__(self, name: str, rank: int, members: Sequence[int]) -> None:
        from ._writer import Writer

        self._writer = Writer(name, rank, members)
        self._totals = [0.0] * len(members)

    def wait(self, peer: int, seconds: float) -> None:
        """Adds a wait for `peer`, an index into the group. One out of range is ignored."""
        try:
            self._use_cycles(False)
            self._writer.wait(int(peer), float(seconds) * 1e9)
        except Exception as error:
            self._writer.warn(error)

    def publish(self, cumulative_row: Any, unit: str = "ns") -> None:
        """
        Takes the total wait for each peer so far, from a list, array or tensor. `unit` is "s",
        "ms", "us", "ns" or "cycles". The totals may be zeroed between calls, and microseconds may
        wrap at 32 bits.
        """
        try:
            row = [float(total) for total in getattr(cumulative_row, "tolist", lambda: cumulative_row)()]
            if len(row) != len(self._totals) or unit not in _SCALES:
                raise ValueError(f"publish takes {len(self._totals)} totals and one of the units {list(_SCALES)}")
            self._use_cycles(unit == "cycles")
            for peer, growth in enumerate(_growth(self._totals, row, may_wrap=unit == "us")):
                if growth > 0:
                    self._writer.wait(peer, growth * _SCALES[unit])
            self._totals = row
        except Exception as error:
            self._writer.warn(error)

    def close(self) -> None:
        """Marks a clean end. Exiting does so too."""
        self._writer.close()

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _use_cycles(self, cycles: bool) -> None:
        if cycles != self._writer.cycles:
            self._writer = self._writer.in_other_unit()


def channel(name: str, rank: int, size: int, members: Sequence[int] | None = None) -> Channel:
    """Opens a channel between all `size` ranks, or between `members`. Ranks are global."""
    return Channel(name, rank, range(size) if members is None else members)
