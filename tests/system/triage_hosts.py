"""Triage puts the right suspect first, for faults of hosts, links and devices."""

import time

from tests.support.incidents import IncidentTest
from tests.support.product import BUILD, run
from tests.support.testbed import Testbed


class Hosts(IncidentTest):
    def test_a_lossy_link(self):
        bed = self.start_job()
        bed.hosts[0].block(f"ip saddr {bed.hosts[2].address} meta l4proto udp numgen inc mod 2 == 0")
        self.triage()
        self.assertIn("los", self.assert_first("comm-slow", ["node1", "node3"])["summary"])

    def test_a_delayed_link(self):
        bed = self.start_job()
        bed.disturb(bed.hosts[1], bed.hosts[2], delay=0.004)
        self.triage()
        self.assertEqual(sorted(self.report["suspects"][0]["hosts"]), ["node2", "node3"], self.report["suspects"])

    def test_an_unreachable_host_within_the_time_and_ready_for_sbatch(self):
        self.start_job().hosts[1].unplug()
        began = time.monotonic()
        done = self.triage_text("--suspects", "--timeout=1h")
        self.assertRegex(done.stdout, r"^node2(,node\d)*\n$")
        self.assertLess(time.monotonic() - began, 45, "it waited for the timeout")

    def test_a_throttled_stand_in_device(self):
        for number in 1, 2, 3:
            self.write(f"node{number}.faults", "gpus=2 npus=0" + " throttled=1" * (number == 3))
        self.start_job(
            settings=f"SetEnv LD_LIBRARY_PATH={BUILD}/standins STANDIN_FAULTS={self.folder}/{{name}}.faults\n"
        )
        self.triage()
        self.assertIn("gpu 1", self.assert_first("device", ["node3"])["summary"])

    def test_kernel_messages_and_a_full_shared_memory(self):
        now = int(time.monotonic() * 1e6)
        self.write("node1.kmsg", f"3,1,{now},-;NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.\n")
        harmless = f"3,2,{now},-;NVRM: Xid (PCI:0000:9b:00): 63, Row Remapper\n"
        self.write("node2.kmsg", f"3,1,{now},-;Out of memory: Killed process 77 (python)\n{harmless}")
        self.bed = Testbed(
            self,
            2,
            preparation=f"mount --bind {self.folder}/$(hostname).kmsg /dev/kmsg; mount -o remount,size=64k /dev/shm",
        )
        run([*self.bed.hosts[1].prefix, "sh", "-c", "cat /dev/zero > /dev/shm/filler"])
        self.triage("--duration=1")
        self.assertEqual(len(self.report["findings"]), 2, self.report["findings"])
        kernel, disk = sorted(self.report["findings"], key=lambda finding: finding["hosts"])
        self.assertEqual((kernel["rule"], disk["rule"]), ("kernel-log", "disk-full"))
        self.assertIn("79, GPU has fallen", kernel["summary"])
        self.assertIn("drain the host, and restart it", str(kernel))
        self.assertIn("Killed process 77", str(disk["evidence"] + self.report["notes"]))
