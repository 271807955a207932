"""
Stands in for torch_npu, and for CUDA's habits too: the device of runtime.py, the backend "hccl", and
the MC2 operators with the leading arguments of their schemas in Ascend's op-plugin.
"""

import atexit
import os
import types

import torch
import torch.distributed as dist
from arrivals import add_waits

from torch_npu import runtime as npu

torch.utils.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
atexit.register(npu.library.close_device)
_C = types.SimpleNamespace(
    _distributed_c10d=types.SimpleNamespace(ProcessGroupHCCL=type("ProcessGroupHCCL", (), {"batch_isend_irecv": id}))
)


def placeholder(_store, rank, size, _timeout):
    fake = torch._C._distributed_c10d.FakeProcessGroup
    return getattr(fake, "_create_internal", fake)(rank, size)


def new_group(*args, make=dist.distributed_c10d._new_process_group_helper, **kwargs):
    group, store = make(*args, **kwargs)
    if isinstance(group, dist.ProcessGroup):
        name = group.group_name
        npu.groups.append(npu.Group(name, group.rank(), group.size()))
        torch.ops.standin.attach(group.boxed(), len(npu.groups) - 1)
        group._set_group_name(name)
    return group, store


dist.Backend.register_backend("hccl", placeholder, devices=["npu"])
dist.distributed_c10d._new_process_group_helper = new_group
dist._verify_params_across_processes = lambda *_: None  # no data travels, so DDP could not compare models

# The newest version of the operators that CANN has: 3 refuses performance_info, and 2 ignores it.
operator_version = int(os.environ.get("MC2_VERSION", "4"))


def run_operator(*_, comm_alg="", performance_info=None):
    if performance_info is not None and operator_version == 3:
        raise RuntimeError("The performance_info is not supported in this CANN version")
    is_reserved = npu.product.startswith("Ascend910_93") and comm_alg == "hierarchy"
    if performance_info is not None and (is_reserved or npu.product.startswith(("Ascend310", "Ascend950PR"))):
        npu.harm("performance_info where it is reserved")
    npu.launch(lambda: add_waits(performance_info if operator_version == 4 else None, 1000, wraps=True))


library = torch.library.Library("npu", "DEF")
for name, tensors in (
    ("dispatch", ["x", "expert_ids"]),
    ("combine", ["expand_x", "expert_ids", "assist_info_for_combine", "ep_send_counts", "expert_scales"]),
):
    operator = f"npu_moe_distribute_{name}_v2"
    library.define(
        f"{operator}({''.join(f'Tensor {tensor}, ' for tensor in tensors)}str group_ep, int ep_world_size, "
        'int ep_rank_id, int moe_expert_num, *, str comm_alg="", Tensor? performance_info=None) -> ()'
    )
    library.impl(operator, run_operator, "PrivateUse1")
    globals()[operator] = getattr(torch.ops.npu, operator)
