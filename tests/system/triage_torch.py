"""Triage of PyTorch jobs that were not started under ranktop run."""

from tests.support.incidents import IncidentTest
from tests.support.jobs import TORCH_PYTHON, need_torch
from tests.support.product import ROOT, report_of, wait_for
from tests.support.testbed import Testbed

RUNS_ALONE = True


class Uninstrumented(IncidentTest):
    def launch(self, script, *arguments, variables=()):
        need_torch()
        self.bed = Testbed(self, 2)
        self.ranks = []
        for rank in range(4):
            own = f"RANK={rank} WORLD_SIZE=4 MASTER_ADDR=10.77.0.1 MASTER_PORT=29500"
            own += " GLOO_SOCKET_IFNAME=eth0 TORCH_FR_BUFFER_SIZE=99"
            command = ["env", *own.split(), *variables, TORCH_PYTHON, ROOT / "tests/jobs" / script]
            self.ranks.append(self.bed.hosts[rank // 2].start([*command, *arguments]))

    def launch_skipper(self, how, *variables, awaited="ready-*"):
        self.launch("skipper.py", how, self.folder, variables=variables)
        wait_for(lambda: len(list(self.folder.glob(awaited))) == 4, "the hang", 90)

    def test_a_rank_that_skips_a_collective_is_somewhere_else(self):
        self.launch_skipper("sleeps")
        self.triage()
        self.assert_first("hang", ["node2"], [2])

    def test_stacks_tell_apart_ranks_that_all_wait(self):
        self.launch_skipper("waits")
        self.triage("--stacks")
        self.assertRegex(str(self.assert_first("hang", ["node2"], [2])["evidence"]), "threading.py.*all_reduce")

    def test_its_flight_recorder_names_it_live_and_from_the_files(self):
        self.launch_skipper("waits", f"TORCH_FR_DUMP_TEMP_FILE={self.folder}/trace_", awaited="trace_*")
        self.triage()
        self.assertIn(
            "never arrived: ranks 0-1, 3 waited in all_reduce number 6",
            self.assert_first("hang", ["node2"], [2])["summary"],
        )
        self.assert_blames(report_of("analyze", *self.folder.glob("trace_*")), ("hang", [2]))
