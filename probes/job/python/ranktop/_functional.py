"""Functional collectives launch through c10d::, but hand the job a tensor to wait for in place of a Work."""

from __future__ import annotations

from typing import Any, Callable

import torch

from . import _launches, _works
from ._kernels import put_in_front, redispatch_of, route
from ._safety import guard

_SPACE = "_c10d_functional"


def _wait_kernel(redispatch: Any) -> Callable[..., Any]:
    def kernel(keys: Any, tensor: Any) -> Any:
        (onward, place), waiter = route(keys), None
        if place != "meta":
            with guard:
                _works.let_go()
                waiter = _works.waiter_of_tensor(tensor)
        return _works.around(waiter, None, redispatch, onward, tensor)

    return kernel


def _transfer_kernel(redispatch: Any, tensors_at: int) -> Callable[..., Any]:
    """What a send returns is a placeholder, and a batch is coalesced in C++."""

    def kernel(keys: Any, *args: Any) -> Any:
        (onward, place), group = route(keys), None
        if place != "meta":
            with guard:
                group = torch._C._distributed_c10d._resolve_process_group(args[-1])
                _launches.open_batch(group)
        try:
            result = redispatch(onward, *args)
        finally:
            batch = _launches.close_batch(group)
        if group is not None:
            with guard:
                merged = batch.merged()
                pairs = zip(args[tensors_at], result) if isinstance(result, list) else [(args[tensors_at], result)]
                for given, returned in pairs:
                    if waiter := merged or _works.waiter_of_tensor(given):
                        _works.expect_wait_for_tensor(returned, waiter)
        return result

    return kernel


def install() -> None:
    operators = getattr(torch.ops, _SPACE)
    if hasattr(operators, "wait_tensor"):
        put_in_front(_SPACE, "wait_tensor", _wait_kernel(redispatch_of(operators.wait_tensor.default)))
    for name, tensors_at in ("isend", 0), ("batch_p2p_ops", 3):
        if hasattr(operators, name):
            put_in_front(_SPACE, name, _transfer_kernel(redispatch_of(getattr(operators, name).default), tensors_at))
