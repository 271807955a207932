"""The rules on recordings of real jobs, which tests/record_jobs.py made; and what releases stored."""

import gzip
import json

from tests.support.product import FIXTURES, Test, report_of


class Recorded(Test):
    def analyze(self, name, *options):
        recording = gzip.decompress((FIXTURES / f"version-2-{name}.rkt.gz").read_bytes())
        return report_of("analyze", self.write("run.rkt", recording), *options)

    def test_a_straggler_a_checkpoint_and_a_restart(self):
        report = self.analyze("life")
        events = sorted(report["events"], key=lambda event: event["since"])
        self.assertEqual([(event["kind"], event["ranks"]) for event in events], [("comp-slow", [1]), ("pause", [3])])
        self.assert_blames(report, ("failure", [2]))
        (job,) = report["jobs"]
        self.assertEqual((job["state"], job["restarts"], job["step_source"]), ("finished", 1, "optimizer"))
        for line, planted in ("stragglers", 7), ("checkpoints", 4), ("slowdown", 0), ("hangs", 0):
            self.assertAlmostEqual(job["goodput"][line], planted / job["seconds"], delta=0.02, msg=line)

    def test_a_standstill_is_a_hang_by_the_readers_patience(self):
        report = self.analyze("stuck")
        self.assertEqual((report["status"], report["jobs"][0]["state"]), ("incomplete", "paused"))
        self.assertRegex(str(report["unseen"]), "the others wait for rank 2, in wait_for_lock")
        report = self.analyze("stuck", "--hang-after=5")
        self.assert_blames(report, ("hang", [2]))
        self.assertEqual(
            (report["findings"][0]["where"]["function"], report["jobs"][0]["state"]), ("wait_for_lock", "hung")
        )

    def test_where_every_loader_is_slow_no_rank_is_blamed(self):
        report = self.analyze("slow_loaders")
        self.assert_blames(report, ("slowdown", []))
        self.assertEqual((report["findings"][0]["where"]["function"], report["events"]), ("fetch_record", []))

    def test_a_bundle_of_the_first_version_opens_with_its_findings(self):
        bundle = FIXTURES / "version-1-bundle"
        stored, report = json.loads((bundle / "report.json").read_text()), report_of("analyze", bundle)
        self.assertTrue(stored["findings"])
        self.assertEqual(report["findings"], stored["findings"])
