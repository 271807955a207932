"""The hooks for accelerators, against the stand-ins."""

import os
import signal
import sys

from tests.support.jobs import ENDLESS, JobTest
from tests.support.product import ROOT

RUNS_ALONE = True
STANDINS = ROOT / "tests/standins"


class Events(JobTest):
    def test_device_events_name_a_slow_rank_and_a_stopped_one(self):
        self.launch(
            self.torchrun("jobs/train.py", "ddp", ENDLESS, self.slow, ranks=3), BACKEND="hccl", PYTHONPATH=STANDINS
        )
        self.wait_until_running(3)
        self.assert_stopped_rank_is_named(self.assert_slow_rank_is_named(1), 2)


class Experts(JobTest):
    def watch(self, library, mode, **environment):
        self.launch(self.torchrun("jobs/experts.py", library, mode, ranks=3), PYTHONPATH=STANDINS, **environment)
        self.wait_for_counters(3, timeout=60)
        return self.snapshot("--duration", "6", "--hang-after", "2")

    def assert_measured(self, report, unit):
        self.assert_blames(report, ("comp-slow", [1]))
        channels = sorted((channel["name"], channel["basis"], channel["unit"]) for channel in report["channels"])
        self.assertEqual(channels, [("combine", "measured", unit), ("dispatch", "measured", unit)])
        self.assertEqual(report["findings"][0]["channel"], "dispatch")

    def test_deep_ep_with_one_tensor_of_the_jobs_own(self):
        self.assert_measured(self.watch("deep_ep", "own"), "cycles")

    def test_mc2_counts_in_a_replayed_graph(self):
        report = self.watch("torch_npu", "graph")
        self.assert_measured(report, "ns")
        self.assertGreater(report["findings"][0]["step_share"], 0.2)  # so its microseconds were converted

    def test_deep_eps_normal_mode_is_not_measured(self):
        report = self.watch("deep_ep", "normal")
        self.assertEqual(report["findings"], [])
        self.assertIn("not measured: DeepEP's normal mode", str(report["unseen"]))

    def test_mc2_on_a3_is_not_measured(self):
        report = self.watch("torch_npu", "eager", PRODUCT="Ascend910_9392")
        self.assertEqual(report["findings"], [])
        self.assertIn("not measured: MC2 has wait counters on Atlas A2 only", str(report["unseen"]))


class NcclPlugin(JobTest):
    def test_communicators_are_put_together_and_the_victims_excused(self):
        ranks = [
            self.launch([sys.executable, STANDINS / "nccl.py"], "--nccl", RANK=rank, WORLD_SIZE=4) for rank in range(4)
        ]
        self.wait_for_counters(12)
        report = self.snapshot()
        self.assert_blames(report, ("comp-slow", [2]))
        self.assertAlmostEqual(report["findings"][0]["step_share"], 0.4, delta=0.01)
        channels = {channel["name"]: channel for channel in report["channels"]}
        self.assertEqual([channels[f"nccl {name}"]["members"] for name in "abc"], [[0, 1, 2, 3], [0, 1], [2, 3]])
        self.assertEqual([bool(cell) for cell in channels["nccl a network"]["matrix"][1]], [False, False, False, True])
        self.assertLess(channels["nccl a network"]["matrix"][1][3], 30e6, "the GPU's own backlog is no wait")
        os.kill(ranks[0].pid, signal.SIGSTOP)
        self.assertIn("a signal has stopped rank 0", str(self.snapshot("--duration", "0.5")["unseen"]))

    def test_a_process_with_several_gpus_is_not_timed_and_says_so(self):
        for rank in range(2):
            self.launch([sys.executable, STANDINS / "nccl.py"], "--nccl", RANK=rank, WORLD_SIZE=2)
        self.wait_for_counters(2)
        report = self.snapshot("--duration", "1")
        self.assertEqual(report["findings"], [])
        self.assertIn("needs a process for each GPU", str(report["unseen"]))
