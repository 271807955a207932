"""Records real jobs for tests/system/recorded_jobs.py: unshare -mu python3 -m tests.record_jobs NAME...

It needs root, to give the job a plain host name and paths.
A recording of a released version is never made again: it is what later ones must open.
"""

import gzip
import os
import pathlib
import socket
import sys

from tests.support import jobs
from tests.support.living import LivingTest
from tests.support.product import FIXTURES, RANKTOP, ROOT, run


def life(place, path):
    plan = "plan=0/40/straggle:1,0/110/recover,0/150/save:3:4,0/170/raise:2"
    hooks = "--report", os.devnull, "--record", path, "--no-stacks"
    place.start_job("steps=180", "late=0.1", plan, hooks=hooks, restarts=1).wait()


def stuck(place, path):
    place.start_job()
    place.wait_for_steps(5)
    place.cause("stick:2")
    run([RANKTOP, "snapshot", "--duration=12", "--record", path])


def slow_loaders(place, path):
    place.start_job()
    place.wait_for_steps(5)
    place.watch("--record", path, "--every=1")
    place.wait_for_steps(120)
    place.write("slow-storage", "")
    place.wait_for_steps(100)
    place.console.terminate()
    place.console.wait()


def main(names):
    if os.readlink("/proc/self/ns/mnt") == os.readlink(f"/proc/{os.getppid()}/ns/mnt"):
        sys.exit(__doc__)
    socket.sethostname("node1")
    run(["mount", "--bind", pathlib.Path(jobs.TORCH_PYTHON).parents[1], "/mnt"], check=True)
    run(["mount", "--bind", ROOT, "/srv"], check=True)
    jobs.TORCH_PYTHON, jobs.ROOT = "/mnt/bin/python", pathlib.Path("/srv")
    for name in names:
        place = LivingTest()
        place.setUp()
        path = place.folder / "run.rkt"
        try:
            globals()[name](place, path)
            (FIXTURES / f"version-2-{name}.rkt.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        finally:
            place.doCleanups()


main(sys.argv[1:])
