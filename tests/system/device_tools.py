"""The vendors' tools, sysfs and exporters. The inputs are synthetic, in the published layouts."""

import http.server
import itertools
import json
import os
import sys
import threading
import time
from subprocess import PIPE

from tests.support.devices import MEBIBYTE, DeviceTest, by_index, faults
from tests.support.product import RANKTOP, report_of, run, start
from tests.support.testbed import Testbed

RULE = "+======+======+\n"
POWER = "Power(W)    Temp(C)           Hugepages-Usage(page)"
A3 = f"""+----+
| npu-smi 25.2.0    Version: 25.2.0 |
| NPU   Name      | Health       | {POWER}|
| Chip  Phy-ID    | Bus-Id       | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB) |
{RULE}| 3     Ascend910 | OK           | 205.5       41                0    / 0 |
| 0     6         | 0000:AB:00.0 | 77          0    / 0          60000/ 65536 |
+----+
| 3     Ascend910 | Critical     | -           42                0    / 0 |
| 1     7         | 0000:AD:00.0 | 78          0    / 0          3100 / 65536 |
{RULE}| NPU     Chip | Process id | Process name | Process memory(MB) | Process id in container |
{RULE}| 3       1    | 4242       |              | 120                | 17 |
| No running processes found in NPU 4 |
"""
P310 = f"""| NPU     Name | Health | {POWER} |
| Chip    Device | Bus-Id | AICore(%)    Memory-Usage(MB) |
| 32896   310P3 | OK | NA           50                0     / 0 |
| 1       5 | 0000:81:00.0 | 12           1700 / 44000 |
"""
A950 = f"""| NPU ID | Name | Health | {POWER} |
|        |      | Bus-Id | NPU Util(%)  Memory-Usage(MB)  HBM-Usage(MB) |
| 2      | Ascend950PR | OK | 300.5  48   0 / 0 |
|        |      | 0000:11:00.0 | 64   0 / 0   5000 / 131072 |
| NPU ID | Process id | Process name | Process memory(MB) |
| 2      | 99 | python | 4000 |
"""
OPTICS = """present : present
Rx Power0 : 0.9 mW
Rx Power1 : 0.0100 mW
RxPower High Thres : 3.5 mW
RxPower Low Thres : 0.14 mW
"""
GPUS = """WARNING: infoROM is corrupted at gpu 0000:01:00.0
name, index, clocks_event_reasons.active, memory.used [MiB], utilization.gpu [%], pci.bus_id, clocks.current.sm [MHz]
NVIDIA A100, 0, 0x0000000000000040, 300 MiB, 100 %, 00000000:01:00.0, 700 MHz
NVIDIA A100, 1, 0x0000000000000000, [Insufficient Permissions], [N/A], 00000000:02:00.0, 1410 MHz
NVIDIA A100, 2, [GPU is lost], [GPU is lost], [GPU is lost], 00000000:03:00.0, [GPU is lost]
"""


