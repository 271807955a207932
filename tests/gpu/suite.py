"""
`make test-gpu`: real NCCL ranks on one GPU, with ranktop and without, and NVML beside nvidia-smi.
It prints one report. With --gloo the same jobs run on the host, which shows only that they run.
"""

import json
import platform
import shutil
import sys
import time
import traceback

from tests.support.jobs import TORCH_PYTHON, JobTest, kill_tree
from tests.support.product import RANKTOP, ROOT, report_of, run, start, wait_for

TIME_LIMIT = 450  # seconds, after which what is left is reported as not run
COLUMNS = "{:30}{:>13}{:>13}{:>13}  {}"
DESCRIBE = """
import torch
print("PyTorch", torch.__version__, end="")
if torch.cuda.is_available():
    print(", CUDA", torch.version.cuda, end=", NCCL ")
    print(*torch.cuda.nccl.version(), sep=".", end=f", on {torch.cuda.get_device_name(0)}")
"""

# A job's title, its figure's unit, and the most that the figure may be, given that without ranktop.
JOBS = {
    "overlap": ("overlap in one hardware queue", "ms", lambda plain: plain + 100),
    "shared_streams": ("shared streams", "s", None),
    "memory": ("memory", "MiB", lambda plain: plain * 1.05 + 16),
    "graphs": ("graphs", "s", None),
    "pipeline": ("pipeline", "s", None),
    "uneven": ("uneven all-gather", "s", None),
    "step": ("a step of DDP", "ms", None),
}
# nvidia-smi's field, the metric, its size in that field's unit, and how far two readings may differ.
READINGS = (
    ("memory.total", "memory_total_bytes", 2**20, 1),
    ("memory.used", "memory_used_bytes", 2**20, 256),
    ("temperature.gpu", "temperature_celsius", 1, 5),
    ("clocks.max.sm", "rated_clock_mhz", 1, 0),
    ("enforced.power.limit", "power_limit_watts", 1, 1),
    ("pcie.link.width.max", "pcie_max_width", 1, 0),
    ("ecc.errors.corrected.volatile.total", "ecc_corrected_errors", 1, 0),
)


