"""The ping mesh, with no job at all."""

import os

from tests.support.product import RANKTOP, Test, report_of, start, wait_for
from tests.support.testbed import Testbed

RUNS_ALONE = True


class Mesh(Test):
    def setUp(self):
        super().setUp()
        # With two families, sshd opens a UDP socket to sort its addresses, which would count as the probe's.
        self.bed = Testbed(self, 4, "AddressFamily inet\n")
        self.hosts = self.bed.hosts

    def snapshot(self, *options):
        return report_of("snapshot", self.bed.names, *self.bed.options, *options, prefix=self.bed.prefix)

    def test_a_delay_of_2_ms_is_named_as_that_link(self):
        self.bed.disturb(self.hosts[1], self.hosts[3], delay=0.001)
        report = self.snapshot()
        self.assert_blames(report, ("comm-slow", ["node2"], ["node4"]))
        (channel,) = report["channels"]
        self.assertEqual((channel["basis"], channel["members"]), ("ping", ["node1", "node2", "node3", "node4"]))
        self.assertGreater(min(channel["matrix"][1][3], channel["matrix"][3][1]), 2e6)

    def test_a_cut_link_is_named(self):
        self.bed.disturb(self.hosts[0], self.hosts[2], loss=1)
        report = self.snapshot()
        self.assert_blames(report, ("comm-slow", ["node1"], ["node3"]))
        self.assertIn("is cut", report["findings"][0]["summary"])
        self.assertIsNone(report["channels"][0]["matrix"][0][2])

    def test_a_host_that_is_slow_to_all_is_one_finding(self):
        for peer in self.hosts[1:]:
            self.bed.disturb(self.hosts[0], peer, delay=0.002)
        self.assert_blames(self.snapshot(), ("comm-slow", ["node1"], ["node2", "node3", "node4"]))

    def test_busy_processors_are_not_a_slow_link(self):
        for _ in range(min(4 * os.cpu_count(), 64)):
            self.hosts[0].start(["sh", "-c", "while :; do :; done"])
        self.assert_healthy(self.snapshot())

    def test_a_firewall_is_reported_and_no_link_is_blamed(self):
        for host in self.hosts:
            host.block("meta l4proto udp udp dport != 4791")
        report = self.snapshot("--duration", "3")
        self.assertEqual(report["status"], "incomplete")
        self.assertIn("firewall", report["unseen"][0])
        self.assert_healthy(self.snapshot("--duration", "3", "--ping-port", "4791"))

    def test_each_shared_network_is_a_channel_and_one_can_be_chosen(self):
        self.bed.ip("link add second up type bridge")
        for number, host in enumerate(self.hosts, 1):
            self.bed.ip(f"link add second{number} master second up type veth peer name eth1 netns {host.pid}")
            host.ip(f"address add 10.88.0.{number}/24 dev eth1")
            host.ip("link set eth1 up")
            host.ip("link add docker0 up type bridge")  # the same on every host, so it links none
            host.ip("address add 172.17.0.1/16 dev docker0")
        names = [channel["name"] for channel in self.snapshot("--duration", "3")["channels"]]
        self.assertEqual(sorted(names), ["ping 10.77.0.0/24", "ping 10.88.0.0/24"])
        report = self.snapshot("--duration", "3", "--ping-network", "10.88.0.0/16")
        self.assertEqual([channel["name"] for channel in report["channels"]], ["ping 10.88.0.0/24"])
        self.assert_healthy(report)

    def test_no_ping_opens_no_port(self):
        def ports():
            tables = [(self.hosts[0].root / "proc/1/net" / name) for name in ("udp", "udp6")]
            return sum(table.read_text().count("\n") - 1 for table in tables if table.exists())

        for options, expected in (["--no-ping"], 0), ([], 1):
            command = [RANKTOP, self.bed.names, *self.bed.options, "--duration", "1", "--output", self.folder / "out"]
            console = start(self, [*self.bed.prefix, *command, *options])
            most = 0
            while console.poll() is None:
                most = max(most, ports())
            self.assertEqual(most, expected)
            wait_for(lambda: not ports(), "the port to close")
