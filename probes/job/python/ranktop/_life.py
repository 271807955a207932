"""Counts a rank's optimizer steps, and says which exception ended it."""

from __future__ import annotations

import atexit
import importlib
import os
import sys
import sysconfig
import traceback
from typing import Any

import torch
import torch.distributed as dist

from ._groups import hide_from_compiler
from ._safety import guard
from ._writer import LIFE, Writer

# What the libraries say in a rank that only lost a peer, or waited for one.
_FOLLOWS = "gloo/", "Gloo", "by peer", "NCCL", "HCCL", "Timed out", "monitoredBarrier", "Broken pipe"
_STEPS_TO_TAKE_OVER = 8

_is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", None)


class _Life:
    """A job with several optimizers is counted by one, for as long as that keeps stepping."""

    def __init__(self) -> None:
        self.writer: Writer | None = None
        self.counted = self.rival = self.rival_steps = 0

    def begin(self) -> None:
        if self.writer is None and dist.is_initialized():
            self.writer = Writer("life", dist.get_rank(), [dist.get_rank()], derived=True, traits=LIFE)

    def step(self, optimizer: int) -> None:
        if optimizer != self.counted:
            self.rival = self.rival or optimizer
            self.rival_steps += optimizer == self.rival
            if self.counted and self.rival_steps < _STEPS_TO_TAKE_OVER:
                return
        self.counted, self.rival, self.rival_steps = optimizer, 0, 0
        self.begin()
        if self.writer:
            self.writer.enter(b"step")
            self.writer.leave()

    def end(self) -> None:
        error = getattr(sys, "last_value", None)
        if self.writer and error and not hasattr(sys, "ps1"):
            with guard:
                self.writer.unmeasured(type(error).__name__ + _place_of(error))
                self.writer.enter(_kind_of(error))


def _kind_of(error: BaseException) -> bytes:
    names = {kind.__name__ for kind in type(error).__mro__}
    text = str(error) if isinstance(error, RuntimeError) else ""
    if names & {"KeyboardInterrupt", "SignalException"} or "signal: Terminated" in text:
        return b"interrupted"
    is_follower = names & {"DistError", "DistBackendError"} or any(words in text for words in _FOLLOWS)
    return b"followed" if is_follower else b"raised"


def _place_of(error: BaseException) -> str:
    """Its message may hold the job's data, and so stays in the job."""
    libraries = sysconfig.get_path("stdlib"), os.path.dirname(__file__), "<"
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if not code.co_filename.startswith(libraries) and "-packages/" not in code.co_filename:
            place = f" in {code.co_name} ({os.path.basename(code.co_filename)}:{line})"
    return place


_life = _Life()
begin = _life.begin


def _after_step(optimizer: Any, _args: Any, _kwargs: Any) -> None:
    if _is_compiling and _is_compiling():  # so a compiled step holds nothing of ours
        return
    with guard:
        _life.step(id(optimizer))


def install() -> None:
    atexit.register(_life.end)
    if _is_compiling:
        hide_from_compiler(_after_step)
        importlib.import_module("torch.optim.optimizer").register_optimizer_step_post_hook(_after_step)
