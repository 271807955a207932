"""Every kind of input goes through one engine, whichever command reads it."""

import json
import pathlib
import random
import re

from tests.support.product import FIXTURES, RANKTOP, Test, blamed, record_synthetic, report_of
from tests.support.samples import log_of, log_window, table, waits
from tests.support.terminal import Terminal
from tests.system import analyze_ascend, analyze_clues, analyze_failures


def essence(findings):
    return [(finding["kind"], finding["ranks"], finding["hosts"], finding["summary"]) for finding in findings]


def racks(between, seed=0):
    """8 hosts of 2 ranks, in racks of 6 and 2."""
    chance = random.Random(seed)

    def path(a, b):
        return 0 if a == b else 40 if a // 2 == b // 2 else 200 if (a < 12) == (b < 12) else between

    return [[round(1000 * path(a, b) * chance.gauss(1, 0.03)) for b in range(16)] for a in range(16)]


class Pipeline(Test):
    def steps(self):
        def seconds(step, rank):
            return (
                1.5 if (rank, step > 25) == (1, True) or (rank, step < 9) == (5, True) else 1 + (step + rank) % 3 / 99
            )

        rows = [[step, rank, f"{seconds(step, rank):.3f}"] for step in range(30) for rank in range(8)]
        return self.write("steps.csv", table([["step", "rank", "compute_s"], *rows]))

    def msprof(self):
        for host, slow in ("a", 2), ("b", 5):
            rows = "".join(f"{device},Average,{3000 if device == slow else 9000 + device},300\n" for device in range(8))
            self.write(f"msprof/{host}/hbm.csv", "Device_id,Metric,Read(MB/s),Write(MB/s)\n" + rows)
        return self.folder / "msprof"

    def inputs(self):
        done, stuck = ("0", 5, "all_reduce", True), ("0", 6, "all_reduce", False)
        for rank in range(4):
            self.write(f"dumps/trace_{rank}", json.dumps(analyze_clues.dump(done, *[stuck] * (rank != 3))))
        self.RANKS = analyze_ascend.TorchProfile.RANKS
        return [
            self.write("matrix.csv", table(waits(slow=5))),
            self.write("matrix.json", json.dumps(waits(slow=2))),
            self.write("deepxtrace.log", log_of(3, 3, 3, None, None, None, None, 6, 6, 6)),
            self.steps(),
            self.write("slower.log", analyze_clues.iterations([900] * 30 + [1800] * 30)),
            self.write("hung.log", "".join(analyze_clues.watchdog(rank, 7 + (rank != 2)) for rank in range(4))),
            self.write("dead.log", analyze_failures.DIES),
            self.folder / "dumps",
            self.write("mooncake.log", analyze_ascend.transfers(16001)),
            analyze_ascend.TorchProfile.write_profile(self, late=7),
            self.msprof(),
        ]

    def assert_replay_shows(self, path, report):
        terminal = Terminal(self, [RANKTOP, "replay", path], 250, 60)
        terminal.shows("replay")
        terminal.press("}", "6")
        for finding in report["findings"] + report["events"]:
            terminal.shows(re.escape(finding["summary"][:60]))
        terminal.quit()

    def test_analyze_replay_and_a_recording_agree_on_every_kind_of_input(self):
        for path in self.inputs():
            with self.subTest(path.name):
                recording = pathlib.Path(f"{path}.rkt")
                direct = report_of("analyze", path, "--record", recording)
                again = report_of("analyze", recording)
                self.assertTrue(direct["findings"])
                for key in "findings", "events":
                    self.assertEqual(essence(again[key]), essence(direct[key]), key)
                self.assertEqual(again["unseen"], direct["unseen"])
                self.assert_replay_shows(path, direct)
                self.assert_replay_shows(recording, direct)

    def test_each_run_is_judged_alone(self):
        hung = self.write("a.log", "".join(analyze_clues.watchdog(rank, 7 + (rank != 2)) for rank in range(4)))
        quick, slow = (self.write(f"{time}.log", analyze_clues.iterations([time] * 40)) for time in (900, 1800))
        for paths in (hung, quick), (quick, hung):
            self.assert_blames(report_of("analyze", *paths), ("hang", [2]))
        self.assert_blames(report_of("analyze", quick, slow))
        each = [self.write(f"rank{rank}.log", analyze_clues.watchdog(rank, 7 + (rank != 1))) for rank in range(4)]
        self.assert_blames(report_of("analyze", *each), ("hang", [1]))

    def record(self, name, text, *options):
        report_of("analyze", self.write(f"{name}.log", text), "--record", self.folder / f"{name}.rkt", *options)
        return self.folder / f"{name}.rkt"

    def test_two_recordings_are_both_reported(self):
        first, second = self.record("a", log_of(3, 3, 3)), self.record("b", log_of(6, 6, 6, start=900))
        self.assert_blames(report_of("analyze", first, second), ("comp-slow", [3]), ("comp-slow", [6]))
        self.assertEqual(len(report_of("analyze", FIXTURES / "version-1.rkt", first)["findings"]), 3)

    def test_a_recording_is_diagnosed_by_the_options_of_its_reader(self):
        recording = self.record("muted", log_of(3, 3, 3), "--mute=comp-slow")
        self.assertEqual(report_of("analyze", recording)["status"], "findings")
        self.assertEqual(report_of("analyze", recording, "--mute=comp-slow")["status"], "ok")
        for options in ["--method=deepxtrace"], ["--method=deepxtrace", "--threshold-col=99"], ["--ranks-per-host=2"]:
            direct = report_of("analyze", self.folder / "muted.log", *options)
            self.assertEqual(
                essence(report_of("analyze", recording, *options)["findings"]), essence(direct["findings"])
            )
        live = record_synthetic(self.folder / "live.rkt", 16, 12, 1, "r")
        self.assertNotEqual(
            *(essence(report_of("analyze", live, m)["findings"]) for m in ("--method=robust", "--method=deepxtrace"))
        )

    def test_an_event_keeps_its_worst(self):
        def window(number, excess):
            matrix = [[wait + excess * (j == 3 != i) for j, wait in enumerate(row)] for i, row in enumerate(waits())]
            return log_window(matrix, 20 * number)

        fading = [90000] * 3 + [30000, 9000, 9000] + [0] * 8
        (event,) = report_of("analyze", self.write("a.log", "".join(map(window, range(99), fading))))["events"]
        (worst,) = report_of("analyze", self.write("b.log", "".join(map(window, range(3), fading))))["findings"]
        self.assertEqual((event["severity"], round(event["ratio"])), (worst["severity"], round(worst["ratio"])))

    def test_a_boundary_between_racks_is_a_note_until_it_gets_slower(self):
        def log(*betweens):
            text = "".join(log_window(racks(between, n), 20 * n) for n, between in enumerate(betweens))
            return report_of("analyze", self.write("racks.log", text), "--ranks-per-host=2")

        for report in log(520), log(*[520] * 12):
            self.assert_healthy(report)
            self.assertIn("rack", str(report["notes"]))
        ((kind, *ends),) = blamed(log(*[520] * 12, *[2000] * 4))
        self.assertEqual((kind, sorted(ends)), ("comm-slow", [list(range(12)), list(range(12, 16))]))
