"""soak [MINUTES [SEED]]: 32 hosts, half of which suffer a fault every few seconds."""

import concurrent.futures
import os
import random
import subprocess
import sys
import time

from tests.bench.rows import heading, mebibytes, row
from tests.support import faults
from tests.support.product import BUILD, RANKTOP, ROOT, Test, parse_report, start, wait_for
from tests.support.testbed import Testbed

HOSTS, RECOVERY = 32, 75


def start_rank(host):
    host.start(
        [sys.executable, ROOT / "tests/jobs/steady.py", BUILD / "libranktop.so", host.bed.hosts.index(host), HOSTS]
    )


def afflict(host, fault, seconds):
    with fault(host):
        time.sleep(seconds)
    if fault is faults.reboot:
        start_rank(host)


def keep_afflicting(victims, chance, seconds, console):
    """Gives the number of faults, and the console's memory and descriptors after each."""
    running, sizes, files, end = {}, [], [], time.monotonic() + seconds
    with concurrent.futures.ThreadPoolExecutor(len(victims)) as pool:
        while time.monotonic() < end and console.poll() is None:
            host, fault, lasts = chance.choice(victims), chance.choice(faults.FAULTS), chance.uniform(1, 14)
            if host not in running or running[host].done() and running[host].result() is None:
                running[host] = pool.submit(afflict, host, fault, lasts)
                sizes.append(mebibytes([console.pid], "Rss"))
                files.append(len(os.listdir(f"/proc/{console.pid}/fd")))
            time.sleep(chance.uniform(1, 4))
    return sizes, files


def growth(values):
    """From the second quarter of the run to the last."""
    quarter = len(values) // 4
    return max(values[-quarter:]) - max(values[quarter : 2 * quarter])


def blames_the_healthy(finding, victims):
    names = set(finding["hosts"])
    is_link = "from" in finding
    return not names & victims if is_link else bool(names - victims)


def soak(place, minutes=20.0, seed=1.0):
    bed = Testbed(place, HOSTS, faults.movable_clocks(place.folder))
    victims, seconds = bed.hosts[::2], 60 * minutes
    bed.fix_neighbours()
    for host in bed.hosts:
        start_rank(host)
    command = [*bed.prefix, RANKTOP, bed.names, *bed.options, "--format=json", f"--duration={seconds + RECOVERY}"]
    console = start(place, command, stdout=subprocess.PIPE, text=True)
    wait_for(lambda: all(host.pids("ranktop-probe") for host in bed.hosts), "the probes")
    sizes, files = keep_afflicting(victims, random.Random(seed), seconds, console)
    report = parse_report(console.communicate()[0], console.returncode)
    names = {host.name for host in victims}
    wrong = [finding for finding in report["findings"] + report["events"] if blames_the_healthy(finding, names)]
    time.sleep(12)
    heading()
    row(f"faults in {minutes:g} minutes, with no crash", len(sizes), "")
    results = [
        row("findings that blame only healthy hosts", len(wrong), "", most=0),
        row("hosts that are not back", sum(host["state"] != "up" for host in report["hosts"]), "", most=0),
        row(
            "healthy hosts that were connected twice",
            sum(h.said().count("Accepted") > 1 for h in bed.hosts[1::2]),
            "",
            most=0,
        ),
        row(f"growth of the console's {sizes[-1]:.0f} MiB", growth(sizes), "MiB", most=1),
        row(f"growth of its {files[-1]} descriptors", growth(files), "", most=2),
        row("probes left", sum(len(host.pids("ranktop-probe")) for host in bed.hosts), "", most=0),
    ]
    for finding in wrong:
        print(finding["summary"])
    return all(results)


def main():
    place = Test()
    place.setUp()
    try:
        sys.exit(not soak(place, *map(float, sys.argv[1:])))
    finally:
        place.doCleanups()


main()
