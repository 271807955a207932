"""
Puts a kernel in front of each c10d:: operator, where the calls of DDP, FSDP and functional
collectives pass too. It is the hot path: it runs for every operation of the job.
"""

from __future__ import annotations

from types import ModuleType
from typing import Any, Callable

import torch
import torch.distributed as dist

from . import _functional, _launches, _life, _timers, _works
from ._host_timer import HostTransfer
from ._kernels import put_in_front, redispatch_of, route
from ._poller import watch_graphs
from ._safety import absorb, guard

_TRANSFERS = {"send": b"send", "recv_": b"recv", "recv_any_source_": b"recv"}
_PEER_ARGUMENTS = {"send": "dst", "recv_": "src", "broadcast_": "root_rank", "scatter_": "root_rank"}


class _Operator:
    def __init__(self, name: str, operator: Any) -> None:
        arguments = [argument.name for argument in operator._schema.arguments]
        self.is_transfer = name in _TRANSFERS
        self.label = _TRANSFERS.get(name, name.strip("_").encode())
        self.group_at = arguments.index("process_group")
        self.peer_at = arguments.index(_PEER_ARGUMENTS[name]) if name in _PEER_ARGUMENTS else 0
        self.async_at = arguments.index("async_op") if "async_op" in arguments else len(arguments)
        self.has_several_outputs = "coalesced" in name
        self.redispatch, self.unbox = redispatch_of(operator), dist.ProcessGroup.unbox

    def on_host(self, onward: Any, args: Any, kwargs: Any) -> Any:
        timer = None
        try:
            timer = _timers.collectives.find(self.unbox(args[self.group_at]), "cpu")
        except Exception as error:
            absorb(error)
        if timer is None:
            return self.redispatch(onward, *args, **kwargs)
        timer.writer.enter(self.label, args[self.peer_at] if self.peer_at else -1)
        is_left_later = False
        try:
            result = self.redispatch(onward, *args, **kwargs)
            try:
                work = _work_in(result)
                if work and len(args) > self.async_at and not args[self.async_at]:
                    _wait_on_host(work)
                elif work:
                    timer.leave_when_done(work)
                    is_left_later = True
            except Exception as error:
                absorb(error)
            return result
        finally:
            if not is_left_later:
                timer.writer.leave()

    def transfer_on_host(self, onward: Any, args: Any, kwargs: Any) -> Any:
        result = self.redispatch(onward, *args, **kwargs)
        with guard:
            channel, work = _timers.peers.find(self.unbox(args[self.group_at]), "cpu"), _work_in(result)
            if channel and work:
                transfer = HostTransfer(channel[0], self.label, args[self.peer_at] if self.peer_at else -1, channel[1])
                _works.expect_wait(work, transfer)
                if self.peer_at:
                    _works.expect_wait_for_tensor(args[0][0], transfer)
        return result

    def launch(self, group: Any, tensor: Any, peer: int) -> Any:
        if self.is_transfer:
            timer, members = _timers.peers.find(group, tensor.device.type) or (None, [])
            return timer and timer.launch(self.label, members[peer] if peer >= 0 else -1, tensor.device)
        timer = _timers.collectives.find(group, tensor.device.type)
        return timer and timer.launch(self.label, peer, None if self.label == b"barrier" else tensor.device)

    def on_device(self, onward: Any, args: Any, kwargs: Any) -> Any:
        operation = result = output = None
        is_blocking = len(args) > self.async_at and not args[self.async_at]
        with guard:
            group, output = self.unbox(args[self.group_at]), _launches.first_tensor(args[0])
            output = _launches.first_tensor(args[1]) if output is None else output  # only its root gathers
            launched = self.launch(group, output, args[self.peer_at] if self.peer_at else -1)
            operation = _launches.begin(group, launched, is_blocking)
        try:
            result = self.redispatch(onward, *args, **kwargs)
            return result
        finally:
            if operation:
                with guard:
                    _launches.end(
                        operation, is_blocking, _work_in(result), args[0] if self.has_several_outputs else [output]
                    )

    def kernel(self) -> Callable[..., Any]:
        on_host = self.transfer_on_host if self.is_transfer else self.on_host

        def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
            onward, place = route(keys)
            if place == "cpu":
                return on_host(onward, args, kwargs)
            if place == "device":
                return self.on_device(onward, args, kwargs)
            return self.redispatch(onward, *args, **kwargs)

        return kernel


def _work_in(result: Any) -> Any:
    boxed = result[-1] if type(result) is tuple else result
    return None if boxed is None else dist.Work.unbox(boxed)


def _wait_on_host(work: Any) -> None:
    """The job's next act is to wait, so doing that here changes nothing and spares a callback."""
    try:  # noqa: SIM105
        work.wait()
    except RuntimeError:
        pass  # its own wait raises it again


def install(_torch: ModuleType) -> None:
    watch_graphs(torch.cuda)
    if not dist.is_available():
        return
    for full_name in torch._C._dispatch_get_all_op_names():
        space, _, name = full_name.partition("::")
        if space == "c10d" and name != "monitored_barrier_" and "." not in name:
            operator = getattr(torch.ops.c10d, name).default
            if any(argument.name == "process_group" for argument in operator._schema.arguments):
                put_in_front(space, name, _Operator(name, operator).kernel())
    _functional.install()
    _launches.wrap_coalescing()
    # DDP sends out its buffers with this before each step, and waits in C++.
    _launches.wrap_blocking(dist, "_broadcast_coalesced", b"broadcast", lambda group: group)
    _life.install()
