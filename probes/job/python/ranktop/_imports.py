"""Installs each hook when the job has imported the library that it is for."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_HOOKS = {
    "torch": "_c10d",
    "torch_npu": "_torch_npu",
    "deep_ep": "_deep_ep",
    "vllm.distributed.parallel_state": "_serving",
    "sglang.srt.distributed.parallel_state": "_serving",
}


def _install(module: ModuleType) -> None:
    from importlib import import_module

    from ._safety import guard

    if hook := _HOOKS.pop(module.__name__, None):
        with guard:
            import_module(f"ranktop.{hook}").install(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HOOKS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if hasattr(loader, "exec_module") and hasattr(loader, "__dict__"):
            execute = loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                _install(module)

            loader.exec_module = execute_and_hook
        return spec


def watch() -> None:
    sys.meta_path.insert(0, _Finder())
