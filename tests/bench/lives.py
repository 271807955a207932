"""How true the goodput table and `compare` are, on real jobs."""

import json
import statistics

from tests.bench.rows import row
from tests.support.living import LivingTest
from tests.support.product import report_of


def record(place, name, *settings, restarts=0):
    hooks = "--report", place.folder / f"{name}.json", "--format=json", "--record", place.folder / f"{name}.rkt"
    (place.folder / "steps").unlink(missing_ok=True)
    LivingTest.start_job(place, *settings, hooks=hooks, restarts=restarts).wait()
    return place.folder / f"{name}.rkt"


def goodput(place):
    plan = "plan=0/60/straggle:1,0/180/recover,0/220/save:0:6,0/260/raise:2"
    record(place, "run", "steps=300", plan, restarts=1)
    (job,) = json.loads((place.folder / "run.json").read_text())["jobs"]
    ends = [time for _, time, _ in LivingTest.true_steps(place)]
    healthy = statistics.mean(ends[step + 1] - ends[step] for step in (*range(5, 58), *range(265, 555)))
    planted = {
        "stragglers": ends[179] - ends[59] - 120 * healthy,
        "checkpoints": ends[220] - ends[219] - healthy,
        "restarts": ends[260] - ends[259],
        "useful": (len(ends) - 2) * healthy,
        **dict.fromkeys(("pauses", "imbalance", "slowdown", "hangs"), 0),
    }
    for line, seconds in planted.items():
        error = 100 * abs(job["goodput"][line] - seconds / job["seconds"])
        row(f"goodput, {line} ({100 * seconds / job['seconds']:.1f}% planted): error", error, "points", most=2)


def comparing(place):
    runs = [record(place, f"same{number}", "steps=80") for number in range(7)]
    pairs = [(before, after) for index, before in enumerate(runs) for after in runs[index + 1 :]][:20]
    same = sum(report_of("compare", *pair)["verdict"] == "same" for pair in pairs)
    row("compare, 20 pairs from 7 runs of one job: the same", same, "", least=20)
    right = 0
    for setting, phase in ("load=0.15", "input"), ("megabytes=40", "wait"), ("compute=0.14", "other"):
        report = report_of("compare", runs[0], record(place, phase, "steps=80", setting))
        grown = max(report["phases"], key=lambda name, phases=report["phases"]: phases[name]["change_seconds"])
        right += (report["verdict"], grown) == ("slower", phase)
    row("  a slower loader, all-reduce and model: told apart", right, "", least=3)
