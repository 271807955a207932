"""A real API server and etcd on a test bed's loopback. Its hosts are the containers, behind a stand-in kubelet."""

import json
import subprocess
import sys

from tests.support.product import ROOT, need, run, start, wait_for

SERVER = "https://127.0.0.1:6443"
RUNNING = {"running": {}}


class Kubernetes:
    def __init__(self, test, bed):
        need("kube-apiserver", "etcd", "kubectl", "openssl", "curl")
        self.test, self.bed, self.folder = test, bed, test.folder / "kube"
        test.write("kube/tokens", "sesame,admin,1,system:masters\nlimited,limited,2\n")
        self.make_certificate("tls", "/CN=kube", "-addext", "subjectAltName=IP:127.0.0.1")
        self.make_certificate("client", "/CN=someone/O=system:masters")
        self.start("etcd", "--data-dir=etcd")
        self.start(sys.executable, ROOT / "tests/standins/kubelet.py", self.folder)
        self.start_server()
        self.configure({"token": "sesame"})
        self.prefix = [*bed.prefix, "env", f"KUBECONFIG={self.folder}/config", f"HOME={self.folder}"]
        self.call("api/v1/namespaces", {"metadata": {"name": "ml"}})
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        }
        for node in "gpu-a", "gpu-b":
            self.call("api/v1/nodes", {"metadata": {"name": node}, "status": status})

    def make_certificate(self, name, *subject):
        words = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.crt -subj".split()
        run([*words, *subject], cwd=self.folder, check=True)

    def start(self, *command):
        with (self.folder / "log").open("a") as log:
            command = [*self.bed.prefix, "env", "-C", self.folder, *command]
            return start(self.test, command, stdout=log, stderr=subprocess.STDOUT)

    def start_server(self):
        """Without the feature gate, kubectl's exec would reach the kubelet as SPDY."""
        flags = """--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --endpoint-reconciler-type=none --tls-cert-file=tls.crt --tls-private-key-file=tls.key
            --token-auth-file=tokens --client-ca-file=client.crt --authorization-mode=RBAC
            --service-account-key-file=tls.key --service-account-signing-key-file=tls.key
            --service-account-issuer=https://127.0.0.1 --disable-admission-plugins=ServiceAccount
            --feature-gates=TranslateStreamCloseWebsocketRequests=false"""
        self.server = self.start("kube-apiserver", *flags.split())
        wait_for(lambda: self.call("readyz", check=False) == "ok", (self.folder / "log").read_text, 120)

    def configure(self, user, **cluster):
        cluster = {"server": SERVER, "certificate-authority": "tls.crt", **cluster}
        config = {
            "clusters": [{"name": "here", "cluster": cluster}],
            "users": [{"name": "me", "user": user}],
            "contexts": [{"name": "it", "context": {"cluster": "here", "user": "me", "namespace": "ml"}}],
            "current-context": "it",
        }
        self.test.write("kube/config.new", json.dumps(config)).rename(self.folder / "config")

    def call(self, path, body=None, method=None, check=True):
        """curl starts a hundred times faster than kubectl."""
        kind = "merge-patch+json" if method == "PATCH" else "json"
        words = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "--cacert", self.folder / "tls.crt"]
        words += ["-HAuthorization: Bearer sesame", f"-HContent-Type: application/{kind}"]
        words += [f"-X{method}"] * bool(method) + ["-d", json.dumps(body)] * bool(body)
        return run([*self.bed.prefix, *words, f"{SERVER}/{path}"], check=check).stdout

    def add_pod(self, name, host=0, node="gpu-a", job="train", variables=(), status=None, **spec):
        """Its first container is a sidecar, in which nothing can be run."""
        limits = {"limits": {"nvidia.com/gpu": 1}}
        containers = [{"name": "proxy", "image": "x"}, {"name": "train", "image": "x", "resources": limits}]
        pod = {
            "metadata": {"name": name, "labels": {"job": job}, **spec.pop("metadata", {})},
            "spec": {"nodeName": node, "containers": containers, **spec},
        }
        host = self.bed.hosts[host]
        enter = ["env", *variables, *map(str, host.prefix[len(self.bed.prefix) :])]
        for container, command in ("train", enter), ("proxy", ["no-such-shell"]):
            self.test.write(f"kube/{name}/{container}.enter", json.dumps(command))
            self.test.write(f"kube/{name}/{container}.log", "")
        self.call("api/v1/namespaces/ml/pods", pod)
        self.set_status(name, **status or {"podIP": host.address})

    def set_status(self, name, phase="Running", state=RUNNING, last=None, restarts=0, **status):
        own = {"name": "train", "state": state, "lastState": last or {}, "restartCount": restarts}
        containers = [{"name": "proxy", "state": RUNNING}, own] if state else []
        status = {"phase": phase, "containerStatuses": containers, **status}
        self.call(f"api/v1/namespaces/ml/pods/{name}/status", {"status": status}, "PATCH")

    def delete_pods(self, name=""):
        self.call(f"api/v1/namespaces/ml/pods/{name}?gracePeriodSeconds=0", method="DELETE")
