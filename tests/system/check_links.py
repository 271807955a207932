"""check --links over TCP, on the test bed. rdma.py has it over RDMA."""

import sys

from tests.support.product import RANKTOP, Test, need, report_of, run, start, wait_for
from tests.support.testbed import Testbed

STRANGER = """
import socket, sys
with socket.create_connection((sys.argv[1], 7100), 20) as peer:
    try:
        for _ in range(2000):
            peer.sendall(bytes(1 << 16))
    except ConnectionError:
        sys.exit(0)
sys.exit("it took all that a stranger sent")
"""


class OverTcp(Test):
    def start_bed(self, count):
        need("tc")
        self.bed = Testbed(self, count)
        self.command = ["check", "--links", self.bed.names, *self.bed.options]
        for host in self.bed.hosts:
            host.shape(90)
        return self.bed.hosts

    def test_a_narrow_pair_is_named_and_neither_host(self):
        hosts = self.start_bed(4)
        hosts[1].shape(90, {hosts[3]: 30})
        recording = self.folder / "links.rkt"
        report = report_of(*self.command, "--record", recording, prefix=self.bed.prefix)
        (finding,), (channel,) = report["findings"], report["channels"]
        self.assertEqual(finding["ports"], ["node2/eth0", "node4/eth0"])
        self.assertIn("only as node2/eth0 sends", " ".join(finding["evidence"]))
        self.assertAlmostEqual(channel["matrix"][1][3] * 8000, 30, delta=6)
        self.assertAlmostEqual(channel["matrix"][3][1] * 8000, 90, delta=18)
        self.assertEqual(report_of("analyze", recording)["findings"][0]["summary"], finding["summary"])

    def test_a_narrow_host_is_the_only_suspect(self):
        self.start_bed(3)[2].shape(30)
        done = run([*self.bed.prefix, RANKTOP, *self.command, "--suspects"])
        self.assertEqual((done.returncode, done.stdout), (1, "node3\n"), done.stderr)

    def test_it_refuses_a_host_with_a_job_unless_forced(self):
        host = self.start_bed(2)[1]
        host.start(["env", "RANK=0", "WORLD_SIZE=2", "MASTER_ADDR=node2", "MASTER_PORT=1", "sleep", "600"])
        wait_for(lambda: host.processes("sleep"), "the rank")
        done = run([*self.bed.prefix, RANKTOP, *self.command])
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertRegex(done.stderr, "node2: a job runs there.*--force")
        done = run([*self.bed.prefix, RANKTOP, *self.command, "--force"])
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"(?s)^PASSED.*node2/eth0 +TCP +\d+ Mb/s")

    def test_a_firewall_is_no_slow_link(self):
        for host in self.start_bed(2):
            host.block("tcp dport 7100")
        report = report_of(*self.command, "--ping-port", "7100", prefix=self.bed.prefix)
        self.assertEqual(report["status"], "incomplete")
        self.assertIn("firewall", report["unseen"][0])

    def test_its_listener_takes_nothing_from_a_stranger_and_ends_with_it(self):
        def listens():
            return ":1BBC 00000000:0000 0A" in (host.root / "proc/1/net/tcp").read_text()

        host = self.start_bed(4)[0]
        command = [RANKTOP, *self.command, "--ping-port", "7100", "--output", self.folder / "out"]
        console = start(self, [*self.bed.prefix, *command])
        wait_for(listens, "the listener")
        run([*self.bed.prefix, sys.executable, "-c", STRANGER, host.address], check=True)
        self.assertIsNone(console.poll())
        console.kill()
        wait_for(lambda: not listens(), "the listener to end")

    def test_options_that_do_not_go_together_are_refused(self):
        self.assert_refused(["check", "--all-pairs"], "add --links")
        self.assert_refused(["check", "--links", "--fabric"], "without it")
