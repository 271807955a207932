"""--kube, against a real API server and kubectl."""

import json
import os
import shutil
import time
import unittest

from tests.support.kubernetes import Kubernetes
from tests.support.product import BUILD, RANKTOP, Test, report_of, run, stop, wait_for
from tests.support.samples import log_of
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed

KUBE = ["--kube", "job=train", "--timeout=30"]
BRIEF = ["--duration=0.4", "--no-ping"]
TRACEBACK = '[rank3]: Traceback (most recent call last):\n[rank3]:   File "train.py", line 8, in main\n'
LOST_PEER = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.77.0.2]:7000\n"


def ended(code, reason="Error", **more):
    return {"terminated": {"exitCode": code, "reason": reason, **more}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


class Pods(Test):
    @classmethod
    def setUpClass(cls):
        """The server takes seconds to start, so all share one."""
        owner = Test()
        cls.addClassCleanup(owner.doCleanups)
        owner.setUp()
        try:
            cls.kube = Kubernetes(owner, Testbed(owner, 3))
        except unittest.SkipTest as reason:
            cls.setUp = lambda self, reason=str(reason): self.skipTest(reason)

    def setUp(self):
        super().setUp()
        del os.environ["RANKTOP_DIR"]
        self.addCleanup(self.kube.delete_pods)
        self.kube.configure({"token": "sesame"})
        self.wrap_kubectl()
        self.prefix = [*self.kube.prefix, f"PATH={self.folder}/bin:{os.environ['PATH']}"]

    def wrap_kubectl(self, more=""):
        script = f'#!/bin/sh\necho $1 >> {self.folder}/verbs\n{more}\nexec {shutil.which("kubectl")} "$@"\n'
        self.write("bin/kubectl", script).chmod(0o755)

    def streams_by_kubectl(self):
        verbs = (self.folder / "verbs").read_text().split()
        self.write("verbs", "")
        return sorted(verb for verb in verbs if verb in ("exec", "logs"))

    def snapshot(self, *options):
        return report_of(*KUBE, *options, prefix=self.prefix)

    def test_pods_their_nodes_devices_and_output_without_kubectl(self):
        gpus = f"LD_LIBRARY_PATH={BUILD}/standins", f"STANDIN_FAULTS={self.write('faults', 'gpus=2 npus=0')}"
        for n, node in enumerate(["gpu-a", "gpu-a", "gpu-b"]):
            self.kube.add_pod(f"w-{n}", n, node, variables=gpus)
        self.kube.add_pod("done", status={"phase": "Succeeded", "state": ended(0, "Completed")})
        self.kube.add_pod("done-but-for-its-sidecar", status={"state": ended(0, "Completed")})
        self.kube.add_pod("x", job="x")
        (self.kube.folder / "w-0/train.log").write_text(log_of(None, 6, 6))
        report = self.snapshot("--namespace=ml", "--duration=4")
        self.assertEqual(
            [(h["name"], h["container"], h["node"], h["address"], len(h["devices"])) for h in report["hosts"]],
            [
                ("w-0", "train", "gpu-a", "10.77.0.1", 2),
                ("w-1", "train", "gpu-a", "10.77.0.2", 0),
                ("w-2", "train", "gpu-b", "10.77.0.3", 2),
            ],
        )
        self.assert_blames(report, ("comp-slow", [6]))
        self.assertIn(["w-0", "w-1", "w-2"], [channel.get("members") for channel in report["channels"]])
        self.assertEqual(self.streams_by_kubectl(), [])

    def test_the_container_is_the_one_with_the_accelerator_or_else_kubectls_choice(self):
        def containers(**resources):
            return [{"name": "proxy", "image": "x"}, {"name": "train", "image": "x", "resources": resources}]

        def usual(name):
            return {"annotations": {"kubectl.kubernetes.io/default-container": name}}

        self.kube.add_pod("a", metadata=usual("proxy"))
        self.kube.add_pod("b", containers=containers(limits={"huawei.com/Ascend910": 8}))
        self.kube.add_pod("c", containers=containers(), metadata=usual("train"))
        self.kube.add_pod("d", containers=containers(limits={"nvidia.com/gpu": 0}))
        hosts = self.snapshot(*BRIEF)["hosts"]
        self.assertEqual([host["container"] for host in hosts], ["train", "train", "train", "proxy"])
        self.assertIn('"sh": executable file not found', hosts[3]["error"])
        error = self.snapshot("--container=other", *BRIEF)["hosts"][0]["error"]
        self.assertIn("no container other: give --container one of proxy, train", error)

    def test_it_says_why_a_pod_is_down(self):
        oom, low = ended(137, "OOMKilled"), "The node was low on resource: ephemeral-storage."
        unplaced = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no gpu"}
        cases = {
            "exited with code 137, OOMKilled": {"phase": "Failed", "state": oom},
            "CrashLoopBackOff, and last exited with code 137, OOMKilled, after 3 restarts": {
                "state": waiting("CrashLoopBackOff"),
                "last": oom,
                "restarts": 3,
            },
            "train waits, ImagePullBackOff (no?[2J)": {
                "phase": "Pending",
                "state": waiting("ImagePullBackOff", "no\x1b[2J"),
            },
            f"Evicted ({low})": {"phase": "Failed", "state": None, "reason": "Evicted", "message": low},
            "Pending, Unschedulable (no gpu)": {"phase": "Pending", "state": None, "conditions": [unplaced]},
            "container fetch exited with code 2": {
                "phase": "Pending",
                "state": waiting("PodInitializing"),
                "initContainerStatuses": [{"name": "fetch", "state": ended(2)}],
            },
        }
        for n, status in enumerate(cases.values()):
            self.kube.add_pod(f"w-{n}", status=status, initContainers=[{"name": "fetch", "image": "x"}])
        hosts = self.snapshot(*BRIEF)["hosts"]
        for words, host in zip(cases, hosts, strict=True):
            self.assertIn(words, host["error"])

    def failures(self):
        report = self.snapshot("--duration=2", "--no-ping", "--record", self.folder / "rkt", "--overwrite")
        self.report, again = report, report_of("analyze", self.folder / "rkt")
        found = [[(f["kind"], f.get("rule"), f["hosts"]) for f in each["findings"]] for each in (report, again)]
        self.assertEqual(*found)
        return found[0]

    def test_the_first_death_is_the_jobs_failure_and_followers_are_not_blamed(self):
        for name in "w-0", "w-1", "w-2":
            self.kube.add_pod(name, status={"phase": "Failed", "state": ended(1)})
            (self.kube.folder / name / "train.log").write_text(LOST_PEER)
        self.assertEqual(self.failures(), [("failure", "unexplained", [])])
        for rule, status in {
            "oom-kill": {"state": ended(137, "OOMKilled")},
            "signal": {"state": ended(139)},
            "evicted": {"state": ended(137), "reason": "Evicted", "message": "low on disk"},
        }.items():
            self.kube.delete_pods("w-1")
            self.kube.add_pod("w-1", status={"phase": "Failed", **status})
            self.assertEqual(self.failures(), [("failure", rule, ["w-1"])])
        self.assertIn("w-1 on gpu-a: the pod is Failed, Evicted (low on disk)", str(self.report["findings"]))

    def test_a_crashing_pods_last_words_are_read(self):
        self.kube.add_pod("w-0", status={"state": waiting("CrashLoopBackOff"), "last": ended(1), "restarts": 2})
        (self.kube.folder / "w-0/train.log").write_text(TRACEBACK + "[rank3]: KeyError: 'labels'\n")
        self.assertEqual([failure[:2] for failure in self.failures()], [("failure", "exception")])
        self.assertEqual(self.report["findings"][0]["ranks"], [3])

    def test_a_death_that_the_job_has_outlived_is_only_a_note(self):
        def of_job(index):
            owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "1"}
            return {"ownerReferences": [owner], "annotations": {"batch.kubernetes.io/job-completion-index": index}}

        self.kube.add_pod("w-0-a", status={"phase": "Failed", "state": ended(137, "OOMKilled")}, metadata=of_job("0"))
        born = int(time.time())
        wait_for(lambda: int(time.time()) > born, "the next second, since births are dated in seconds")
        self.kube.add_pod("w-1-a", 1, status={"last": ended(1), "restarts": 1}, metadata=of_job("1"))
        self.assertEqual(self.failures(), [("failure", "oom-kill", ["w-0-a"])])
        self.kube.add_pod("w-0-b", metadata=of_job("0"))
        self.assertEqual(self.failures(), [])
        self.assertEqual([host["name"] for host in self.report["hosts"]], ["w-0-b", "w-1-a"])
        self.assertIn("an earlier run failed: w-0-a", str(self.report["notes"]))

    def assert_reached(self, by_kubectl):
        hosts = self.snapshot("--duration=1", "--no-ping")["hosts"]
        self.assertEqual([host.get("error") for host in hosts], [None])
        self.assertEqual(self.streams_by_kubectl(), by_kubectl)

    def test_each_kind_of_credential(self):
        self.kube.add_pod("w-0")
        answer = {"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1", "status": {"token": "%s"}}
        script = f"#!/bin/sh\ncase $KUBERNETES_EXEC_INFO in *6443*) printf '{json.dumps(answer)}' \"$HALF$2\"; esac"
        self.write("bin/plugin", script).chmod(0o755)
        plugin = {
            "apiVersion": answer["apiVersion"],
            "command": "plugin",
            "args": ["it's one", "ame"],
            "env": [{"name": "HALF", "value": "ses"}],
            "interactiveMode": "Never",
            "provideClusterInfo": True,
        }
        for user in (
            {"client-certificate": "client.crt", "client-key": "client.key"},
            {"tokenFile": str(self.write("token", "sesame\n"))},
            {"exec": plugin},
        ):
            with self.subTest(user):
                self.kube.configure(user)
                self.assert_reached([])

    def test_kubectl_takes_over_where_only_it_can_get_in_or_keep_to_the_configuration(self):
        self.kube.add_pod("w-0")
        self.kube.configure({"token": "sesame", "as": "other", "as-groups": ["system:masters"]})
        self.assert_reached(["exec", "logs"])
        self.kube.configure({"token": "wrong"}, server="https://127.0.0.1:9")
        self.wrap_kubectl('[ $1 = config ] || set -- --server=https://127.0.0.1:6443 --token=sesame "$@"')
        self.assert_reached(["exec", "logs"])

    def test_a_refusal_is_kubectls_to_try_and_to_word(self):
        self.kube.add_pod("w-0")
        rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}]
        roles = "apis/rbac.authorization.k8s.io/v1/namespaces/ml"
        self.kube.call(f"{roles}/roles", {"metadata": {"name": "reader"}, "rules": rules})
        binding = {"roleRef": {"kind": "Role", "name": "reader"}, "subjects": [{"kind": "User", "name": "limited"}]}
        self.kube.call(f"{roles}/rolebindings", {"metadata": {"name": "reader"}, **binding})
        self.kube.configure({"token": "limited"})
        self.assertIn('cannot create resource "pods/exec"', self.snapshot(*BRIEF)["hosts"][0]["error"])

    def test_it_follows_replacements_and_outlives_the_server_and_its_credentials(self):
        self.kube.add_pod("w-old", 0)
        self.kube.add_pod("w-same", 1)
        terminal = Terminal(self, [*self.prefix, RANKTOP, *KUBE])
        terminal.shows("2 hosts +HEALTHY")
        self.kube.set_status("w-old", "Failed", ended(137, "OOMKilled"))
        terminal.shows("w-old ran out of memory")
        self.kube.configure({"token": "expired"})
        terminal.shows("cannot list the pods: .*(logged in|Unauthorized)")
        self.kube.delete_pods("w-old")
        self.kube.add_pod("w-new", 2)
        self.kube.configure({"token": "sesame"})
        terminal.shows(r"(?s)2 hosts +HEALTHY.*w-new")
        wait_for(lambda: not self.kube.bed.hosts[0].pids("ranktop-probe"), "the old pod's probe to end")
        stop(self.kube.server)
        wait_for(lambda: not self.kube.bed.hosts[1].pids("ranktop-probe"), "the probes to end")
        self.kube.start_server()
        wait_for(lambda: self.kube.bed.hosts[1].pids("ranktop-probe"), "the probes to return")
        terminal.quit()
        self.assertEqual(self.streams_by_kubectl(), [])

    def test_mistakes(self):
        self.assert_refused(["--namespace=ml"], "need --kube")
        for user, cluster, words in (
            ({"token": "sesame"}, {}, "check the selector"),
            ({"token": "wrong"}, {}, "logged in"),
            ({"token": "sesame"}, {"certificate-authority": "client.crt"}, "certificate"),
        ):
            self.kube.configure(user, **cluster)
            done = run([*self.prefix, RANKTOP, *KUBE])
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)
