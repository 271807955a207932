"""`check` and `profile`, over a real sshd, against stand-ins for Huawei's tools."""

import json
import signal
import subprocess

from tests.support.product import RANKTOP, ROOT, Test, parse_report, report_of, run, start, wait_for
from tests.support.testbed import Testbed


class OnAscendHosts(Test):
    def make_hosts(self, count, variables=""):
        (self.folder / "bin").mkdir()
        for name in "npu-smi", "hccn_tool", "msprof":
            (self.folder / "bin" / name).symlink_to(ROOT / "tests/standins/ascend_tools.sh")
        settings = f"SetEnv PATH={self.folder}/bin:/usr/bin:/bin TMPDIR=/dev/shm {variables}\n"
        self.bed = Testbed(self, count, settings)
        self.bed.prefix += ["env", "-C", self.folder]  # profile saves into the working folder
        self.hosts = [self.bed.names, *self.bed.options]

    def put(self, host, name, text=""):
        (self.bed.hosts[host].root / "dev/shm" / name).write_text(text)

    def report(self, command, *options):
        return report_of(command, *self.hosts, *options, prefix=self.bed.prefix)


def failures(report):
    return [(finding["rule"], finding["hosts"]) for finding in report["findings"]]


class Check(OnAscendHosts):
    def test_like_hosts_pass_and_odd_ones_are_named(self):
        self.make_hosts(3)
        report = self.report("check")
        self.assert_healthy(report)
        self.assertEqual({check["result"] for check in report["checks"] if check["rule"] == "G2"}, {"unseen"})
        self.put(1, "driver", "24.1.rc1")
        self.put(2, "tls3")
        self.bed.hosts[0].ip("link set eth0 mtu 1400")
        self.assertEqual(
            failures(self.report("check")), [("driver", ["node2"]), ("mtu", ["node1"]), ("tls", ["node3"])]
        )
        text = run([*self.bed.prefix, RANKTOP, "check", *self.hosts]).stdout
        self.assertRegex(
            text, r"FAIL +node2: driver is 24.1.rc1, where 2 of 3 have 25.2.0\n +pass +node\[1,3\]: .*\n +fix"
        )

    def test_what_npu_smi_says_of_boards_and_links(self):
        self.make_hosts(3)
        self.put(0, "misfit1")
        self.put(1, "unlinked")
        self.put(2, "down0")
        report = self.report("check")
        self.assertCountEqual(
            failures(report), [("firmware-fit", ["node1"]), ("topology", ["node2"]), ("port-count", ["node3"])]
        )
        self.assertIn("is 3 HCCS_SW, 2 SIO, where 2 of 3 have 4 HCCS_SW, 2 SIO", str(report["findings"]))

    def test_a_pods_vnpu_shows_in_its_variables(self):
        self.make_hosts(1, "ASCEND_RUNTIME_OPTIONS=VIRTUAL")
        self.assertEqual(failures(self.report("check")), [("G1", ["node1"])])

    def test_a_running_job_by_its_variables_logs_and_rank_table(self):
        self.make_hosts(1)
        (host,) = self.bed.hosts
        devices = [{"rank_id": f"{n}", "device_id": f"{n}", "device_ip": f"10.9.1.{2 * n}"} for n in range(2)]
        table = self.write("table.json", json.dumps({"server_list": [{"server_id": "10.77.0.1", "device": devices}]}))
        log = self.write(
            "log", "a private prompt\nI0101 a.cpp:1] register mem addr:0x300000, length:8, mem type:device\n"
        )
        # The child overwrites its variables with its title, as a worker of vLLM does.
        worker = "fork and wait, exit; $0 = 'VLLM::Worker_TP0'; sleep 999"
        variables = ["ASCEND_TRANSFER_TIMEOUT=15000", "HCCL_TOKEN=hidden", f"RANK_TABLE_FILE={table}"]
        with log.open("a") as output:
            host.start(["env", *variables, "perl", "-e", worker], stderr=output)
        (folder,) = wait_for(lambda: host.processes("VLLM::Worker_TP"), "the worker")
        self.put(0, "processes", f"| 0 0 | {folder.name} | 500 |\n")
        report = self.report("check")
        self.assertEqual([rule for rule, _ in failures(report)], ["MC01", "MC07", "MC13", "MC13", "rank-table"])
        self.assertIn(f"pid {folder.name} registered", str(report["findings"]))
        self.assertIn("rank 1 has 10.9.1.2, but npu 1 has 10.9.1.1", report["findings"][-1]["summary"])
        self.assertEqual({finding["kind"] for finding in report["findings"]}, {"config"})
        self.assertNotRegex(str(report), "hidden|private")

    def test_a_dead_port_is_one_finding_though_its_pings_hang(self):
        self.make_hosts(3, "DEAD_PORT=10.9.2.1")
        report = self.report("check", "--fabric")
        self.assertEqual(failures(report), [("fabric", ["node2"])])
        self.assertIn("npu 1's port", report["findings"][0]["summary"])
        (channel,) = report["channels"]
        self.assertEqual((channel["matrix"][0], channel["loss"][0]), ([None, 40000, 40000], [None, 1, 0]))
        for host in self.bed.hosts:
            wait_for(lambda host=host: not host.processes("sleep"), "the pings to end")

    def test_a_plan_needs_no_node(self):
        marker = self.folder / "was-run"
        variables = self.write("job.env", f"touch {marker}\r\nexport ASCEND_BUFFER_POOL='4x8' # staging\r\n")
        devices = [{"rank_id": f"{n}", "device_id": f"{n + 3}"} for n in range(2)]
        table = self.write("table.json", json.dumps({"server_list": [{"server_id": "a", "device": devices}]}))
        report = report_of("check", "--env-file", variables, "--ranktable", table, "--product", "910")
        self.assertEqual([rule for rule, _ in failures(report)], ["T2", "MC08"])
        self.assertFalse(marker.exists())
        self.assert_refused(["check", "--ranktable", variables], "job.env:1: it is not valid JSON")
        self.assert_refused(["check", "--env-file", table], "sets no variable")

    def test_no_rule_passes_on_what_a_script_leaves_open(self):
        for line in "[ -n $X ] && export ASCEND_TRANSFER_TIMEOUT=20000", "source ./more.sh":
            script = self.write("job.sh", f"export ASCEND_CONNECT_TIMEOUT=10000\n{line}\n")
            report = report_of("check", "--env-file", script)
            self.assertEqual([check["result"] for check in report["checks"] if check["rule"] == "MC01"], ["unseen"])
            self.assertRegex(str(report["unseen"]), "TIMEOUT is only known once the script runs|more.sh is not read")