class Tools(DeviceTest):
    def devices(self, **options):
        self.report = self.snapshot(**{"duration": 0.4, **options})
        return by_index(self.report["hosts"][0]["devices"])

    def test_npu_smi_info_on_each_product(self):
        for text, index, name, use, memory, power in (
            (A3, 6, "Ascend910", 77, 60000, 205.5),
            (A3, 7, "Ascend910", 78, 3100, None),
            (P310, 5, "310P3", 12, 1700, None),
            (A950, 2, "Ascend950PR", 64, 5000, 300.5),
        ):
            self.use_tool("npu-smi", {"info": text})
            npu = self.devices()[index]
            values = [npu["metrics"].get(key) for key in ("utilization_percent", "memory_used_bytes", "power_watts")]
            self.assertEqual([npu["name"], *values], [name, use, memory * MEBIBYTE, power])
        self.assertEqual(npu["processes"], [{"pid": 99, "memory_used_bytes": 4000 * MEBIBYTE}])

    def test_details_and_ports_come_from_further_runs(self):
        self.use_tool(
            "npu-smi",
            {
                "info": A3,
                "*common*-i\\ 3": "".join(
                    f"\tChip ID : {chip}\n\tAicore curFreq(MHZ) : {1800 - chip}\n" for chip in (0, 1)
                ),
                "*hccs*": "\thccs health status : OK\n\thccs lane mode : [4  2  0 ]\n",
                "*health*-c\\ 1": "\tError Code : 80E01801\n\tError Information : memory fault\n",
            },
        )
        self.use_tool(
            "hccn_tool",
            {"*-link\\ -g": "link status: UP\n", "*-speed*": "Speed: 200000 Mb/s\n", "-i\\ 6*optical*": OPTICS},
        )
        npu = self.devices(duration=3)[7]
        self.assertEqual([npu["metrics"][key] for key in ("clock_mhz", "links_up", "link_lanes")], [1799, 2, 6])
        self.assertEqual(npu["processes"][0]["pid"], 4242)
        self.assertEqual(
            [(rule, devices) for rule, _, devices in faults(self.report)], [("health", [7]), ("optics", [6])]
        )
        self.assertIn("80E01801: memory fault", self.report["findings"][0]["summary"])
        self.assertEqual(by_index(self.report["hosts"][0]["ports"])[6]["metrics"]["rate_gbps"], 200)

    def test_a_950s_ports_are_asked_by_logic_id_and_summed(self):
        def box(*rows):
            return "+--+\n| {} |\n+--+\n{}+--+\n".format(rows[0], "".join(f"| {row} |\n" for row in rows[1:]))

        def ports(second):
            heading = "UDie ID | Port ID | Speed Ability(Gbps) | Link Status"
            return box(heading, "0 | 4 | 400 | UP", f"1 | 5 | 400 | {second}") + box("A | B | C | D", "0 | 6 | 1 | UP")

        rows = "".join(f"| {n} | Ascend950PR | OK |\n| | | 0000:0{n}:00.0 |\n" for n in range(4))
        self.use_tool("npu-smi", {"info": f"| NPU ID | Name | Health |\n| | | Bus-Id |\n{rows}"})
        self.use_tool(
            "hccn_tool",
            {
                "'-g -dev_info -i 2'": ports("DOWN"),
                "'-g -dev_info -i '?": ports("UP"),
                "'-g -speed -i '?' -u '?' -p '[45]": box("NPU | Speed | Cap", "0 | 400 G | X4"),
                "'-g -link_stat -i '?' -u '?' -p '[45]": "link up count :    2\nlink down count :  1\n",
                "'-g -stat -i '?' -u '?' -p '[45]": "crc_error_sum: 3\nerr_ind_cnt_rx: 1\nretry_req_sum: 5\n",
            },
        )
        self.devices(duration=4)
        self.assertEqual([rule for rule, *_ in faults(self.report)], ["port-rate"])
        port = by_index(self.report["hosts"][0]["ports"])[2]
        self.assertEqual((port["metrics"]["rate_gbps"], port["note"]), (400, "down: die 1 port 5"))
        self.assertEqual(port["totals"], {"network_errors": 8, "network_retransmits": 10, "link_downs": 2})
        report = report_of("check", "--ports", "8", env={**os.environ, "PATH": self.environment["PATH"]})
        self.assertIn("active RDMA ports is 7", str(report["findings"]))

    def test_nvidia_smi_goes_by_its_header_and_retries_without_new_fields(self):
        self.use_tool(
            "nvidia-smi",
            {
                "*remapped_rows*": 'Field "remapped_rows.correctable" is not a valid field to query.\n',
                "--query-gpu*": GPUS,
                "--query-compute*": "gpu_bus_id, pid, used_gpu_memory [MiB]\n00000000:02:00.0, 55, [N/A]\n",
                "nvlink*": "GPU 1: A100 (UUID: GPU-0)\n\t Link 0: 25 GB/s\n\t Link 1: <inactive>\n",
            },
        )
        gpus = self.devices(duration=1)
        self.assertEqual(gpus[1]["metrics"], {"clock_mhz": 1410, "clock_reasons": 0, "lost": 0, "links_up": 1})
        self.assertEqual((gpus[1]["processes"], gpus[1]["bus"]), ([{"pid": 55}], "0000:02:00.0"))
        self.assertEqual(
            [(rule, devices) for rule, _, devices in faults(self.report)], [("lost", [2]), ("throttled", [0])]
        )

    def test_an_error_or_an_unknown_layout_is_reported(self):
        self.use_tool("npu-smi", {"info": "dcmi module initialize failed. ret is -8005\n"})
        self.use_tool("nvidia-smi", {"*": "| a | table |\n| of | tomorrow |\n"})
        self.assertEqual(self.devices(), {})
        self.assertRegex(self.report["unseen"][0], "nvidia-smi gave an error or an unknown layout.*ret is -8005")


