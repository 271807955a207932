"""Which timer a process group gets, on the host and on each type of device."""

from __future__ import annotations

import functools
from typing import Any

import torch
import torch.distributed as dist

from . import _devices, _life, _poller, _works
from ._device_timer import DeviceCollectives, DevicePeers
from ._groups import PerGroup, backends_of, members_of, name_of, say_unmeasured, suffix_of
from ._host_timer import HostCollectives
from ._writer import ASYNCHRONOUS, MOST_MEASURED_MEMBERS, POINT_TO_POINT, Writer, notice

_KNOWN_HOST_BACKENDS = "gloo", "mpi"


def _obstacle(group: Any, device_type: str) -> str:
    if device_type != "cpu":
        return _devices.obstacle(device_type)
    backend = backends_of(group).get("cpu")
    return "" if backend in _KNOWN_HOST_BACKENDS else f"ranktop does not know the backend {backend} on the host"


@functools.lru_cache(None)
def _runtime(device_type: str) -> Any:
    _poller.add(_works.let_go_of_old)
    return getattr(torch, device_type)


def _make_collectives(group: Any, device_type: str) -> Any:
    _life.begin()
    place = name_of(group) + suffix_of(group, device_type), dist.get_rank(), members_of(group)
    if obstacle := _obstacle(group, device_type):
        return notice(*place, obstacle)
    if device_type == "cpu":
        return HostCollectives(Writer(*place, derived=True))
    return DeviceCollectives(Writer(*place, derived=True, traits=ASYNCHRONOUS), _runtime(device_type))


@functools.lru_cache(None)
def _peers_of_job(name: str, rank: int, size: int, device_type: str) -> Any:
    writer = Writer(name, rank, range(size), traits=POINT_TO_POINT)
    return writer if device_type == "cpu" else DevicePeers(writer, _runtime(device_type))


def _make_peers(group: Any, device_type: str) -> Any:
    """All groups share one measured channel of the job's ranks. Gives that, and the group's members."""
    _life.begin()
    name, size = "point-to-point" + suffix_of(dist.group.WORLD, device_type), dist.get_world_size()
    if size > MOST_MEASURED_MEMBERS:
        return say_unmeasured(name, f"the job is over the limit of {MOST_MEASURED_MEMBERS} members in a channel")
    if obstacle := _obstacle(group, device_type):
        return say_unmeasured(name, obstacle)
    return _peers_of_job(name, dist.get_rank(), size, device_type), members_of(group)


collectives: PerGroup[Any] = PerGroup(_make_collectives, lambda timer: timer.close())
peers: PerGroup[Any] = PerGroup(_make_peers)
