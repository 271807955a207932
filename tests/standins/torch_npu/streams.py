"""
The stand-in device's clock. A command starts when those that it follows have ended. Times are
worked out, not measured, so a busy machine changes them only by making the host late.
"""

import functools
import os
import pathlib
import struct
import tempfile
import threading
import time

POOL = 32
TRANSFER = 100_000  # nanoseconds
HAS_ONE_QUEUE = os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS") == "1"

commands, unsettled, lock = [None], [], threading.RLock()
tails, queue_blockers, next_pooled = {}, {}, {}
# Where this is set there are no other processes, and peers arrive so many nanoseconds after this rank.
peers_lateness = None


class Command:
    def __init__(self, device, stream, follows=(), lasts=0, meetings=(), is_timing_event=False):
        self.device, self.stream, self.lasts, self.meetings = device, stream, lasts, meetings
        self.queued, self.end, self.lateness = time.monotonic_ns(), None, peers_lateness
        with lock:
            earlier = tails.get((device, stream)), queue_blockers.get(device), *follows
            self.follows = [command for command in earlier if command]
            tails[device, stream] = self
            if is_timing_event and HAS_ONE_QUEUE:
                queue_blockers[device] = self
            self.number = len(commands)
            commands.append(self)
            if not self.settle():
                unsettled.append(self)
                start_settling(os.getpid())

    def settle(self):
        if any(command.end is None for command in self.follows):
            return False
        start = max([self.queued, *(command.end for command in self.follows)])
        if self.meetings and self.lateness is not None:
            start += self.lateness
        elif self.meetings:
            arrivals = [arrival for meeting in self.meetings for arrival in meeting.attend(start)]
            if not all(arrivals):
                return False
            start = max(arrivals)
        self.end, self.follows = start + self.lasts, ()
        return True

    def has_ended(self):
        return self.end is not None and self.end <= time.monotonic_ns()

    def wait(self):
        while not self.has_ended():
            time.sleep(0.002)


@functools.cache
def start_settling(_pid):
    def settle():
        while True:
            time.sleep(0.004)
            with lock:
                unsettled[:] = [command for command in unsettled if not command.settle()]

    threading.Thread(target=settle, daemon=True).start()


@functools.cache
def board(name):
    return os.open(pathlib.Path(tempfile.gettempdir(), f"arrivals-{name}"), os.O_RDWR | os.O_CREAT, 0o600)


class Meeting:
    """Each member writes the time of its arrival into a file."""

    held = {}

    def __init__(self, name, seat, seats):
        self.name, self.seat, self.seats = name, seat, seats
        self.round = Meeting.held[name] = Meeting.held.get(name, -1) + 1

    def attend(self, arrival):
        size, at = 8 * self.seats, 8 * self.seats * self.round
        os.pwrite(board(self.name), struct.pack("q", arrival), at + 8 * self.seat)
        return struct.unpack(f"{self.seats}q", os.pread(board(self.name), size, at).ljust(size, b"\0"))


def pooled_stream(device):
    next_pooled[device] = next_pooled.get(device, 0) % POOL + 1
    return next_pooled[device]
