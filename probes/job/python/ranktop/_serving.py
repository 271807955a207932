"""Times the collectives of vLLM and SGLang, whose own kernels pass no c10d:: operator."""

from __future__ import annotations

from types import ModuleType

from ._launches import wrap_blocking

# What their custom operators call, and so the compiler leaves in place.
_METHODS = {
    "_all_reduce_out_place": b"allreduce",
    "_all_reduce_in_place": b"allreduce",
    "_all_gather_out_place": b"allgather",
    "_all_gather_into_tensor": b"allgather",
    "_reduce_scatter_out_place": b"reduce_scatter",
    "_reduce_scatter_tensor": b"reduce_scatter",
}


def install(parallel_state: ModuleType) -> None:
    coordinator = parallel_state.GroupCoordinator
    if not hasattr(coordinator, "_all_reduce_out_place"):
        raise NotImplementedError(f"this version of {parallel_state.__name__} is not known")
    for name, label in _METHODS.items():
        if hasattr(coordinator, name):
            wrap_blocking(coordinator, name, label, lambda coordinator: coordinator.device_group)
