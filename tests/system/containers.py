"""--exec, --kube and --sudo, and ranks inside containers."""

import json
import os
import shlex
import sys

from tests.support.product import BUILD, RANKTOP, ROOT, Test, report_of, run, wait_for
from tests.support.samples import log_of
from tests.support.terminal import Terminal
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


class Pods(Test):
    def setUp(self):
        super().setUp()
        self.bed = Testbed(self, 3)
        program = f'#!/bin/sh\nexec {sys.executable} {ROOT}/tests/standins/kubectl.py "$@"\n'
        self.write("bin/kubectl", program).chmod(0o755)
        variables = f"PATH={self.folder}/bin:{os.environ['PATH']}", f"STANDIN_PODS={self.folder}/pods"
        self.prefix = ["env", *variables]
        self.options = ["--kube", "job=train", "--namespace", "ml"]

    def pod(self, name, number, node="gpu-a", phase="Running", job="train", variables=()):
        host = self.bed.hosts[number]
        return {
            "name": name,
            "namespace": "ml",
            "labels": {"job": job},
            "node": node,
            "phase": phase,
            "address": host.address,
            "enter": [*variables, *map(str, host.prefix)],
            "log": str(self.write(f"{name}.log", "")),
        }

    def publish(self, pods):
        self.write("pods.new", json.dumps(pods)).rename(self.folder / "pods")

    def test_pods_their_nodes_devices_and_output(self):
        gpus = f"LD_LIBRARY_PATH={BUILD}/standins", f"STANDIN_FAULTS={self.write('faults', 'gpus=2 npus=0')}"
        pods = [self.pod(f"w-{n}", n, ["gpu-a", "gpu-a", "gpu-b"][n], variables=gpus) for n in range(3)]
        others = [
            self.pod("w-3", 0, phase="Pending"),
            self.pod("done", 0, phase="Succeeded"),
            self.pod("x", 0, job="x"),
        ]
        self.publish(pods + others)
        self.write("w-0.log", log_of(None, 6, 6))
        report = report_of(*self.options, "--container=trainer", "--duration=4", prefix=self.prefix)
        self.assertEqual(
            [(h["name"], h["node"], h.get("address"), len(h.get("devices", []))) for h in report["hosts"]],
            [
                ("w-0", "gpu-a", "10.77.0.1", 2),
                ("w-1", "gpu-a", "10.77.0.2", 0),
                ("w-2", "gpu-b", "10.77.0.3", 2),
                ("w-3", "gpu-a", None, 0),
            ],
        )
        self.assertIn("the pod is Pending", report["hosts"][3]["error"])
        self.assert_blames(report, ("comp-slow", [6]))
        self.assertEqual(report["channels"][-1]["members"], ["w-0", "w-1", "w-2"])

    def test_it_follows_replacements_and_outlives_a_failing_kubectl(self):
        self.publish([self.pod("w-old", 0), self.pod("w-same", 1)])
        terminal = Terminal(self, [*self.prefix, RANKTOP, *self.options])
        terminal.shows("2 hosts +HEALTHY")
        self.publish(None)
        terminal.shows("cannot list the pods: .*Unauthorized")
        self.publish([self.pod("w-new", 2), self.pod("w-same", 1)])
        terminal.shows(r"(?s)2 hosts +HEALTHY.*w-new")
        self.assertNotIn("w-old", terminal.text())
        wait_for(lambda: not self.bed.hosts[0].pids("ranktop-probe"), "the old pod's probe to end")
        terminal.quit()

    def test_mistakes(self):
        for pods, words in (None, "Unauthorized"), ([], "check the selector"), ([self.pod("-oX", 0)], "start with '-'"):
            self.publish(pods)
            done = run([*self.prefix, RANKTOP, *self.options])
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)
        self.publish([self.pod("w-0", 0)])
        report = report_of(*self.options, "--container=other", *BRIEF, prefix=self.prefix)
        self.assertIn("container other is not valid", report["hosts"][0]["error"])
        self.assert_refused(["--namespace=ml"], "need --kube")
