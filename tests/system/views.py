"""Every view, on a recording, in tmux. UPDATE_SCREENS=1 writes the expected screens anew."""

import os
import random
import re

from tests.support.product import FIXTURES, RANKTOP, Test, record_scene, record_synthetic, wait_for
from tests.support.samples import log_of, table, waits
from tests.support.terminal import Terminal

RECORDING = FIXTURES / "version-1.rkt"
COLOURED = ["TERM=tmux-256color"]


class Replay(Test):
    def open(self, *arguments, size=(100, 30), environment=COLOURED):
        terminal = Terminal(self, ["env", *environment, RANKTOP, "replay", *(arguments or [RECORDING])], *size)
        terminal.shows("q quit")
        return terminal

    def test_each_view_at_three_sizes(self):
        for width, height in (80, 24), (140, 40), (300, 100):
            terminal, path = self.open(size=(width, height)), FIXTURES / f"screens-{width}x{height}.txt"
            expected, seen = [] if os.environ.get("UPDATE_SCREENS") else path.read_text().split("\f\n"), []
            for number, key in enumerate([*"01234567", "Enter", "?"]):
                terminal.press(key)
                if expected:
                    terminal.shows(f"^{re.escape(expected[number])}$", timeout=10)
                else:
                    wait_for(lambda t=terminal, before=seen[-1:]: [t.text()] != before, "the next view")
                seen.append(terminal.text())
            if not expected:
                path.write_text("\f\n".join(seen))
            terminal.quit()

    def test_the_selection_follows_across_views_and_the_filter_narrows(self):
        terminal = self.open()
        terminal.press("2", "/", "6", "Enter", "Escape")
        terminal.shows(r"(?s)\n> +6 +node2 +npu 2.*\n +7 +node2")
        for key, pattern in (
            ("4", "> node2 +npu 2"),
            ("5", ">node2 +6"),
            ("1", r"for rank 6\b"),
            ("Enter", "rank 6  job"),
        ):
            terminal.press(key)
            terminal.shows(pattern)
        terminal.press("2", "/", *"node1", "Enter")
        wait_for(lambda: re.findall(r"(node\d) +npu", terminal.text()) == ["node1"] * 4, terminal.text)

    def test_sorting_and_the_mouse(self):
        def click(column, row):
            terminal.do("send-keys", "-l", f"\x1b[<0;{column + 1};{row + 1}M\x1b[<0;{column + 1};{row + 1}m")

        terminal = self.open()
        click(26, 1)
        terminal.shows(r"\[2 Ranks\]")
        click(6, 2)
        terminal.shows(r"\*rank.*\n. +0 .*\n. +1 ")
        terminal.press("r")
        terminal.shows(r"-rank.*\n. +7 ")
        click(12, 4)
        terminal.shows(r"\n> +6 ")
        click(12, 4)
        terminal.shows("rank 6  job")
        click(21, 28)
        terminal.shows("10:41:41 UTC")

    def test_seek_step_jump_and_play(self):
        terminal = self.open()
        terminal.press("1")
        steps = [
            ("{", "INCOMPLETE +10:41:41"),
            (".", "10:41:42 UTC"),
            ("]", "1 FAULT"),
            ("]", r"(?s)1 SLOW RANK.*rank 5 \(node2\)"),
            ("n", r"for rank 5\b"),
            ("n", "1 SLOW RANK, 1 SLOW LINK"),
            ("<", "10:41:41 UTC"),
        ]
        for key, pattern in steps:
            terminal.press(key)
            terminal.shows(pattern)
        terminal.press("F", "F", "F", "Space")
        terminal.shows("playing 8x")
        terminal.shows(r"(?s)10:42:16 UTC.*paused")

    def test_one_bad_link_among_4096_ranks_shows_at_once_and_one_key_reaches_it(self):
        terminal = self.open(record_synthetic(self.folder / "large.rkt", 4096, 5, 1, "L"), size=(80, 24))
        terminal.shows(r"(?s)1 SLOW LINK.*[▀▄█] ?◆.*worst of \d+ x .*from rank 2925 \(node366\) to rank 585")
        terminal.press("1", "n")
        wait_for(lambda: not re.search(r"worst of \d+ x", terminal.text()), terminal.text)
        terminal.shows(r"(?s)rank 585 waited for rank 2925.* 585 [^\n]*◆")

    def test_it_opens_what_analyze_reads(self):
        terminal = self.open(self.write("diagnose.log", log_of(None, 3, 3, None, None, None)))
        terminal.shows("SLOW RANK .* rank 3")
        terminal.press("}", "6")
        terminal.shows("(?s)HEALTHY.*ended .* rank 3")
        self.open(self.write("matrix.csv", table(waits(slow=5)))).shows("SLOW RANK .* rank 5")
        self.assert_refused(["replay", RECORDING], "needs a terminal")

    def test_random_keys_clicks_and_resizes(self):
        chance, keys = (
            random.Random(8),
            [*"01234567nNwcC+-asr,.<>[]{}FS?/hjklgG 9x", "Enter", "Escape", "Tab", "PPage", "NPage"],
        )
        sampled = record_scene(self.folder / "sampled.rkt", 8, 12, "loader")
        for files in [RECORDING], [record_synthetic(self.folder / "wide.rkt", 72, 12, 2, "rl")], [sampled]:
            terminal = self.open(*files)
            for _ in range(25):
                terminal.press(*chance.choices(keys, k=40))
                terminal.do("send-keys", "-l", f"\x1b[<0;{chance.randint(1, 90)};{chance.randint(1, 30)}M")
                terminal.resize(
                    chance.choice([1, 39, 40, 41, 76, 80, 130, 300]), chance.choice([1, 9, 10, 11, 12, 24, 100])
                )
            terminal.resize(80, 24)
            terminal.press("Enter")
            terminal.quit()

    def test_each_depth_of_colour(self):
        cases = [
            ([*COLOURED, "COLORTERM=truecolor"], "38;2;255;90;31m", None),
            ([*COLOURED, "COLORTERM="], "38;5;202m", "38;2;"),
            (["TERM=xterm"], r"\[31m", "38;"),
            ([*COLOURED, "NO_COLOR=1"], "░", r"\[3[0-8]"),
            (["TERM=vt100", "LC_ALL=C"], "##", r"[^\0-\x7f]|\[3[0-8]"),
        ]
        for environment, present, absent in cases:
            text = self.open(environment=environment).text(colours=True)
            self.assertRegex(text, present)
            self.assertFalse(absent and re.search(absent, text), environment)

    def test_the_users_theme_and_defaults(self):
        self.write("config/ranktop/themes/mine.theme", "ranktop-theme 1\ntitle = 123 # a comment\n")
        self.write("config/ranktop/config", (FIXTURES / "version-1.config").read_text())
        self.assertRegex(self.open(environment=[*COLOURED, "COLORTERM="]).text(colours=True), r"38;5;123m[^\n]*ranktop")
