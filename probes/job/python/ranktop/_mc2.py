"""Supplies performance_info to torch_npu's MoE dispatch and combine."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

import torch
import torch.distributed as dist

from ._groups import members_of
from ._safety import guard
from ._wait_tensor import WaitTensor

_PARAMETER = "performance_info"
_A2, _A3, _950DT = "Ascend910B", "Ascend910_93", "Ascend950DT"  # elsewhere the parameter is reserved
_REFUSAL = "performance_info is not supported"  # by a CANN without the V4 operators, before any launch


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


def _obstacle(product: str, algorithm: str) -> str:
    if not product.startswith((_A2, _A3, _950DT)):
        return f"MC2 has wait counters on Atlas A2, A3 and 950DT only, and this is {product}"
    if product.startswith(_A3) and algorithm == "hierarchy":
        return 'MC2 has no wait counters on Atlas A3 with comm_alg="hierarchy"'
    return ""


def _wrap(torch_npu: ModuleType, name: str) -> None:
    function = f"npu_moe_distribute_{name}_v2"
    original = getattr(torch_npu, function)
    parameters = [argument.name for argument in getattr(torch.ops.npu, function).default._schema.arguments]
    product_of = functools.lru_cache(None)(torch_npu.npu.get_device_name)

    @functools.lru_cache(None)
    def tensor_of(communicator: str, size: int, position: int) -> WaitTensor:
        return WaitTensor(name, dist.get_rank(), _members(communicator, size, position), "us")

    def choose(given: dict[str, Any]) -> tuple[WaitTensor, Any]:
        tensor = tensor_of(given["group_ep"], given["ep_world_size"], given["ep_rank_id"])
        place = given[parameters[0]].device
        if _PARAMETER not in parameters:
            tensor.unmeasured("this torch_npu has no performance_info: upgrade it and CANN")
        elif obstacle := _obstacle(product_of(place.index), given.get("comm_alg", "")):
            tensor.unmeasured(obstacle)
        elif (chosen := tensor.choose(given.get(_PARAMETER), place)) is tensor.own:
            return tensor, chosen
        return tensor, None

    def call(*args: Any, **kwargs: Any) -> Any:
        ours = None
        if not torch.compiler.is_compiling():
            with guard:
                tensor, ours = choose({**dict(zip(parameters, args)), **kwargs})
        if ours is not None:
            try:
                return original(*args, **{**kwargs, _PARAMETER: ours})
            except RuntimeError as error:
                if _REFUSAL not in str(error):
                    raise
            tensor.unmeasured("this CANN has no performance_info: upgrade it")
            tensor.stop()
        return original(*args, **kwargs)

    setattr(torch_npu, function, functools.update_wrapper(call, original, ("__name__", "__doc__"), ()))


def install(torch_npu: ModuleType) -> None:
    for name in "dispatch", "combine":
        if hasattr(torch_npu, f"npu_moe_distribute_{name}_v2"):
            _wrap(torch_npu, name)
