"""Starts real jobs under `ranktop run`, and watches them."""

import functools
import os
import shutil
import signal
import sys
import unittest

from tests.support.product import RANKTOP, ROOT, Test, report_of, run, start, wait_for

TORCH_PYTHON = os.environ.get("TORCH_PYTHON", sys.executable)
ENDLESS = 100000

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_mpi_yield_when_idle="1",
    OMPI_MCA_hwloc_base_binding_policy="none",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_oob_tcp_if_include="lo",
    UCX_TLS="self,sm",
    GLOO_SOCKET_IFNAME="lo",
    OMP_NUM_THREADS="1",
)


@functools.cache
def has_torch():
    return run([TORCH_PYTHON, "-c", "import torch.distributed"]).returncode == 0


def need_torch():
    if not has_torch():
        raise unittest.SkipTest("PyTorch is not installed: name a Python that has it in TORCH_PYTHON")


def build_mpi_program(source, flavour, folder):
    if not shutil.which(f"mpicc.{flavour}"):
        raise unittest.SkipTest(f"mpicc.{flavour} is not installed")
    program = folder / f"{source.stem}-{flavour}"
    run([f"mpicc.{flavour}", "-O2", "-o", program, source], check=True)
    return program


def descendants(pid):
    for task in os.scandir(f"/proc/{pid}/task"):
        with open(f"{task.path}/children") as children:
            for child in map(int, children.read().split()):
                yield child
                yield from descendants(child)


def kill_tree(process):
    """Launchers put their ranks in sessions of their own, and a stopped rank heeds nothing else."""
    while process.poll() is None:
        try:
            pids = [*descendants(process.pid), process.pid]
            for pid in pids:
                os.kill(pid, signal.SIGKILL)
            process.wait()
        except (FileNotFoundError, ProcessLookupError):
            continue


class JobTest(Test):
    def setUp(self):
        super().setUp()
        self.slow, self.output = self.folder / "slow-rank", self.folder / "output"
        self.watch_prefix, self.watch_options = [], []

    def tearDown(self):
        self.assertNotRegex(self.output.read_text() if self.output.exists() else "", "ranktop:|harm:")

    def launch(self, command, *options, prefix=(), **environment):
        with self.output.open("a") as output:
            process = start(
                self,
                [*prefix, RANKTOP, "run", *options, "--", *command],
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env={**os.environ, "TMPDIR": str(self.folder), **{k: str(v) for k, v in environment.items()}},
            )
        self.addCleanup(kill_tree, process)
        self.job = process
        return process

    def torchrun(self, script, *arguments, ranks=4):
        need_torch()
        launcher = [TORCH_PYTHON, "-m", "torch.distributed.run", "--nnodes=1", f"--nproc-per-node={ranks}"]
        return [
            *launcher,
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0",
            "--local-addr=127.0.0.1",
            ROOT / "tests" / script,
            *arguments,
        ]

    def snapshot(self, *options):
        return report_of("snapshot", *self.watch_options, *options, prefix=self.watch_prefix)

    def wait_for_counters(self, count, timeout=30):
        try:
            super().wait_for_counters(count, timeout)
        except AssertionError as error:
            self.fail(f"{error}, from jobs that printed:\n{self.output.read_text()}")

    def wait_until_running(self, ranks):
        def report_if_running():
            self.assertIsNone(self.job.poll(), self.output.read_text())
            report = self.snapshot("--duration", "1")
            timed = [c for c in report["channels"] if c["job"] and c["basis"] in ("measured", "derived")]
            return len(report["ranks"]) == ranks and any(c["windows"] for c in timed) and report

        return wait_for(report_if_running, self.output.read_text, 60)

    def assert_slow_rank_is_named(self, rank):
        self.slow.write_text(str(rank))
        report = self.snapshot("--duration", "7")
        self.assert_blames(report, ("comp-slow", [rank]))
        self.slow.unlink()
        return report

    def wait_for_hang(self):
        """Each snapshot is too short to see it begin."""

        def hangs():
            self.last = self.snapshot("--duration", "0.4", "--hang-after", "2")
            return [finding for finding in self.last["findings"] if finding["kind"] == "hang"]

        (hang,) = wait_for(hangs, lambda: f"a hang in {self.last}")
        return hang

    def assert_stopped_rank_is_named(self, report, rank):
        os.kill(next(entry["pid"] for entry in report["ranks"] if entry["rank"] == rank), signal.SIGSTOP)
        hang = self.wait_for_hang()
        self.assertEqual(hang["ranks"], [rank], hang)
        self.assertIn("stopped", hang["evidence"][0])
        return hang

    def assert_unchanged_by_ranktop(self, command):
        plain, timed = (run([*prefix, *command], cwd=self.folder) for prefix in ([], [RANKTOP, "run", "--"]))
        self.assertTrue(plain.stdout, plain.stderr)
        self.assertEqual((timed.returncode, timed.stdout), (plain.returncode, plain.stdout), timed.stderr)
        self.assertNotIn("ranktop:", timed.stderr)
        self.assertEqual(timed.stderr.count("\n"), plain.stderr.count("\n"), timed.stderr)
        self.assertEqual(list(self.counters.iterdir()), [])
        return timed
