"""Real PyTorch jobs that die, hang or slow down without ranktop, explained from what they left."""

import shlex

from tests.support.job_output import NO_MEMORY, steps, traceback
from tests.support.jobs import TORCH_PYTHON, JobTest, need_torch
from tests.support.product import RANKTOP, ROOT, Test, report_of, run, wait_for
from tests.support.slurm import Slurm
from tests.support.testbed import Testbed

RUNS_ALONE = True
STEPS = "--step-pattern", "step {step} took {seconds}"


class UnderTorchrun(JobTest):
    def left_by(self, what, *options, traces=()):
        command = self.torchrun("jobs/mishap.py", what, 1, *traces, ranks=3)
        done = run(["sh", "-c", '"$@" > job.out 2>&1', "sh", *command[:3], *options, *command[3:]], cwd=self.folder)
        self.assertEqual(done.returncode, 0 if what == "slows" else 1)
        return report_of("analyze", self.folder, *STEPS)

    def test_a_killed_rank(self):
        report = self.left_by("killed")
        self.assert_blames(report, ("failure", [1]))
        self.assertIn("SIGKILL", report["findings"][0]["summary"])

    def test_a_hung_rank_with_tee(self):
        self.assert_blames(self.left_by("hangs", "--tee=3", "--log-dir=logs"), ("hang", [1]))

    def test_a_slow_rank_from_its_traces_and_its_steps(self):
        report = self.left_by("slows", traces=["traces"])
        self.assert_blames(report, ("comp-slow", [1]), ("slowdown", []))
        self.assertIn(" in decode ", str(report["findings"]))


class UnderSlurm(Test):
    def setUp(self):
        super().setUp()
        self.bed = Testbed(self, 2, as_root=True)
        self.slurm, self.output = Slurm(self.bed), self.folder / "job.out"

    def submit(self, script):
        return self.slurm.say("sbatch", "--parsable", "-N2", "-n3", "--mem=100", f"-o{self.output}", "--wrap", script)

    def triage(self, job, *options):
        bundle = self.folder / f"bundle-{len(list(self.folder.glob('bundle-*')))}"
        return ["triage", "--slurm", job, *self.bed.options, "--no-ping", "--duration=1", "--bundle", bundle, *options]

    def report(self, job):
        return report_of(*self.triage(job), prefix=self.slurm.prefix)

    def suspects(self, job):
        return run([*self.slurm.prefix, RANKTOP, *self.triage(job, "--suspects")]).stdout

    def test_a_starved_rank_is_no_fault_of_its_host(self):
        need_torch()
        variables = "MASTER_ADDR=10.77.0.1 MASTER_PORT=29500 GLOO_SOCKET_IFNAME=eth0"
        job = self.submit(f"{variables} srun -l -mblock {TORCH_PYTHON} {ROOT}/tests/jobs/mishap.py starves 2")
        wait_for(lambda: self.slurm.say("squeue", "-htall", "-o%T", f"-j{job}") == "FAILED", "its end", 120)
        for report in report_of("analyze", self.output), self.report(job):
            self.assert_blames(report, ("failure", [2]))
            finding = report["findings"][0]
            self.assertEqual((finding["rule"], finding["hosts"]), ("host-out-of-memory", ["node2"]))
        self.assertNotIn("drain", str(report["commands"]))
        self.assertEqual(self.suspects(job), "")

    def test_a_broken_host_is_suspected_while_the_job_lives_and_after(self):
        lines = steps([1] * 9) + "node2:7:9 [3] NCCL WARN Cuda failure 'uncorrectable ECC error encountered'\n"
        job = self.submit(f"printf %s {shlex.quote(lines)}; sleep 99")
        wait_for(lambda: self.output.exists() and "ECC" in self.output.read_text(), "its output")
        self.assertEqual(self.suspects(job), "node2\n")
        self.slurm.say("scancel", job)
        self.slurm.wait_for_state(job, "CANCELLED")
        report = self.report(job)
        self.assertEqual([(f["rule"], f["job"]) for f in report["findings"]], [("device-memory", job)])
        self.assertIn("job.out:10: ", report["findings"][0]["evidence"][0])
        self.assertEqual(report_of("analyze", next(self.folder.glob("bundle-1")))["findings"], report["findings"])

    def test_its_state_speaks_where_its_output_does_not(self):
        job = self.slurm.submit("sleep 99", "-N2", "--no-requeue", "-wnode[1-2]")
        self.slurm.say("scontrol", "update", "node=node2", "state=down", "reason=test")
        self.slurm.wait_for_state(job, "NODE_FAIL")
        report = self.report(job)
        self.assertEqual([f["rule"] for f in report["findings"]], ["node-failure"])
        self.assertIn("names no output file", str(report["unseen"]))

    def test_a_job_that_only_the_accounts_remember(self):
        # Real accounts would need slurmdbd and a database.
        answers = f"*expand-patterns*) exit 1;; *WorkDir*) echo '{self.folder}|77';; *) echo '77|FAILED|node1|77|a';;"
        sacct = self.write("bin/sacct", f'#!/bin/sh\ncase "$*" in {answers} esac\n')
        sacct.chmod(0o755)
        self.write("slurm-77.out", traceback(NO_MEMORY, 3))
        prefix = [*self.slurm.prefix, "sh", "-c", f'PATH={sacct.parent}:$PATH exec "$@"', "sh"]
        self.assert_blames(report_of(*self.triage("77"), prefix=prefix), ("failure", [3]))
