"""Whatever goes wrong in ranktop, the job goes on, with at most one warning."""

from __future__ import annotations

import contextlib
import sys

# torch_npu reports an operator that failed to launch only once, to whoever next uses the device.
_THE_JOBS_OWN = "The Inner error is reported as above"

_warned = False


def warn(problem: object) -> None:
    global _warned
    if not _warned:
        _warned = True
        with contextlib.suppress(Exception):
            print(f"ranktop: the job goes on, but is not fully timed: {problem}", file=sys.stderr)


def absorb(error: Exception) -> None:
    """Turns an error into the warning, unless it is the job's own."""
    if _THE_JOBS_OWN in str(error):
        raise error
    warn(repr(error))


class Guard:
    """A context that absorbs errors."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Exception):
            absorb(error)
        return isinstance(error, Exception)


guard = Guard()
