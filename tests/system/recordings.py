"""Recordings, the history in memory, and the user's defaults."""

import os
import re
import signal
import subprocess

from tests.support.product import FIXTURES, RANKTOP, Test, record_synthetic, report_of, run, start, wait_for
from tests.support.terminal import Terminal

BRIEF = ["--duration=0.4"]


class Recordings(Test):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "run.rkt"

    def test_a_recording_gives_the_live_runs_report(self):
        live = report_of("demo", "--duration=7", "--record", self.path)
        stored = report_of("analyze", self.path)
        self.assert_blames(live, ("comp-slow", [4]))
        for key in "status", "findings", "events", "unseen", "ranks", "hosts":
            self.assertEqual(stored[key], live[key], key)
        self.assertAlmostEqual(stored["channels"][0]["matrix"][0][4] / live["channels"][0]["matrix"][0][4], 1, 6)
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)

    def test_the_first_version_opens_whole(self):
        report = report_of("analyze", FIXTURES / "version-1.rkt")
        self.assert_blames(report, ("comp-slow", [3]), ("comm-slow", [5], [1]))
        self.assertEqual([event["ranks"] for event in report["events"] if event["kind"] == "comp-slow"], [[5]])
        self.assertEqual(report["hosts"][0]["devices"][3]["metrics"]["clock_mhz"], 800)

    def test_it_never_overwrites_unasked(self):
        self.path.write_text("precious")
        for options in [], ["--keep=1M"]:
            self.assert_refused(["--record", self.path, *options], "--overwrite")
        self.assertEqual(self.path.read_text(), "precious")
        report_of(*BRIEF, "--record", self.path, "--overwrite")
        self.assertEqual(report_of("analyze", self.path)["hosts"][0]["state"], "up")

    def test_one_that_is_cut_off_anywhere_opens_up_to_its_last_whole_moment(self):
        whole, times = record_synthetic(self.path, 8, 20, 1, "r").read_bytes(), []
        for length in range(len(whole) // 4, len(whole), len(whole) // 11):
            for tail in b"", bytes(9000):
                self.path.write_bytes(whole[:length] + tail)
                report = report_of("analyze", self.path)
                self.assertIn("cut off", report["notes"][0])
            times.append(report["time"])
        self.assertEqual(times, sorted(set(times)))
        for content, words in (whole[:30], "cut off before"), (b"\3" + whole[1:], "newer ranktop"):
            self.assert_refused(["analyze", self.write("bad", content)], words)

    def test_a_crash_and_a_full_disk_leave_a_recording_that_opens(self):
        console = start(
            self, [RANKTOP, "--duration=1h", "--interval=0.1", "--record", self.path], stdout=subprocess.DEVNULL
        )
        wait_for(lambda: self.path.exists() and self.path.stat().st_size > 3000, "some moments")
        console.send_signal(signal.SIGKILL)
        self.assertEqual(report_of("analyze", self.path)["hosts"][0]["state"], "up")
        script = f'mount -t tmpfs -o size=4k none "$0" && {RANKTOP} --duration=3 --interval=0.1 '
        script += f' --record "$0/r"; echo $?; cp "$0/r" {self.path}'
        (self.folder / "small").mkdir()
        done = self.run_with_own_mounts(script, self.folder / "small")
        self.assertRegex(done.stderr, "recording has stopped.*No space")
        self.assertTrue(done.stdout.endswith("\n2\n"), done.stdout)
        self.assertEqual(report_of("analyze", self.path)["notes"], [])

    def test_keep_rotates_and_the_pieces_open_together(self):
        arguments = ["demo", "--slow-rank=none", "--interval=0.1", "--record", self.path, "--keep=64K"]
        report_of(*arguments, "--duration=5")
        last = report_of(*arguments, "--duration=1")
        pieces = sorted(self.folder.glob("run.rkt*"))
        self.assertEqual(len(pieces), 4)
        self.assertLessEqual(sum(piece.stat().st_size for piece in pieces), 64 * 1024)
        self.assertEqual(report_of("analyze", *pieces)["ranks"], last["ranks"])

    def test_live_the_user_steps_back_to_a_fault_that_has_passed(self):
        terminal = Terminal(self, [RANKTOP, "demo", "--interval=0.3"])
        terminal.shows("SLOW RANK .* rank 4")
        terminal.press("x")
        terminal.shows("HEALTHY .* live")
        terminal.press("Space")
        time = terminal.shows(r"(\d\d:\d\d:\d\d) UTC paused")[1]
        terminal.press("[")
        earlier = terminal.shows(r"(?s)1 SLOW RANK +(\S+) UTC paused.*SLOW RANK .* rank 4")[1]
        self.assertNotEqual(earlier, time)
        terminal.press("Space")
        terminal.shows("HEALTHY .* live")
        terminal.quit()


class Defaults(Test):
    def configure(self, text):
        return self.write("config/ranktop/config", text)

    def test_a_named_cluster_and_defaults_that_the_command_line_overrides(self):
        self.configure((FIXTURES / "version-1.config").read_text())
        done = run([RANKTOP, "snapshot", "@lab"], check=True)
        self.assertEqual(re.findall(r'"name":"(\w+)","state":"up"', done.stdout), ["a1"])
        self.assertRegex(run([RANKTOP, "snapshot", "--format=text"]).stdout, f"(?s)^NO JOB.*{os.uname().nodename[:20]}")

    def test_mistakes_name_their_line_and_never_stop_a_job(self):
        cases = {
            "\ninterval = soon": "config:2: interval cannot be 'soon'",
            "colour = red": "config:1: there is no option colour",
            "[x": "config:1: a cluster's name",
            "ranktop-config 2": "newer ranktop",
        }
        for text, words in cases.items():
            self.configure(text)
            self.assert_refused(["snapshot"], words)
            self.assertEqual(run([RANKTOP, "run", "--no-mpi", "echo", "on"]).stdout, "on\n")
        self.configure("[prod]\nhosts = a\n")
        self.assert_refused(["@test"], "no cluster [test], only prod")