class Sysfs(DeviceTest):
    def test_ports_are_judged_by_growth_and_a_reset_makes_no_spike(self):
        files = {}
        for number in range(4):
            port = f"/sys/class/infiniband/mlx5_{number}/ports/1"
            files.update(
                {
                    f"{port}/state": "1: DOWN" if number == 3 else "4: ACTIVE",
                    f"{port}/rate": "400 Gb/sec (4X NDR)",
                    f"{port}/counters/port_xmit_data": 10**12,
                    f"{port}/counters/port_rcv_data": "N/A (no PMA)",
                    f"{port}/counters/symbol_error": 9000,
                    f"{port}/counters/link_downed": 255,
                }
            )
        self.use_sysfs(files)
        growing, reset = (self.folder / f"sys/class/infiniband/mlx5_{n}/ports/1/counters/symbol_error" for n in (1, 2))
        ended = threading.Event()

        def change():
            for step in range(1, 1000):
                self.write("next", f"{9000 + 20 * step}\n").replace(growing)
                self.write("next", "0\n" if step > 15 else "9000\n").replace(reset)
                if ended.wait(0.05):
                    return

        changer = threading.Thread(target=change)
        changer.start()
        self.addCleanup(changer.join)
        self.addCleanup(ended.set)
        report = self.snapshot(duration=2)
        (finding,) = report["findings"]
        self.assertRegex(finding["summary"], r"mlx5_1:1 has had \d+ damaged symbols or packets lately, its peers 0")
        port = report["hosts"][0]["ports"][0]
        self.assertEqual(
            (port["metrics"]["rate_gbps"], port["totals"]), (400, {"network_sent_bytes": 4e12, "network_errors": 9000})
        )
        self.assertIn("link_downed", port["note"])

    def test_a_gpu_is_tied_to_the_port_under_its_pcie_switch(self):
        files = {}
        for number in range(2):
            switch = f"/sys/devices/pci0000:00/0000:00:0{number}.0"
            files[f"{switch}/0000:a{number}:00.0/numa_node"] = files[f"{switch}/0000:b{number}:00.0/numa_node"] = 0
            files[f"/sys/class/infiniband/mlx5_{1 - number}/ports/1/state"] = "4: ACTIVE"
        self.use_sysfs(files)
        (self.folder / "sys/bus/pci/devices").mkdir(parents=True)
        for number in range(2):
            switch = f"/sys/devices/pci0000:00/0000:00:0{number}.0"
            (self.folder / f"sys/bus/pci/devices/0000:a{number}:00.0").symlink_to(f"{switch}/0000:a{number}:00.0")
            (self.folder / f"sys/class/infiniband/mlx5_{1 - number}/device").symlink_to(f"{switch}/0000:b{number}:00.0")
        # Inside the probe's own namespace, where it may read them.
        job = """for r in 0 1; do
            RANK=$r WORLD_SIZE=2 MASTER_ADDR=tied MASTER_PORT=1 sleep 3 >&- 2>&- &
            echo pid$r=$! >> $STANDIN_FAULTS
        done;"""
        self.use_library("libnvidia-ml.so.1", "gpus=2 ")
        self.prefix[4] = job + self.prefix[4]
        self.assertEqual([rank["port"] for rank in self.snapshot()["ranks"]], ["mlx5_1:1", "mlx5_0:1"])


