"""Puts a Python kernel in front of one of PyTorch's operators, without replacing any that it has."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ._groups import hide_from_compiler

_libraries: list[Any] = []  # the kernels last as long as their library
_routes: dict[int, tuple[Any, str]] = {}


def route(keys: Any) -> tuple[Any, str]:
    """The keys to go on with, and where the tensors are: "cpu", "device", or "meta" in tracing."""
    try:
        return _routes[keys.raw_repr()]
    except KeyError:
        onward = keys.remove(torch._C.DispatchKey.BackendSelect)
        backend = onward.highestPriorityTypeId().name
        place = "meta" if backend.endswith("Meta") else "cpu" if backend.endswith("CPU") else "device"
        return _routes.setdefault(keys.raw_repr(), (onward, place))


def redispatch_of(operator: Any) -> Any:
    return getattr(getattr(operator, "_handle", None), "redispatch_boxed", operator.redispatch)


def put_in_front(space: str, name: str, kernel: Callable[..., Any]) -> None:
    route(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU))  # or raise now, since a kernel could not go on
    hide_from_compiler(kernel)
    _libraries.append(torch.library.Library(space, "IMPL"))
    _libraries[-1].impl(name, kernel, "BackendSelect", with_keyset=True)
