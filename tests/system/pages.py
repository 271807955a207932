"""The Overview, the Code view, the pages below them and the bundle key, on recordings in tmux."""

import json
import os

from tests.support.product import FIXTURES, RANKTOP, Test, record_scene, record_synthetic, report_of
from tests.support.terminal import Terminal

RECORDING = FIXTURES / "version-1.rkt"


class Pages(Test):
    def open(self, recording, size=(140, 40), environment=()):
        command = ["env", "-C", self.folder, "TERM=tmux-256color", *environment, RANKTOP, "replay", recording]
        terminal = Terminal(self, command, *size)
        terminal.shows("q quit")
        return terminal

    def walk(self, terminal, *steps):
        for keys, pattern in steps:
            terminal.press(*keys.split())
            terminal.shows(pattern, timeout=10)

    def test_the_overview_has_the_speed_the_heatmap_the_hosts_the_cost_and_a_command(self):
        recording = record_synthetic(self.folder / "run.rkt", 16, 40, 1, "r")
        for size in (80, 24), (140, 40), (300, 100):
            terminal = self.open(recording, size)
            for pattern in (
                r"100 ms/step .*1 SLOW RANK",
                "step time",
                "who waits for whom",
                r"node2 [▁-▇]",
                r"rank 5 \(node2\) holds up each step by 2\d ms",
                r"costs 2\d% of the job",
                r"next \w",
                r"\$ ssh node2 ",
            ):
                terminal.shows(pattern, timeout=10)

    def test_a_marked_block_is_labelled_with_the_rank_that_is_named(self):
        terminal = self.open(record_synthetic(self.folder / "run.rkt", 64, 20, 1, "r"), (80, 24))
        terminal.shows(r"(?s) 17▼.* 17▶.*worst of")

    def test_enter_leads_down_to_a_rank_or_a_port_and_escape_back(self):
        self.walk(
            self.open(RECORDING),
            ("Enter", r"link › \[npu 1's port\]"),
            ("Enter", r"(?s)npu 1's port › \[node2\].*network_errors"),
            ("Enter", r"node2 › \[rank 4\]"),
            ("l l Enter", r"(?s)rank 6 › .*waiting for rank 6 .*its peers.*npu 2  910B3"),
            ("Escape", r"node2 › .*\[rank 6\]"),
        )
        self.walk(self.open(RECORDING), ("Right Enter", r"\[1 Heatmap\]"), ("Escape", r"\[0 Overview\]"))

    def test_the_code_view_sets_a_rank_against_its_peers(self):
        self.walk(
            self.open(record_scene(self.folder / "run.rkt", 16, 90, "loader")),
            ("7", r"(?s)rank 5 against its peers.*next_batch \(data.py:30\) 3\d%, peers 5%.*all ranks"),
            ("x", r"(?s)rank 5's threads and workers.*decode_image \(data.py:88\)"),
            ("+", r"(?s)Module._call_impl \(module.py:1747\).*Net.forward"),
            ("- j", r"(?s)\A(?!.*_call_impl).*rank 6 against its peers"),
            ("/ 1 2 Enter", "rank 12 against its peers"),
            ("2", r"(?s)where.*\n> +12 +h3 .*Net.forward \(net.py:12\)"),
            ("Enter", r"(?s)rank 12 › \[code\].*stack of rank 12"),
            ("Enter", r"(?s)\[7 Code\].*rank 12 against"),
        )

    def test_in_a_hang_the_ranks_are_grouped_by_stack_and_the_odd_one_comes_first(self):
        groups = r"(?s)where the ranks stand.*rank 5 .*take_lock \(store.py:19\).*ranks 0-4, 6-15 .*all_reduce"
        self.walk(
            self.open(record_scene(self.folder / "run.rkt", 16, 120, "hang")),
            ("0", groups + ".*HANG"),
            ("7", r"(?s)\[7 Code\]" + groups.replace("(?s)", ".*")),
            ("2", r"(?s) 5 +h1 [^\n]*take_lock \(store.py:19\).* 0 +h0 [^\n]*main \(train.py:40\)"),
        )

    def test_a_bad_port_is_marked_listed_and_leads_to_its_path(self):
        self.walk(
            self.open(record_scene(self.folder / "run.rkt", 4, 40, "port")),
            ("0", r"(?s)h2/mlx5_1 +9▶.*SLOW LINK .*h2/mlx5_1"),
            ("3", r"\n>◆ .*h2 mlx5_1 .* 2.0 ms"),
            ("Enter", r"(?s)link › .*h\d/mlx5_\d to h\d/mlx5_\d"),
        )

    def test_without_stacks_the_code_view_says_why(self):
        self.walk(self.open(RECORDING), ("7", "No stacks have been sampled"))

    def test_the_timeline_has_the_speed_the_state_and_each_finding_where_it_was(self):
        terminal = self.open(record_synthetic(self.folder / "run.rkt", 16, 120, 1, "re"))
        self.walk(terminal, ("5", r"(?s)step time.*job +running.*SLOW RANK {60,}rank 5 .*SLOW RANK {30,}rank 13 "))
        self.walk(terminal, ("+ +", r"(?s)\A(?!.*│ SLOW RANK +rank 13).*10:43:1"))

    def test_times_are_local_on_the_screen_and_utc_in_json(self):
        self.open(RECORDING, environment=["TZ=CET-1"]).shows(r"(?s)11:42:16 CET.*since\s+11:41:58")
        self.assertIn("10:42:16", report_of("analyze", RECORDING, env={**os.environ, "TZ": "CET-1"})["time"])

    def test_one_key_saves_a_bundle_of_the_moment_in_sight(self):
        terminal = self.open(RECORDING)
        self.walk(terminal, ("{ ] ]", r"1 SLOW RANK +10:41:50"), ("b", "saved in ranktop-screen-"))
        (bundle,) = self.folder.glob("ranktop-screen-*")
        self.assertRegex((bundle / "screen.txt").read_text(), r"(?s)\[0 Overview\].*SLOW RANK .*rank 5")
        self.assert_blames(json.loads((bundle / "report.json").read_text()), ("comp-slow", [5]))
        self.assert_blames(report_of("analyze", bundle), ("comp-slow", [5]))
        self.assertEqual({path.stat().st_mode & 0o77 for path in (bundle, *bundle.iterdir())}, {0})
