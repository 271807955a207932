"""What sampling stacks costs, and how often real jobs get the right answer."""

import os
import random
import shutil
import statistics
import subprocess
import time
import unittest

from tests.bench.appetite import probes_of
from tests.bench.rows import cpu_seconds, figures, row
from tests.support.jobs import TORCH_PYTHON, JobTest
from tests.support.planted import PlantedJob, cases, judge
from tests.support.product import BUILD, RANKTOP, report_of, start

LAYOUTS = "ddp", "fsdp", "tensor", "experts", "pipeline", "queued"
COUNTS_ROUNDS = """
import time
while input():
    rounds, end = 0, time.process_time() + 1
    while time.process_time() < end:
        rounds += sum(range(500)) > 0
    print(rounds)
"""


def percent_of_a_core(pids, seconds=20):
    before = cpu_seconds(pids)
    time.sleep(seconds)
    return 100 * (cpu_seconds(pids) - before) / seconds


def probes_cost(place, *options):
    console = start(place, [RANKTOP, "snapshot", "--duration", "26", *options], stdout=subprocess.DEVNULL)
    time.sleep(4)
    cost = percent_of_a_core(probes_of(console))
    console.wait()
    return cost


def sampler(place):
    spy = shutil.which("py-spy", path=f"{os.path.dirname(TORCH_PYTHON)}:{os.environ['PATH']}")
    if not spy:
        raise unittest.SkipTest("it needs py-spy")
    PlantedJob(place, "jobs/layouts.py", "ddp", 8)
    ours = probes_cost(place) - probes_cost(place, "--no-stacks")
    command = [spy, "record", "--nonblocking", "--idle", "--rate", 20, "--duration", 26, "--format", "raw"]
    spies = [
        start(place, [*command, "--pid", rank["pid"], "--output", place.folder / "spied"], stdout=subprocess.DEVNULL)
        for rank in report_of("snapshot", "--duration", "2")["ranks"]
    ]
    time.sleep(4)
    theirs = percent_of_a_core([process.pid for process in spies])
    row("stacks of 8 ranks at 20 Hz: CPU (peer: py-spy)", ours, "%", theirs, min(theirs / 5, 1))


def disturbance(place):
    """A rank that only computes counts its rounds in each second, watched in one of two."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    rank = start(place, ["env", "RANK=0", "WORLD_SIZE=2", "python3", "-uc", COUNTS_ROUNDS], **pipes)

    def rounds(*options):
        console = start(place, [RANKTOP, "snapshot", "--duration", "60", *options], stdout=subprocess.DEVNULL)
        time.sleep(0.5)
        print("go", file=rank.stdin)
        count = int(rank.stdout.readline())
        console.terminate()
        console.wait()
        return count

    # At 50 times the usual rate, since the usual one is lost in the noise.
    slower = statistics.median(rounds("--no-stacks") / rounds("--stack-rate", "1000") - 1 for _ in range(11))
    row("a computing rank is slower by (a fiftieth of that at 1 kHz)", 100 * slower / 50, "%", most=0.2)


def sampled_scale(_):
    cpu, memory, moment, named = figures([BUILD / "tests/bench/stacks_cost", 16384])
    row("16,384 simulated ranks with stacks only: CPU", cpu, "%", most=50, holds=named)
    row("  memory, without history", memory, "MiB", most=256)
    row("  a moment of history", moment, "kB")


def score(layout, hooked, chance):
    place = JobTest()
    place.setUp()
    try:
        job = PlantedJob(place, "jobs/layouts.py", layout, 8, hooked)
        for case in cases(layout, 8, chance):
            job.plant(case)
            time.sleep(2)
            report = place.snapshot("--duration", "15", "--hang-after", "8")
            is_right, is_wrong = judge(case, report)
            if not is_right:
                print(f"  {layout}, {case.name} {case.ranks}: {[f['summary'] for f in report['findings']]}", flush=True)
            yield is_right, is_wrong
    finally:
        place.doCleanups()


def real_jobs(_):
    for hooked, words, least in (False, "already running", 90), (True, "under ranktop run", 95):
        chance = random.Random(os.environ.get("SEED"))
        right, wrong = zip(*(result for layout in LAYOUTS for result in score(layout, hooked, chance)))
        row(f"right answers on {len(right)} real jobs, {words}", 100 * statistics.mean(right), "%", least=least)
        row("  that blame an innocent rank", sum(wrong), "", most=0)
