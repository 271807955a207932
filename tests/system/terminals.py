"""The terminal itself: a bare pseudo-terminal that is resized, stalled and taken away."""

import contextlib
import os
import select
import signal
import subprocess
import termios

from tests.support.product import FIXTURES, RANKTOP, Test, report_of, start, wait_for
from tests.support.terminal import Terminal

LEAVES = b"\x1b[?1049l"


class Bare(Test):
    def open(self, *arguments, prefix=(), term="xterm-256color"):
        self.master, self.slave = os.openpty()  # its size is 0 by 0
        self.addCleanup(os.close, self.slave)
        self.addCleanup(self.hang_up)
        self.usual, self.seen = termios.tcgetattr(self.slave), b""
        command = [*prefix, "setsid", "-c", "env", f"TERM={term}", RANKTOP, *arguments]
        process = start(self, command, stdin=self.slave, stdout=self.slave, stderr=subprocess.DEVNULL, cwd=self.folder)
        self.reads(b"quit")
        return process

    def hang_up(self):
        with contextlib.suppress(OSError):
            os.close(self.master)
        self.master = -1

    def reads(self, text):
        def has_come():
            while select.select([self.master], [], [], 0)[0]:
                self.seen += os.read(self.master, 65536)
            return text in self.seen

        wait_for(has_come, lambda: f"{text} in {self.seen[-500:]}")

    def test_no_size_is_taken_as_80_by_24(self):
        self.open("replay", FIXTURES / "version-1.rkt")
        self.assertRegex(self.seen, rb"\x1b\[24[;d]")
        self.assertNotRegex(self.seen, rb"\x1b\[2[5-9][;d]|too small")

    def test_old_mouse_reports_work_and_never_stall_the_screen(self):
        for term in "xterm-256color", "screen-256color":
            self.open("--interval=0.2", term=term)
            os.write(self.master, b'\x1b[M ;"\x1b[M#;"')
            self.reads(b"[2 Ranks]")
            for report in b'\x1b[M"AA', b"\x1b[M#AA", b"\x1b[M ", b"\x1b[<0;1":
                os.write(self.master, report)
                for _ in range(2):  # the clock goes on
                    self.seen = b""
                    self.reads(b"\x1b")
            self.hang_up()

    def test_it_is_restored_however_the_program_ends(self):
        for ending in b"q", b"\x03", signal.SIGTERM, signal.SIGSEGV, signal.SIGABRT, signal.SIGQUIT:
            with self.subTest(ending):
                process = self.open("replay", FIXTURES / "version-1.rkt", prefix=["prlimit", "--core=0"])
                self.assertNotEqual(termios.tcgetattr(self.slave), self.usual)
                os.write(self.master, ending) if isinstance(ending, bytes) else process.send_signal(ending)
                process.wait(10)
                self.reads(LEAVES)
                self.assertEqual(termios.tcgetattr(self.slave), self.usual)
                self.hang_up()

    def test_it_exits_when_the_terminal_goes_even_under_nohup(self):
        for arguments in [], ["replay", FIXTURES / "version-1.rkt"]:
            process = self.open(*arguments, prefix=["sh", "-c", 'trap "" HUP; exec "$@"', "-"])
            self.hang_up()
            self.assertEqual(process.wait(10), 0)

    def test_a_stalled_terminal_loses_frames_but_no_samples_and_no_quit(self):
        recording = self.folder / "run.rkt"
        process = self.open("demo", "--interval=0.2", "--record", recording)
        termios.tcflow(self.slave, termios.TCOOFF)
        os.write(self.master, b"123456" * 20)
        wait_for(lambda: report_of("analyze", recording)["findings"], "a finding behind the stalled screen")
        os.write(self.master, b"q")
        self.assertEqual(process.wait(10), 0)

    def test_control_z_gives_the_shell_its_terminal_and_fg_takes_it_back(self):
        terminal = Terminal(self, ["env", "PS1=$ ", "bash", "--norc", "-i"])
        terminal.press(f"{RANKTOP} replay {FIXTURES}/version-1.rkt", "Enter")
        terminal.shows("1 Heatmap")
        terminal.press("C-z")
        terminal.shows("Stopped")
        terminal.press("stty -a | grep -c ' icanon.* echo '", "Enter")
        terminal.shows("\n1\n")
        terminal.press("fg", "Enter")
        terminal.shows("1 Heatmap")
        terminal.press("Down", "2")
        terminal.shows(r"\[2 Ranks\]")
