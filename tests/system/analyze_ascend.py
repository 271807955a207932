"""Mooncake's logs and the PyTorch profiler's folders. The inputs are synthetic, in the published formats."""

import json

from tests.support.product import Test, report_of


def transfer(second, worker, port, milliseconds):
    return (
        f"(Worker_TP{worker} pid=7{worker}) INFO 11-23 07:{second // 60:02}:{second % 60:02} [mooncake_connector.py:1] "
        f"KV cache transfer for request r took {milliseconds} ms. local_ip 10.0.0.9 local_device_id {worker} "
        f"remote_session_id 10.0.0.1:{port}\n"
    )


def glog(minute, text, thread=5):
    return f"E20251123 07:{minute:02}:00.000001 {thread} transport.cpp:1] {text}\n"


def transfers(slow_port):
    links = [(worker, port) for worker in range(2) for port in (16000, 16001, 16002)]
    return "".join(
        transfer(second, worker, port, 300 if not second else 9 if port == slow_port else 1 + second / 10)
        for second in range(6)
        for worker, port in links
    )


class Mooncake(Test):
    def test_a_slow_sender_is_one_finding_and_a_slow_first_transfer_is_none(self):
        self.assert_healthy(report_of("analyze", self.write("decode.log", transfers(None))))
        listens = "(Worker_TP1 pid=44) starts\n" + glog(
            0, "Transfer Engine RPC using P2P, listening on 10.0.0.1:16001", 44
        )
        self.write("prefill.log", listens)
        self.write("decode.log", transfers(16001))
        report = report_of("analyze", "decode.log", "prefill.log", cwd=self.folder)
        (finding,), (channel,) = report["findings"], report["channels"]
        self.assertRegex(
            finding["summary"], r"from 10.0.0.1:16001 \(Worker_TP1 in prefill.log\) to 2 peers takes 6.9 times"
        )
        self.assertEqual([channel["names"][member] for member in finding["to"]], ["10.0.0.9 TP0", "10.0.0.9 TP1"])
        self.assertEqual(channel["matrix"][finding["to"][0]][finding["from"][0]], 9e6)

    def test_failures_are_paired_by_thread_and_old_ones_are_events(self):
        log = glog(0, "Transfer timeout to: 10.0.0.3:20700")
        log += glog(11, "Transfer slice failed with status: 203900", 1) + glog(
            11, "Transfer slice failed with status: 103901", 2
        )
        log += glog(11, "transfer failed and disconnect to:10.0.0.2:20301", 1)
        report = report_of("analyze", self.write("log", log))
        (finding,), (event,) = report["findings"], report["events"]
        self.assertIn("10.0.0.2:20301 (npu 3): a transfer failed, status 203900 (out of resources)", finding["summary"])
        self.assertEqual((event["until"], "npu" in event["summary"]), ("2025-11-23T07:00:00Z", False))

    def test_failures_without_a_peer_of_layers_and_of_the_store(self):
        listens = glog(0, "Transfer Engine RPC using P2P handshake, listening on 10.0.0.1:15001")
        layer = "Mooncake transfer failed for send requests. req_ids=['r'], destination=10.0.0.{}:15002, ret=-1."
        for line, *words in (
            ("Get transfer status failed, ret: 503900, errmsg: x", "503900"),
            ("Transfer timeout", "timed out"),
            ("Register mem ret: 103900, errmsg: x", "a buffer was refused"),
            (f"Failed to transfer KV cache. error={layer.format(2)}; {layer.format(3)}", "to 2 peers"),
            ("Mooncake transfer failed for send requests ['r'] kv cache to 10.0.0.2:15002", "10.0.0.2:15002"),
            ("Mooncake transfer failed to create link. session_id=10.0.0.2:15002, ret=-1.", "10.0.0.2:15002"),
            ("Failed to put 4 keys out of 4. error_codes=[-200].", "may only be full"),
        ):
            report = report_of("analyze", self.write("log", listens + glog(1, line)))
            for word in words:
                self.assertIn(word, str(report["findings"]), line)
        self.assertEqual(
            report_of("analyze", self.write("log", listens + glog(1, "Register mem ret: 0")))["findings"], []
        )

    def test_figures(self):
        log = glog(
            0,
            "[Metrics] Transfer Engine Stats (over last 5s): Throughput: 8.5 MB/s | Latency Distribution "
            "(count=7): 0-10μs:100%",
        )
        log += glog(0, "Test completed: duration 9us, block size 64KB, total size 640KB , throughput 12.5 GB/s")
        log += glog(0, "Test completed: duration 10.0, batch count 5, throughput 90 Gb/s")
        engine, blocks, bench = (
            entry["metrics"] for entry in report_of("analyze", self.write("log", log))["measurements"]
        )
        self.assertEqual((engine["throughput_mib_per_s"], engine["transfers"]), (8.5, 7))
        self.assertEqual((blocks, bench), ({"throughput_gb_per_s": 12.5}, {"throughput_gbit_per_s": 90}))

    def test_a_followed_log(self):
        report = report_of("snapshot", "--duration", "1", "--follow-log", self.write("log", transfers(16002)))
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["comm-slow"])
        self.assertEqual({link["count"] for link in report["transfers"]}, {6})


