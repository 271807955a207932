"""Prints each measure beside its peer and its target. ranktop-performance(7) has the methods."""

import concurrent.futures
import statistics
import subprocess
import sys
import time
import unittest

from tests.bench.appetite import analyze, exporter, probes_of, traffic
from tests.bench.connections import connections
from tests.bench.leavings import output, traces
from tests.bench.links import echoes, fabric, streams, writes
from tests.bench.lives import comparing, goodput
from tests.bench.pods import pods
from tests.bench.rows import cpu_seconds, figures, heading, mebibytes, row
from tests.bench.screens import scale, screen, week
from tests.bench.stacks import disturbance, real_jobs, sampled_scale, sampler
from tests.support.jobs import JobTest, build_mpi_program, descendants
from tests.support.product import BUILD, RANKTOP, ROOT, blamed, report_of, start
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed


def alternate(command, pairs):
    """The median of each figure, with ranktop and without."""
    runs = [[figures([*prefix, *command]) for prefix in ([RANKTOP, "run", "--"], [])] for _ in range(pairs)]
    return zip(*([statistics.median(column) for column in zip(*side)] for side in zip(*runs)))


def wait(_):
    row("ranktop_wait", *figures([BUILD / "tests/bench/wait_cost"]), "ns", most=10)


def probe(place):
    for kind in "gpu", "npu":
        state = place.write("standins", f"{kind}s=8")
        library = BUILD / "standins" / {"gpu": "libnvidia-ml.so.1", "npu": "libdcmi.so"}[kind]
        folder = place.write(f"{kind}/{library.name}", library.read_bytes()).parent
        command = ["env", f"LD_LIBRARY_PATH={folder}", f"STANDIN_FAULTS={state}", RANKTOP, "demo", "--duration", "28"]
        console = start(place, command, stdout=subprocess.DEVNULL)
        time.sleep(2)
        pids = probes_of(console)
        ranks = sorted(set(descendants(console.pid)) - set(pids))
        state.write_text(f"{kind}s=8 " + " ".join(f"pid{index}={pid}" for index, pid in enumerate(ranks)))
        time.sleep(4)
        before = cpu_seconds(pids)
        time.sleep(20)
        row(f"probe, 8 ranks and 8 stand-in {kind.upper()}s: CPU", 5 * (cpu_seconds(pids) - before), "%", most=0.3)
        row("  proportional memory", mebibytes(pids), "MiB", most=4)
        console.wait()


def frame(place):
    bed, ours, theirs = Testbed(place, 16), [], []
    for _ in range(3):
        began = time.monotonic()
        terminal = Terminal(place, [*bed.prefix, RANKTOP, bed.names, *bed.options], height=40)
        terminal.shows("node16 +15")
        ours.append(time.monotonic() - began)
        terminal.quit()
        terminal.do("kill-server")
        began = time.monotonic()
        for login in [start(place, [*bed.prefix, "ssh", *bed.options, host.name, "true"]) for host in bed.hosts]:
            login.wait()
        theirs.append(time.monotonic() - began)
    row("first heatmap of 16 hosts (peer: 16 of ssh true)", statistics.median(ours), "s", statistics.median(theirs), 2)


def diagnosis(_):
    for ranks in 1024, 2048, 4096:
        first, later, peer, named = figures([BUILD / "tests/bench/diagnosis_cost", ranks])
        row(f"diagnosis, {ranks} simulated ranks, first window", first, "ms", peer, 5 * (ranks // 1024) ** 2, named)
        row("  later windows (peer: DeepXTrace's rule in C)", later, "ms", peer, 5 * (ranks // 1024) ** 2, named)


def limit(_):
    first, later, memory, named = figures([BUILD / "tests/bench/limit_cost", 131072, 30])
    row("131,072 simulated ranks: CPU for the first verdict", first, "s", most=5)
    row("  for the costliest later one", later, "s", most=5, holds=named)
    row("  peak memory", memory, "MiB", most=4096)


def sensitivity(_):
    def is_named(percent):  # the fault begins after 3 s
        return blamed(report_of("demo", "--slowdown", percent, "--duration", "18")) == [("comp-slow", [4])]

    percents = 2, 3, 4, 5, 7, 10, 20
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        missed = [percent for percent, named in zip(percents, pool.map(is_named, percents)) if not named]
    smallest = min((p for p in percents if p > max(missed, default=0)), default=100)
    row("smallest slowdown of the demo named within 15 s", smallest, "%", most=5)


def mpi(place):
    for flavour in "openmpi", "mpich":
        program = build_mpi_program(ROOT / "tests/jobs/call_cost.c", flavour, place.folder)
        for call, (timed, plain) in zip(
            ("Allreduce", "Sendrecv"), alternate([f"mpirun.{flavour}", "-n", 2, program], 7)
        ):
            row(f"MPI_{call}, {flavour} (peer: not timed)", timed, "ns", plain)
            row("  added", timed - plain, "ns", most=100)


def pytorch(place):
    numbers = figures([RANKTOP, "run", "--", *place.torchrun("jobs/step_cost.py", ranks=2)])
    (plain, plain_cpu, _, bare_cpu, timed, timed_cpu), step = numbers[:6], numbers[6:]
    row("PyTorch all_reduce, gloo (peer: not timed)", timed, "us", plain)
    row("  added", timed - plain, "us", most=30)
    row("  added CPU (peer: an empty Python kernel)", timed_cpu - plain_cpu, "us", bare_cpu - plain_cpu, 30)
    row("DDP step (peer: not timed)", step[4] / 1000, "ms", step[0] / 1000)
    row("  added", 100 * (step[4] / step[0] - 1), "%", most=0.3)
    row("  added CPU, of the step", 100 * (step[5] - step[1]) / step[0], "%", most=0.3)


def quiet(_):
    report = report_of("demo", "--slow-rank", "none", "--duration", "10m", timeout=700)
    row("findings in 10 healthy minutes of the demo", len(report["findings"] + report["events"]), "", most=0)


def main(names):
    heading()
    for measure in [globals()[name] for name in names] or (
        wait,
        probe,
        exporter,
        traffic,
        analyze,
        output,
        traces,
        frame,
        connections,
        pods,
        diagnosis,
        fabric,
        streams,
        writes,
        echoes,
        screen,
        scale,
        limit,
        week,
        sampler,
        disturbance,
        sampled_scale,
        sensitivity,
        mpi,
        pytorch,
        goodput,
        comparing,
        real_jobs,
    ):
        place = JobTest()
        place.setUp()
        try:
            measure(place)
        except unittest.SkipTest as reason:
            print(f"{measure.__name__}: skipped: {reason}")
        finally:
            place.doCleanups()


main(sys.argv[1:])
