"""The first cause of a job's end, from its output alone."""

import gzip
import random
import re

from tests.support.job_output import (
    NO_MEMORY,
    PEER_CLOSED,
    STEP_LINES,
    prefixed,
    steps,
    summary_entry,
    timeout,
    torchrun_ends,
    trace,
    traceback,
)
from tests.support.product import RANKTOP, Test, blamed, report_of, run

STEADY = steps([2] * 12)
DIES = STEADY + traceback(NO_MEMORY, 5) + traceback(PEER_CLOSED, 4) + torchrun_ends("node2", range(4, 8), 4, 1)
# Each line is followed by its rule, whose fault it is, and words of its summary.
KINDS = """
[rank3]: KeyError: 'label'
    exception code rank 3 raised KeyError
[rank1]: RuntimeError: CUDA error: device-side assert triggered
    device-assert code rank 1
[rank1]: RuntimeError: CUDA error: uncorrectable ECC error encountered
    device-memory machine rank 1
[rank0]: OSError: [Errno 28] No space left on device
    disk-full setting rank 0
srun: error: Node failure on gpu7
    node-failure machine gpu7
srun: error: Task launch for 36.0 failed on node gpu7: Job credential expired
    not-launched - gpu7
slurmstepd-gpu7: error: StepId=1.0 exceeded memory limit (391925760 > 209715200), being killed
    oom-kill setting gpu7 ran out
srun: error: gpu7: task 3: Out Of Memory
    oom-kill setting gpu7
slurmstepd: error: *** JOB 7 ON a CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***
    time-limit setting the job
slurmstepd: error: *** JOB 7 ON a CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION ***
    preempted - the job
Jan 05 10:00:00 gpu7 kernel: NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU
    xid machine gpu7, device 0000:3b:00
[9.1] pcieport 0000:00:03.0: PCIe Bus Error: severity=Uncorrected (Fatal)
    pcie-error machine 00:03.0
[9.1] amdgpu 0000:06:00.0: amdgpu: device lost from bus!
    device-lost machine 06:00.0
node1:7:9 [4] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.9<4> with error 12, opcode 0
    rdma-retries - to 192.0.2.9
node1:7:9 [4] p2p.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.9<4> with status=IBV_WC_RETRY_EXC_ERR(12)
    rdma-retries - node1
node1:7:9 [4] ofi_process_cq:1 NCCL WARN NET/OFI Request 0x7f completed with error. RC: 20.
    rdma-error - node1
Cluster Exception Location[IP/ID]:[192.0.2.9/1], ExceptionType:[Heartbeat Lost Occurred]
    heartbeat-lost - 192.0.2.9
slurm_script: line 12: 4411 Killed                  python fit.py
    signal - process 4411 was killed by SIGKILL
mpirun noticed that process rank 5 with PID 0 on node gpu7 exited on signal 11 (Segmentation fault).
    signal - rank 5 (gpu7) died of SIGSEGV
[1,5]<stderr>:  what():  invalid size
    uncaught - rank 5 threw
# Out of bounds values : 12 FAILED
    wrong-values - wrong values
"""


class LogTest(Test):
    def analyze(self, text, *options):
        return report_of("analyze", self.write("job.log", text), *options)

    def finding(self, text):
        (finding,) = self.analyze(text)["findings"]
        return finding