class Suite:
    def __init__(self, device):
        self.device, self.began, self.failures = device, time.monotonic(), []
        self.ways = {"with ranktop": []} | ({"with --nccl": ["--nccl"]} if device == "cuda" else {})

    def time_left(self):
        return TIME_LIMIT - (time.monotonic() - self.began)

    def row(self, title, cells, problems, remark=""):
        print(COLUMNS.format(title, *cells, *["-"] * (3 - len(cells)), "FAILED" if problems else f"ok{remark}"))
        sys.stdout.flush()
        self.failures += [f"{title}: {problem}" for problem in problems]

    def command(self, *names):
        return [TORCH_PYTHON, ROOT / "tests/gpu/jobs.py", self.device, *names]

    def run_jobs(self, place, options):
        """What became of each job, and what all of them printed besides."""
        results, errors = place.folder / "results", place.folder / "errors"
        prefix = [] if options is None else [RANKTOP, "run", *options, "--"]
        with results.open("w") as out, errors.open("w") as err:
            jobs = start(place, [*prefix, *self.command(*JOBS)], stdout=out, stderr=err)
        place.addCleanup(kill_tree, jobs)
        deadline = time.monotonic() + min(self.time_left(), TIME_LIMIT / 4)
        wait_for(lambda: jobs.poll() is not None or time.monotonic() > deadline, "the jobs", TIME_LIMIT)
        lines = (json.loads(line) for line in results.read_text().splitlines() if line.startswith("{"))
        return {line["job"]: line for line in lines}, errors.read_text()

    def compare_jobs(self):
        ways = {"without ranktop": None, **self.ways}
        runs = {way: in_a_place(self.run_jobs, options) for way, options in ways.items()}
        for name, (title, unit, most) in JOBS.items():
            outcomes = {way: results.get(name, {"failure": "not run"}) for way, (results, _) in runs.items()}
            plain, problems = outcomes["without ranktop"], []
            for way, outcome in outcomes.items():
                if outcome["failure"]:
                    problems.append(f"{way}: {outcome['failure']}")
                elif not plain["failure"] and outcome["result"] != plain["result"]:
                    problems.append(f"{way}: its result is {outcome['result']}, not {plain['result']}")
                elif not plain["failure"] and most and outcome["figure"] > most(plain["figure"]):
                    problems.append(f"{way}: over {most(plain['figure']):.4g} {unit}")
            cells = [outcome["failure"] or f"{outcome['figure']:.4g} {unit}" for outcome in outcomes.values()]
            costs = name == "step" and not problems and outcomes["with ranktop"]["figure"] / plain["figure"] - 1
            self.row(title, cells, problems, f", costs {costs:+.2%}" if costs else "")
        warned = [way for way, (_, errors) in runs.items() if "ranktop:" in errors]
        self.row("no warning from ranktop", [], warned)
        if self.failures:
            self.failures += [f"output {way}:\n{errors[-1500:]}" for way, (_, errors) in runs.items() if errors]

    def watch_training(self, place, options):
        place.launch(self.command("endless_training"), *options, SLOW_RANK_FILE=place.slow)
        place.wait_until_running(3)
        place.assert_stopped_rank_is_named(place.assert_slow_rank_is_named(1), 2)

    def watch_pipeline(self, place, options):
        place.launch(self.command("endless_pipeline"), *options)
        place.assert_stopped_rank_is_named(place.wait_until_running(3), 1)

    def watch(self, title, check):
        problems = {}
        for way, options in self.ways.items():
            try:
                assert self.time_left() > 60, "not run: out of time"
                in_a_place(check, options)
            except AssertionError:
                problems[way] = f"{way}: {traceback.format_exc(limit=-1)[-1500:]}"
        self.row(title, ["-", *("missed" if way in problems else "named" for way in self.ways)], problems.values())

    def compare_readings(self, _place):
        if not shutil.which("nvidia-smi"):
            return self.row("NVML", [], ["there is no nvidia-smi"] if self.device == "cuda" else [], ", not run")
        fields = ",".join(field for field, *_ in READINGS)
        query = ["nvidia-smi", "--id=0", f"--query-gpu=name,driver_version,{fields}", "--format=csv,noheader,nounits"]
        name, driver, *theirs = run(query, check=True).stdout.strip().split(", ")
        devices = report_of("snapshot", "--duration", "1")["hosts"][0].get("devices") or [{}]
        print(f"\n{COLUMNS.format(f'GPU 0, driver {driver}', 'nvidia-smi', 'ranktop', '', '')}".rstrip())
        self.row("name", [], [] if devices[0].get("name") == name else [f"{devices[0].get('name')}, not {name}"])
        read = devices[0].get("metrics", {}) | devices[0].get("totals", {})
        for (field, metric, size, slack), text in zip(READINGS, theirs):
            expected = None if "[" in text or "N/A" in text else float(text)
            ours = read[metric] / size if metric in read else None
            agrees = ours is expected or (None not in (ours, expected) and abs(ours - expected) <= slack)
            cells = ["none" if value is None else f"{value:g}" for value in (expected, ours)]
            self.row(field[:29], cells, [] if agrees else [" is read as ".join(cells)])


def in_a_place(action, *arguments):
    place = JobTest()
    place.setUp()
    try:
        return action(place, *arguments)
    finally:
        place.doCleanups()


def main(arguments):
    suite = Suite("cpu" if arguments == ["--gloo"] else "cuda")
    software = run([TORCH_PYTHON, "-c", DESCRIBE]).stdout
    if ("NCCL" if suite.device == "cuda" else "PyTorch") not in software:
        sys.exit("make test-gpu needs a GPU, and a PyTorch for it: name its Python in TORCH_PYTHON")
    version = run([RANKTOP, "--version"]).stdout.splitlines()[0]
    print(f"{version}, {platform.system()} {platform.release()} {platform.machine()}\n{software}\n")
    print(COLUMNS.format("job", "without", "with ranktop", "with --nccl", "").rstrip())
    suite.compare_jobs()
    suite.watch("a slow rank, then a hang", suite.watch_training)
    suite.watch("a pipeline's stopped stage", suite.watch_pipeline)
    in_a_place(suite.compare_readings)
    print(
        "",
        *suite.failures,
        f"{'FAILED' if suite.failures else 'Passed'} in {TIME_LIMIT - suite.time_left():.0f} s",
        sep="\n",
    )
    return int(bool(suite.failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
