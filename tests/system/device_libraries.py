"""NVML and DCMI, as stand-ins, under the real probe."""

import fcntl
import os
import subprocess
import sys

from tests.support.devices import MEBIBYTE, DeviceTest, by_index, faults
from tests.support.product import BUILD, RANKTOP, ROOT, run, start, wait_for
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed


class OverSsh:
    """Two hosts of four devices, and a job of eight ranks that gives no timings."""

    def setUp(self):
        super().setUp()
        self.use_library(self.library)
        self.bed = Testbed(self, 2, f"SetEnv LD_LIBRARY_PATH={self.folder}/lib STANDIN_FAULTS=/dev/shm/faults\n")
        self.prefix = self.bed.prefix
        self.options = [self.bed.names, *self.bed.options, "--no-ping"]

    def start_job(self, command=lambda rank: ["sleep", "999"]):
        self.pids = []
        for number, host in enumerate(self.bed.hosts):
            for rank in range(4 * number, 4 * number + 4):
                self.start_rank(rank, 8, command(rank), host.prefix)
            name = "sleep" if "sleep" in command(0) else "python3"
            wait_for(lambda host=host, name=name: len(host.processes(name)) == 4, "the ranks")
            self.pids.append({self.rank_of(folder) % 4: folder.name for folder in host.processes(name)})
        self.set_faults("")

    def rank_of(self, folder):
        return int((b"\0" + (folder / "environ").read_bytes()).split(b"\0RANK=")[1][:1])

    def set_faults(self, on_second_host):
        for host, pids, more in zip(self.bed.hosts, self.pids, ("", on_second_host)):
            holders = " ".join(f"pid{device}={pid}" for device, pid in pids.items())
            (host.root / "dev/shm/faults").write_text(f"{self.kind}s=4 {holders} {more}")

    def test_healthy_throttled_and_lost(self):
        self.start_job()
        report = self.snapshot(*self.options)
        self.assertEqual(report["findings"], [])
        self.assertEqual(
            report["unseen"], ["job node1:29500 gives no timings, only counters: start it with ranktop run"]
        )
        self.assertEqual(
            [(r["host"], r["device"]) for r in report["ranks"]], [(f"node{r // 4 + 1}", r % 4) for r in range(8)]
        )
        device = report["hosts"][0]["devices"][0]
        self.assertEqual(
            (device["kind"], {name: device["metrics"][name] for name in self.expected}), (self.kind, self.expected)
        )

        self.set_faults("throttled=1 lost=3")
        report = self.snapshot(*self.options)
        self.assertEqual(faults(report), [("lost", ["node2"], [3]), (self.slow_rule, ["node2"], [1])])
        self.assertEqual(
            [(f["kind"], f["severity"]) for f in report["findings"]], [("device", "critical"), ("device", "warning")]
        )
        self.assertRegex(
            report["findings"][1]["summary"], rf"{self.kind} 1 runs at 800 MHz, its peers at 1\d+ \(91 C\).*rank 5"
        )
        self.assertNotIn("clock_mhz", report["hosts"][1]["devices"][3]["metrics"])
        self.assertIn("clock_mhz", report["hosts"][1]["devices"][2]["metrics"])

    def test_a_hung_call_makes_values_stale_and_then_the_others_return(self):
        self.start_job()
        terminal = Terminal(self, [*self.prefix, RANKTOP, *self.options], width=120)
        terminal.shows("q quit")
        terminal.press("4")
        terminal.shows(f"node2 +{self.kind} 3 +7 ")
        self.set_faults("hung=1")
        terminal.shows(f"node2 +{self.kind} 3 .* stale: read .* s ago")
        terminal.shows("node2: reading devices and ports hangs")
        self.assertNotRegex(terminal.text(), "node1 .* stale|DOWN")
        terminal.shows(f"{self.kind} 1 is not read: a call for it hung", timeout=60)
        terminal.shows(f"node2 +{self.kind} 3 +7 .* {self.product}")
        self.assertRegex(terminal.text(), f"node2 +{self.kind} 1 .* stale")
        workers = self.bed.hosts[1].processes("ranktop-probe+")
        self.assertEqual(len(workers), 3, "one each for devices, processes and stacks")
        terminal.quit()
        wait_for(lambda: not self.bed.hosts[1].processes("ranktop-probe+"), "the workers to end")


class Nvml(OverSsh, DeviceTest):
    library, kind, slow_rule, product = "libnvidia-ml.so.1", "gpu", "throttled", "NVIDIA H100"
    expected = dict(
        utilization_percent=98,
        memory_used_bytes=60 * 2**30,
        memory_total_bytes=80 * 2**30,
        temperature_celsius=60,
        power_watts=631.95,
        clock_mhz=1980,
        links_up=18,
    )


