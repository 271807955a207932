"""
Lets the user's own probe read this process's stacks where Yama allows only ancestors to, as on Ubuntu.

The kernel's other checks stay, so no other user gains anything: it is as on a host without Yama.
"""

import os

_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"
_PR_SET_PTRACER, _ANY = 0x59616D61, -1


def allow() -> None:
    try:
        with open(_SCOPE, "rb") as scope:
            if scope.read(1) != b"1":
                return
        import ctypes

        prctl, unsigned = ctypes.CDLL(None).prctl, ctypes.c_ulong
    except Exception:
        return

    def grant() -> None:
        prctl(_PR_SET_PTRACER, unsigned(_ANY), unsigned(0), unsigned(0), unsigned(0))

    grant()
    os.register_at_fork(after_in_child=grant)  # a loader's workers do not inherit it
