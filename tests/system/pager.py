"""Not seeing a fault is never its end."""

import os
import signal
import sys

from tests.support import faults
from tests.support.living import lines_of
from tests.support.product import BUILD, FIXTURES, RANKTOP, ROOT, Test, report_of, start, stop, wait_for
from tests.support.samples import log_of, log_window, waits
from tests.support.testbed import Testbed

EXCHANGE = [sys.executable, ROOT / "tests/jobs/exchange.py", BUILD / "libranktop.so"]


class Pager(Test):
    def watch(self, *options, prefix=()):
        self.reports, self.alerts = self.folder / "reports", self.folder / "alerts"
        command = [*prefix, RANKTOP, "snapshot", "--every=0.5", "--format=json", "--output", self.reports]
        return start(self, [*command, "--on-finding", f"cat >> {self.alerts}", *options])

    def told(self, kind):
        return [alert for alert in lines_of(self.alerts) if alert["finding"]["kind"] == kind]

    def wait_until_told(self, kind, *events):
        wait_for(lambda: [alert["event"] for alert in self.told(kind)] == list(events), lambda: self.told(kind), 60)
        self.assertEqual(len({alert["id"] for alert in self.told(kind)}), 1)

    def start_ranks(self, slow, address):
        return [start(self, [*EXCHANGE, rank, slow, *[address] * 4]) for rank in range(4)]

    def test_a_hang_stands_while_its_host_is_down_and_the_host_has_its_own_alert(self):
        bed = Testbed(self, 2)
        addresses = [host.address for host in bed.hosts for _ in range(2)]
        for rank in range(4):
            bed.hosts[rank // 2].start([*EXCHANGE, rank, -1, *addresses])
        self.watch(bed.names, *bed.options, "--no-ping", "--hang-after=2", "--changes", prefix=bed.prefix)
        wait_for(lambda: len([*bed.hosts[1].root.glob("dev/shm/*/*.ranktop")]) == 2, "the ranks to connect")
        wait_for(lambda: bed.hosts[1].pids("ranktop-probe"), "the probe")
        report_of("snapshot", bed.names, *bed.options, "--duration=2", prefix=bed.prefix)
        os.kill(bed.hosts[1].pids("python")[0], signal.SIGSTOP)
        self.wait_until_told("hang", "start")
        culprits = self.told("hang")[0]["finding"]["ranks"]
        with faults.partition(bed.hosts[1]):
            self.wait_until_told("host-down", "start")
            down = wait_for(lambda: [r for r in lines_of(self.reports) if r["hosts"][1]["state"] != "up"], "a report")
            (hang,) = down[-1]["findings"]
            self.assertEqual((hang["kind"], hang["ranks"], hang["unseen"]), ("hang", culprits, True))
        self.wait_until_told("host-down", "start", "end")
        self.assertIn("node2 is back", self.told("host-down")[1]["text"])
        self.wait_until_told("hang", "start")
        bed.hosts[1].signal(signal.SIGCONT, "python")
        self.wait_until_told("hang", "start", "end")

    def test_a_console_that_was_stopped_never_says_that_all_is_well(self):
        self.start_ranks(2, "127.0.0.4")
        console = self.watch()
        self.wait_until_told("comp-slow", "start")
        seen = len(lines_of(self.reports))
        probes = wait_for(lambda: [*self.probes_of(console)], "the probe")
        console.send_signal(signal.SIGSTOP)
        wait_for(lambda: not any(map(self.lives, probes)), "the probe to give up")
        console.send_signal(signal.SIGCONT)
        wait_for(lambda: len(lines_of(self.reports)) > seen + 10, "more reports")
        self.assertNotIn("ok", {report["status"] for report in lines_of(self.reports)[seen + 1 :]})
        self.wait_until_told("comp-slow", "start")

    def test_a_warning_that_becomes_critical_is_one_change(self):
        def windows(start, excess):
            rows = [[wait + excess * (j == 3 != i) for j, wait in enumerate(row)] for i, row in enumerate(waits())]
            return "".join(log_window(rows, 20 * number) for number in range(start, start + 3))

        log = self.write("job.log", windows(0, 4000))
        self.watch("--follow-log", log)
        self.wait_until_told("comp-slow", "start")
        with log.open("a") as file:
            file.write(windows(3, 90000) + windows(6, 4000) + windows(9, 90000))
        self.wait_until_told("comp-slow", "start", "change")
        self.assertEqual([alert["finding"]["severity"] for alert in self.told("comp-slow")], ["warning", "critical"])

    @staticmethod
    def probes_of(console):
        with open(f"/proc/{console.pid}/task/{console.pid}/children") as children:
            for pid in children.read().split():
                with open(f"/proc/{pid}/comm") as name:
                    if name.read().startswith("ranktop"):
                        yield pid

    @staticmethod
    def lives(pid):
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] != "Z"

    def test_the_next_console_goes_on_with_an_alert_and_ends_one_that_is_cured(self):
        log = self.write("job.log", log_of(3, 3))
        for _ in range(2):
            console = self.watch("--follow-log", log)
            seen = len(lines_of(self.reports))
            wait_for(lambda: [r for r in lines_of(self.reports)[seen + 2 :] if r["findings"]], "the finding")  # noqa: B023
            console.terminate()
            console.wait()
        self.wait_until_told("comp-slow", "start")
        log.write_text(log_of(None, None, None))
        self.watch("--follow-log", log)
        self.wait_until_told("comp-slow", "start", "end")
        self.assertEqual(self.told("comp-slow")[1]["finding"]["ranks"], [3])

    def test_open_alerts_of_the_first_version_are_taken_over(self):
        log = self.write("job.log", log_of(None, None, None))
        console = self.watch("--follow-log", log)
        (lock,) = wait_for(lambda: [*self.folder.glob("state/ranktop/*.lock")], "its lock")
        stop(console)
        lock.with_suffix("").write_bytes((FIXTURES / "version-1.alerts").read_bytes())
        self.watch("--follow-log", log)
        self.wait_until_told("host-down", "start", "end")
        self.assertEqual(self.told("host-down")[1]["reason"], "not-watched")

    def test_two_jobs_of_one_name_are_two_jobs(self):
        self.start_ranks(-1, "127.0.0.5")
        self.wait_for_counters(4)
        self.start_ranks(1, "127.0.0.6")
        self.wait_for_counters(8)
        report = report_of("snapshot", "--duration=6")
        first, second = report["jobs"]
        self.assertEqual((second["name"], second["ranks"], first["ranks"]), (first["name"] + ".2", 4, 4))
        self.assertEqual(
            [(f["kind"], f["ranks"], f["job"]) for f in report["findings"]], [("comp-slow", [1], second["name"])]
        )
