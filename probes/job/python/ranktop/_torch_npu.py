"""What torch_npu adds to PyTorch: its graphs, MC2, and a batch of transfers of its own."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import _mc2
from ._groups import say_unmeasured
from ._poller import watch_graphs
from ._safety import guard


def _wrap_batches(backend: Any) -> None:
    """On A2 and A3 a batch goes through PyTorch's coalescing. Elsewhere it comes here."""
    original = backend.batch_isend_irecv

    def batch_isend_irecv(*args: Any, **kwargs: Any) -> Any:
        with guard:
            say_unmeasured("batches", "batch_isend_irecv, which on this product passes PyTorch by")
        return original(*args, **kwargs)

    backend.batch_isend_irecv = batch_isend_irecv


def install(torch_npu: ModuleType) -> None:
    watch_graphs(torch_npu.npu)
    _mc2.install(torch_npu)
    _wrap_batches(torch_npu._C._distributed_c10d.ProcessGroupHCCL)