class Dcmi(OverSsh, DeviceTest):
    library, kind, slow_rule, product = "libdcmi.so", "npu", "slow-clock", "Ascend910"
    expected = dict(
        utilization_percent=90,
        memory_used_bytes=61609 * MEBIBYTE,
        memory_total_bytes=2**36,
        temperature_celsius=55,
        power_watts=331.1,
        clock_mhz=1800,
        link_lanes=28,
    )

    def test_a_slow_rank_gets_its_cause_or_is_told_that_there_is_none(self):
        addresses = [self.bed.hosts[rank // 4].address for rank in range(8)]
        python = self.folder / "python3"
        python.symlink_to(sys.executable)
        self.start_job(
            lambda rank: [python, ROOT / "tests/jobs/exchange.py", BUILD / "libranktop.so", rank, 6, *addresses]
        )
        wait_for(lambda: all(len(list(h.root.glob("dev/shm/*/*"))) == 4 for h in self.bed.hosts), "the ranks")
        (finding,) = self.snapshot(*self.options, duration=4)["findings"]
        self.assertIn("its device and CPU look like its peers', so it may have more work", finding["evidence"])
        self.set_faults("throttled=2")
        (finding,) = self.snapshot(*self.options, duration=4)["findings"]
        self.assertEqual((finding["kind"], finding["ranks"]), ("comp-slow", [6]))
        self.assertEqual(finding["evidence"][0], "npu 2 runs at 800 MHz, its peers at 1800 (91 C)")
        self.assertIn("cooling", finding["advice"])


class Local(DeviceTest):
    def rules_with(self, library, state, ranks=8):
        holders = " ".join(f"pid{rank}={self.start_rank(rank, ranks).pid}" for rank in range(ranks))
        self.use_library(library, f"{state} {holders}")
        self.report = self.snapshot()
        return [(rule, devices) for rule, _, devices in faults(self.report)]

    def test_each_fault_of_a_gpu_is_a_finding_and_old_errors_are_none(self):
        other = self.start_rank(0, 1, port=1).pid
        found = self.rules_with("libnvidia-ml.so.1", f"gpus=8 narrow=0 linkdown=1 crc=2 xid=3 idle=4 other5={other}")
        self.assertEqual(
            found,
            [
                ("idle-device", [4]),
                ("link-errors", [2]),
                ("links-down", [1]),
                ("pcie-narrow", [0]),
                ("shared-device", [5]),
                ("xid", [3]),
            ],
        )

    def test_blackwells_link_errors(self):
        self.assertEqual(self.rules_with("libnvidia-ml.so.1", "gpus=8 blackwell=1 crc=2"), [("link-errors", [2])])
        self.assertEqual(self.report["hosts"][0]["devices"][0]["totals"]["link_retries"], 18)

    def test_an_xid_that_needs_no_action_is_no_finding(self):
        self.assertEqual(self.rules_with("libnvidia-ml.so.1", "gpus=8 xid=3 code=63"), [])
        self.assertEqual(self.report["hosts"][0]["devices"][3]["metrics"]["last_xid"], 63)

    def test_nvml_is_closed_while_a_gpu_may_need_a_reset(self):
        def can_reset():
            with self.state.open() as driver:
                try:
                    return fcntl.flock(driver, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
                except BlockingIOError:
                    return False

        self.use_library("libnvidia-ml.so.1", "gpus=1")
        command = [RANKTOP, "snapshot", "--duration", "10m", "--interval", "0.2", "--device-interval", "0.4"]
        start(self, command, stdout=subprocess.DEVNULL, env={**os.environ, **self.environment})
        for trouble in "gpus=1 idle=0", "gpus=2 lost=1", "gpus=2 idle=1 xid=1":
            wait_for(lambda: not any(can_reset() for _ in range(1000)), "NVML to be open while the GPUs work")
            self.state.write_text(trouble)
            wait_for(can_reset, "NVML to be closed", 10)
            self.state.write_text("gpus=2")

    def test_each_fault_of_an_npu_is_a_finding_and_profiling_is_none(self):
        found = self.rules_with("libdcmi.so", "npus=8 alarm=1 lanes=2 paused=3 profiled=4 unlinked=5")
        self.assertEqual(found, [("health", [1]), ("lanes-lost", [2]), ("link-fault", [5]), ("pauses", [3])])
        self.assertIn("8C084E00: heartbeat 8C084E00 lost", self.report["findings"][0]["summary"])
        npus = by_index(self.report["hosts"][0]["devices"])
        self.assertAlmostEqual(npus[0]["metrics"]["link_sent_bytes_per_second"], 20e6, delta=5e6)
        self.assertNotIn("power_watts", npus[1]["metrics"])

    def test_an_idle_devices_low_clock_is_no_fault(self):
        for library, state in ("libnvidia-ml.so.1", "gpus=8 idle=7"), ("libdcmi.so", "npus=8 idle=7 v2=1"):
            self.use_library(library, state)
            report = self.snapshot(duration=1)
            self.assert_healthy(report)
            self.assertEqual(by_index(report["hosts"][0]["devices"])[7]["metrics"]["clock_mhz"], 800)

    def test_a_vendors_error_is_shown_with_its_meaning(self):
        self.use_library("libdcmi.so", "npus=8 held=1")
        self.assertIn(
            "DCMI error -8020: the device is held by another container", self.snapshot(duration=0.3)["unseen"][0]
        )
        self.assert_healthy(self.snapshot("--no-devices", duration=0.3))

    def test_the_text_report_lists_devices(self):
        self.use_library("libnvidia-ml.so.1", "gpus=2 throttled=1")
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        text = run(["env", *variables, RANKTOP, "snapshot", "--duration", "1"]).stdout
        self.assertRegex(text, r"(?s)^1 FAULT.*gpu 1 +- +98 +64/86 +91 +632 +800  throttled\n.*gpu 0 .* NVIDIA H100")
