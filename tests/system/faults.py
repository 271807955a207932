"""Nodes that fail, and a console that does."""

import pathlib
import signal
import subprocess

from tests.support import faults
from tests.support.product import RANKTOP, Test, parse_report, start, wait_for
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed


class Faults(Test):
    def test_each_fault_marks_its_host_alone_and_the_host_returns(self):
        bed = Testbed(self, 2, faults.movable_clocks(self.folder))
        terminal = Terminal(self, [*bed.prefix, RANKTOP, bed.names, *bed.options, "--no-ping"])
        for fault in sorted(faults.FAULTS, key=lambda fault: fault is faults.clock_jump):
            with self.subTest(fault.__name__):
                terminal.shows("2 hosts +NO JOB", timeout=60)
                with fault(bed.hosts[1]):
                    terminal.shows("node2: (stale|down|its clock jumped by -3600 s)")
        self.assertEqual(bed.hosts[0].said().count("Accepted"), 1)

    def test_a_frozen_host_is_stale_within_five_seconds_and_gives_no_values(self):
        bed = Testbed(self, 3)
        command = [*bed.prefix, RANKTOP, bed.names, *bed.options, "--format=json", "--duration=5"]
        console = start(self, command, stdout=subprocess.PIPE, text=True)
        wait_for(lambda: all(len(host.pids("ranktop-probe")) > 1 for host in bed.hosts), "the first samples")
        with faults.freeze(bed.hosts[1]):
            report = parse_report(console.communicate()[0], console.returncode)
        self.assertEqual([host["state"] == "up" for host in report["hosts"]], [True, False, True])
        self.assertNotIn("metrics", report["hosts"][1])
        self.assertEqual(report["findings"] + report["events"], [])

    def test_a_suspended_console_makes_no_probe_grow_and_blames_no_host(self):
        def size():
            return pathlib.Path(f"/proc/{probe}/statm").read_text().split()[0]

        bed = Testbed(self, 2)
        command = [*bed.prefix, RANKTOP, bed.names, *bed.options, "--format=json", "--duration=18", "--no-ping"]
        console = start(self, command, stdout=subprocess.PIPE, text=True)
        wait_for(lambda: all(len(host.pids("ranktop-probe")) > 1 for host in bed.hosts), "the first samples")
        console.send_signal(signal.SIGSTOP)
        probe, sizes = bed.hosts[0].pids("ranktop-probe")[0], []

        def has_ended():
            try:
                sizes.append(int(size()))
            except OSError:
                return True
            return False

        wait_for(has_ended, "the probe to give up")
        self.assertEqual(max(sizes[len(sizes) // 4 :]), sizes[len(sizes) // 4])
        console.send_signal(signal.SIGCONT)
        self.assert_healthy(parse_report(console.communicate()[0], console.returncode))
