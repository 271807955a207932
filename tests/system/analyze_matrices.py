"""One matrix, however it was saved; and the GPU benchmarks' tables."""

import gzip
import json
import math
import random

from tests.support.product import RANKTOP, Test, report_of, run
from tests.support.samples import table, waits

MATRIX = waits(slow=5)
INDEXES = [str(i) for i in range(8)]


def labelled(labels, corner="", rows=MATRIX):
    return [[corner, *labels], *([label, *row] for label, row in zip(labels, rows))]


def printed_by_numpy(separator):
    def wrap(row):
        return separator.join(f"{v}." for v in row[:5]) + f"{separator}\n   " + separator.join(f"{v}." for v in row[5:])

    return "[[" + f"]{separator}\n [".join(map(wrap, MATRIX)) + "]]"


FORMS = {
    "plain": table(MATRIX),
    "tabs, CRLF and a mark": b"\xef\xbb\xbf" + table(MATRIX, "\t").replace("\n", "\r\n").encode(),
    "UTF-16": table(labelled(INDEXES), "\t").encode("utf-16"),
    "pandas": table(labelled(INDEXES)),
    "pandas with no index": table([INDEXES, *MATRIX]),
    "pandas printed": table(labelled(INDEXES), "   "),
    "only row numbers": table(labelled(INDEXES)[1:]),
    "a named corner": table(labelled(INDEXES, "rank")),
    "words as labels": table(labelled([f"rank {i}" for i in range(8)], "src\\dst")),
    "names as labels": table(labelled(list("abcdefgh"))),
    "title, blanks and a footer": "Waits; run 3\n\n,,,,,,,\n"
    + table(MATRIX).replace("\n", "\n\n")
    + "Exported today\n",
    "a margin": table([["", *row, ""] for row in MATRIX]),
    "a row of totals": table([*labelled(INDEXES), ["Total", *MATRIX[0]]]),
    "decimal commas": table(MATRIX, ";", lambda v: f"{v:_.1f}".replace(".", ",").replace("_", ".")),
    "quoted thousands": table(MATRIX, ",", lambda v: f'"{v:,}"'),
    "spaced thousands": table(MATRIX, ";", lambda v: f"{v:,}".replace(",", "\u202f")),
    "savetxt": "# waits\n" + table(MATRIX, " ", lambda v: f"{v:.18e}"),
    "markdown": table([["", *row, ""] for row in labelled(INDEXES, "rank")], " | ").replace("\n", "\n|---|---|\n", 1),
    "JSON": json.dumps(MATRIX),
    "JSON indented": json.dumps(MATRIX, indent=2),
    "JSON object": json.dumps({"title": "[[", "matrix": MATRIX}),
    "gzipped": gzip.compress(table(MATRIX).encode()),
    "a column added": table([[*row[:3], "note", *row[3:]] for row in labelled(INDEXES)]),
    "the labels last": table([[*row[1:], row[0]] for row in labelled(INDEXES, "rank")]),
    "numpy print": "waits [ns]:\n" + printed_by_numpy(" "),
    "numpy repr": f"array({printed_by_numpy(', ')}, dtype=float32)",
}


