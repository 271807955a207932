"""Times operations on the host's own memory, which its clock sees from start to end."""

from __future__ import annotations

import atexit
import collections
import time
from typing import Any

from . import _works
from ._writer import Writer

_MOST_UNWAITED = 16


def _let_callbacks_end() -> None:
    """A thread of gloo's that asks for the GIL while Python shuts down aborts the process."""
    time.sleep(0.02)


class HostCollectives:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.close = writer, writer.close
        self.unwaited: collections.OrderedDict[Any, None] = collections.OrderedDict()
        atexit.unregister(_let_callbacks_end)
        atexit.register(_let_callbacks_end)

    def leave_when_done(self, work: Any) -> None:
        """Some operations have a future, and some only a wait."""
        try:
            future = work.get_future()
        except RuntimeError:
            self.leave_after_wait(work)
        else:
            future.add_done_callback(self.writer.leave)

    def leave_after_wait(self, work: Any) -> None:
        for earlier in list(self.unwaited):  # C++ may have waited for it, which no hook sees
            if len(self.unwaited) >= _MOST_UNWAITED or earlier.is_completed():
                self.after_wait(earlier)
        self.unwaited[work] = None
        _works.expect_wait(work, self)

    def before_wait(self) -> None:
        pass

    def after_wait(self, work: Any) -> None:
        if self.unwaited.pop(work, self) is None:
            self.writer.leave()


class HostTransfer:
    """A send waits for its receiver too. Leaving that out would make the sender look slow."""

    def __init__(self, writer: Writer, label: bytes, peer: int, members: list[int]) -> None:
        self.writer, self.label, self.peer, self.members = writer, label, peer, members

    def before_wait(self) -> None:
        self.writer.enter(self.label, self.members[self.peer] if self.peer >= 0 else -1)

    def after_wait(self, work: Any) -> None:
        waited = self.writer.leave()
        self.writer.wait(self.members[self.peer if self.peer >= 0 else work._source_rank()], waited)
