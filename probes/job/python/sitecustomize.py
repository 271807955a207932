"""Python runs this at start-up under `ranktop run`, whatever its version. The user's own follows."""

import os
import sys

if sys.version_info >= (3, 8) and os.environ.get("RANKTOP_DISABLE", "") in ("", "0"):
    import ranktop._imports

    ranktop._imports.watch()
    if os.environ.get("RANKTOP_NO_STACKS", "") in ("", "0") and os.path.exists("/proc/sys/kernel/yama"):
        import ranktop._readable

        ranktop._readable.allow()

_ours, _folder = sys.modules.pop(__name__), os.path.dirname(__file__)
_place = sys.path.index(_folder)
sys.path.remove(_folder)
try:
    __import__(__name__)
except ImportError as _error:
    if __name__ not in str(_error):
        raise
finally:
    sys.path.insert(_place, _folder)
    sys.modules.setdefault(__name__, _ours)
