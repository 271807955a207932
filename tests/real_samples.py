"""Published outputs of the vendors' tools, which are not part of the project. $SAMPLES is their folder."""

import functools
import http.server
import os
import pathlib
import threading

from tests.support.devices import MEBIBYTE, DeviceTest, by_index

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