class AmdGpus(DeviceTest):
    def place(self, number):
        return f"/sys/bus/pci/devices/0000:{0xC1 - 0x20 * number:02x}:00.0"  # the cards' order is not the addresses'

    def setUp(self):
        super().setUp()
        files = {"/sys/class/kfd/kfd/topology/nodes/0/gpu_id": 0, "/sys/class/drm/card0/device/vendor": "0x1a03"}
        for number in range(4):
            own = {
                "vendor": "0x1002",
                "product_name": "AMD Instinct MI300X",
                "gpu_busy_percent": 99,
                "mem_info_vram_used": 2**30,
                "mem_info_vram_total": 192 * 2**30,
                "pp_dpm_sclk": f"0: 500Mhz\n1: {900 if number == 3 else 2050}Mhz *\n2: 2100Mhz",
                "hwmon/hwmon7/power1_input": 650000000,
                "hwmon/hwmon7/power1_cap": 750000000,
                "hwmon/hwmon7/temp2_input": 71000,
                "ras/umc_err_count": "ue: 0\nce: 12",
                "ras/gpu_vram_bad_pages": f"0x00000001 : 0x00001000 : {'F' if number == 2 else 'R'}",
            }
            files.update({f"{self.place(number)}/{name}": text for name, text in own.items()})
            node = f"/sys/class/kfd/kfd/topology/nodes/{number + 1}"
            files[f"{node}/gpu_id"] = 500 + number
            files[f"{node}/properties"] = f"simd_count 1216\nlocation_id {0xC100 - 0x2000 * number}\ndomain 0"
            files[f"/sys/class/kfd/kfd/proc/4242/vram_{500 + number}"] = 0 if number else 2**30
        self.use_sysfs(files)
        for number in range(4):
            (self.folder / f"sys/class/drm/card{number + 1}").mkdir()
            (self.folder / f"sys/class/drm/card{number + 1}/device").symlink_to(self.place(number))

    def test_readings_processes_and_faults(self):
        report = self.snapshot(duration=2)
        self.assertEqual([(rule, gpus) for rule, _, gpus in faults(report)], [("row-remap", [1]), ("slow-clock", [0])])
        gpus = by_index(report["hosts"][0]["devices"])
        self.assertEqual([len(gpu["processes"]) for gpu in gpus.values()], [0, 0, 0, 1])
        self.assertEqual((gpus[3]["name"], gpus[3]["bus"]), ("AMD Instinct MI300X", "0000:c1:00.0"))
        self.assertEqual(gpus[3]["totals"], {"ecc_corrected_errors": 12, "ecc_uncorrected_errors": 0})
        expected = dict(clock_mhz=2050, rated_clock_mhz=2100, power_watts=650, temperature_celsius=71, remapped_rows=1)
        self.assertEqual({name: gpus[3]["metrics"][name] for name in expected}, expected)
        self.assertNotIn("memory_temperature_celsius", gpus[3]["metrics"])

    def test_one_that_goes_is_lost_and_the_others_keep_their_numbers(self):
        words = ["snapshot", "--every", "0.5", "--interval", "0.2", "--format", "json"]
        console = start(self, [*self.prefix, RANKTOP, *words], stdout=PIPE)
        reports = (json.loads(line) for line in itertools.islice(console.stdout, 60))
        next(report for report in reports if len(report["hosts"][0].get("devices", [])) == 4)
        (self.folder / "sys/class/drm/card3/device").unlink()
        report = next(report for report in reports if "lost" in [rule for rule, *_ in faults(report)])
        self.assertIn(("lost", [1]), [(rule, gpus) for rule, _, gpus in faults(report)])
        self.assertEqual(by_index(report["hosts"][0]["devices"])[3]["bus"], "0000:c1:00.0")

    def test_beside_nvidias_it_is_taken_for_a_display(self):
        self.use_library("libnvidia-ml.so.1", "gpus=2")
        self.assertEqual([gpu["name"][:6] for gpu in self.snapshot()["hosts"][0]["devices"]], ["NVIDIA"] * 2)


class Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.connection.getsockname()[0]
        if self.path == "/silent":
            time.sleep(2)
            return
        labels = 'Hostname="a \\"b\\", c}",modelName="NVIDIA A800"'
        page = "# HELP nothing\n" + "".join(
            f'DCGM_FI_DEV_{name}{{{labels},gpu="{gpu}",GPU_I_ID="{instance}"}} {value} 1723621883587\n'
            for gpu in range(4)
            for instance in range(2)
            for name, value in (
                ("SM_CLOCK", 400 if (host, gpu) == ("127.0.0.2", 3) else 1410),
                ("GPU_UTIL", 99),
                ("FB_USED", 100),
                ("FB_FREE", 900),
            )
        )
        if self.path == "/xids":  # an old one, a new fault, a new harmless one, and one whose series is new
            self.server.pages = getattr(self.server, "pages", 0) + 1
            xids = [79, 119, 63, 48] if self.server.pages > 1 else [79, 0, 0]
            page += "".join(f'DCGM_FI_DEV_XID_ERRORS{{gpu="{gpu}"}} {xid}\n' for gpu, xid in enumerate(xids))
        if self.path == "/mooncake":
            page = 'master_key_count 7\nsegment_allocated_bytes{segment="a"} 1\n'
            page += 'segment_allocated_bytes{segment="b"} 2\n'
            page += f'tent_read_bytes_total{{transport="rdma"}} {1000 * time.monotonic()}\n'
        self.send_response(404 if self.path == "/wrong" else 200)
        self.end_headers()
        self.wfile.write(b"up 1\n" if self.path == "/other" else page.encode())

    def log_message(self, *_):
        pass