class Matrices(Test):
    def analyze(self, content, *options):
        return report_of("analyze", self.write("saved", content), *options)

    def test_every_form_gives_the_same_cells(self):
        for name, content in FORMS.items():
            with self.subTest(name):
                report = self.analyze(content)
                self.assertEqual(report["channels"][0]["matrix"], MATRIX)
                self.assert_blames(report, ("comp-slow", [5]))

    def test_cells_and_rows_that_are_absent_are_null(self):
        for blank in "", "N/A", "nan", "-":
            holed = [[blank if i == j else v for j, v in enumerate(row)] for i, row in enumerate(waits())]
            for rows in holed, labelled(INDEXES, rows=holed):
                report = self.analyze(table(rows))
                self.assertEqual([report["channels"][0]["matrix"][i][i] for i in range(8)], [None] * 8)
                self.assert_healthy(report)
        rows = waits()
        for content in (
            json.dumps([*rows[:3], None, *rows[4:]]),
            table([*rows[:3], [""] * 8, *rows[4:]]),
            table([row for row in labelled(INDEXES, rows=rows) if row[0] != "3"]),
        ):
            report = self.analyze(content)
            self.assertEqual(report["channels"][0]["matrix"][2:5], [rows[2], [None] * 8, rows[4]])
            self.assertRegex(report["unseen"][0], "no row from rank 3")

    def test_labels_are_the_ranks(self):
        self.assert_blames(self.analyze(table(labelled([str(16 + i) for i in range(8)]))), ("comp-slow", [21]))

    def test_labels_hold_in_any_order(self):
        for seed in range(6):
            chance = random.Random(seed)
            rows, columns = chance.sample(range(8), 8), chance.sample(range(8), 8)
            name = (lambda rank: 16 + rank) if seed % 2 else (lambda rank: f"rank{16 + rank}")
            cells = [[MATRIX[i][j] for j in columns] for i in rows]
            split = {"columns": list(map(name, columns)), "index": list(map(name, rows)), "data": cells}
            sheet = [["", *split["columns"]], *([label, *row] for label, row in zip(split["index"], cells))]
            for content in table(sheet), json.dumps(split):
                report = self.analyze(content)
                self.assertEqual(report["channels"][0]["matrix"], MATRIX)
                self.assert_blames(report, ("comp-slow", [21]))

    def test_every_matrix_of_a_json_file_is_judged(self):
        holed = [[math.nan if i == j else v for j, v in enumerate(row)] for i, row in enumerate(MATRIX)]
        report = self.analyze(json.dumps({"NaN": waits(), "pairs": [[0, 1]], "combine": holed}))
        self.assertEqual([(f["channel"], f["ranks"]) for f in report["findings"]], [("combine", [5])])
        self.assertEqual([channel["name"] for channel in report["channels"]], ["NaN", "combine"])
        self.assertIn("1 of its lists", report["notes"][0])

    def test_a_rank_without_a_usable_value_is_unseen(self):
        for is_lost, words in (lambda i, j: i != j, "ranks 0-7"), (lambda i, j: j == 2, "waited for rank 2"):
            rows = [["nan" if is_lost(i, j) else v for j, v in enumerate(row)] for i, row in enumerate(waits())]
            self.assertIn(words, self.analyze(table(rows))["unseen"][0])

    def test_a_doubtful_decimal_mark_is_not_guessed_in_silence(self):
        self.assertIn("decimal mark", self.analyze(table(MATRIX, ";", lambda v: f"{v:,}"))["notes"][0])

    def test_bad_files_give_the_file_line_and_cause(self):
        def changed(value):
            return [*MATRIX[:2], value, *MATRIX[3:]]

        cases = [
            (table(changed(MATRIX[2][:7])), ":3: this row has 7 cells"),
            (table(changed([*MATRIX[2], 1])), ":3: this row has 9 cells"),
            (table(changed([1, -4, *MATRIX[2][2:]])), ":3: -4 is negative"),
            (table(changed([1, "fast", *MATRIX[2][2:]])), ":3: 'fast' is not a number"),
            (table(changed([1, "1e999", *MATRIX[2][2:]])), ":3: 1e999 is too large"),
            (table(MATRIX[:5]), ":5: there are 5 rows of 8 cells"),
            ("[[1, 2],\n [3]]", ":2: this row has 1 cells"),
            ("[[1 2 ... 9]\n [3 4 ... 9]]", ":1: '...' stands for"),
            ("[[1, 2], [3, 4]", ":1: it ends before its closing bracket"),
            ('{"matrix": [[1, 2],\n[3, 4]', ":2: it is not valid JSON"),
            ("[" * 100000, ":1: it is over the limit of 64 levels"),
            ('{"a":' * 100, ": it is over the limit of 64 levels"),
            ("1," * 9000 + "1\n", ":1: the matrix is over the limit of 8192"),
            ("\n \n", ": it is empty"),
            (b"\xfd7zXZ", ": it is compressed"),
            (gzip.compress(b"1,2")[:10] + b"\xff" * 9, ": its compressed data is damaged"),
            (table(labelled([f"rank {7 - i}" for i in range(8)])[1:]), ": its rows are out of order"),
            (table([[f"rank {7 - i}" for i in range(8)], *MATRIX]), ": its columns are out of order"),
            (table([*labelled(INDEXES), ["3", *MATRIX[3]]]), ":10: this row is one too many"),
            ("Dear diary,\nnothing today.\n", ":1: unknown kind of file"),
        ]
        for content, message in cases:
            with self.subTest(message):
                self.assert_refused(["analyze", self.write("bad", content)], f"/bad{message}")
        self.assert_refused(["analyze", self.folder], "it is a folder")
        self.assert_refused(["analyze", "/no/such"], "No such file")
        self.assert_refused(["analyze"], "needs a file")

    def test_the_text_report_draws_the_heatmap_from_standard_input(self):
        done = run([RANKTOP, "analyze", "-"], input=table(MATRIX))
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"^1 SLOW RANK(.|\n)*rank 5 is late: the others wait \S+ longer for it")
        self.assertIn("2   ░░ ░░ ·  ░░ ░░ ██ ░░ ░░\n", done.stdout)


class Benchmarks(Test):
    def bandwidths(self, title, corner, slow_cells):
        rows = [[900 if i == j else 4.5 if (i, j) in slow_cells else 50 + i / 10 for j in range(6)] for i in range(6)]
        content = f"{title}\n" + table(labelled(INDEXES[:6], corner, rows), "  ")
        return report_of("analyze", self.write("output", "Device: 0, a GPU, pciBusID: 1\n" + content + "\nSUM 1.5\n"))

    def test_low_bandwidth_is_bad_and_rows_send(self):
        report = self.bandwidths("Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)", "D\\D", {(1, 4)})
        self.assert_blames(report, ("comm-slow", [1], [4]))
        self.assertEqual(report["channels"][0]["unit"], "GB/s")
        report = self.bandwidths("memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)", "", {(1, 4)})
        self.assert_blames(report, ("comm-slow", [4], [1]))

    def test_a_slow_gpu_is_one_finding_and_the_diagonal_is_none(self):
        title = "Bidirectional P2P=Enabled Bandwidth Matrix (GB/s)"
        cells = {cell for k in range(6) for cell in ((2, k), (k, 2))}
        self.assert_blames(self.bandwidths(title, "D\\D", cells), ("comm-slow", [2]))
        self.assert_healthy(self.bandwidths(title, "D\\D", set()))
