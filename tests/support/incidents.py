"""Jobs on the test bed, and triage of them."""

import sys

from tests.support.product import BUILD, RANKTOP, ROOT, Test, report_of, run, wait_for
from tests.support.testbed import Testbed


class IncidentTest(Test):
    def start_job(self, slow_rank=-1, settings="", variables=None):
        """Six ranks on three hosts. `variables` gives those of each host's ranks."""
        self.bed = bed = Testbed(self, 3, settings)
        places = [bed.hosts[rank // 2] for rank in range(6)]
        self.ranks = []
        for rank, host in enumerate(places):
            job = [sys.executable, ROOT / "tests/jobs/exchange.py", BUILD / "libranktop.so", rank, slow_rank]
            own = ["RANKTOP_JOB=train", *(variables or {}).get(host.name, [])]
            self.ranks.append(host.start(["env", *own, *job, *(place.address for place in places)]))
        wait_for(lambda: all(len(list(h.root.glob("dev/shm/*/*"))) == 2 for h in bed.hosts), "the ranks")
        return bed

    def arguments(self, *options):
        self.bundle = self.folder / f"bundle-{len(list(self.folder.glob('bundle-*')))}"
        return ["triage", self.bed.names, *self.bed.options, "--bundle", self.bundle, *options]

    def triage(self, *options):
        self.report = report_of(*self.arguments(*options), prefix=self.bed.prefix, timeout=60)
        return self.report

    def triage_text(self, *options):
        return run([*self.bed.prefix, RANKTOP, *self.arguments(*options)], timeout=60)

    def assert_first(self, kind, hosts, ranks=()):
        first = self.report["suspects"][0] if self.report["suspects"] else {}
        self.assertEqual(
            [first.get(key) for key in ("kind", "hosts", "ranks")], [kind, hosts, list(ranks)], self.report["suspects"]
        )
        return first
