"""
scoreboard.py FOLDER checks the diagnosis on data that is not part of the project: the labelled
simulations in FOLDER/diagnosis, and the real outputs in FOLDER/samples.
"""

import json
import math
import pathlib
import sys

from tests.support.product import RANKTOP, blamed, report_of, run

COMP, MIXED, COMM = "comp-slow", "mixed-slow", "comm-slow"
ANSWERS = {
    "deepxtrace/deepep-ep16-dispatch.log": [(COMP, [4])],
    "deepxtrace/deepep-ep16-combine.txt": [],
    "deepxtrace/mc2-layered-ep16.csv": [(COMP, [0]), (COMP, [6])],
    "deepxtrace/row-8.csv": [(MIXED, [3])],
    "deepxtrace/columns-8.csv": [(COMP, [2]), (COMP, [4])],
    "deepxtrace/mixed-8.csv": [(COMP, [2]), (COMP, [4]), (MIXED, [6])],
    "deepxtrace/point-8.csv": [(COMM, [4], [3])],
    "stragglers/bytedance-ar-slow-rank.csv": [(COMP, [0])],
    "stragglers/bytedance-st-heavy-last-stage.csv": [("imbalance", [6, 7])],
    "stragglers/bytedance-se-sequence-imbalance.csv": [("imbalance", []), ("imbalance", list(range(64, 128, 2)))],
    "stragglers/deepep-pr311-dispatch-partial.log": [(COMP, [2])],
    "stragglers/nvbandwidth-6xa6000-healthy.txt": [],
    "stragglers/p2p-4gpu-latency-healthy.txt": [],
    "stragglers/p2p-6gpu-bandwidth-all-slow.txt": [],
    "stragglers/p2p-7gpu-bandwidth-one-slow-gpu.txt": [(COMM, [6])],
}
OPTIONS = {"thres_col": "--threshold-col", "thres_row": "--threshold-row", "excluding_zeros": "--excluding-zeros"}


def check_scores(folder):
    for options, expected in (
        (["--need", 99, 98, 0.5], ""),
        (["--infer-hosts", "--need", 98, 97, 1], ""),
        (["--cases", folder / "series.jsonl.xz", "--need", 97, 95, 1], ""),
        (["--method", "deepxtrace"], "located 54.4%, exact 51.0% of 480 faults; false alarms on 18.5%"),
    ):
        totals = run([folder / "score", RANKTOP, *options], check=True, timeout=600).stdout.splitlines()[-1]
        print(totals, *options)
        assert totals.startswith(expected)


def check_samples(folder):
    for name, answer in ANSWERS.items():
        report = report_of("analyze", folder / name)
        assert (blamed(report), report["events"]) == (answer, []), (name, report["findings"], report["events"])
    for theirs in map(json.loads, (folder / "deepxtrace/deepxtrace-results.jsonl").read_text().splitlines()):
        options = [f"{OPTIONS[name]}={value}" for name, value in theirs["settings"].items()]
        report = report_of("analyze", "--method", "deepxtrace", *options, folder / "deepxtrace" / theirs["file"])
        for kind, key in (COMP, "abnormal_cols"), (MIXED, "abnormal_rows"), (COMM, "abnormal_points"):
            ours = sorted(
                [*(f["ranks"] or f["to"] + f["from"]), f["value"], f["ratio"]]
                for f in report["findings"]
                if f["kind"] == kind
            )
            assert all(map(math.isclose, sum(ours, []), sum(theirs[key], []))) and len(ours) == len(theirs[key]), theirs
    print(f"{len(ANSWERS)} samples give their answers, and DeepXTrace's with its method")


check_scores(pathlib.Path(sys.argv[1], "diagnosis"))
check_samples(pathlib.Path(sys.argv[1], "samples"))
