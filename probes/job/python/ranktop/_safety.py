"""Whatever goes wrong in ranktop, the job goes on, with at most one warning."""

from __future__ import annotations

import contextlib
import sys

_warned = False


def warn(problem: object) -> None:
    global _warned
    if not _warned:
        _warned = True
        with contextlib.suppress(Exception):
            print(f"ranktop: the job goes on, but is not fully timed: {problem}", file=sys.stderr)


class Guard:
    """A context in which an exception becomes the warning."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Exception):
            warn(repr(error))
        return isinstance(error, Exception)


guard = Guard()
