"""An unmodified Gloo job on four hosts, whose links are read from its own sockets."""

import subprocess

from tests.support.jobs import TORCH_PYTHON, need_torch
from tests.support.product import ROOT, Test, need, report_of
from tests.support.testbed import Testbed

RUNS_ALONE = True


class GlooRing(Test):
    def snapshot(self, *options):
        where = [self.bed.names, *self.bed.options]
        return report_of("snapshot", *where, "--duration", "8", *options, prefix=self.bed.prefix)

    def test_a_slow_rank_is_no_link_and_a_slow_link_is_no_rank(self):
        need_torch()
        need("tc")
        self.bed = Testbed(self, 4)
        hosts, slow = self.bed.hosts, self.write("slow", "3")
        variables = ["WORLD_SIZE=4", f"MASTER_ADDR={hosts[0].address}", "MASTER_PORT=29500", "GLOO_SOCKET_IFNAME=eth0"]
        job = [TORCH_PYTHON, ROOT / "tests/jobs/ring.py", slow]
        ranks = [
            host.start(["env", f"RANK={rank}", *variables, *job], stdout=subprocess.PIPE)
            for rank, host in enumerate(hosts)
        ]
        for rank in ranks:
            self.assertEqual(rank.stdout.readline(), b"ready\n")
        with self.subTest("a slow rank"):
            report = self.snapshot()
            self.assert_blames(report, ("comp-slow", [3]))
            self.assertIn("tcp", [channel["basis"] for channel in report["channels"]])
        slow.write_text("none")
        with self.subTest("a narrow pair, with no traffic of ours"):
            hosts[1].shape(10000, {hosts[2]: 50})
            hosts[2].shape(10000, {hosts[1]: 50})
            report = self.snapshot("--no-ping")
            self.assert_blames(report, ("comm-slow", [1], [2]))
            self.assertEqual(report["findings"][0]["hosts"], ["node2", "node3"])
        with self.subTest("a delayed pair, which ping sees too"):
            self.bed.disturb(hosts[1], hosts[2], delay=0.005)
            report = self.snapshot()
            self.assert_blames(report, ("comm-slow", [1], [2]))
            self.assertIn("also on ping", " ".join(report["findings"][0]["evidence"]))
