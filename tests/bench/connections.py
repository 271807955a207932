"""First data from 256 hosts of the test bed, beside pdsh and clush."""

import resource
import statistics
import subprocess
import time

from tests.bench.rows import mebibytes, row
from tests.support.product import RANKTOP, need, run, start, wait_for
from tests.support.testbed import Testbed

HOSTS = 256


def used():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command):
    """The time to its first output or its end, and all its CPU time."""
    began, before = time.monotonic(), used()
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        took = time.monotonic() - began
        process.stdout.read()
    assert process.returncode == 0, command
    time.sleep(1)  # for the servers to finish
    return took, used() - before


def resident(place, bed, count):
    command = [*bed.prefix, RANKTOP, f"node[1-{count}]", *bed.options, "--no-ping", "--duration=1h"]
    console = start(place, command, stdout=subprocess.DEVNULL)
    wait_for(lambda: bed.hosts[count - 1].pids("ranktop-probe"), "the last probe")
    time.sleep(5)
    size = mebibytes([console.pid], "Rss")
    console.terminate()
    console.wait()
    return size


def connections(place):
    need("pdsh", "clush")
    bed = Testbed(place, HOSTS)
    bed.known_hosts.write_text("".join(f"{host.address} {bed.host_key}\n" for host in bed.hosts))
    run(["ssh-keygen", "-Hf", bed.known_hosts], check=True)
    bed.configure("KexAlgorithms curve25519-sha256\nUpdateHostKeys no")
    config = f"-F{bed.ssh_config}"
    commands = [
        [RANKTOP, bed.names, config, "--no-ping", "--duration=0.1"],
        ["env", f"PDSH_SSH_ARGS_APPEND={config}", "pdsh", "-SRssh", "-ltester", "-w", bed.names, "true"],
        ["env", "PATH=/usr/bin:/bin", "clush", "-S", f"--options={config}", "-w", bed.names, "true"],
    ]
    runs = [[timed([*bed.prefix, *command]) for command in commands] for _ in range(3)]
    ours, *peers = ([statistics.median(figures) for figures in zip(*side)] for side in zip(*runs))
    peer, name = min(zip(peers, ["pdsh", "clush"]))
    row(f"first data from {HOSTS} hosts (peer: {name} true)", ours[0], "s", peer[0], peer[0])
    row("  client CPU, children included", ours[1], "s", peer[1], 0.75 * peer[1])
    each = (resident(place, bed, HOSTS) - resident(place, bed, 16)) / (HOSTS - 16)
    row("  console memory for each connection", each * 2**20 / 1000, "kB", most=150)