class Causes(LogTest):
    def test_the_origin_has_its_place_its_line_and_its_followers(self):
        finding = self.finding(DIES)
        self.assertEqual(
            [finding[key] for key in ("kind", "rule", "fault", "ranks")], ["failure", "out-of-memory", "setting", [5]]
        )
        self.assertIn("device 5) ran out of memory on its device, in update (fit.py:41)", finding["summary"])
        text = run([RANKTOP, "analyze", self.folder / "job.log"]).stdout
        self.assertIn("job.log:18: torch.OutOfMemoryError", text)
        self.assertIn("rank 4 only followed", text)

    def test_each_kind_of_message_has_its_rule_and_whose_fault_it_is(self):
        rows = KINDS.strip().splitlines()
        for line, answer in zip(rows[::2], rows[1::2]):
            rule, fault, words = answer.split(maxsplit=2)
            with self.subTest(rule):
                finding = self.finding(STEADY + line + "\n")
                self.assertEqual(
                    (finding["kind"], finding["rule"], finding.get("fault", "-")), ("failure", rule, fault)
                )
                self.assertRegex(finding["summary"], f"(?<!-){re.escape(words)}")

    def test_only_a_machines_fault_makes_its_host_a_suspect(self):
        def suspects(text):
            done = run([RANKTOP, "analyze", "--suspects", self.write("job.log", text)])
            self.assertEqual(done.returncode, 1)
            return done.stdout

        ends = torchrun_ends("node2", range(4), 1, 1)
        self.assertEqual(suspects(traceback("RuntimeError: uncorrectable ECC error encountered", 1) + ends), "node2\n")
        self.assertEqual(suspects(traceback(NO_MEMORY, 1) + ends), "")
        self.assertEqual(suspects("".join(map(timeout, [1, 2, 3])) + summary_entry("node2", 0, 0, -15) + ends), "")

    def test_the_origin_is_found_in_any_order_of_the_ranks_lines(self):
        chance = random.Random(1)
        for _ in range(20):
            origin = chance.randrange(16)
            ranks = [traceback(NO_MEMORY if r == origin else PEER_CLOSED, r).splitlines(True) for r in range(16)]
            text = ""
            while any(ranks):
                text += chance.choice([lines for lines in ranks if lines]).pop(0)
            self.assert_blames(self.analyze(text), ("failure", [origin]))

    def test_each_hosts_root_cause_is_weighed(self):
        follower = traceback(PEER_CLOSED, 0) + torchrun_ends("node1", range(4), 0, 1)
        finding = self.finding(prefixed("0: ", follower) + prefixed("1: ", torchrun_ends("node2", range(4, 8), 6, -9)))
        self.assertEqual((finding["ranks"], finding["hosts"]), ([6], ["node2"]))
        self.assertIn("first cause is not in these lines", self.finding(follower)["summary"])
        self.assert_blames(self.analyze(follower), ("failure", []))

    def test_a_rank_that_its_launcher_killed_is_no_origin(self):
        self.assert_blames(
            self.analyze(summary_entry("a", 0, 0, -9, 31) + summary_entry("a", 1, 1, 1)), ("failure", [])
        )
        self.assert_blames(self.analyze(summary_entry("a", 0, 0, -9) + summary_entry("a", 1, 1, 1)), ("failure", [0]))

    def test_a_job_that_started_again_is_well_and_its_end_is_a_note(self):
        report = self.analyze(DIES + STEADY)
        self.assert_healthy(report)
        self.assertIn("an earlier run failed", report["notes"][0])

    def test_words_are_no_errors_and_an_unknown_error_is_not_health(self):
        words = (
            "args: timeout=1800, on_error=raise\nword error rate 0.02\nINFO retrying after Connection reset\n"
            "/x/y.py:3: UserWarning: CUDA out of memory can be avoided\n"
            "node1:7:7 [0] NCCL INFO NCCL_IB_TIMEOUT set to 22\n"
        )
        self.assert_healthy(self.analyze(words + STEADY + words))
        report = self.analyze(STEADY + "[ERROR] the flux is low\n")
        self.assertEqual(report["status"], "incomplete")
        self.assertIn("job.log:13: [ERROR] the flux is low", report["unseen"][0])
        self.assertEqual(self.analyze("[rank0]: loading\n")["status"], "incomplete")

    def test_what_is_logged_as_a_warning_ends_no_job(self):
        start = "[rank0]:W1229 10:00:00.1 7 torch/_dynamo/convert_frame.py:1125] "
        self.assert_healthy(self.analyze(STEADY + prefixed(start, traceback("torch._dynamo.exc.UnsupportedError: x"))))
        report = self.analyze(STEADY + "[rank1]:[W1229 10:00:00.1 TCPStore.cpp:125] recvValue failed on SocketImpl\n")
        self.assertEqual(report["status"], "incomplete")

    def test_nvidia_smi_speaks_for_its_devices_and_not_for_a_job(self):
        table = "| NVIDIA-SMI 550.54  Driver Version: 550.54 |\n|  1  H100  On | 00000000:2A:00.0 Off |    {} |\n"
        self.assert_healthy(self.analyze(table.format(0)))
        self.assertIn("2A:00.0 has counted uncorrectable", self.finding(table.format(12))["summary"])
        self.assertEqual(self.analyze(table.format(0) + "[rank0]: loading\n")["status"], "incomplete")

    def test_a_checkpoints_error_that_every_rank_repeats_is_one_ranks(self):
        inner = traceback("OSError: [Errno 122] Disk quota exceeded").replace("last):", "last): (RANK 2)")
        text = traceback("torch.distributed.checkpoint.api.CheckpointException: CheckpointException ranks:[2]") + inner
        self.assert_blames(self.analyze("".join(prefixed(f"[rank{r}]: ", text) for r in range(4))), ("failure", [2]))

    def test_an_exit_without_a_word_is_an_origin_unless_a_follower_ends_so_too(self):
        for code, ranks in (7, [2]), (1, []), (-6, []):
            self.assert_blames(self.analyze(torchrun_ends("node1", range(4), 2, code)), ("failure", ranks))

    def test_a_log_that_begins_inside_a_logged_traceback(self):
        text = prefixed("(Worker pid=7) ERROR 11-18 19:20:05 worker.py:229] ", traceback("ValueError: shape"))
        self.assertIn("raised ValueError: shape", self.finding(text.split("\n", 1)[1])["summary"])


