"""The link channels and check --links. ranktop-links(7) has the methods."""

import json
import subprocess
import time

from tests.bench.rows import figures, row
from tests.support.guests import Guests
from tests.support.product import BUILD, RANKTOP, need, report_of, run, start, wait_for
from tests.support.testbed import Testbed


def fabric(_):
    *results, cost = figures([BUILD / "tests/bench/fabric_cost", 2048])
    for at, (fault, ports) in enumerate((("slow port", 1), ("lossy port", 1), ("slow leaf switch", 32))):
        seconds, *named = results[3 * at : 3 * at + 3]
        row(f"2,048 simulated hosts of 8 ports: {fault} named", seconds, "s", most=10, holds=named == [1, ports])
    row("  diagnosis of a second", cost, "ms")


def first_rate(bed):
    report = report_of("check", "--links", bed.names, *bed.options, "--timeout", "60", prefix=bed.prefix)
    return 8000 * report["channels"][0]["matrix"][0][1]


def compare(measure, ours, theirs, within):
    row(measure, ours, "Mb/s", theirs)
    row("  difference", 100 * abs(ours / theirs - 1), "%", most=within)


def streams(place):
    need("iperf3", "tc")
    bed = Testbed(place, 2)
    bed.hosts[0].shape(500)
    bed.hosts[1].start(["iperf3", "-s"], stdout=subprocess.DEVNULL)
    client = [*bed.hosts[0].prefix, "iperf3", "-J", "-t", "3", "-c", bed.hosts[1].address]
    theirs = wait_for(lambda: json.loads(run(client).stdout)["end"].get("sum_received"), "iperf3")["bits_per_second"]
    compare("check --links, TCP held to 500 Mb/s (peer: iperf3)", first_rate(bed), theirs / 1e6, 10)


def writes(place):
    need("ib_write_bw")
    bed = Guests(place, 2)
    sender, receiver = bed.hosts
    sender.shape(16, 16)
    receiver.begin("ib_write_bw -x 1 -F -n 200")
    client = f"ib_write_bw -x 1 -F -n 200 {receiver.address}"
    table = sender.do(f"for try in 1 2 3 4 5 6; do sleep 2; {client} && break; done")
    receiver.finish()
    mebibytes = next(float(line.split()[3]) for line in table.splitlines() if line.split()[:1] == ["65536"])
    compare("check --links, Soft-RoCE held to 16 Mb/s (peer: ib_write_bw)", first_rate(bed), mebibytes * 8.3886, 15)


def echoes(place):
    """Emulation makes all code many times slower, so the peer is the same probe with ping alone."""
    bed, costs = Guests(place, 4, rails=2), []
    times = "cat $(pgrep ranktop-probe | sed 's|.*|/proc/&/task/*/schedstat|')"
    for options in [], ["--no-rdma"]:
        command = [RANKTOP, "snapshot", bed.names, *bed.options, "--timeout", "60", "--duration", "30", *options]
        console = start(place, [*bed.prefix, *command], stdout=subprocess.DEVNULL)
        readings = []
        for pause in 12, 15:
            time.sleep(pause)
            readings.append(sum(int(line.split()[0]) for line in bed.hosts[0].do(times).splitlines()))
        costs.append((readings[1] - readings[0]) / 15e7)
        console.wait()
    row("probe in an emulated guest, 2 ports (peer: --no-rdma)", costs[0], "%", costs[1])