class Profile(OnAscendHosts):
    def assert_nothing_is_left(self):
        for host in self.bed.hosts:
            self.assertEqual(host.processes("msprof") + host.processes("sleep"), [])
            self.assertEqual([path for path in host.files() if "ranktop" in path.name], [])

    def test_devices_are_compared_in_two_passes_and_a_failure_hides_no_other_host(self):
        self.make_hosts(3)
        self.put(0, "slow3")
        self.put(2, "fails")
        report = self.report("profile", "--collect", "cpu,interconnect", "--duration", "1", "--save", "out")
        self.assertEqual([(f["hosts"], f["devices"]) for f in report["findings"]], [(["node1"], [3])])
        self.assertEqual(report["unseen"], ["node3: msprof failed: [ERROR] The device is busy"])
        self.assertEqual(len(report["measurements"]), 8)
        self.assertRegex(
            (self.bed.hosts[0].root / "dev/shm/msprof-calls").read_text(), "devices=0,2 .*\n.*devices=1,3 "
        )
        self.assertEqual([path.stat().st_size for path in self.folder.glob("out/node2/*/*/*.json")], [3000000] * 2)
        self.assert_nothing_is_left()
        self.assertRegex(run([RANKTOP, "analyze", self.folder / "out"]).stdout, r"HCCS tx MB/s \nnode1 npu 3 +2000\*\n")
        refused = run([*self.bed.prefix, RANKTOP, "profile", *self.hosts, "--save", self.folder / "out"])
        self.assertIn("File exists", refused.stderr)

    def test_a_container_is_asked_by_logic_id_and_answered_by_physical_id(self):
        self.make_hosts(2)
        self.put(0, "container")
        self.put(0, "slow3")
        self.put(0, "offline")
        self.put(1, "unparsed")
        report = self.report("profile", "--sys-devices", "0,1,2,3", "--duration", "1", "--save", "out")
        self.assertEqual([(f["hosts"], f["devices"]) for f in report["findings"]], [(["node1"], [7])])
        self.assertCountEqual(
            report["unseen"],
            [
                "node1: msprof says: The following devices(2) are offline and will not collect.",
                "node2: msprof wrote no table: [WARNING] No analysis script found in /x",
            ],
        )
        self.assertIn("node1 npu 7", run([RANKTOP, "analyze", self.folder / "out"]).stdout)
        refused = run([*self.bed.prefix, RANKTOP, "profile", *self.hosts, "--sys-devices", "4"])
        self.assertIn("no such NPU: it has logic ids 0-3", refused.stderr)

    def start_hanging(self):
        self.make_hosts(1)
        self.put(0, "hangs")
        command = [*self.bed.prefix, RANKTOP, "profile", *self.hosts, "--collect", "cpu", "--format", "json"]
        console = start(self, command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        wait_for(lambda: self.bed.hosts[0].processes("sleep"), "the second pass")
        return console

    def test_an_interrupt_stops_msprof_and_keeps_what_was_fetched(self):
        console = self.start_hanging()
        console.send_signal(signal.SIGTERM)
        report = parse_report(console.stdout.read(), console.wait())
        self.assertEqual([entry["subject"] for entry in report["measurements"]], ["npu 0", "npu 2"])
        self.assertIn("interrupted", report["unseen"][0])
        self.assert_nothing_is_left()

    def test_a_console_that_is_killed_leaves_no_msprof(self):
        self.start_hanging().kill()
        wait_for(lambda: not self.bed.hosts[0].processes("ranktop-probe+"), "the probe to tidy up")
        self.assert_nothing_is_left()

    def test_options_are_checked_for_the_product_found_before_anything_starts(self):
        self.make_hosts(1)
        done = run([*self.bed.prefix, RANKTOP, "profile", *self.hosts, "--sys-hardware-mem-freq=101"], cwd=self.folder)
        self.assertEqual((done.returncode, self.bed.hosts[0].files()), (2, []))
        self.assertIn("node1: --sys-hardware-mem-freq cannot be '101'", done.stderr)


class ProfileOptions(Test):
    def test_commands(self):
        defaults = "--sys-devices=all --sys-period=10 --sys-hardware-mem=on"
        for words, expected in (
            ("A2", f"{defaults} --sys-io-profiling=on --sys-interconnection-profiling=on"),
            ("310P", f"{defaults} --sys-interconnection-profiling=on"),
            ("200I", f"{defaults} --sys-io-profiling=on"),
            ("950 --collect memory --sys-hardware-mem-freq 10000", f"{defaults} --sys-hardware-mem-freq=10000"),
            (
                "A3 --sys-profiling=on --sys-devices 1,2 --duration 1.5",
                "--sys-devices=1,2 --sys-period=2 --sys-profiling=on",
            ),
            (
                "A2 --collect instructions --instr-profiling-freq 300 -- app it's",
                "--instr-profiling=on --instr-profiling-freq=300 app 'it'\\''s'",
            ),
            ("A2 --collect dvpp --task-time l2 -- app", "--dvpp-profiling=on --task-time=l2 app"),
            (
                "910 --ai-core on --aic-metrics Custom:0x7FFFFFFF,1,2,3,4,5,6,7 -- app",
                "--ai-core=on --aic-metrics=Custom:0x7FFFFFFF,1,2,3,4,5,6,7 app",
            ),
        ):
            done = run([RANKTOP, "profile", "--dry-run", "--product", *words.split()], check=True)
            self.assertEqual(done.stdout, f"msprof --output=DIR {expected}\n")

    def test_what_an_application_hides_is_said(self):
        for words, is_said in ("system -- app", True), ("system", False), ("io -- app", False):
            done = run([RANKTOP, "profile", "--dry-run", "--product", "A2", "--collect", *words.split()], check=True)
            self.assertEqual("--sys-profiling and --sys-pid-profiling give nothing" in done.stderr, is_said)

    def test_mistakes(self):
        for words, cause in (
            ("A2 --sys-io-sampling-freq 101", "from 1 to 100"),
            ("A2 --sys-interconnection-freq 0", "from 1 to 50"),
            ("A2 --aic-freq 5", "needs --ai-core on"),
            ("A2 --collect ai-core --aic-mode task-based", "needs an application"),
            ("A2 --collect ai-core --aic-metrics Custom:1,2,3,4,5,6,7,8,9", "up to 8 registers"),
            ("A2 --collect ai-core --aic-metrics Custom:0x80000000", "up to 8 registers"),
            ("310P --collect ai-core --aic-metrics L2Cache", "on 310P"),
            ("310P --collect io", "not supported on 310P"),
            ("950 --collect instructions --instr-profiling-freq 300 -- app", "only on A2, A3"),
            ("A2 --collect instructions", "needs an application"),
            ("A2 --collect instructions --hccl on -- app", "excludes --hccl"),
            ("A2 --collect everything", "choose from"),
            ("A2 --sys-devices 0,,1", "give all"),
            ("A2 --duration 31d", "at most 2592000"),
            ("A2 --duration 5 -- app", "leave out --duration"),
            ("A2 --sys-profiling", "needs a value"),
        ):
            self.assert_refused(["profile", "--dry-run", "--product", *words.split()], cause)