class Hangs(LogTest):
    def test_the_root_cause_of_torchrun_is_a_waiter(self):
        text = "".join(map(timeout, [1, 2, 3])) + torchrun_ends("node1", range(4), 1, -6)
        self.assert_blames(self.analyze(text), ("hang", [0]))

    def test_the_ranks_of_another_host_or_that_ray_folded_are_not_silent(self):
        self.assert_blames(self.analyze("".join(map(timeout, range(8, 16)))), ("hang", []))
        folded = prefixed("(Actor pid=9) ", "".join(map(timeout, [0, 1, 3]))).replace(
            "\n", " [repeated 2x across cluster]\n"
        )
        self.assert_blames(self.analyze(folded), ("hang", []))

    def test_a_rank_within_a_group_is_no_global_rank(self):
        text = "".join(timeout(rank, rank - 4, "3", "ALLTOALL_BASE") for rank in (4, 5, 7))
        self.assert_blames(self.analyze(text + "".join(map(timeout, range(4)))), ("hang", [6]))

    def test_another_operation_is_the_codes_fault(self):
        finding = self.finding("".join(timeout(r, operation="BROADCAST" if r == 2 else "ALLREDUCE") for r in range(4)))
        self.assertEqual((finding["ranks"], finding["fault"]), ([2], "code"))

    def test_dumps_of_py_spy(self):
        for rank in range(4):
            frame = "read (data.py:7)" if rank == 1 else "barrier (torch/distributed/distributed_c10d.py:9)"
            head = f'Process 7{rank}: python fit.py\nPython v3.12.1 (/bin/python)\n\nThread 7 (idle): "MainThread"\n'
            self.write(f"dumps/rank{rank}.txt", f"{head}    {frame}\n    main (fit.py:3)\n")
        report = report_of("analyze", self.folder / "dumps")
        self.assert_blames(report, ("hang", [1]))
        self.assertIn("rank1.txt:5: in read (data.py:7)", report["findings"][0]["evidence"][0])
        where = report["findings"][0]["where"]
        self.assertEqual([where[key] for key in ("phase", "function", "file", "line")], ["input", "read", "data.py", 7])


