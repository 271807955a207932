"""Triage puts the right suspect first, for a job's own faults."""

import json
import os
import pathlib
import signal

from tests.support.incidents import IncidentTest
from tests.support.product import RANKTOP, report_of
from tests.support.terminal import Terminal


def pid_of(launcher):
    return int(pathlib.Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text())


class Ranks(IncidentTest):
    def test_a_healthy_job_has_no_suspect_and_says_what_was_ruled_out(self):
        self.start_job()
        self.assertEqual((self.triage()["suspects"], self.report["status"]), ([], "ok"), self.report["unseen"])
        self.assertRegex(" ".join(self.report["ruled_out"]), "all 3 answer.*among the 6.*IP paths of 3 hosts.*not RDMA")

    def test_a_slow_rank_on_one_screen_and_in_a_private_bundle_that_opens(self):
        self.start_job(slow_rank=3, variables={"node2": ["API_TOKEN=hunter2", "NCCL_SECRET_KEY=hunter2"]})
        done = self.triage_text()
        self.assertRegex(
            done.stdout, r"(?s)^1 SLOW RANK.* 1 SLOW RANK .*rank 3 \(node2\).*Ruled out.*drain nodename=node2"
        )
        self.assertEqual(done.returncode, 1)
        self.assertLessEqual(done.stdout.count("\n"), 24)
        self.assertEqual(self.bundle.stat().st_mode & 0o777, 0o700)
        self.assertEqual(sorted(os.listdir(self.bundle)), ["heatmap.svg", "recording.rkt", "report.json", "report.txt"])
        for path in self.bundle.iterdir():
            self.assertNotRegex(path.read_bytes(), rb"hunter2|exchange\.py")
        moved = self.bundle.rename(self.folder / "elsewhere")
        self.assertEqual(
            report_of("analyze", moved)["findings"], json.loads((moved / "report.json").read_text())["findings"]
        )
        Terminal(self, [RANKTOP, "replay", moved]).shows(r"SLOW RANK .* rank 3 \(node2\)")
        self.assert_refused(["triage", "--bundle", moved], "a new folder")

    def test_a_stopped_rank(self):
        self.start_job()
        os.kill(pid_of(self.ranks[4]), signal.SIGSTOP)
        self.triage()
        self.assertIn("stopped", str(self.assert_first("hang", ["node3"], [4])))
        self.assertIn("kill -CONT", self.report["commands"][0])

    def test_a_killed_rank(self):
        self.start_job(variables={name: ["OUTLIVE=1"] for name in ("node1", "node2", "node3")})
        os.kill(pid_of(self.ranks[1]), signal.SIGKILL)
        self.triage()
        self.assert_first("hang", ["node1"], [1])

    def test_a_wrong_setting(self):
        self.start_job(variables={f"node{n}": [f"NCCL_IB_DISABLE={int(n == 2)}"] for n in (1, 2, 3)})
        self.triage()
        self.assertIn("NCCL_IB_DISABLE", self.assert_first("config", ["node2"])["summary"])
