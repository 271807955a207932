"""The console's memory for each pod, beside the same console held to kubectl."""

import subprocess
import time

from tests.bench.rows import mebibytes, row
from tests.support.jobs import descendants
from tests.support.kubernetes import Kubernetes
from tests.support.product import RANKTOP, start, wait_for
from tests.support.testbed import Testbed


def size_with(place, kube, selector, count):
    requests = place.write("kube/requests", "")
    command = [*kube.prefix, RANKTOP, "--kube", selector, "--no-ping", "--timeout=60", "--duration=1h"]
    console = start(place, command, stdout=subprocess.DEVNULL)
    wait_for(lambda: requests.read_text().count("containerLogs") >= count, requests.read_text, 120)
    time.sleep(3)
    lasting = set(descendants(console.pid))
    time.sleep(2)  # the kubectl that lists them comes and goes
    size = mebibytes({console.pid, *lasting.intersection(descendants(console.pid))})
    console.terminate()
    console.wait()
    return size


def pods(place):
    kube = Kubernetes(place, Testbed(place, 1))
    for n in range(68):
        kube.add_pod(f"w-{n}", job="few" if n < 4 else "some" if n < 8 else "many")
    ours = (size_with(place, kube, "job", 68) - size_with(place, kube, "job=few", 4)) / 64
    kube.configure({"token": "sesame", "as": "other", "as-groups": ["system:masters"]})
    peer = (size_with(place, kube, "job!=many", 8) - size_with(place, kube, "job=few", 4)) / 4
    row("memory for each pod (peer: kubectl exec and logs)", ours * 2**20 / 1e6, "MB", peer * 2**20 / 1e6, 1)