class TorchProfile(Test):
    RANKS = 2, 3, 6, 7, 10, 11

    def write_profile(self, late=None, slow=None):
        """One group, group_name_0, whose hash is a published one."""
        for index, rank in enumerate(self.RANKS):
            times = {"Start Timestamp(us)": 1e15, "Elapse Time(ms)": 20 if late in (None, rank) else 320}
            links = {
                f"{index}-{peer}": {
                    "Transport Type": "RDMA",
                    "Transit Size(MB)": 100,
                    "Transit Time(ms)": 40 if (rank, self.RANKS[peer]) == slow else 5,
                }
                for peer in range(6)
            }
            examples = {key: {**link, "Transit Time(ms)": 999} for key, link in links.items()}
            group = "@5862276093215481612"
            files = {
                f"profiler_info_{rank}.json": {},
                "profiler_metadata.json": {
                    "parallel_group_info": {"group_name_0": {"group_name": "dp", "global_ranks": self.RANKS}}
                },
                "ASCEND_PROFILER_OUTPUT/communication.json": {
                    "step3": {"collective": {f"allReduce{group}": {"Communication Time Info": times}}}
                },
                "ASCEND_PROFILER_OUTPUT/communication_matrix.json": {
                    "step3": {"collective": {f"allreduce-total{group}": links, f"allreduce-top1{group}": examples}}
                },
            }
            for name, content in files.items():
                self.write(f"job/w{index}_ascend_pt/{name}", json.dumps(content))
            self.write(
                f"job/w{index}_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv",
                "Step,Stage,Bubble\n3,900000,100000\n",
            )
        return self.folder / "job"

    def test_a_late_rank_and_a_slow_link_by_their_global_ranks(self):
        self.assert_healthy(report_of("analyze", self.write_profile()))
        self.assert_blames(report_of("analyze", self.write_profile(slow=(3, 10))), ("comm-slow", [3], [10]))
        report = report_of("analyze", *self.write_profile(late=7).iterdir())
        self.assert_blames(report, ("comp-slow", [7]))
        self.assertAlmostEqual(report["findings"][0]["step_share"], 0.3)

    def test_a_table_of_msprof_that_a_spreadsheet_has_saved(self):
        plain = "Device_id,Metric,Read(MB/s),Write(MB/s)\n0,Average,12.5,3\n"
        for text in plain, plain.replace(",", ";").replace(".", ","), plain.replace(",", "\t").upper():
            (device,) = report_of("analyze", self.write("saved.csv", text))["measurements"]
            self.assertEqual(sorted(device["metrics"].values()), [3, 12.5])

    def test_tables_in_plain_folders_stay_apart(self):
        for host, speed in ("a", 10), ("b", 30):
            self.write(f"all/{host}/hbm.csv", f"Device_id,Metric,Read(MB/s),Write(MB/s)\n0,Average,{speed},3\n")
            self.write(f"deep/{host}/out/hbm.csv", f"Device_id,Metric,Read(MB/s),Write(MB/s)\n0,Average,{speed},3\n")
        folder = self.folder
        for paths in [folder / "all"], [folder / "deep"], [folder / "all/a/hbm.csv", folder / "all/b/hbm.csv"]:
            devices = report_of("analyze", *paths)["measurements"]
            self.assertEqual([max(device["metrics"].values()) for device in devices], [10, 30])

    def test_msprofs_copy_is_skipped_and_a_database_is_explained(self):
        folder = self.write_profile(late=7)
        self.write("job/w1_ascend_pt/PROF_1/analyze/communication.json", "{}")
        self.assert_blames(report_of("analyze", folder), ("comp-slow", [7]))
        self.write("db/w_ascend_pt/ASCEND_PROFILER_OUTPUT/analysis.db", b"SQLite format 3\0")
        self.assert_refused(["analyze", self.folder / "db"], "export_type=Text")

    def test_a_damaged_file_is_named(self):
        folder = self.write_profile()
        self.write("job/w1_ascend_pt/ASCEND_PROFILER_OUTPUT/communication.json", '{"step3": {')
        self.assert_refused(["analyze", folder], "w1_ascend_pt", "not valid JSON")
