"""`ranktop run` itself, and the Python module."""

import os
import signal
import sys

from tests.support.jobs import JobTest
from tests.support.product import RANKTOP, run, wait_for

PUBLISHER = """
import array, sys, time, ranktop
rank, totals = int(sys.argv[1]), array.array("q", [0] * 4)
with ranktop.channel("rows", rank, 4) as rows, ranktop.channel("waits", rank, 4) as waits:
    for step in range(10**6):
        time.sleep(0.05)
        for peer in range(-1, 5):
            waits.wait(peer, 0.02 if peer == 3 else 0.001)
        totals = array.array("q", [(total if step % 7 else 0) + 500 for total in totals])
        rows.publish(totals, "cycles")
"""


class Becoming(JobTest):
    def run_job(self, *command, options=(), **environment):
        return run([RANKTOP, "run", *options, "--", *command], env={**os.environ, **environment})

    def test_it_becomes_the_command(self):
        done = self.run_job("sh", "-c", 'echo "$1"; echo err >&2; exit 42', "-", "--format")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (42, "--format\n", "err\n"))
        self.assertEqual(self.run_job("sh", "-c", "kill -PIPE $$").returncode, -signal.SIGPIPE)
        self.assertEqual(self.run_job("no-such-program").returncode, 127)
        self.assertEqual(run([RANKTOP, "run", "ls", "-d", "/"]).stdout, "/\n")
        state = ["sh", "-c", "grep ^Sig[IB] /proc/self/status; ls /proc/self/fd; ulimit -n"]
        self.assertEqual(self.run_job(*state).stdout, run(state).stdout)
        self.assert_refused(["run"], "give a command")

    def test_it_keeps_the_users_preload_and_sitecustomize_even_when_nested(self):
        own = self.write("own/sitecustomize.py", "MARK = 'mine'").parent
        script = "import os, ranktop, sitecustomize as s; print(s.MARK, os.environ['LD_PRELOAD'])"
        done = self.run_job(RANKTOP, "run", "--no-mpi", sys.executable, "-c", script, PYTHONPATH=str(own))
        self.assertRegex(done.stdout, r"^mine /\S+/libranktop-mpi.so\n", done.stderr)
        done = self.run_job("printenv", "LD_PRELOAD", LD_PRELOAD="libm.so.6", ASAN_OPTIONS="verify_asan_link_order=0")
        self.assertRegex(done.stdout, r"^/[^:]+:libm.so.6\n")
        self.assertEqual(self.run_job("printenv", "LD_PRELOAD", options=["--no-mpi"]).stdout, "")

    def test_each_way_to_turn_it_off(self):
        self.assertEqual(
            self.run_job("printenv", "PYTHONPATH", options=["--no-python"], PYTHONPATH="/x").stdout, "/x\n"
        )
        plain = run(["env"], env={**os.environ, "RANKTOP_DISABLE": "1"}).stdout
        self.assertEqual(self.run_job("env", options=["--nccl"], RANKTOP_DISABLE="1").stdout, plain)
        script = """if 1:
            import os, sys
            print("ranktop" in str(sys.meta_path), end=" ")
            import ranktop
            channel = ranktop.channel("x", 0, 2)
            channel.wait(1, 1)
            print(os.path.exists(os.environ["RANKTOP_DIR"]))"""
        for value, expected in ("1", "False False\n"), ("0", "True True\n"):
            done = self.run_job("env", f"RANKTOP_DISABLE={value}", sys.executable, "-c", script)
            self.assertEqual((done.stdout, done.stderr), (expected, ""))

    def test_a_folder_that_it_cannot_use_costs_one_warning(self):
        for folder in "/proc/none", self.folder / "two words":
            done = self.run_job("echo", "hello", options=["--lib-dir", folder])
            self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (0, "hello\n", 1))

    def test_many_ranks_unpack_at_once_and_damage_is_repaired(self):
        folder = self.folder / "lib"
        self.write("lib/libranktop-mpi.so", "cut short")
        jobs = [self.launch([sys.executable, "-c", "import ranktop"], "--lib-dir", folder) for _ in range(8)]
        self.assertEqual(([job.wait() for job in jobs], self.output.read_text()), ([0] * 8, ""))

    def test_printed_settings_work_in_a_shell(self):
        settings = run(
            [RANKTOP, "run", "--print-env", "--nccl"], check=True, env={**os.environ, "PYTHONPATH": "/it's $x"}
        )
        done = run(["sh", "-c", f'{settings.stdout} {sys.executable} -c "import ranktop" && printenv PYTHONPATH'])
        self.assertRegex(done.stdout, r"/python:/it's \$x\n$")
        self.assertIn("NCCL_PROFILER_PLUGIN", settings.stdout)
        self.assertNotIn("RANKTOP_JOB", settings.stdout)

    def test_a_launcher_that_is_wrapped_on_each_node_makes_one_job(self):
        script = "import ranktop, time, sys; c = ranktop.channel('x', int(sys.argv[1]), 2); time.sleep(99)"
        for rank in range(2):
            launcher = ["env", "MASTER_ADDR=node1", "MASTER_PORT=29500", "WORLD_SIZE=2", "LOCAL_WORLD_SIZE=1"]
            self.launch([*launcher, sys.executable, "-c", script, rank])
        self.wait_for_counters(2)
        self.assertEqual([rank["job"] for rank in self.snapshot("--duration", "0.4")["ranks"]], ["node1:29500"] * 2)


class Module(JobTest):
    def test_waits_and_rows_that_are_zeroed_now_and_then(self):
        ranks = [self.launch([sys.executable, "-c", PUBLISHER, rank], RANKTOP_JOB="api") for rank in range(4)]
        self.wait_until_running(4)
        report = self.snapshot()
        self.assert_blames(report, ("comp-slow", [3]))
        channels = {channel["name"]: channel for channel in report["channels"]}
        self.assertEqual((channels["rows"]["unit"], channels["waits"]["unit"]), ("cycles", "ns"))
        self.assertAlmostEqual(channels["rows"]["matrix"][0][1], 500 * 20, delta=500 * 5)
        for rank in ranks:
            rank.send_signal(signal.SIGINT)
        wait_for(lambda: not list(self.counters.iterdir()), "the files to go")
        self.assertEqual(self.snapshot("--duration", "0.4")["status"], "ok")

    def test_microseconds_that_wrap_at_32_bits_are_no_zeroing(self):
        script = """if 1:
            import ranktop
            print(ranktop._growth([4294967000, 3000000000], [200, 3000000400], may_wrap=True))
            print(ranktop._growth([4294967000, 3000000000], [200, 400], may_wrap=True))"""
        self.assertEqual(run([RANKTOP, "run", sys.executable, "-c", script]).stdout, "[496, 400]\n[200, 400]\n")

    def test_misuse_costs_one_warning(self):
        script = """if 1:
            import ranktop
            for channel in ranktop.channel("x", 0, 2), ranktop.channel("x", 5, 2):
                channel.publish([1, 2, 3]), channel.publish([1, 2], "days"), channel.wait("x", None)
                channel.wait(1, float("nan")), channel.close(), channel.close(), channel.wait(1, 1)"""
        done = run([RANKTOP, "run", sys.executable, "-c", script])
        self.assertEqual((done.returncode, done.stderr.count("\n")), (0, 1), done.stderr)
