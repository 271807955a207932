"""The ranks of real jobs that were not started under ranktop, and what holds one back."""

import os
import signal
import sys
import unittest

from tests.support.devices import DeviceTest
from tests.support.jobs import ENDLESS, build_mpi_program, descendants, kill_tree
from tests.support.product import RANKTOP, ROOT, report_of, start, wait_for

RUNS_ALONE = True

WITH_LOADERS = """
import os, time
ballast = b"x" * 20_000_000
if os.fork() and os.fork():
    print(os.getpid(), flush=True)
time.sleep(999)
"""
SPIN = ["sh", "-c", "while :; do :; done"]


class Finding(DeviceTest):
    def start_tree(self, command, **options):
        process = start(self, command, **options)
        self.addCleanup(kill_tree, process)
        return process

    def test_wrappers_launchers_and_data_loaders_are_not_ranks(self):
        pids = self.folder / "pids"
        wrapper = f"sh -c '{sys.executable} {self.write('rank.py', WITH_LOADERS)} > {pids}$RANK; true'"
        launcher = f"for rank in 0 1; do RANK=$rank LOCAL_RANK=$rank WORLD_SIZE=2 {wrapper} & done; wait"
        srun = ["SLURM_JOB_ID=81234", "SLURM_STEP_ID=0", "SLURM_PROCID=3", "SLURM_STEP_NUM_TASKS=4", "TOKEN=hush"]
        self.start_tree(["env", *srun, "sh", "-c", launcher])
        files = [self.folder / f"pids{rank}" for rank in range(2)]
        wait_for(lambda: all(file.exists() and file.read_text() for file in files), "the ranks")
        report = self.snapshot(duration=0.5)
        self.assertEqual(
            [(r["job"], r["rank"], r["pid"]) for r in report["ranks"]],
            [("81234.0", r, int(files[r].read_text())) for r in range(2)],
        )
        self.assertGreater(report["ranks"][0]["metrics"]["memory_used_bytes"], 20e6)
        self.assertNotIn("hush", str(report))

    def test_data_loaders_that_outlive_their_ranks_are_not_ranks(self):
        command = [sys.executable, self.write("rank.py", WITH_LOADERS)]
        ranks = [self.start_tree(["env", f"RANK={rank}", "WORLD_SIZE=2", *command]) for rank in range(2)]
        wait_for(lambda: all(len(list(descendants(rank.pid))) == 2 for rank in ranks), "the loaders")
        for loader in descendants(ranks[1].pid):
            self.addCleanup(os.kill, loader, signal.SIGKILL)
        ranks[1].kill()
        ranks[1].wait()
        self.assertEqual([rank["pid"] for rank in self.snapshot(duration=0.5)["ranks"] if rank["pid"]], [ranks[0].pid])

    def test_a_stopped_rank_of_an_mpi_job_is_found_with_no_instrumentation(self):
        program = build_mpi_program(ROOT / "tests/jobs/ranks.c", "openmpi", self.folder)
        self.start_tree(["mpirun.openmpi", "-n", 4, program, "grid", ENDLESS, "none"])
        report = wait_for(lambda: len((seen := self.snapshot(duration=0.5))["ranks"]) == 4 and seen, "the ranks")
        self.assertEqual((report["status"], report["findings"]), ("incomplete", []))
        os.kill(report["ranks"][2]["pid"], signal.SIGSTOP)
        report = self.snapshot()
        self.assert_blames(report, ("hang", [2]))
        self.assertIn("rank 2 is stopped by a signal", report["findings"][0]["summary"])

    def test_instances_of_a_server_are_no_peers(self):
        """Two prefill instances draw far more than six that decode; here one of them idles."""
        parents = [
            self.start_tree(["bash", "-c", "for n in 0 1 2 3; do (exec -a VLLM::Worker_TP$n sleep 999) & done; wait"])
            for _ in range(8)
        ]
        wait_for(lambda: all(len(list(descendants(parent.pid))) == 4 for parent in parents), "the workers")
        holders = " ".join(f"pid{n}={max(descendants(parent.pid))}" for n, parent in enumerate(parents))
        self.use_library("libnvidia-ml.so.1", f"gpus=8 idle=1 {holders}")
        report = self.snapshot()
        self.assertEqual(report["findings"], [])
        self.assertEqual([rank["rank"] for rank in report["ranks"]], [0, 1, 2, 3] * 8)
        self.assertEqual(len({rank["job"] for rank in report["ranks"]}), 8)

    def test_a_holder_whose_variables_are_hidden_is_reported(self):
        self.use_sysfs({"/sys/empty": ""})  # from another user namespace, as from another user
        self.use_library("libnvidia-ml.so.1", f"gpus=1 pid0={self.start_rank(0, 2).pid}")
        report = self.snapshot()
        self.assertEqual(report["ranks"], [])
        self.assertIn("no permission to read the ranks", str(report["unseen"]))


class Starving(DeviceTest):
    def setUp(self):
        super().setUp()
        self.cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(self.cpus) < 2:
            raise unittest.SkipTest("it needs two CPUs")
        self.hog = start(self, ["taskset", "-c", self.cpus[1], *SPIN])

    def test_with_timings_the_busy_process_is_the_evidence(self):
        program = build_mpi_program(ROOT / "tests/jobs/ranks.c", "mpich", self.folder)
        ranks = [["-n", 1, "taskset", "-c", cpu, program, "compute", ENDLESS, "none"] for cpu in self.cpus]
        self.addCleanup(kill_tree, start(self, [RANKTOP, "run", "mpirun.mpich", *ranks[0], ":", *ranks[1]]))
        wait_for(lambda: len(list(self.counters.glob("*"))) >= 2, "the ranks")
        report = self.snapshot(duration=6)
        self.assert_blames(report, ("comp-slow", [1]))
        self.assertRegex(
            report["findings"][0]["evidence"][0], rf"rank 1 waits for a CPU .* pid {self.hog.pid} \(sh\) .* same core"
        )

    def test_triage_puts_it_first(self):
        for rank, cpu in enumerate(self.cpus):
            self.start_rank(rank, 2, ["taskset", "-c", cpu, *SPIN])
        first = report_of("triage", "--bundle", self.folder / "bundle")["suspects"][0]
        self.assertEqual(first["ranks"], [1])
        self.assertIn("waits for a CPU", first["summary"])

    def test_without_timings_it_is_a_finding_itself(self):
        for rank, cpu in enumerate(self.cpus):
            self.start_rank(rank, 2, ["taskset", "-c", cpu, *SPIN])
        report = self.snapshot(duration=4)
        self.assert_blames(report, ("device", [1]))
        self.assertIn(f"pid {self.hog.pid} ", report["findings"][0]["summary"])