class Exporters(DeviceTest):
    def setUp(self):
        super().setUp()
        self.environment["no_proxy"] = "*"
        self.port = 0
        for address in "127.0.0.1", "127.0.0.2":
            server = http.server.ThreadingHTTPServer((address, self.port), Pages)
            self.port = server.server_port
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            self.addCleanup(server.server_close)
            self.addCleanup(server.shutdown)

    def test_hosts_that_allow_no_ssh(self):
        report = self.snapshot("127.0.0.[1-3]", "--no-ssh", "--exporter", f"http://{{}}:{self.port}/metrics")
        self.assertEqual([host["state"] for host in report["hosts"]], ["up", "up", "down"])
        self.assertEqual(faults(report), [("slow-clock", ["127.0.0.2"], [3])])
        gpus = report["hosts"][0]["devices"]
        self.assertEqual(
            (len(gpus), gpus[0]["name"], gpus[0]["metrics"]["memory_total_bytes"]), (4, "NVIDIA A800", 2000 * MEBIBYTE)
        )

    def test_only_a_change_of_the_last_xid_is_news(self):
        report = self.snapshot("127.0.0.1", "--no-ssh", "--exporter", f"http://{{}}:{self.port}/xids")
        self.assertEqual(faults(report), [("xid", ["127.0.0.1"], [1, 3])])

    def test_beside_the_probe_each_failure_has_its_cause(self):
        for path, cause in (
            ("wrong", "HTTP status 404"),
            ("other", "no metrics of dcgm-exporter"),
            ("silent", "Timeout"),
        ):
            url = f"http://user:secret@127.0.0.1:{self.port}/{path}"
            report = self.snapshot("--exporter", url, "--timeout", "1", duration=0.3)
            self.assertEqual(report["hosts"][0]["state"], "up")
            self.assertIn(cause, report["unseen"][0])
            self.assertNotIn("secret", str(report))

    def test_a_silent_name_server_holds_nothing_up(self):
        if run(["pkg-config", "--atleast-version=7.87", "libcurl"]).returncode:
            self.skipTest("libcurl is older than 7.87")
        bed = Testbed(self, 1)
        resolver = self.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
        run([*bed.prefix, "mount", "--bind", resolver, "/etc/resolv.conf"], check=True)
        script = "import socket as s; n = s.socket(type=s.SOCK_DGRAM); n.bind(('127.0.0.1', 53)); print(); input()"
        server = start(self, [*bed.prefix, sys.executable, "-uc", script], stdin=PIPE, stdout=PIPE)
        server.stdout.readline()
        words = ["gpu.test", "--no-ssh", "--exporter=http://{}:9400/", "--timeout=1", "--duration=0.3"]
        report = report_of(*words, prefix=bed.prefix, env=self.environment, timeout=25)
        self.assertIn("Timeout", report["hosts"][0]["error"])

    def test_mistakes(self):
        self.assert_refused(["--no-ssh"], "add --exporter")
        self.assert_refused(["--no-ssh", "--exporter", "file:///etc/passwd"], "takes a URL")
        self.assert_refused(["127.0.0.[1-2]", "--no-ssh", "--exporter", "http://127.0.0.1/"], "put {}")

    def test_mooncakes_figures_keep_their_names_and_totals_give_rates(self):
        report = self.snapshot("--no-ssh", "--exporter", f"http://127.0.0.1:{self.port}/mooncake")
        master, tent = (entry["metrics"] for entry in report["measurements"])
        self.assertEqual(master, {"master_key_count": 7, "segment_allocated_bytes": 3})
        self.assertAlmostEqual(tent["tent_read_bytes_per_second"], 1000, delta=500)
