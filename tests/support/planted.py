"""Real jobs with a fault that is planted before ranktop looks, and the answers that are right."""

import collections
import json
import os

from tests.support.jobs import kill_tree
from tests.support.product import RANKTOP, start, wait_for

Case = collections.namedtuple("Case", "name fault ranks size kind function", defaults=(None, (), 0, None, None))
BLAMING = "comp-slow", "mixed-slow", "comm-slow", "hang"


def cases(layout, size, chance):
    def one():
        return [chance.randrange(size)]

    yield Case("healthy")
    if layout != "queued":
        yield Case("slow by 50%", "compute", one(), 0.5, "comp-slow")
        yield Case("slow by 10%", "compute", one(), 0.1, "comp-slow")
    yield Case("stalls", "stall", one(), 0.25, "comp-slow", "upload_logs")
    if layout == "pipeline":
        yield Case("heavy stage", "compute", [size - 2, size - 1], 0.5, "imbalance")
    else:
        yield Case("slow input", "input", one(), 0.3, "comp-slow", "read_samples")
    if layout in ("ddp", "tensor"):
        yield Case("two slow ranks", "compute", sorted(chance.sample(range(size), 2)), 0.4, "comp-slow")
        yield Case("uneven batches", "uneven", list(range(size)), 0.5, "imbalance")
        yield Case("one pause", "pause", [0], 4)
    yield Case("hang", "hang", one(), 1, "hang", "await_lock")


def judge(case, report):
    """Gives whether it is right, and whether it blames a rank that has no fault."""
    found = [f for f in report["findings"] + report["events"] * (not case.kind) if f["kind"] in (*BLAMING, "imbalance")]
    blaming = [f for f in found if f["kind"] in BLAMING]
    blamed, guilty = {rank for f in blaming for rank in f["ranks"]}, set(case.ranks if case.kind in BLAMING else ())
    is_named = not case.function or all(f.get("where", {}).get("function") == case.function for f in blaming)
    return {f["kind"] for f in found} == {case.kind} - {None} and blamed == guilty and is_named, bool(blamed - guilty)


class PlantedJob:
    def __init__(self, place, script, argument, ranks, hooked=False):
        self.place, self.control = place, place.folder / "control"
        self.plant(Case("healthy"))
        command = [*[RANKTOP, "run", "--"] * hooked, *place.torchrun(script, argument, self.control, ranks=ranks)]
        with place.output.open("w") as output:
            self.process = start(
                place, command, stdout=output, stderr=output, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
            )
        place.addCleanup(kill_tree, self.process)
        wait_for(self.control.with_suffix(".started").exists, place.output.read_text, 240)

    def plant(self, case):
        self.control.with_suffix(".new").write_text(json.dumps(case._asdict()))
        self.control.with_suffix(".new").rename(self.control)
