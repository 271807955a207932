"""Published outputs of the vendors' tools, which are not part of the project. $SAMPLES is their folder."""

import functools
import http.server
import os
import pathlib
import platform
import threading

from tests.support.devices import MEBIBYTE, DeviceTest, by_index
from tests.support.product import report_of, run
from tests.support.testbed import Testbed

SAMPLES = pathlib.Path(os.environ["SAMPLES"])


def sample(name):
    return (SAMPLES / name).read_text()


class Devices(DeviceTest):
    def host(self, *options, duration=0.4):
        self.report = self.snapshot(*options, duration=duration)
        return self.report["hosts"][0]

    def assert_has(self, part, **expected):
        values = {**part, **part["metrics"], **part["totals"]}
        for name in "memory_used", "memory_total":
            values[name] = values.get(f"{name}_bytes", 0) / MEBIBYTE
        self.assertEqual({name: values.get(name) for name in expected}, expected)

    def test_npu_smi_info(self):
        for name, count, index, expected in (
            (
                "910b3-8card",
                8,
                0,
                dict(power_watts=101.8, temperature_celsius=43, bus="0000:c1:00.0", memory_used=3318),
            ),
            (
                "910b2c-process",
                2,
                0,
                dict(memory_used=20701, processes=[{"pid": 124528, "memory_used_bytes": 17400 * MEBIBYTE}]),
            ),
            (
                "310b4-alarm",
                1,
                0,
                dict(health=2, bus=None, temperature_celsius=65, memory_used=3628, memory_total=15609),
            ),
            ("910a-v22", 8, 3, dict(power_watts=191.7)),
            ("910a-v22", 8, 0, dict(memory_used=0, memory_total=32768)),
            ("a3-16chip-busy", 16, 1, dict(power_watts=None)),
            ("a3-16chip-busy", 16, 8, dict(utilization_percent=8)),
        ):
            self.use_tool("npu-smi", {"info": sample(f"ascend/npu-smi/info-{name}.txt")})
            npus = by_index(self.host()["devices"])
            self.assertEqual(len(npus), count)
            self.assert_has(npus[index], **expected)
        held = [
            (index, p["memory_used_bytes"] / MEBIBYTE)
            for index in npus
            for p in npus[index]["processes"]
            if p["pid"] == 929673
        ]
        self.assertEqual((held, sum(len(npu["processes"]) for npu in npus.values())), ([(0, 141), (2, 58540)], 23))

    def test_npu_details_and_ports(self):
        for details, queries, npu, port in (
            (
                dict(usages="usages-910b1", common="common-910b", hccs="hccs-910b2", ecc="ecc", health="health-ok"),
                dict(
                    optical="optical",
                    link_stat="link-stat-down",
                    stat="stat-abridged",
                    net_health="net-health-socket-failed",
                ),
                dict(
                    vector_utilization_percent=0,
                    clock_mhz=1800,
                    links_up=7,
                    link_lanes=28,
                    link_fault=0,
                    ecc_uncorrected_errors=0,
                    codes=None,
                ),
                dict(
                    up=1, reachable=0, optics_received_milliwatts=0.0054, optics_alarms=2, link_downs=1, pauses_sent=0
                ),
            ),
            (
                dict(usages="usages-910a", health="health-alarm", ecc="error-bad-card"),
                dict(link_stat="link-stat-device-prefix", net_health="net-health-init"),
                dict(
                    vector_utilization_percent=None,
                    ecc_uncorrected_errors=None,
                    codes="A4025021 8C03A000 8C084E00: ascend_monitor adda heart beat lost error",
                ),
                dict(reachable=None, link_downs=1),
            ),
        ):
            answers = {f"*-t\\ {key}*": sample(f"ascend/npu-smi/{name}.txt") for key, name in details.items()}
            self.use_tool("npu-smi", {"info": sample("ascend/npu-smi/info-910b2c-process.txt"), **answers})
            self.use_tool(
                "hccn_tool",
                {
                    f"*-{key}\\ -g": sample(f"ascend/hccn/{name}.txt")
                    for key, name in {**queries, "link": "link-up"}.items()
                },
            )
            host = self.host(duration=1.5)
            self.assert_has(host["devices"][0], **npu)
            self.assert_has(host["ports"][0], **port)

    def test_nvidia_smi(self):
        for name, expected in (
            ("h200-mig", dict(utilization_percent=None, memory_used=16959, power_watts=295.01)),
            ("l40s", dict(utilization_percent=9, memory_temperature_celsius=None)),
            (
                "h100",
                dict(
                    utilization_percent=100,
                    memory_used=19818,
                    memory_total=81559,
                    power_watts=631.95,
                    temperature_celsius=59,
                    clock_mhz=1980,
                    links_up=18,
                ),
            ),
        ):
            files = {
                "--query-gpu*": f"{name}-load.csv",
                "--query-compute*": "h100-apps.csv",
                "nvlink*": "h100-nvlink.txt",
            }
            self.use_tool("nvidia-smi", {key: sample(f"nvidia/smi-{file}") for key, file in files.items()})
            (gpu,) = self.host()["devices"]
            self.assert_has(gpu, **expected)
        self.assertEqual([process["pid"] for process in gpu["processes"]], [11327, 11328, 11345])
        self.assertEqual(gpu["processes"][2]["memory_used_bytes"], 15690 * MEBIBYTE)

    def exported(self, name):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SAMPLES)
        with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            self.environment["no_proxy"] = "*"
            try:
                return self.host("--no-ssh", "--exporter", f"http://127.0.0.1:{server.server_port}/{name}")
            finally:
                server.shutdown()

    def test_exporters(self):
        self.assert_has(
            self.exported("nvidia/dcgm-t4.prom")["devices"][0], power_watts=8.969, temperature_celsius=25, last_xid=0
        )
        for name, clocks in (
            ("nvidia/dcgm-a800-mig.prom", [1410] + 7 * [210]),
            ("ascend/exporter/metrics-excerpt.txt", 8 * [1000]),
        ):
            self.assertEqual([device["metrics"]["clock_mhz"] for device in self.exported(name)["devices"]], clocks)

    def tree(self, name):
        rows = (line.split("\t") for line in sample(f"linux/{name}.tsv").splitlines())
        return {path: text.replace("\\n", "\n").replace("\\t", "\t") for path, text in rows if path.startswith("/sys")}

    def ports(self, name):
        self.use_sysfs(self.tree(name))
        return {port["name"]: port for port in self.host()["ports"]}

    def test_infiniband_at_its_ceilings(self):
        ports = self.ports("ib-h100")
        self.assert_has(ports["mlx5_0:1"], rate_gbps=400, up=1, network_sent_bytes=230442669431839 * 4)
        self.assert_has(ports["mlx5_bond_0:1"], rate_gbps=200)
        self.assertIn("overrun", ports["mlx5_0:1"]["note"])
        self.assertIn("link_downed", ports["mlx5_1:1"]["note"])

    def test_mixed_adapters(self):
        ports = self.ports("ib-mixed")
        self.assertLessEqual({"hfi1_0:1", "mlx4_0:1", "mlx4_0:2"}, set(ports))
        self.assert_has(ports["mlx5_0:1"], rate_gbps=25, network_sent_bytes=2880761508848 * 4)

    def test_an_adapter_without_counters(self):
        self.assert_has(self.ports("ib-no-pma")["i40iw0:1"], network_sent_bytes=None, rate_gbps=10)

    def test_pcie_and_cpu_packages(self):
        self.use_sysfs(
            {path.replace("devices/pci0000:00", "bus/pci/devices"): text for path, text in self.tree("host").items()}
        )
        self.use_tool(
            "nvidia-smi", {"--query-gpu*": "index, name, pci.bus_id\n0, A, 0000:00:02.1\n1, A, 0000:00:1f.6\n"}
        )
        host = self.host()
        self.assert_has(host, cpu_thermal_throttles=34818)
        self.assert_has(host["devices"][0], pcie_width=4, pcie_max_width=8, numa_node=-1)
        self.assert_has(host["devices"][1], pcie_errors=9)

    def test_mooncakes_pages(self):
        self.exported("mooncake/master-metrics-head.prom")
        self.assertEqual(measurements(self.report)["mooncake master"], {"master_allocated_bytes": 526336})
        self.exported("mooncake/tent-metrics-doc.prom")
        self.assertEqual(measurements(self.report)["tent rdma"]["tent_read_bytes_total"], 1048576)
        self.assertEqual(measurements(self.report)["tent tcp"]["tent_read_failures_total"], 2)


