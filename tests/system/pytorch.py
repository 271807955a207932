"""Unmodified PyTorch jobs under `ranktop run`, on gloo."""

from tests.support.jobs import ENDLESS, JobTest

RUNS_ALONE = True


class Gloo(JobTest):
    def start(self, pattern):
        self.launch(self.torchrun("jobs/train.py", pattern, ENDLESS, self.slow))
        return self.wait_until_running(4)

    def test_ddp_healthy_then_slow_then_stopped(self):
        self.start("ddp")
        self.assert_healthy(self.snapshot())
        report = self.assert_slow_rank_is_named(2)
        self.assertEqual(
            [(channel["name"], channel["basis"]) for channel in report["channels"]], [("world", "derived")]
        )
        # Several buckets are in flight at once, and their time counts once: 100 ms of about 160.
        self.assertAlmostEqual(report["findings"][0]["step_share"], 0.6, delta=0.17)
        self.assertEqual(self.assert_stopped_rank_is_named(report, 1)["operation"], "allreduce")

    def test_fsdp(self):
        self.start("fsdp")
        self.assert_stopped_rank_is_named(self.assert_slow_rank_is_named(3), 0)

    def test_a_pipeline_blames_the_slow_rank_and_none_of_its_victims(self):
        self.start("pipeline")
        report = self.assert_slow_rank_is_named(2)
        (matrix,) = (channel["matrix"] for channel in report["channels"] if channel["name"] == "point-to-point")
        self.assertGreater(matrix[3][2], 5 * matrix[2][3])
        self.assert_stopped_rank_is_named(report, 3)

    def test_functional_sends_and_receives(self):
        self.assert_stopped_rank_is_named(self.start("stages"), 2)

    def test_the_loss_is_unchanged(self):
        self.assert_unchanged_by_ranktop(self.torchrun("jobs/train.py", "ddp", 5, self.slow))

    def test_compiled_code_is_unchanged(self):
        self.assert_unchanged_by_ranktop(self.torchrun("jobs/train.py", "compiled", 3, self.slow, ranks=2))
