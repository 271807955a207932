"""Tables of each rank's time for each step."""

import random

from tests.support.product import Test, report_of
from tests.support.samples import table


class Steps(Test):
    def analyze(self, factor, seed=0, steps=30):
        """16 ranks in 4 stages, with 2 on a host. `factor` scales a rank's second of work."""
        chance = random.Random(seed)
        rows = [
            [f"n{rank // 2}", step, rank, rank // 4, f"{factor(step, rank) * chance.gauss(1, 0.015):.4f}"]
            for step in range(steps)
            for rank in range(16)
        ]
        chance.shuffle(rows)
        return report_of(
            "analyze", self.write("steps.csv", table([["host", "step", "rank", "stage", "compute_s"], *rows]))
        )

    def test_noise_a_busier_job_and_one_stall_are_healthy(self):
        for seed in range(5):
            self.assert_healthy(self.analyze(lambda step, rank: 3 if (step, rank) == (29, 4) else 1 + step // 10, seed))

    def test_a_slow_rank_is_found_inside_a_heavy_stage(self):
        report = self.analyze(lambda step, rank: (1.5 if rank >= 12 else 1) * (1.2 if rank == 13 else 1))
        self.assert_blames(report, ("comp-slow", [13]), ("imbalance", [12, 13, 14, 15]))
        self.assertEqual(next(f["hosts"] for f in report["findings"] if f["kind"] == "comp-slow"), ["n6"])

    def test_a_slow_host_is_one_finding(self):
        self.assert_blames(self.analyze(lambda step, rank: 2 if rank // 2 == 1 else 1), ("comp-slow", [2, 3]))

    def test_a_late_onset_is_a_finding_and_a_recovery_is_an_event(self):
        report = self.analyze(
            lambda step, rank: 1.5 if (rank, step > 25) == (1, True) or (rank, step < 9) == (9, True) else 1
        )
        self.assert_blames(report, ("comp-slow", [1]))
        self.assertEqual([event["ranks"] for event in report["events"]], [[9]])

    def test_a_culprit_that_moves_is_no_machines_fault(self):
        for seed in range(10):
            picks = random.Random(seed).choices(range(4), k=30)
            report = self.analyze(lambda step, rank, picks=picks: 1.6 if rank % 4 == picks[step] else 1, seed)
            self.assert_blames(report, ("imbalance", []))
            self.assertEqual(report["events"], [])

    def test_too_few_steps_are_not_called_healthy(self):
        self.assertIn("too few steps", self.analyze(lambda step, rank: 1, steps=2)["unseen"][0])

    def test_bad_rows_give_the_line(self):
        for rows, message in (
            ("step,rank,seconds\n1,0,2\n", ":1: a table of steps needs a column compute_s"),
            ("step,rank,compute_s\n1,0,2\n1,1,-2\n", ":3: -2 is negative"),
            ("step,rank,compute_s\n1,0,2\n1,0,2\n", ":3: rank 0 has an earlier row"),
            ("step,rank,compute_s\n1,0.5,2\n", ":2: rank is '0.5'"),
            ("step,rank,compute_s\n1,0,2\n1,1\n", ":3: this row has only 2 cells"),
            ("step,rank,compute_s\n1,999999,2\n", ":2: rank 999999 is over the limit"),
        ):
            self.assert_refused(["analyze", self.write("bad.csv", rows)], message)
