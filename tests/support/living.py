"""Starts tests/jobs/living.py, and follows what a console says of it."""

import itertools
import json
import os
import statistics

from tests.support.jobs import JobTest, kill_tree
from tests.support.product import RANKTOP, start, wait_for


def lines_of(path):
    """The whole lines of a file that is still growing, each an object."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class LivingTest(JobTest):
    def start_job(self, *settings, hooks=(), restarts=0):
        """With `hooks`, which are its options, it runs under `ranktop run`."""
        for store in self.folder.glob("store-*"):  # an earlier job may leave its own, with ports that are closed
            store.unlink()
        command = self.torchrun("jobs/living.py", *settings)
        command.insert(3, f"--max-restarts={restarts}")
        if hooks:
            return self.launch(command, *hooks)
        with self.output.open("a") as output:
            self.job = start(self, command, stdout=output, stderr=output, cwd=self.folder, env=os.environ)
        self.addCleanup(kill_tree, self.job)
        return self.job

    def watch(self, *options):
        self.reports, self.alerts = self.folder / "reports", self.folder / "alerts"
        command = [RANKTOP, "snapshot", "--every=0.5", "--format=json", "--output", self.reports]
        self.console = start(self, [*command, "--on-finding", f"cat >> {self.alerts}", *options])

    def until(self, condition, timeout=60):
        """The first report from now on that meets it."""
        seen = len(lines_of(self.reports))

        def describe():
            last = (lines_of(self.reports) or [{}])[-1]
            return {name: last.get(name) for name in ("jobs", "findings", "events", "unseen", "notes")}

        return wait_for(lambda: next(filter(condition, lines_of(self.reports)[seen:]), None), describe, timeout)

    def until_state(self, state):
        return self.until(lambda report: [job["state"] for job in report["jobs"]] == [state])

    def until_found(self, kind):
        report = self.until(lambda report: any(finding["kind"] == kind for finding in report["findings"]))
        return next(finding for finding in report["findings"] if finding["kind"] == kind)

    def cause(self, event):
        self.write("event.new", event).rename(self.folder / "event")

    def true_steps(self):
        """Each as (attempt, time of its end, event)."""
        path = self.folder / "steps"
        rows = map(str.split, path.read_text().split("\n")[:-1]) if path.exists() else []
        return [(int(attempt), float(time), event) for attempt, time, event in rows]

    def wait_for_steps(self, count):
        goal = len(self.true_steps()) + count
        wait_for(lambda: len(self.true_steps()) >= goal, self.output.read_text, 90)

    def true_pause(self):
        """How much longer than the others the step with the checkpoint took."""
        lengths = self.true_lengths()
        return lengths[[event for _, _, event in self.true_steps()].index("save") - 1] - statistics.median(lengths)

    def true_lengths(self):
        return [later[1] - earlier[1] for earlier, later in itertools.pairwise(self.true_steps())]
