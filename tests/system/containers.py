"""--exec, --kube and --sudo, and ranks inside containers."""

import os
import shlex
import sys

from tests.support.product import BUILD, ROOT, Test, report_of, wait_for
from tests.support.testbed import Testbed

BRIEF = ["--duration=0.4", "--no-ping"]


def start_contained_job(host):
    """Three ranks, each with its own pids and /dev/shm. Rank 1 is slow."""
    for rank in range(3):
        job = [sys.executable, ROOT / "tests/jobs/exchange.py", BUILD / "libranktop.so", rank, 1, *[host.address] * 3]
        script = f"mount -t tmpfs none /dev/shm && exec {shlex.join(map(str, job))}"
        user = [] if host.bed.as_root else ["-Ur"]
        host.start(["unshare", *user, "-mpf", "--kill-child", "--mount-proc", "sh", "-c", script])
    wait_for(lambda: len(list(host.root.glob("proc/[0-9]*/root/dev/shm/ranktop-*/*"))) == 6, "the ranks")


class OnTheHost(Test):
    def test_a_probe_finds_ranks_that_have_their_own_pids_and_shared_memory(self):
        bed = Testbed(self, 1)
        start_contained_job(bed.hosts[0])
        report = report_of("snapshot", "node1", *bed.options, prefix=bed.prefix)
        self.assert_blames(report, ("comp-slow", [1]))
        for rank in report["ranks"]:
            self.assertIn("exchange.py", (bed.hosts[0].root / f"proc/{rank['pid']}/cmdline").read_text())

    def test_sudo_finds_those_in_roots_containers_and_never_prompts(self):
        if not os.path.exists("/etc/sudoers"):
            self.skipTest("sudo is not installed")
        rules = self.write("sudoers", "tester node1 = NOPASSWD: ALL\ntester node2 = ALL\n")
        rules.chmod(0o440)
        bed = Testbed(self, 2, preparation=f"mount --bind {rules} /etc/sudoers", as_root=True)
        start_contained_job(bed.hosts[0])
        self.assertEqual(report_of("node1", *bed.options, *BRIEF, prefix=bed.prefix)["channels"], [])
        report = report_of("snapshot", bed.names, *bed.options, "--sudo", prefix=bed.prefix)
        self.assert_blames(report, ("comp-slow", [1]))
        self.assertIn("--sudo needs a rule that asks for no password", report["hosts"][1]["error"])


class Exec(Test):
    def test_any_command_that_carries_input_and_output(self):
        bed = Testbed(self, 2)
        template = f"ssh -F {bed.ssh_config} '{{}}'"
        report = report_of("--exec", template, bed.names, "10.77.0.1:9", "--duration=3", prefix=bed.prefix)
        self.assertEqual([host["state"] for host in report["hosts"]], ["up"] * 3)
        self.assertEqual(report["channels"][0]["members"], ["node1", "node2"])

    def test_one_place_needs_no_name_and_a_failure_is_quoted(self):
        self.assertEqual(report_of("--exec=env", *BRIEF)["hosts"][0]["state"], "up")
        self.assertIn("not found", report_of("--exec=no-such-engine {}", "a", *BRIEF)["hosts"][0]["error"])
        self.assert_refused(["--exec=env", "a", "b"], "put {}")
        self.assert_refused(["--exec=env {}"], "none is named")
        self.assert_refused(["--exec=env {}", "a;b"], "bad host")
