"""However the console goes, nothing stays on a node; and a host that returns is picked up."""

import os
import subprocess

from tests.support.product import RANKTOP, Test, start, wait_for
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed


class Leaving(Test):
    def setUp(self):
        super().setUp()
        self.bed = Testbed(self, 2)
        self.bed.configure("Host node2\n BindAddress 10.77.0.254")  # through the system's ssh
        self.command = [*self.bed.prefix, RANKTOP, self.bed.names, *self.bed.options]

    def wait_for_probes(self, counts):
        def found():
            return [len(host.processes("ranktop-probe")) for host in self.bed.hosts]

        wait_for(lambda: found() == counts, lambda: f"{counts} probes, not {found()}")
        self.assertEqual([host.files() for host in self.bed.hosts], [[], []])

    def test_quit(self):
        terminal = Terminal(self, self.command)
        self.wait_for_probes([1, 1])
        (probe,) = self.bed.hosts[0].processes("ranktop-probe")
        self.assertRegex(os.readlink(probe / "exe"), r"\(deleted\)$")
        terminal.quit()
        self.wait_for_probes([0, 0])

    def test_kill_9(self):
        console = start(self, [*self.command, "--duration", "1h"], stdout=subprocess.DEVNULL)
        self.wait_for_probes([1, 1])
        console.kill()
        self.wait_for_probes([0, 0])

    def test_a_cut_network_and_its_return(self):
        terminal = Terminal(self, self.command)
        terminal.shows("HEALTHY")
        for host in self.bed.hosts:
            host.unplug()
        terminal.shows("2 HOSTS DOWN")
        self.wait_for_probes([0, 0])
        for host in self.bed.hosts:
            host.plug()
        terminal.shows("HEALTHY", timeout=60)
        self.assertNotIn("SLOW", terminal.text())
