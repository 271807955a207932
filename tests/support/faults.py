"""What can befall a host of the test bed. Each is a context manager, and the fault lasts inside it."""

import contextlib
import glob
import os
import random
import signal
import threading
import unittest


def movable_clocks(folder):
    """The settings for sshd that let `clock_jump` move a host's time of day."""
    libraries = glob.glob("/usr/lib*/faketime/libfaketime.so.1") + glob.glob("/usr/lib/*/faketime/libfaketime.so.1")
    if not libraries:
        raise unittest.SkipTest("libfaketime is not installed")
    return (
        f"SetEnv LD_PRELOAD={libraries[0]} FAKETIME_TIMESTAMP_FILE={folder}/{{name}}.clock"
        " FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_DISABLE_SHM=1\n"
    )


@contextlib.contextmanager
def reboot(host):
    host.power_off()
    yield
    host.power_on()


@contextlib.contextmanager
def freeze(host):
    host.signal(signal.SIGSTOP)
    yield
    host.signal(signal.SIGCONT)


@contextlib.contextmanager
def partition(host):
    host.unplug()
    yield
    host.plug()


@contextlib.contextmanager
def lost_probe(host):
    host.signal(signal.SIGKILL, "ranktop-probe")
    yield


@contextlib.contextmanager
def clock_jump(host):
    clock = host.bed.test.write(f"{host.name}.clock", "-1h\n")
    yield
    clock.write_text("+0\n")


@contextlib.contextmanager
def babbling(host, data, times):
    def write():
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pids[0]}/fd/1", "wb", 0) as stream:
            for _ in range(times):
                stream.write(data)

    pids = [pid for pid in host.pids("ranktop-probe") if is_main_probe(pid)]
    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    yield
    writer.join(30)


def is_main_probe(pid):
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/fd/1").startswith("pipe:")
    return False


def garbage(host, seed=1):
    return babbling(host, random.Random(seed).randbytes(4096), 1)


def flood(host):
    return babbling(host, b"\x63\x00" * 2048, 10**6)  # well-formed records of an unknown type


FAULTS = reboot, freeze, partition, lost_probe, clock_jump, garbage, flood
