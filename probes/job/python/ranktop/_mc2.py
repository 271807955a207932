"""Supplies performance_info to torch_npu's MoE dispatch and combine."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

import torch
import torch.distributed as dist

from ._groups import members_of
from ._poller import watch_captures
from ._safety import guard
from ._wait_tensor import WaitTensor

_PARAMETER = "performance_info"
_ATLAS_A2 = "Ascend910B"  # on the other products the parameter is reserved, and must be None


def _members(communicator: str, size: int, position: int) -> list[int]:
    """The operator knows its group only by HCCL's name for it."""
    groups = [
        group for group in dist.distributed_c10d._world.pg_map if (group.size(), group.rank()) == (size, position)
    ]
    if len({tuple(members_of(group)) for group in groups}) > 1:
        groups = [group for group in groups if _communicator_of(group) == communicator]
    return members_of(groups[0])


def _communicator_of(group: Any) -> str | None:
    try:
        return str(group._get_backend(torch.device("npu")).get_hccl_comm_name(dist.get_rank(), init_comm=False))
    except RuntimeError:  # it has no HCCL backend
        return None


def _obstacle(torch_npu: ModuleType, parameters: list[str]) -> str:
    if _PARAMETER not in parameters:
        return "this torch_npu has no performance_info: upgrade it and CANN"
    product = torch_npu.npu.get_device_name()
    return "" if product.startswith(_ATLAS_A2) else f"MC2 has wait counters on Atlas A2 only, and this is {product}"


def _wrap(torch_npu: ModuleType, name: str) -> None:
    function = f"npu_moe_distribute_{name}_v2"
    original = getattr(torch_npu, function)
    parameters = [argument.name for argument in getattr(torch.ops.npu, function).default._schema.arguments]

    @functools.lru_cache(None)
    def tensor_of(communicator: str, size: int, position: int) -> WaitTensor | None:
        tensor = WaitTensor(name, dist.get_rank(), _members(communicator, size, position), "us")
        obstacle = _obstacle(torch_npu, parameters)
        tensor.unmeasured(obstacle)
        return None if obstacle else tensor

    def call(*args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            with guard:
                given = {**dict(zip(parameters, args)), **kwargs}
                if tensor := tensor_of(given["group_ep"], given["ep_world_size"], given["ep_rank_id"]):
                    kwargs[_PARAMETER] = tensor.choose(given.get(_PARAMETER), given[parameters[0]].device)
        return original(*args, **kwargs)

    setattr(torch_npu, function, functools.update_wrapper(call, original, ("__name__", "__doc__"), ()))


def install(torch_npu: ModuleType) -> None:
    watch_captures(torch_npu.npu)
    for name in "dispatch", "combine":
        if hasattr(torch_npu, f"npu_moe_distribute_{name}_v2"):
            _wrap(torch_npu, name)
