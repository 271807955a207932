"""Runs each test file in a process of its own, and prints one total."""

import concurrent.futures
import os
import re
import shutil
import subprocess
import sys
import time
import unittest

from tests.support.product import BUILD, ROOT

RESULT = re.compile(r"^(not )?ok\b(?: \d+)? - (.*?)(?: # SKIP ?(.*))?$", re.MULTILINE)
PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)


def say(line):
    """The programs that tests start share this output, and may have left a line unfinished."""
    os.write(sys.stdout.fileno(), f"\n{line}\n".encode(errors="replace"))


class TapResult(unittest.TestResult):
    """Speaks the protocol that cmocka does."""

    reported = 0

    def report(self, line):
        self.reported += 1
        say(line)

    def addSuccess(self, test):
        self.report(f"ok - {test.id()}")

    def addSkip(self, test, reason):
        self.report(f"ok - {test.id()} # SKIP {reason}")

    def addError(self, test, error):
        super().addError(test, error)
        self.report(f"not ok - {test.id()}\n{self.errors[-1][1]}")

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(subtest, error)


def isolation():
    """A probe sees every process that it can, so files that run together get their own."""
    user = [] if os.getuid() == 0 else ["--map-current-user"]
    script = 'mount -t tmpfs none /dev/shm 2> /dev/null; "$@"; exit'
    words = ["unshare", *user, "-pf", "--kill-child", "--mount-proc", "sh", "-c", script, "init"]
    works = (
        shutil.which("unshare") and not subprocess.run([*words, "true"], capture_output=True, check=False).returncode
    )
    return words if works else []


def run_file(name, command):
    started = time.monotonic()
    done = subprocess.run(
        ["timeout", "-k", "5", "600", "env", "CMOCKA_MESSAGE_OUTPUT=TAP", *command],
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    results = list(RESULT.finditer(done.stdout))
    is_whole = results and PLAN.findall(done.stdout) == [str(len(results))]
    failed = sum(bool(result[1]) for result in results) or int(done.returncode != 0 or not is_whole)
    skips = [f"\n     skipped {result[2]}: {result[3]}" for result in results if result[3] is not None]
    passed = sum(not result[1] for result in results) - len(skips)
    if os.environ.get("CI") == "true":  # it has installed all that can be
        failed += sum("accelerator" not in result[3] for result in results if result[3] is not None)
    print(
        f"{'FAIL' if failed else 'ok':4} {name:32}{passed:4} tests {time.monotonic() - started:5.1f} s"
        + "".join(skips)
        + (f"\n{done.stdout}" if failed else ""),
        flush=True,
    )
    return passed, failed, len(skips)


def run_module(name):
    result = unittest.defaultTestLoader.loadTestsFromName(name).run(TapResult())
    say(f"1..{result.reported}")
    return int(not result.wasSuccessful())


def is_chosen(name, words):
    wanted = [word for word in words if not word.startswith("-")]
    return any(word in name for word in wanted or [""]) and f"-{name.partition('/')[2]}" not in words


def main(words):
    shared, alone = {}, {}
    for path in sorted(ROOT.glob("tests/system/*.py")):
        # A file that loads the processors, or is upset by load, has the machine to itself.
        group = alone if "RUNS_ALONE = True" in path.read_text() else shared
        group[f"system/{path.stem}"] = [sys.executable, "-m", "tests.run", "--module", f"tests.system.{path.stem}"]
    for path in sorted(ROOT.glob("tests/unit/*.c")):
        shared[f"unit/{path.stem}"] = [BUILD / "tests/unit" / path.stem]
    totals = [(0, 0, 0)]
    apart = isolation()
    for files, workers in (shared, 6 if apart else 1), (alone, 1):
        names = [name for name in files if is_chosen(name, words)]
        with concurrent.futures.ThreadPoolExecutor(workers) as pool:
            totals += pool.map(run_file, names, [[*apart, *files[name]] for name in names])
    passed, failed, skipped = map(sum, zip(*totals))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not passed + skipped else 0


if __name__ == "__main__":
    sys.exit(run_module(sys.argv[2]) if sys.argv[1:2] == ["--module"] else main(sys.argv[1:]))
