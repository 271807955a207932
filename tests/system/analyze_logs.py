"""DeepXTrace's logs, stored and followed, and its method."""

import itertools
import os
import pty
import subprocess

from tests.support.product import RANKTOP, Test, report_of, run
from tests.support.samples import log_of, log_window, table, waits
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed


class Stored(Test):
    def analyze(self, content, *options, **more):
        return report_of("analyze", self.write("diagnose_rank0.log", content), *options, **more)

    def test_one_culprit_on_both_operators_is_one_finding_since_its_first_window(self):
        log = "".join(
            log_window(waits(slow=slow, seed=n), 20 * n, operator)
            for n, slow in enumerate([None, None, 3, 3])
            for operator in ("Dispatch", "Combine")
        )
        report = self.analyze(log)
        self.assert_blames(report, ("comp-slow", [3]))
        self.assertEqual(report["findings"][0]["since"], "2026-01-05T10:00:40Z")
        self.assertEqual(
            [(c["name"], c["unit"], c["windows"]) for c in report["channels"]],
            [("dispatch", "cycles", 4), ("combine", "cycles", 4)],
        )
        self.assertNotIn("step_share", report["findings"][0])

    def test_a_fault_that_has_passed_is_an_event(self):
        report = self.analyze(log_of(None, 3, 3, None, None, None))
        self.assert_healthy(report)
        (event,) = report["events"]
        self.assertEqual((event["ranks"], event["since"][11:], event["until"][11:]), ([3], "10:00:20Z", "10:00:40Z"))

    def test_instances_behind_prefixes_among_other_output(self):
        writers = [
            log_of(slow, slow, instance=f"i{slow}", prefix=f"\x1b[36m[node{slow}]:\x1b[0m ").splitlines()
            for slow in (1, 6)
        ]
        noise = itertools.cycle(["step 4 rank=2 [INFO] loss [0.5, 0.25]", "tensor: [1 2 3]"])
        lines = [line for group in zip(*writers, noise) for line in group]
        report = self.analyze("starting up\n" * 9000 + "\n".join(lines) + "\n")
        self.assertEqual(sorted((f["job"], f["ranks"]) for f in report["findings"]), [("i1", [1]), ("i6", [6])])
        self.assertEqual(report["unseen"], [])

    def test_an_instance_that_ended_hours_before_gives_events(self):
        report = self.analyze(log_of(2, 2) + log_of(None, None, start=7200, instance="b2"))
        self.assertEqual((report["findings"], report["events"][0]["ranks"]), ([], [2]))

    def test_rows_with_no_header_and_the_older_form(self):
        header, *rows = log_of(4).splitlines(keepends=True)
        self.assert_blames(self.analyze("".join(rows * 2)), ("comp-slow", [4]))
        report = self.analyze(header + "".join(row[row.rindex("[") :] for row in rows[:6]))
        self.assert_blames(report, ("comp-slow", [4]))
        self.assertRegex(report["unseen"][0], "no row from ranks 6-7")

    def test_rotated_files_are_read_oldest_first(self):
        files = self.write("a.log", log_of(6, 6, start=60)), self.write("a.log.2026-01-04", log_of(None, None, None))
        self.assert_blames(report_of("analyze", *files), ("comp-slow", [6]))

    def test_a_log_cut_anywhere_in_its_last_window_uses_the_whole_ones(self):
        whole, last = log_of(2, 2), log_of(7, start=40)
        for length in range(50, len(last) - 1, 37):
            report = self.analyze(whole + last[:length])
            self.assert_blames(report, ("comp-slow", [2]))
            self.assertIn("cut off", report["unseen"][0], length)

    def test_a_long_file_shows_a_bar_on_a_terminal_only(self):
        log = self.write("long.log", log_of(2, 2) + ("other output " * 99 + "\n") * 30000)
        self.assertEqual(run([RANKTOP, "analyze", log]).stderr, "")
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        subprocess.run([RANKTOP, "analyze", log], stdout=subprocess.DEVNULL, stderr=slave, check=False)
        self.assertRegex(os.read(master, 4096), rb"^\r\[#{13} +\] 17 MB read")

    def test_verdicts_without_a_matrix(self):
        forms = (
            "{'abnormal_cols': [[4, 7.9e+09, 6.7]], 'abnormal_rows': [], 'abnormal_points': [[3, 1, 125, 7.2]]}",
            "{'abnormal_cols': [[np.int64(4), np.float64(7.9e+09), np.float64(6.7)]], 'abnormal_rows': [], "
            "'abnormal_points': [[np.int64(3), np.int64(1), np.int64(125), np.float64(7.2)]]}",
            "{'abnormal_cols': [4], 'abnormal_rows': [], 'abnormal_points': [(3, 1)]}",
        )
        for verdicts in forms:
            report = self.analyze(log_window([], size=8) + log_window([], 20, verdicts=verdicts, size=8))
            self.assert_blames(report, ("comp-slow", [4]), ("comm-slow", [1], [3]))
            self.assertIn("DEEPEP_DIAGNOSE_LOG_DETAILS=1", report["unseen"][0])
            self.assertEqual(report["findings"][0].get("ratio"), 7.2 if "7.2" in verdicts else None)
        self.assertEqual(self.analyze(log_window([], size=8))["status"], "incomplete")

    def test_bad_rows_give_the_line(self):
        rows = waits()
        for row, cause in (rows[1][:7], "has 7 cells"), ([5, -1, *rows[1][2:]], "negative"):
            path = self.write("bad.log", log_window([rows[0], row, *rows[2:]]))
            self.assert_refused(["analyze", path], "bad.log:3:", cause)
        self.assert_refused(["analyze", self.write("big.log", log_window([], size=9000))], "limit of 8192")

    def test_deepxtraces_method_with_its_options_and_variables(self):
        # The column's mean is 13, and the mean of the columns' means is 4.
        matrix = table([[1, 1, 13, 1]] * 4)
        (finding,) = self.analyze(matrix, "--method", "deepxtrace")["findings"]
        self.assertEqual((finding["ranks"], finding["value"], round(finding["ratio"], 6)), ([2], 13, 3.25))
        strict = {**os.environ, "DEEPEP_DIAGNOSE_THRESHOLD_COL": "3.3"}
        self.assert_blames(self.analyze(matrix, "--method", "deepxtrace", env=strict))
        self.assert_blames(
            self.analyze(matrix, "--method=deepxtrace", "--threshold-col=3", env=strict), ("comp-slow", [2])
        )
        # The mean cell is 10/16, or 10/4 without the zeros.
        sparse = table([[0, 4, 0, 0], [2, 0, 0, 0], [0, 0, 0, 2], [0, 0, 2, 0]])
        self.assert_blames(self.analyze(sparse, "--method", "deepxtrace"), ("comm-slow", [1], [0]))
        self.assert_blames(self.analyze(sparse, "--method", "deepxtrace", "--excluding-zeros"))


