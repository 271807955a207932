"""The hooks for accelerators, against the stand-ins."""

import functools
import json
import os
import signal
import sys
import tempfile
import time

from tests.support.accelerator import STANDINS, accelerator_environment
from tests.support.jobs import ENDLESS, TORCH_PYTHON, JobTest
from tests.support.product import BUILD, RANKTOP, ROOT, run

RUNS_ALONE = True
LATE = 0.2


@functools.cache
def play_scenes():
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, **accelerator_environment(), "XDG_CACHE_HOME": cache}
        command = [RANKTOP, "run", "--", TORCH_PYTHON, ROOT / "tests/jobs/scenes.py"]
        return json.loads(run(command, check=True, env=environment, timeout=300).stdout)


class Scenes(JobTest):
    def scene(self, name, warnings=0):
        played = play_scenes()[name]
        self.assertIsNone(played["fault"], f"{name}: {played['output']}")
        self.assertEqual(played["output"].count("ranktop:"), warnings, played["output"])
        return played["channels"]

    def assert_says(self, channel, words):
        self.assertIn(words, channel["gap"])
        self.assertFalse(channel["waits"])

    def test_no_future_is_touched(self):
        for name in "uneven_all_gather", "pooled_streams", "memory", "asynchronous_on_nccl2":
            self.assertIn("world", self.scene(name))

    def test_one_hardware_queue_still_overlaps(self):
        self.assertEqual(self.scene("overlap_in_one_queue")["world"]["gap"], "")
        self.assertIn("side stream", self.scene("side_stream_in_one_queue")["world"]["gap"])

    def test_only_the_tensors_device_is_used(self):
        self.assertGreater(self.scene("device_that_was_never_selected")["world"]["seconds"], 0)

    def test_the_jobs_launch_error_reaches_it(self):
        self.scene("launch_error_before_a_collective")
        self.scene("launch_error_while_events_are_read")

    def test_subclasses_may_call_their_parent(self):
        self.scene("subclasses_that_call_their_parent")

    def test_a_capture_is_left_alone(self):
        self.assert_says(self.scene("capture")["world"], "replayed graph")

    def test_collectives_count_for_as_long_as_they_hold_the_job_up(self):
        blocking = [f"blocking, {kind}" for kind in ("old", "late", "nccl2", "in one queue")]
        waited = ["half_overlapped", "functional_collective", "coalesced", "coalesced, blocking"]
        for name in *blocking, *waited, "ddp", "ddp_buffers", "vllm", "hybrid_ep":
            with self.subTest(name):
                world = self.scene(name)["world"]
                self.assertEqual((world["gap"], world["waits"]), ("", False))
                self.assertAlmostEqual(world["seconds"], LATE, delta=0.01)

    def test_transfers_count_from_the_wait(self):
        for name in "early_receive", "batch", "functional_send", "functional_batch":
            with self.subTest(name):
                waits = self.scene(name)["point-to-point"]["seconds"]
                self.assertEqual([round(wait, 2) for wait in waits], [0, 0, LATE])

    def test_a_sample_is_scaled_up(self):
        self.assertAlmostEqual(self.scene("sampled")["world"]["seconds"], 500 * 0.0021, delta=0.15)

    def test_a_rank_waits_where_its_device_is_and_not_where_its_host_is(self):
        channels = self.scene("stuck_in_a_receive")
        self.assertEqual((channels["point-to-point"]["waits"], channels["point-to-point"]["awaited"]), (True, 2))
        self.assertEqual((channels["world"]["waits"], channels["world"]["entered"]), (False, 0))

    def test_a_host_that_is_blocked_waits_too(self):
        self.assertTrue(self.scene("stuck_in_its_first_barrier")["world"]["waits"])

    def test_what_cannot_be_timed_is_said_and_is_no_hang(self):
        self.assert_says(self.scene("waits_through_futures")["world"], "through a future")
        self.assert_says(self.scene("unknown_version")["world"], "this is 3.0.0")
        for call, warnings in ("query", 0), ("record", 1):
            channels = self.scene(f"broken {call}", warnings)
            self.assert_says(channels["world"], f"{call} failed")
            self.assert_says(channels["point-to-point of rank 0"], f"{call} failed")
            self.assertEqual(channels["world"]["entered"], 4)
            self.assertCountEqual(channels, ["world", "point-to-point of rank 0", "life"])

    def test_mc2_by_product_and_version(self):
        for product in "Ascend910_9392", "Ascend950DT_9582":
            self.assertAlmostEqual(self.scene(f"mc2 on {product}")["dispatch"]["seconds"][1], 2 * LATE, delta=0.01)
        self.assert_says(self.scene("mc2 on Ascend910_9392 hierarchy")["dispatch"], "hierarchy")
        self.assert_says(self.scene("mc2 on Ascend950PR_9599")["dispatch"], "this is Ascend950PR")
        self.assert_says(self.scene("mc2_on_an_older_cann")["dispatch"], "this CANN has no")
        self.assert_says(self.scene("mc2_that_fills_nothing")["dispatch"], "stay at zero")

    def test_ascends_counters_wrap(self):
        self.assertEqual(round(self.scene("mc2_past_32_bits")["dispatch"]["seconds"][1]), 4 * 1500)
        channels = self.scene("sglang_on_ascend")
        self.assertEqual(round(channels["normal dispatch"]["seconds"][1]), 2 * 1000)
        self.assert_says(channels["low-latency dispatch"], "DEEP_USE_MODE=ops")


