"""What the probe takes from a node, and what analyze takes for a large log."""

import ctypes
import pathlib
import re
import select
import subprocess
import time
import urllib.request

from tests.bench.rows import cpu_seconds, mebibytes, row
from tests.support.jobs import descendants
from tests.support.product import BUILD, RANKTOP, free_port, need, start
from tests.support.samples import log_window, waits


def probes_of(console):
    pids = descendants(console.pid)
    return [pid for pid in pids if pathlib.Path(f"/proc/{pid}/comm").read_text().startswith("ranktop-probe")]


def bytes_written(pids):
    return sum(int(pathlib.Path(f"/proc/{pid}/io").read_text().split("wchar:")[1].split()[0]) for pid in pids)


def exporter(place):
    need("prometheus-node-exporter")
    address = f"127.0.0.1:{free_port()}"
    peer = [
        start(place, ["prometheus-node-exporter", f"--web.listen-address={address}"], stderr=subprocess.DEVNULL).pid
    ]
    console = start(place, [RANKTOP, "demo", "--no-stacks", "--duration", "28"], stdout=subprocess.DEVNULL)
    time.sleep(4)
    ours = probes_of(console)
    before = cpu_seconds(ours), cpu_seconds(peer)
    for _ in range(20):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics").read()
        time.sleep(1 - time.time() % 1)
    cpu, peer_cpu = 5 * (cpu_seconds(ours) - before[0]), 5 * (cpu_seconds(peer) - before[1])
    row("probe, no stacks: CPU (peer: node-exporter at 1 Hz)", cpu, "%", peer_cpu, peer_cpu / 10)
    row("  proportional memory", mebibytes(ours), "MiB", mebibytes(peer), mebibytes(peer) / 5)


def traffic(place):
    library = ctypes.CDLL(BUILD / "libranktop.so")
    library.ranktop_open.restype = ctypes.c_void_p
    handles = [ctypes.c_void_p(library.ranktop_open(b"dispatch", rank, 256)) for rank in range(8)]
    console = start(place, [RANKTOP, "snapshot", "--duration", "18"], stdout=subprocess.DEVNULL)
    written = []
    for seconds in 4, 10:
        for _ in range(4 * seconds):
            for at in range(8 * 256):
                library.ranktop_wait(handles[at // 256], at % 256, ctypes.c_uint64(900000 + at))
            time.sleep(0.25 - time.time() % 0.25)
        written.append(bytes_written(probes_of(console)))
    for handle in handles:
        library.ranktop_close(handle)
    rate = (written[1] - written[0]) / 10 / 1000
    row("sent by a node with 8 ranks in a group of 256", rate, "kB/s", most=16, holds=rate > 2)


def timed_analysis(path):
    """Its seconds, its peak in MiB, and its report."""
    began = time.monotonic()
    with subprocess.Popen([RANKTOP, "analyze", path, "--format=json"], stdout=subprocess.PIPE) as process:
        # Not from wait4, whose figure counts this script's own memory before the exec.
        status, peak = pathlib.Path(f"/proc/{process.pid}/status"), 0
        while not select.select([process.stdout], [], [], 0.02)[0]:
            peak = max([peak, *(int(size) / 1024 for size in re.findall(r"VmHWM:\s*(\d+)", status.read_text()))])
        report = process.stdout.read()
    return time.monotonic() - began, peak, report


def analyze(place):
    windows = [log_window(waits(256, slow=77, seed=seed)) for seed in range(3)]
    results = []
    for size in 1e8, 1e9:
        with open(place.folder / "large.log", "w") as log:
            for n in range(int(size / len(windows[0]))):
                log.write(windows[n % 3].replace("T10:00:00", f"T10:{n // 60:02}:{n % 60:02}"))
        *result, report = timed_analysis(log.name)
        is_named = b'"ranks":[77]' in report
        results.append(result)
    (short, small), (long, large) = results
    row("analyze, 1 GB of simulated log, 256 ranks", 1000 / long, "MB/s", least=200, holds=is_named)
    row("  time (peer: a tenth of the log)", long, "s", short, 12 * short)
    row("  peak memory (peer: the same)", large, "MiB", small, small + 1)
