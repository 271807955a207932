"""The screen on a bare pseudo-terminal, and long histories. The clusters are simulated."""

import fcntl
import os
import random
import select
import struct
import termios
import time

from tests.bench.rows import cpu_seconds, figures, mebibytes, row
from tests.support.product import BUILD, RANKTOP, record_synthetic, start


class Watched:
    def __init__(self, place, command):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        command = ["env", "TERM=xterm-256color", "COLORTERM=truecolor", *command]
        self.process = start(place, command, stdin=slave, stdout=slave)
        os.close(slave)

    def drain(self, seconds):
        count, end = 0, time.monotonic() + seconds
        while select.select([self.master], [], [], max(end - time.monotonic(), 0))[0]:
            count += len(os.read(self.master, 1 << 16))
        return count

    def milliseconds_for(self, keys, answer=b""):
        began, seen = time.monotonic(), b""
        os.write(self.master, keys)
        while not seen or answer not in seen:
            seen += os.read(self.master, 1 << 16)
        return 1000 * (time.monotonic() - began)

    def slowest_key(self):
        """The 95th percentile, in going through the views at any moment of the second."""
        times, chance = [], random.Random(1)
        for view in b"23456701" * 10:
            self.drain(chance.uniform(0.05, 0.3))
            times.append(self.milliseconds_for(bytes([view]), b"[%c " % view))
        return sorted(times)[75]

    def percent_of_a_core(self, seconds):
        before = cpu_seconds([self.process.pid])
        written = self.drain(seconds)
        return 100 * (cpu_seconds([self.process.pid]) - before) / seconds, written / seconds / 1000

    def has_named_both(self):
        os.write(self.master, b"q")
        return self.process.wait() == 0


def screen(place):
    live = Watched(place, [BUILD / "tests/bench/watch_synthetic", 1, 1024])
    live.drain(8)
    cpu, written = live.percent_of_a_core(10)
    row("1,024 simulated ranks: console CPU, screen on", cpu, "%", most=10)
    row("  written by a steady 200x50 screen", written, "kB/s", most=20)
    row("  a key is answered", live.slowest_key(), "ms", most=50, holds=live.has_named_both())
    replay = Watched(place, [RANKTOP, "replay", record_synthetic(place.folder / "hour.rkt", 64, 3600, 2, "rle")])
    # Until the screen is up, the terminal's own echo would answer.
    row("an hour's recording of 64 ranks: diagnosed and open", replay.milliseconds_for(b"", b"quit") / 1000, "s")
    replay.drain(1)
    seeks = []
    for key in b"{>>]]}<<[[{}":
        seeks.append(replay.milliseconds_for(bytes([key])))
        replay.drain(0.1)
    row("  slowest seek", max(seeks), "ms", most=200)


def scale(place):
    results = []
    for groups in 6, 64:
        live = Watched(place, [BUILD / "tests/bench/watch_synthetic", groups, 256])
        live.drain(25)
        results.append((live.percent_of_a_core(10)[0], mebibytes([live.process.pid], "Rss")))
        key, named = live.slowest_key(), live.has_named_both()
    (small_cpu, _), (cpu, memory) = results
    row("16,384 simulated ranks, 2,048 hosts: CPU", cpu, "%", most=50, holds=named)
    row("  memory", memory, "MiB", most=512)
    row("  a key is answered", key, "ms", most=100)
    row("  CPU for ten times the hosts", cpu / small_cpu * 60 / 64, "x", most=12)


def week(place):
    after_a_day, at_the_end, jobs = figures([BUILD / "tests/bench/week", place.folder / "week.rkt"])
    row(
        "a simulated week, 100 restarts: peak memory (peer: day 1)",
        at_the_end,
        "MiB",
        after_a_day,
        after_a_day + 4,
        jobs == 1,
    )
    row(
        "  on disk, with --keep 32M",
        sum(path.stat().st_size for path in place.folder.glob("week*")) / 2**20,
        "MiB",
        most=32,
    )
