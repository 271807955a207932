"""The demo and the screen, in a real terminal."""

import os
import subprocess

from tests.support.product import FIXTURES, RANKTOP, Test, report_of, run, start, wait_for
from tests.support.terminal import Terminal


class Demo(Test):
    def setUp(self):
        super().setUp()
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.scratch)}

    def test_it_names_the_rank_within_five_seconds_and_leaves_nothing(self):
        report = report_of("demo", "--ranks", "6", "--slow-rank", "1", "--duration", "8", env=self.environment)
        self.assert_blames(report, ("comp-slow", [1]))
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertFalse([rank for rank in report["ranks"] if os.path.exists(f"/proc/{rank['pid']}")])

    def test_with_no_slow_rank_it_is_healthy(self):
        done = run([RANKTOP, "demo", "--slow-rank", "none", "--duration", "5"])
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, "^HEALTHY")
        self.assertNotIn("\x1b", done.stdout)

    def test_its_job_cleans_up_after_a_killed_console(self):
        console = start(self, [RANKTOP, "demo"], env=self.environment, stdout=subprocess.DEVNULL)
        wait_for(lambda: len(list(self.scratch.glob("*/*"))) == 8, "the job")
        console.kill()
        wait_for(lambda: not list(self.scratch.iterdir()), "the job's files to go")

    def test_keys_move_and_clear_the_fault(self):
        terminal = Terminal(self, [RANKTOP, "demo", "--interval", "0.5"])
        terminal.shows("SLOW RANK .* rank 4")
        terminal.shows("4▼")
        terminal.press("f")
        terminal.shows("SLOW RANK .* rank 5")
        terminal.shows("ended .* rank 4")
        terminal.press("x")
        terminal.shows("HEALTHY +no rank or link is slow")
        terminal.shows("ended .* rank 5")
        terminal.quit()


class Screen(Test):
    def open(self, *options, environment=()):
        command = ["env", *environment, RANKTOP, "demo", "--slow-rank", "none", "--interval", "0.3", *options]
        terminal = Terminal(self, command)
        terminal.shows("from .* to ")
        return terminal

    def test_the_cursor_help_and_scale(self):
        terminal = self.open()
        terminal.press("1", *["Up", "h"] * 8, "Down", "j", "Right")
        terminal.shows("rank 2 waited for rank 1")
        terminal.press("a")
        terminal.shows("absolute scale")
        terminal.press("?")
        terminal.shows("A hot column is")
        terminal.press("Escape")
        terminal.shows("rank 2 waited for rank 1")
        terminal.quit()

    def test_the_verdict_stays_in_view_at_any_size(self):
        terminal = self.open("--ranks", "24")
        for width, height in (80, 24), (20, 5), (40, 10), (200, 60):
            terminal.resize(width, height)
            terminal.shows("too small" if width < 40 else rf"(?s)HEALTHY[^\n]*\n([^\n]*\n){{{height - 2}}} \? help")
        terminal.quit()

    def test_a_plain_terminal_gets_ascii(self):
        terminal = self.open(environment=["LC_ALL=C", "TERM=vt100"])
        self.assertTrue(terminal.text().isascii())

    def test_colours_come_from_the_theme(self):
        terminal = self.open("--theme", FIXTURES / "version-1.theme", environment=["TERM=tmux-256color"])
        self.assertRegex(terminal.text(colours=True), r"38;5;123m[^\n]*ranktop")

    def test_a_bad_theme_is_refused_before_the_screen_opens(self):
        theme = self.write("bad.theme", "ranktop-theme 1\ntitle = mauve\n")
        terminal = Terminal(self, [RANKTOP, "--theme", theme], width=200)
        terminal.shows(r"bad.theme:2: a style is .*\nexit status 2")

    def test_with_no_job_it_shows_this_host_and_says_how_to_get_more(self):
        terminal = Terminal(self, [RANKTOP])
        terminal.shows("No training job was found")
        terminal.shows(rf"{os.uname().nodename[:10]}.* up")
        terminal.press("C-c")
        terminal.shows("exit status 0")