class Followed(Test):
    def test_it_follows_both_kinds_of_rotation(self):
        log = self.write("diagnose_rank0.log", log_of(1, 1))
        terminal = Terminal(self, [RANKTOP, "--follow-log", log, "--interval", "0.2"])
        terminal.shows("SLOW RANK .* rank 1")
        log.rename(self.folder / "yesterday.log")
        log.write_text(log_of(2, 2, 2, start=40))
        terminal.shows("SLOW RANK .* rank 2")
        with log.open("r+") as file:
            file.truncate()
            file.write(log_of(3, 3, 3, 3, start=100))
        terminal.shows("SLOW RANK .* rank 3")
        terminal.shows("1 SLOW RANK")

    def test_a_log_on_a_shared_file_system_counts_once(self):
        bed = Testbed(self, 3)
        options = ["--follow-log", self.write("shared.log", log_of(None, 6, 6)), "--duration", "2", "--no-ping"]
        report = report_of("snapshot", bed.names, *bed.options, *options, prefix=bed.prefix)
        self.assert_blames(report, ("comp-slow", [6]))
        self.assertEqual([channel["windows"] for channel in report["channels"]], [3])

    def test_an_absent_or_abandoned_log_is_never_healthy(self):
        log = self.folder / "a.log"
        self.assertIn("no watched host has", report_of("--follow-log", log, "--duration", "0.4")["unseen"][0])
        os.utime(self.write("a.log", log_of(1, 1)), (1e9, 1e9))
        report = report_of("--follow-log", log, "--duration", "1")
        self.assertEqual(report["findings"], [])
        self.assertIn("has not been written for", report["unseen"][0])