class Jobs(JobTest):
    def start(self, pattern):
        self.launch(self.torchrun("jobs/train.py", pattern, ENDLESS, self.slow, ranks=3), **accelerator_environment())
        return self.wait_until_running(3)

    def test_ddp_names_a_slow_rank_and_a_stopped_one(self):
        self.start("ddp")
        self.assert_stopped_rank_is_named(self.assert_slow_rank_is_named(1), 2)

    def test_a_pipelines_hang_is_put_on_its_middle_stage(self):
        self.assert_stopped_rank_is_named(self.start("stages"), 1)


class Experts(JobTest):
    def watch(self, library, mode, seconds=6):
        self.launch(self.torchrun("jobs/experts.py", library, mode, ranks=3), **accelerator_environment())
        self.wait_for_counters(3, timeout=60)
        return self.snapshot("--duration", seconds, "--hang-after", "2")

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
        report = self.watch("deep_ep", "normal", seconds=2)
        self.assertEqual(report["findings"], [])
        self.assertIn("not measured: DeepEP's normal mode", str(report["unseen"]))


class NcclPlugin(JobTest):
    def test_communicators_are_put_together_and_the_victims_excused(self):
        command, job = [sys.executable, STANDINS / "nccl.py"], {"WORLD_SIZE": 4, "BEGAN": time.time()}
        ranks = [self.launch(command, "--nccl", RANK=rank, **job) for rank in range(4)]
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

    def test_broadcasts_from_several_roots_end_the_timing_only_where_nccl_merges_them(self):
        began = time.time()
        for how in "separate", "merged":
            for rank in range(4):
                command = [sys.executable, STANDINS / "nccl.py", 5, how]
                self.launch(command, "--nccl", RANK=rank, WORLD_SIZE=4, RANKTOP_JOB=how, BEGAN=began)
        self.wait_for_counters(12 + 8)
        report = self.snapshot("--hang-after", "2")
        self.assertIn(("separate", [2]), [(finding["job"], finding["ranks"]) for finding in report["findings"]])
        self.assertNotIn("hang", [finding["kind"] for finding in report["findings"]])
        (gap,) = (line for line in report["unseen"] if "not measured" in line)
        self.assertRegex(gap, "job merged, nccl a: .*NCCL_ALLGATHERV_ENABLE=0")

    def test_rccls_ticks_are_not_taken_for_nanoseconds(self):
        library = self.write("librccl.so.1", (BUILD / "standins/libdcmi.so").read_bytes())  # only its name counts
        for rank in range(4):
            self.launch([sys.executable, STANDINS / "nccl.py"], "--nccl", RANK=rank, WORLD_SIZE=4, RCCL=library)
        self.wait_for_counters(12)
        report = self.snapshot()
        self.assert_blames(report, ("comp-slow", [2]))
        (world,) = (channel for channel in report["channels"] if channel["name"] == "nccl a")
        self.assertGreater(world["matrix"][0][2], 50e6)

    def test_where_it_is_disabled_it_asks_for_no_events(self):
        job = self.launch(["env", "RANKTOP_DISABLE=1", sys.executable, STANDINS / "nccl.py"], "--nccl", RANK=0)
        self.assertEqual((job.wait(30), self.counters.exists()), (0, False))

    def test_a_process_with_several_gpus_is_not_timed_and_says_so(self):
        for rank in range(2):
            self.launch([sys.executable, STANDINS / "nccl.py"], "--nccl", RANK=rank, WORLD_SIZE=2)
        self.wait_for_counters(2)
        report = self.snapshot("--duration", "1")
        self.assertEqual(report["findings"], [])
        self.assertIn("needs a process for each GPU", str(report["unseen"]))