def measurements(report):
    return {entry["subject"]: entry["metrics"] for entry in report["measurements"]}


def analyzed(name):
    return report_of("analyze", SAMPLES / name)


class Ascend(DeviceTest):
    def test_the_busy_a3_passes(self):
        self.use_tool("npu-smi", {"info": sample("ascend/npu-smi/info-a3-16chip-busy.txt")})
        self.assert_healthy(report_of("check", env={**os.environ, "PATH": self.environment["PATH"]}))

    def test_maps_topologies_and_boards(self):
        answers = {"info": "info-910b3-8card", "*-m": "map-910b4", "*board*": "board-card-910a"}
        bed = Testbed(self, 2, f"SetEnv PATH={self.environment['PATH']}\n")
        for name, links in ("topo-910b3", "8 NPUs is 28 HCCS"), ("topo-a3", "8 NPUs is 24 HCCS_SW, 4 SIO"):
            self.use_tool(
                "npu-smi",
                {key: sample(f"ascend/npu-smi/{file}.txt") for key, file in {**answers, "*topo": name}.items()},
            )
            report = report_of("check", bed.names, *bed.options, prefix=bed.prefix)
            for text in links, "npu-smi says that they do", "firmware of NPUs is 7.1.0.7.220":
                self.assertIn(text, str(report["checks"]))

    def test_versions_and_addresses(self):
        self.use_tool("npu-smi", {"info": sample("ascend/npu-smi/info-910b2c-process.txt")})
        answers = {
            "-i\\ 1\\ -ip*": "ip",
            "*-tls*": "tls-switch",
            "-i\\ 0\\ -ping*": "ping",
            "*-ping*": "ping-slow-first",
        }
        self.use_tool("hccn_tool", {key: sample(f"ascend/hccn/{name}.txt") for key, name in answers.items()})
        self.write("local/Ascend/firmware/version.info", sample("ascend/versions/firmware-version.info"))
        toolkit = "ascend_toolkit_install.info"
        self.write(f"local/Ascend/cann/{platform.machine()}-linux/{toolkit}", sample(f"ascend/versions/{toolkit}"))
        self.write("etc/hccn.conf", sample("ascend/hccn/hccn.conf"))
        bed = Testbed(self, 2, f"SetEnv PATH={self.environment['PATH']}\n")
        for host in bed.hosts:
            run([*host.admin, "-m", "mount", "--bind", self.folder / "local", "/usr/local"], check=True)
            layers = f"lowerdir={self.folder}/etc:/etc"
            run([*host.admin, "-m", "mount", "-t", "overlay", "-o", layers, "none", "/etc"], check=True)
            run([*host.admin, "-m", "mount", "--bind", self.folder / "passwd", "/etc/passwd"], check=True)
        for name, version in ("driver-version", "23.0.7"), ("driver-version-rc", "24.1.rc1"):
            self.write("local/Ascend/driver/version.info", sample(f"ascend/versions/{name}.info"))
            report = report_of("check", bed.names, *bed.options, "--fabric", prefix=bed.prefix)
            for text in f"driver is {version}", "firmware is 7.1.0.11.220", "cann is 8.3.RC1", "of NPUs is 0":
                self.assertIn(text, str(report["checks"]))
        self.assertEqual(report["channels"][0]["matrix"][0][1], 46000)
        self.assertIn("usually in 34 us", str(report["checks"]))

    def test_rank_tables(self):
        self.use_tool("npu-smi", {"info": sample("ascend/npu-smi/info-a3-16chip-busy.txt")})
        for name, address, texts in (
            ("a3-v1.2", "10.0.2.41", ["16 ranks", "SuperPoDs: 1", "rank 15 has 10.0.3.48"]),
            ("one-server-v1.0", "10.1.27.6", ["8 ranks", "rank 4 has 10.1.27.7"]),
        ):
            self.use_tool("hccn_tool", {"*-ip*": f"ipaddr:{address}\n"})
            report = report_of(
                "check",
                "--ranktable",
                SAMPLES / f"ascend/ranktable/{name}.json",
                env={**os.environ, "PATH": self.environment["PATH"]},
            )
            for text in texts:
                self.assertIn(text, str(report["checks"]))

    def test_mooncakes_logs(self):
        def links(name, *keys):
            return [[link.get(key) for key in keys] for link in analyzed(f"mooncake/{name}.log")["transfers"]]

        self.assertEqual(
            links("kv-transfer-per-peer", "from", "to", "first_ms"),
            [
                ["192.168.88.208:16506", "192.168.88.208 TP0", 207.49],
                ["192.168.88.208:16889", "192.168.88.208 TP1", 346.74],
            ],
        )
        self.assertEqual(links("outer-timeout", "connect_ms", "failures"), [[237.734, 0], [None, 3]])
        self.assertRegex(str(analyzed("mooncake/outer-timeout.log")), r"20513 \(npu 5\).*after 33.06 s.*TP1.*TP0")
        self.assertEqual(
            links("connect-timeout", "to", "connect_ms", "status"), [["10.0.0.2:20033", 10016.885, 103902]]
        )
        self.assertEqual(links("transfer-failed", "to", "status"), [["192.0.2.188:20081", 503900]])
        self.assertEqual(links("connect-failed", "to", "status"), [["172.17.0.16:25482", 103900]])
        self.assertEqual(links("perf-init-failed", "status"), [[503900]])

    def test_figures(self):
        for name, subject, expected in (
            ("mooncake/perf-init-failed.log", "mooncake engine", {"rpc_port": 15847}),
            (
                "mooncake/te-throughput-old.log",
                "mooncake engine, thread 17460",
                {"throughput_mib_per_s": 1.53, "mean_throughput_mib_per_s": 3.395},
            ),
            (
                "mooncake/te-throughput-old.log",
                "mooncake engine, thread 17466",
                {"throughput_mib_per_s": 1.36, "mean_throughput_mib_per_s": 3.34},
            ),
            ("mooncake/client-report.log", "mooncake client", {"get_count": 103, "get_p95_under_us": 250}),
            (
                "mooncake/master-summary.txt",
                "mooncake master",
                {
                    "master_allocated_bytes": round(94.09 * MEBIBYTE),
                    "master_key_count": 16058,
                    "master_active_clients": 1,
                },
            ),
            (
                "ascend/msprof",
                "npu 0",
                {
                    "hccs_tx_mb_per_s_max": 0,
                    "pcie_tx_latency_avg_us_min": 0.296,
                    "pcie_tx_latency_avg_us_max": 0.497,
                    "hbm_average_read_mb_per_s": 9.569,
                    "hbm_3_read_mb_per_s": 9.394,
                    "ddr_average_read_mb_per_s": 116.415,
                    "llc_read_write_read_average_hit_rate_percent": 23.707,
                    "npu_mem_app_hbm_kb": 24576,
                    "npu_module_mem_slog_total_reserved_mb": 0,
                },
            ),
            ("ascend/msprof", "npu 1", {"cpu_usage_aicpu_idle_percent": 99.785, "sys_mem_memory_total_kb": 527400896}),
            ("ascend/torch-profiler/4rank", "rank 0", {"longest_wait_ms": 158.10198}),
        ):
            found = measurements(analyzed(name))[subject]
            for key, value in expected.items():
                self.assertAlmostEqual(found[key], value)

    def test_profiled_links(self):
        for name, kind, sender, receiver, rate in (
            ("4rank", "HCCS p2p", 2, 0, 16.777216 / 0.80264),
            ("old-rdma", "RDMA p2p", 0, 8, 24.2778),
        ):
            report = analyzed(f"ascend/torch-profiler/{name}")
            (channel,) = (channel for channel in report["channels"] if channel["name"] == kind)
            place = channel["members"].index
            self.assertAlmostEqual(channel["matrix"][place(receiver)][place(sender)], rate, 3)
            self.assertEqual(report["findings"], [])
