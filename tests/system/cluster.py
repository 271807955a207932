"""A job on several hosts, watched over real SSH."""

import sys

from tests.support.product import BUILD, RANKTOP, ROOT, Test, report_of, run, wait_for
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed


class EightRanksOnFourHosts(Test):
    def start_job(self, slow_rank):
        bed = Testbed(self, 4)
        places = [bed.hosts[rank // 2] for rank in range(8)]
        for rank, host in enumerate(places):
            job = [sys.executable, ROOT / "tests/jobs/exchange.py", BUILD / "libranktop.so", rank, slow_rank]
            host.start(["env", "RANKTOP_JOB=train", *job, *(place.address for place in places)])
        wait_for(lambda: all(len(list(h.root.glob("dev/shm/*/*"))) == 2 for h in bed.hosts), "the ranks")
        return bed

    def test_a_five_second_snapshot_names_the_slow_rank_and_its_host(self):
        bed = self.start_job(slow_rank=5)
        report = report_of("snapshot", bed.names, *bed.options, prefix=bed.prefix)
        self.assert_blames(report, ("comp-slow", [5]))
        finding, channel = report["findings"][0], report["channels"][0]
        self.assertEqual((finding["hosts"], finding["job"], finding["channel"]), (["node3"], "train", "exchange"))
        self.assertAlmostEqual(finding["step_share"], 0.5, delta=0.15)
        self.assertEqual([rank["host"] for rank in report["ranks"]], [f"node{r // 2 + 1}" for r in range(8)])
        self.assertEqual((channel["basis"], channel["unit"], channel["size"]), ("measured", "ns", 8))
        self.assertIsNone(channel["matrix"][0][0])
        self.assertGreater(channel["matrix"][0][5], 5 * channel["matrix"][5][0])
        for host in report["hosts"]:
            self.assertGreater(host["metrics"]["network_sent_bytes_per_second"], 0)
            self.assertGreater(host["metrics"]["memory_total_bytes"], host["metrics"]["memory_used_bytes"])

    def test_the_screen_names_them_too(self):
        bed = self.start_job(slow_rank=5)
        terminal = Terminal(self, [*bed.prefix, RANKTOP, bed.names, *bed.options])
        terminal.shows(r"SLOW RANK .* rank 5 \(node3\)")
        terminal.shows("job train  4 hosts  8 ranks .* 1 SLOW RANK")
        terminal.press("c")
        terminal.shows("UDP round trips")
        terminal.quit()

    def test_a_healthy_job_has_no_finding(self):
        bed = self.start_job(slow_rank=-1)
        self.assert_healthy(report_of("snapshot", bed.names, *bed.options, prefix=bed.prefix))

    def test_ranks_on_hosts_that_are_not_watched_make_it_incomplete(self):
        bed = self.start_job(slow_rank=-1)
        done = run([*bed.prefix, RANKTOP, "snapshot", "node[1-3]", *bed.options, "--duration", "2"])
        self.assertEqual(done.returncode, 3, done.stdout)
        self.assertIn("no watched host gives timings for ranks 6-7", done.stdout)

    def test_a_host_under_two_names_counts_once(self):
        bed = self.start_job(slow_rank=5)
        report = report_of("snapshot", bed.names, "10.77.0.3", *bed.options, prefix=bed.prefix)
        self.assert_blames(report, ("comp-slow", [5]))
        self.assertEqual((len(report["ranks"]), report["unseen"]), (8, []))
        self.assertEqual(report["channels"][1]["size"], 4)
