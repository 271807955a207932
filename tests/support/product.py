"""Runs the product as a user would, and cleans up after each test."""

import json
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile
import time
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("RANKTOP_BUILD", ROOT / "build"))
RANKTOP = BUILD / "ranktop"
FIXTURES = ROOT / "tests/fixtures"

# Whatever job or login the tests run in must not reach them.
for name in list(os.environ):
    if name.startswith(("SLURM_", "PMIX_", "MASTER_", "DEEPEP_", "SSH_", "TMUX", "MAKE", "RANKTOP_JOB")):
        del os.environ[name]
os.environ["PATH"] += ":/usr/sbin:/sbin"
os.environ["LC_ALL"] = "C.UTF-8"
os.environ["TZ"] = "UTC"
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/support/known-leaks.txt:print_suppressions=0"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"{program} is not installed")


def wait_for(condition, what, timeout=30):
    """Returns the condition's first true value. `what` may be a function that describes the state."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(0.05)
    return value


def run(command, check=False, timeout=120, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert not (check and done.returncode), f"{command} gave {done.returncode}: {done.stdout}{done.stderr}"
    return done


def stop(process):
    process.kill()
    process.wait()
    for stream in process.stdin, process.stdout, process.stderr:
        if stream:
            stream.close()


def start(owner, command, **options):
    """Starts a process that ends when `owner`, a test, does."""
    process = subprocess.Popen(list(map(str, command)), **{"stdin": subprocess.DEVNULL, **options})
    owner.addCleanup(stop, process)
    return process


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def parse_report(text, code, errors=""):
    assert code in (0, 1, 3), f"exit {code}: {errors}"
    assert text.count("\n") == 1, "a report is one line"
    report = json.loads(text)
    assert report["status"] == {0: "ok", 1: "findings", 3: "incomplete"}[code]
    return report


def report_of(*arguments, prefix=(), **options):
    done = run([*prefix, RANKTOP, *arguments, "--format", "json"], **options)
    return parse_report(done.stdout, done.returncode, done.stderr)


def record_synthetic(path, ranks, seconds, channels, faults):
    run([BUILD / "tests/bench/record_synthetic", path, ranks, seconds, channels, faults], check=True)
    return path


def record_scene(path, size, seconds, scene):
    run([BUILD / "tests/bench/record_scene", path, size, seconds, scene], check=True)
    return path


def blamed(report):
    """Each finding as (kind, ranks) or (kind, from, to)."""
    return sorted(
        (f["kind"], f["from"], f["to"]) if "from" in f else (f["kind"], f["ranks"]) for f in report["findings"]
    )


class Test(unittest.TestCase):
    """Gives each test a folder, and keeps its jobs apart from all others on the machine."""

    maxDiff = None

    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="ranktop-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.counters = self.folder / "counters"
        os.environ["RANKTOP_DIR"] = str(self.counters)
        os.environ["XDG_CONFIG_HOME"] = str(self.folder / "config")
        os.environ["XDG_STATE_HOME"] = str(self.folder / "state")
        os.environ["XDG_CACHE_HOME"] = str(self.folder / "cache")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run_with_own_mounts(self, script, *arguments):
        if run(["unshare", "-Urm", "true"]).returncode:
            self.skipTest("user namespaces are not allowed here")
        return run(["unshare", "-Urm", "sh", "-c", script, *arguments])

    def wait_for_counters(self, count, timeout=30):
        wait_for(lambda: len(list(self.counters.glob("*.ranktop"))) >= count, f"{count} counter files", timeout)

    def assert_blames(self, report, *expected):
        self.assertEqual(blamed(report), sorted(expected), (report["findings"], report["unseen"]))

    def assert_healthy(self, report):
        self.assertEqual((report["findings"], report["unseen"]), ([], []))

    def assert_refused(self, arguments, *words, **options):
        done = run([RANKTOP, *arguments], **options)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