class Forms(LogTest):
    def test_behind_every_launchers_prefix(self):
        for prefix in (
            " 1: ", "[default1]:", "[1,5]<stderr>:", "[5]<stderr>:", "node2: ", "[pod/worker-1/main] ",
            "\x1b[36m(Actor pid=7, ip=192.0.2.1)\x1b[0m ", "2026-01-05T10:00:00.123Z stderr F ", "1: [default1]:",
        ):  # fmt: skip
            with self.subTest(prefix):
                finding = self.finding(prefixed(prefix, traceback("KeyError: 7", 5) + traceback(PEER_CLOSED, 4)))
                self.assertEqual(finding["ranks"], [5])
                self.assertIn("KeyError: 7, in update (fit.py:41)", finding["summary"])

    def test_however_it_was_saved_or_cut(self):
        def answer(content):
            finding = self.finding(content)
            return finding["summary"], finding["evidence"][0]

        for content in (
            DIES.replace("\n", "\r\n"),
            DIES.replace("\n", "\r\r\n"),
            DIES.replace("\n", "\r"),
            DIES.encode("utf-8-sig"),
            DIES.encode("utf-16"),
            gzip.compress(DIES.encode()),
            DIES.replace("iteration", "\r 1%|\riteration", 1),
            DIES[20:],
        ):
            self.assertEqual(answer(content), answer(DIES))
        for end in range(DIES.index("GPU 5"), len(DIES), 37):
            self.assert_blames(self.analyze(DIES[:end]), ("failure", [5]))

    def test_a_folder_is_one_job_whatever_else_it_holds(self):
        for rank in range(4):
            self.write(f"run/logs/rank{rank}.log.gz", gzip.compress(traceback(PEER_CLOSED).encode()))
        self.write("run/logs/rank2.log.gz", gzip.compress(traceback("KeyError: 7").encode()))
        others = {"empty.log": "", "notes.txt": "hello\n", "fit.py": f"# {NO_MEMORY}\n", "core": b"\0\1\2"}
        for name, content in others.items():
            self.write(f"run/{name}", content)
        report = report_of("analyze", self.folder / "run")
        self.assert_blames(report, ("failure", [2]))
        self.assertRegex(report["notes"][0], "run/core.*run/empty.log.*run/notes.txt")

    def test_runs_in_one_folder_stay_apart_under_any_length_of_path(self):
        folder = "/".join(["experiments" * 4] * 4)
        self.write(f"{folder}/slurm-1.out", traceback(NO_MEMORY, 1))
        self.write(f"{folder}/slurm-2.out", traceback("KeyError: 7", 2))
        self.assert_blames(report_of("analyze", self.folder / folder), ("failure", [1]), ("failure", [2]))

    def test_a_recording_gives_the_same_answer(self):
        recording = self.folder / "job.rkt"
        findings = self.analyze(DIES, "--record", recording)["findings"]
        self.assertEqual(report_of("analyze", recording)["findings"], findings)
        self.assertIn("job.log:18: ", run([RANKTOP, "analyze", recording]).stdout)


class StepTimes(LogTest):
    def test_each_trainers_step_of_five_percent_and_its_creep(self):
        chance = random.Random(1)
        for name, form in STEP_LINES.items():
            with self.subTest(name):
                steady = [chance.gauss(10, 0.05) for _ in range(400)]
                self.assert_healthy(self.analyze(steps(steady, form)))
                stepped = self.finding(steps([t * (1.055 if n > 200 else 1) for n, t in enumerate(steady)], form))
                self.assertEqual(stepped["kind"], "slowdown")
                self.assertAlmostEqual(stepped["ratio"], 1.055, delta=0.015)
                creep = self.finding(steps([t * (1 + n / 800) for n, t in enumerate(steady)], form))
                self.assertIn("have grown", creep["summary"])

    def test_any_other_form_by_its_pattern(self):
        text = steps([1] * 20 + [1.5] * 20, "done {n}, in {ms:.0f} ms\n")
        self.assert_refused(["analyze", self.write("job.log", text)], "--step-pattern")
        self.assert_blames(self.analyze(text, "--step-pattern", "done {step}, in {ms}"), ("slowdown", []))
        self.assert_blames(self.analyze(text, "--step-pattern", "{step}, in {ms}"), ("slowdown", []))
        for wrong in "done {stop}", "done {step} {ms", "in {ms}":
            self.assert_refused(["analyze", self.folder / "job.log", "--step-pattern", wrong], "own text with {step}")


class Traces(Test):
    def analyze(self, late, ranks=range(8), cycles=(range(5),)):
        for rank in ranks:
            for numbers in cycles:
                text = trace(rank, late, range(rank // 4 * 4, rank // 4 * 4 + 4), numbers).encode()
                self.write(f"traces/{numbers[0]}/{rank}.json", gzip.compress(text) if rank % 2 else text)
        return report_of("analyze", self.folder / "traces")

    def test_the_late_rank_and_its_kernel_over_all_cycles(self):
        report = self.analyze(6, cycles=(range(5), range(20, 25)))
        self.assertEqual((blamed(report), report["unseen"]), ([("comp-slow", [6])], []))
        self.assertIn("80 ms in sm90_gemm (its peers 50 ms)", str(report["findings"][0]["evidence"]))
        self.assertEqual([(c["basis"], c["size"]) for c in report["channels"]], [("derived", 4)] * 2)

    def test_even_ranks_are_healthy_and_a_missing_or_cut_trace_is_said(self):
        self.assertIn("no trace of rank 7", str(self.analyze(None, range(7))["unseen"]))
        self.assert_healthy(self.analyze(None))
        self.write("traces/0/2.json", trace(2, None, range(4))[:-200])
        self.assertIn("2.json: this trace is cut off", str(report_of("analyze", self.folder / "traces")["unseen"]))
