"""Real verbs, on four emulated guests with two rails of Soft-RoCE, as an unprivileged user."""

import itertools
import json
import subprocess

from tests.support.guests import Guests
from tests.support.product import RANKTOP, Test, report_of, run, start, stop

RUNS_ALONE = True


def channel_of(report, name="rdma"):
    return next((channel for channel in report["channels"] if channel["name"] == name), None)


def on_rdma(findings):
    return [finding for finding in findings if finding["channel"] == "rdma"]


class SoftRoce(Test):
    bed = None

    def setUp(self):
        super().setUp()
        if not SoftRoce.bed:
            owner = Test()
            owner.setUp()
            self.addClassCleanup(owner.doCleanups)
            SoftRoce.bed = Guests(owner, 4, rails=2)
        self.hosts = self.bed.hosts
        self.where = [self.bed.names, *self.bed.options, "--timeout", "60"]

    def spoil(self, host, netem, rail=0, to=None):
        host.spoil(netem, rail, to)
        self.addCleanup(host.mend, rail)

    def start_on(self, host, command):
        pid = host.do(f"{command} > /dev/null 2>&1 & echo $!").strip()
        self.addCleanup(host.do, f"kill -9 {pid}")

    def watch_until(self, condition, *options):
        """The first report that meets it, of one a second."""
        command = [*self.bed.prefix, RANKTOP, "snapshot", *self.where, "--every", "1", "--format", "json", *options]
        console = start(self, command, stdout=subprocess.PIPE, text=True)
        for line in itertools.islice(console.stdout, 120):
            if condition(report := json.loads(line)):
                stop(console)
                return report
        return self.fail((report["findings"], report["unseen"]))

    def sole_finding(self, *options):
        report = self.watch_until(lambda report: on_rdma(report["findings"]), *options)
        (finding,) = on_rdma(report["findings"] + report["events"])
        return report, finding

    def test_a_port_whose_roce_packets_are_delayed_is_named_and_ip_ping_is_clean(self):
        self.spoil(self.hosts[2], "delay 60ms", rail=1)
        recording = self.folder / "fault.rkt"
        report = report_of("snapshot", *self.where, "--duration", "8", "--record", recording, prefix=self.bed.prefix)
        (finding,) = report["findings"]
        self.assertEqual(
            [finding[key] for key in ("kind", "channel", "hosts", "ports")],
            ["comm-slow", "rdma", ["node3"], ["node3/rxe1"]],
        )
        channel = channel_of(report)
        row = channel["ports"].index("node3/rxe1")
        self.assertTrue(60e6 < channel["matrix"][row][1] <= channel["tail"][row][1], channel)
        self.assertEqual(report_of("analyze", recording)["findings"][0]["summary"], finding["summary"])

    def test_a_port_that_loses_5_percent_is_named(self):
        self.spoil(self.hosts[1], "loss 5%")
        _, finding = self.sole_finding()
        self.assertEqual(finding["ports"], ["node2/rxe0"])
        self.assertTrue(0.01 < finding["loss"] < 0.3, finding)

    def test_a_spoiled_pair_is_named(self):
        self.spoil(self.hosts[1], "loss 100%", to=self.hosts[3])
        _, finding = self.sole_finding()
        self.assertEqual(
            [finding[key] for key in ("ports", "from", "to")], [["node2/rxe0", "node4/rxe0"], ["node2"], ["node4"]]
        )

    def test_rails_that_do_not_meet_and_busy_processors_are_no_fault(self):
        for _ in range(4):
            self.start_on(self.hosts[0], "sh -c 'while :; do :; done'")
        whole = itertools.count(1)  # the busy host's workers are slow to start
        report = self.watch_until(lambda report: not report["unseen"] and next(whole) >= 8, "--by-rail")
        self.assertEqual((on_rdma(report["findings"] + report["events"]), report["unseen"]), ([], []))
        channel = channel_of(report)
        self.assertEqual(channel["ports"], [f"node{host}/rxe{rail}" for rail in (0, 1) for host in (1, 2, 3, 4)])
        self.assertEqual([bool(cell) for cell in channel["matrix"][0]], [False, True, True, True] + [False] * 4)

    def test_the_jobs_ports_and_class_are_used_and_ranks_are_placed_by_their_queue_pairs(self):
        for rank, host in enumerate(self.hosts):
            variables = f"RANK={3 - rank} WORLD_SIZE=4 MASTER_ADDR=node1 MASTER_PORT=1 NCCL_IB_HCA=^rxe0 NCCL_IB_TC=104"
            user = "setpriv --reuid 1000 --regid 1000 --clear-groups"
            self.start_on(host, f"{user} env {variables} ibv_rc_pingpong -d rxe1 -g 1")
        self.hosts[0].spoil("delay 60ms", 1, match="match ip tos 104 0xfc")
        self.addCleanup(self.hosts[0].mend, 1)
        report = self.watch_until(
            lambda report: on_rdma(report["findings"]) and None not in channel_of(report)["ranks"]
        )
        channel, (finding,) = channel_of(report), on_rdma(report["findings"])
        self.assertEqual(channel["ports"], [f"node{host}/rxe1" for host in (1, 2, 3, 4)])
        self.assertEqual((channel["ranks"], finding["ports"]), ([3, 2, 1, 0], ["node1/rxe1"]))
        self.assertIn("it serves rank 3", " ".join(finding["evidence"]))

    def test_what_keeps_it_from_running_is_said_and_it_can_be_turned_off(self):
        self.hosts[0].do("chmod 600 /dev/infiniband/uverbs*")
        self.addCleanup(self.hosts[0].do, "chmod 666 /dev/infiniband/uverbs*")
        self.hosts[1].do("mount --bind /dev/null $(realpath /usr/lib/*/libibverbs.so.1)")
        self.addCleanup(self.hosts[1].do, "umount $(realpath /usr/lib/*/libibverbs.so.1)")
        report = self.watch_until(lambda report: sum("RDMA is not" in line for line in report["unseen"]) == 2)
        self.assertRegex(" ".join(report["unseen"]), "node1: RDMA is not pinged: .*/dev/infiniband")
        self.assertRegex(" ".join(report["unseen"]), "node2: RDMA is not pinged: libibverbs.so.1 cannot be loaded")
        for option in "--no-rdma", "--no-ping":
            done = run([*self.bed.prefix, RANKTOP, "snapshot", *self.where, "--duration", "1", option])
            self.assertNotRegex(done.stdout, "(?m)^rdma |RDMA is not")

    def test_check_links_names_the_ports_that_send_or_receive_at_a_third(self):
        narrow = {(2, 0): (6, 18), (1, 1): (18, 6)}
        for (number, host), rail in itertools.product(enumerate(self.hosts), (0, 1)):
            host.shape(*narrow.get((number, rail), (18, 18)), rail)
            self.addCleanup(host.unshape, rail)
        report = report_of("check", "--links", *self.where, prefix=self.bed.prefix)
        summaries = sorted(finding["summary"] for finding in report["findings"])
        self.assertRegex("\n".join(summaries), r"^port node2/rxe1 receives at .*\nport node3/rxe0 sends at .*$")
        channel = channel_of(report, "links")
        self.assertAlmostEqual(channel["sends"][channel["ports"].index("node3/rxe0")] * 8000, 6, delta=1)
