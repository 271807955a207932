"""
Times collectives with a kernel in front of each c10d:: operator, where those of DDP and FSDP pass
too. It is the hot path: it runs for every collective of the job.
"""

from __future__ import annotations

import atexit
import time
from types import ModuleType
from typing import Any, Callable

import torch
import torch.distributed as dist

from ._device_timer import DeviceCollectives
from ._groups import PerGroup, backends_of, hide_from_compiler, members_of, name_of, runtime_of
from ._poller import watch_captures
from ._safety import warn
from ._works import on_completion
from ._writer import ASYNCHRONOUS, Writer

_NOT_COLLECTIVES = {"send", "recv_", "recv_any_source_", "monitored_barrier_"}
_FROM_A_ROOT = {"broadcast_", "scatter_"}
_DEVICES = {"CPU": "cpu", "CUDA": "cuda", "PrivateUse1": "npu"}

_libraries: list[Any] = []  # the kernels last as long as their library


def _let_callbacks_end() -> None:
    """A thread of gloo's that asks for the GIL while Python shuts down aborts the process."""
    time.sleep(0.02)


class HostCollectives:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.begin = writer.enter
        atexit.unregister(_let_callbacks_end)
        atexit.register(_let_callbacks_end)

    def end(self, _begun: None, work: Any) -> None:
        on_completion(work, self.writer.leave)

    def end_blocking(self, _begun: None, work: Any) -> None:
        """The job's next act is to wait, so doing that here changes nothing and spares a callback."""
        try:
            if work:
                work.wait()
        except RuntimeError:
            pass  # its own wait raises it again
        finally:
            self.writer.leave()

    def close(self) -> None:
        self.writer.close()


def _make_timer(group: Any, backend: str) -> Any:
    runtime, name = runtime_of(backend), name_of(group)
    if not runtime and any(map(runtime_of, backends_of(group).values())):
        name += f" ({backend})"
    writer = Writer(name, dist.get_rank(), members_of(group), derived=True, traits=ASYNCHRONOUS if runtime else 0)
    return DeviceCollectives(writer, runtime) if runtime else HostCollectives(writer)


_timers = PerGroup(_make_timer, lambda timer: timer.close())
_routes: dict[int, tuple[Any, str]] = {}


def _route(keys: Any) -> tuple[Any, str]:
    """The keys to go on with, and the type of device. Tracing has none."""
    key = torch._C.DispatchKey
    devices = [device for name, device in _DEVICES.items() if keys.has(getattr(key, name))]
    is_real = devices and not keys.has(key.Meta)
    return keys.remove(key.BackendSelect), devices[-1] if is_real else "meta"


def _kernel(name: str, operator: Any) -> Callable[..., Any]:
    arguments = [argument.name for argument in operator._schema.arguments]
    group_at, root_at = arguments.index("process_group"), arguments.index("root_rank") if name in _FROM_A_ROOT else 0
    label, unbox, unbox_work = name.strip("_").encode(), dist.ProcessGroup.unbox, dist.Work.unbox
    redispatch = getattr(getattr(operator, "_handle", None), "redispatch_boxed", operator.redispatch)
    async_at = arguments.index("async_op") if "async_op" in arguments else len(arguments)

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        timer = begun = work = onward = None
        try:
            code = keys.raw_repr()
            onward, device = _routes.get(code) or _routes.setdefault(code, _route(keys))
            timer = _timers.find(unbox(args[group_at]), device)
            begun = timer and timer.begin(label, args[root_at] if root_at else -1)
        except Exception as error:
            timer, onward = None, keys.remove(torch._C.DispatchKey.BackendSelect)
            warn(repr(error))
        try:
            result = redispatch(onward, *args, **kwargs)
            work = result[-1] if type(result) is tuple else result
            return result
        finally:
            try:
                if timer:
                    end = timer.end if len(args) <= async_at or args[async_at] else timer.end_blocking
                    end(begun, None if work is None else unbox_work(work))
            except Exception as error:
                warn(repr(error))

    hide_from_compiler(kernel)
    return kernel


def install(_torch: ModuleType) -> None:
    watch_captures(torch.cuda)
    if not dist.is_available():
        return
    library = torch.library.Library("c10d", "IMPL")
    _libraries.append(library)
    for full_name in torch._C._dispatch_get_all_op_names():
        space, _, name = full_name.partition("::")
        if space != "c10d" or name in _NOT_COLLECTIVES or "." in name:
            continue
        operator = getattr(torch.ops.c10d, name).default
        if any(argument.name == "process_group" for argument in operator._schema.arguments):
            library.impl(name, _kernel(name, operator), "BackendSelect", with_keyset=True)
