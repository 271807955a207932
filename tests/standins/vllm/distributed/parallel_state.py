"""Stands in for vLLM's, whose all-reduce is a kernel of its own on the job's stream."""

import torch_npu


class GroupCoordinator:
    def __init__(self, device_group):
        self.device_group = device_group

    def _all_reduce_out_place(self, input_):
        torch_npu.npu.groups[0].run(input_.device.index, [("collective", False)])
        return input_
