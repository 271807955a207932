"""PyTorch jobs that are already running, and were not started under ranktop."""

import json
import subprocess

from tests.support.jobs import JobTest
from tests.support.planted import Case, PlantedJob, judge
from tests.support.product import RANKTOP, report_of, run, start, wait_for

RUNS_ALONE = True


class Attached(JobTest):
    def watch_until_right(self, job, case, *options):
        job.plant(case)
        command = [RANKTOP, "snapshot", "--every", "1", "--count", "60", "--hang-after", "3", "--format", "json"]
        console = start(self, [*command, *options], stdout=subprocess.PIPE, text=True)
        with console.stdout:
            for report in map(json.loads, console.stdout):
                if judge(case, report)[0]:
                    console.terminate()
                    console.wait()
                    return report["findings"][0]
        self.fail((case, report["findings"], report["unseen"]))

    def test_slow_code_and_a_hang_are_named_and_no_host_is_drained_for_them(self):
        job = PlantedJob(self, "jobs/layouts.py", "ddp", 4)
        report = wait_for(lambda: (report := self.snapshot())["status"] != "incomplete" and report, "a verdict")
        self.assertEqual((report["status"], [c["basis"] for c in report["channels"]]), ("ok", ["sampled"]), report)
        self.assertRegex(str(report["notes"]), r"a rank that adds \d+% to the step would have been found")
        self.assertIn("no timings", str(self.snapshot("--duration", "1", "--no-stacks")["unseen"]))

        recording = self.folder / "job.rkt"
        case = Case("input", "input", [2], 0.6, "comp-slow", "read_samples")
        where = self.watch_until_right(job, case, "--record", recording)["where"]
        self.assertEqual((where["phase"], where["file"]), ("input", "layouts.py"))
        self.assertEqual(judge(case, report_of("analyze", recording)), (True, False))
        folded = run([RANKTOP, "analyze", "--format", "folded", recording]).stdout
        self.assertRegex(folded, rf"(?m)^job [^;]+;<module> .*;read_samples \(\S+:{where['line']}\) [1-9]\d*$")

        self.watch_until_right(job, Case("hang", "hang", [1], 1, "hang", "await_lock"))
        triage = report_of("triage", "--duration", "6", "--hang-after", "2", "--bundle", self.folder / "first")
        self.assertEqual(triage["suspects"][0]["ranks"], [1])
        self.assertNotIn("drain", json.dumps(triage))

    def test_a_loaders_worker_and_garbage_collection_are_named_in_a_model_that_computes(self):
        job = PlantedJob(self, "jobs/transformer.py", 1, 2)
        finding = self.watch_until_right(job, Case("", "loader", [1], 0.05, "comp-slow", "Sentences.__getitem__"))
        self.assertEqual(finding["where"]["phase"], "input")
        finding = self.watch_until_right(job, Case("", "collect", [0], 1, "comp-slow", "tidy_up"))
        self.assertEqual(finding["where"]["phase"], "garbage collection")
