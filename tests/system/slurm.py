"""--slurm, against a real slurmctld and several slurmd."""

import os
import shutil
import signal
import subprocess
import sys

from tests.support.product import BUILD, RANKTOP, ROOT, Test, parse_report, report_of, run, start, wait_for
from tests.support.slurm import Slurm
from tests.support.terminal import Terminal
from tests.support.testbed import Testbed

BRIEF = ["--duration=0.4", "--no-ping"]


class Jobs(Test):
    def setUp(self):
        super().setUp()
        self.bed = Testbed(self, 3, as_root=True)
        self.slurm = Slurm(self.bed)

    def snapshot(self, *arguments, prefix=()):
        return report_of("snapshot", *self.bed.options, *arguments, prefix=[*self.slurm.prefix, *prefix])

    def states(self, *arguments):
        return [host.get("error", host["state"]) for host in self.snapshot(*arguments, *BRIEF)["hosts"]]

    def logins(self):
        return [host.said().count("Accepted") for host in self.bed.hosts]

    def refusal(self, *arguments):
        done = run([*self.slurm.prefix, RANKTOP, *arguments])
        self.assertEqual(done.returncode, 2)
        return done.stderr

    def test_one_step_in_a_full_job_names_its_slow_rank_with_no_ssh(self):
        self.assertIn("no running Slurm job", self.refusal("--slurm=me"))
        self.assertIn("knows no job 77", self.refusal("--slurm=77"))
        places = " ".join(host.address for host in self.bed.hosts for _ in range(2))
        rank = f"{sys.executable} {ROOT}/tests/jobs/exchange.py {BUILD}/libranktop.so $SLURM_PROCID 3 {places}"
        job = self.slurm.submit(f"srun -n6 -mblock sh -c 'exec {rank}'", "-N3")
        wait_for(lambda: all(len(list(h.root.glob("dev/shm/*/*"))) == 2 for h in self.bed.hosts), "the ranks")
        report = self.snapshot("--slurm", "me")
        self.assert_blames(report, ("comp-slow", [3]))
        self.assertEqual((report["findings"][0]["hosts"], report["unseen"]), (["node2"], []))
        self.assertEqual([(c["job"], c["size"]) for c in report["channels"]], [(f"{job}.0", 6), (None, 3)])
        self.assertEqual(self.logins(), [0, 0, 0])
        wait_for(lambda: not any(host.pids("ranktop-probe") for host in self.bed.hosts), "the probes to end")
        self.assertEqual(
            self.slurm.say("srun", "--overlap", f"--jobid={job}", "-N1", "-n1", "printenv", "SLURM_STEP_ID"), "2"
        )

    def test_inside_an_allocation_it_watches_that_and_leaves_room_for_the_jobs_own_steps(self):
        output = self.folder / "report"
        script = (
            f"{RANKTOP} snapshot --duration=4 --format=json > {output} & "
            "until squeue -hs | grep -q ranktop; do sleep 0.1; done; "
            f"srun --immediate=2 -n4 true && touch {self.folder}/ran; wait"
        )
        job = self.slurm.submit(script, "-N2", "-n4")
        self.slurm.wait_for_state(job, "COMPLETED")
        report = parse_report(output.read_text(), 0)
        self.assertEqual([host["name"] for host in report["hosts"]], ["node1", "node2"])
        self.assertTrue((self.folder / "ran").exists())
        self.assertEqual(self.states("--slurm", job), ["up", "up"])
        self.assertEqual(self.logins(), [1, 1, 0], "a finished job is reached over SSH")

    def test_the_probe_gets_all_of_a_nodes_gpus_though_each_task_gets_one(self):
        job = self.slurm.submit("sleep 99", "-N2", "--ntasks-per-node=2", "--gpus-per-task=1")
        start(self, [*self.slurm.prefix, RANKTOP, "--slurm", job, "--duration=60"], stdout=subprocess.DEVNULL)
        probe = wait_for(lambda: self.bed.hosts[1].processes("ranktop-probe"), "the probe")[0]
        self.assertIn("CUDA_VISIBLE_DEVICES=0,1", (probe / "environ").read_text().split("\0"))

    def test_ssh_serves_an_old_slurm_and_a_heterogeneous_jobs_other_components(self):
        job = self.slurm.say("sbatch", "--parsable", "-o/dev/null", "--wrap", "sleep 99", "-wnode1", ":", "-wnode[2-3]")
        self.slurm.wait_for_state(job, "RUNNING\nRUNNING")
        self.assertEqual((self.states("--slurm", job), self.logins()), (["up"] * 3, [0, 1, 1]))
        self.assertEqual((self.states("--slurm", job, "--exclude=node2"), self.logins()), (["up"] * 2, [0, 1, 2]))
        script = f'#!/bin/sh\n[ "$1" != --version ] || exec echo slurm 21.08.8\nexec {shutil.which("scontrol")} "$@"\n'
        self.write("old/scontrol", script).chmod(0o755)
        self.snapshot("--slurm", job, *BRIEF, prefix=["env", f"PATH={self.folder}/old:{os.environ['PATH']}"])
        self.assertEqual(self.logins(), [1, 2, 3])

    def test_another_clusters_job_is_never_taken_for_this_ones(self):
        job = self.slurm.submit("sleep 99", "-wnode1")
        done = run([*self.slurm.prefix, "SLURM_CLUSTERS=other", RANKTOP, "--slurm", job])
        self.assertEqual(done.returncode, 2)
        self.assertIn("SLURM_CLUSTERS", done.stderr)
        self.snapshot("--slurm", job, *BRIEF, prefix=["SLURM_CLUSTERS=test"])
        self.assertEqual(self.logins(), [0, 0, 0])
        # A second cluster would need slurmdbd and a database, so this answers for it.
        script = '#!/bin/sh\n[ "$1" = --clusters ] || exit\nfor c in $(echo $2 | tr , " "); do echo "CLUSTER: $c"\n'
        self.write("far/squeue", script + f"echo '{job}|RUNNING|node3|{job}|far'; done\n").chmod(0o755)
        path = f"PATH={self.folder}/far:{os.environ['PATH']}"
        report = self.snapshot("--slurm", job, *BRIEF, prefix=[path, "SLURM_CLUSTERS=other"])
        self.assertEqual(([host["name"] for host in report["hosts"]], self.logins()), (["node3"], [0, 0, 1]))
        done = run([*self.slurm.prefix, path, "SLURM_CLUSTERS=one,other", RANKTOP, "--slurm", job])
        self.assertIn("one cluster in SLURM_CLUSTERS", done.stderr)

    def test_run_carries_its_hooks_into_a_container_and_keeps_the_images_variables(self):
        if not os.path.exists("/usr/include/slurm/spank.h"):
            self.skipTest("Slurm's headers are not installed")
        plugin = self.folder / "pyxis.so"
        run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", plugin, ROOT / "tests/standins/pyxis.c"], check=True)
        self.write("slurm/plugstack.conf", f"required {plugin}\n")
        image = self.write("image", f"PYTHONPATH={self.write('own/mine.py', '').parent}\nLD_PRELOAD=libm.so.6\n")
        check = "import mine, ranktop; m = open('/proc/self/maps').read(); print('ranktop-mpi' in m, 'libm.' in m)"
        srun = [*self.slurm.prefix, RANKTOP, "run", "--", "srun", "--mem=10"]
        for options in (
            ["-N", "1", "--container-image", image, "-uJ", "name", "--container-writable"],
            [f"--container-image={image}", "-N1", "--time", "1", "--exclusive", "--"],
        ):
            done = run([*srun, *options, sys.executable, "-c", check])
            self.assertEqual((done.stdout, done.stderr), ("True True\n", ""))
        done = run([*srun, f"--container-image={image}", "--container-wri", "echo", "unharmed"])
        self.assertEqual(done.stdout, "unharmed\n")
        self.assertIn("--container-env=PYTHONPATH,LD_PRELOAD", done.stderr)

    def test_triage_suggests_a_step_that_works_as_typed(self):
        places = " ".join(host.address for host in self.bed.hosts for _ in range(2))
        rank = f"{sys.executable} {ROOT}/tests/jobs/exchange.py {BUILD}/libranktop.so $SLURM_PROCID 3 {places}"
        job = self.slurm.submit(f"srun -n6 -mblock sh -c 'exec {rank}'", "-N3")
        wait_for(lambda: all(len(list(h.root.glob("dev/shm/*/*"))) == 2 for h in self.bed.hosts), "the ranks")
        arguments = "triage", "--slurm", job, "--no-ping", "--duration=3", "--bundle", self.folder / "bundle"
        look, drain, _ = report_of(*arguments, prefix=self.slurm.prefix)["commands"]
        self.assertIn("python", self.slurm.say("sh", "-c", look))
        self.slurm.say("sh", "-c", drain)
        self.assertEqual(self.slurm.say("sinfo", "-hRo%N"), "node2")

    def test_another_users_job_is_reached_over_ssh(self):
        job = self.slurm.submit("sleep 99", "-N2")
        shutil.chown(self.folder / "key", 1000)
        as_tester = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", shutil.copy(RANKTOP, self.folder)]
        done = run([*self.slurm.prefix, *as_tester, *self.bed.options, "--slurm", job, *BRIEF, "--format=json"])
        self.assertEqual([host["state"] for host in parse_report(done.stdout, done.returncode)["hosts"]], ["up"] * 2)
        self.assertEqual(self.logins(), [1, 1, 0])

    def test_a_node_whose_slurmd_is_frozen_or_dead_costs_no_other_its_step(self):
        job = self.slurm.submit("sleep 99", "-N3")
        self.bed.hosts[1].signal(signal.SIGSTOP, "slurmd")
        self.assertEqual(self.states("--slurm", job), ["up"] * 3)
        self.assertEqual(self.logins(), [0, 1, 0])
        self.bed.hosts[1].signal(signal.SIGKILL)
        first, second, third = self.states("--slurm", job)
        self.assertEqual((first, third, self.logins()), ("up", "up", [0, 1, 0]))
        self.assertRegex(second, "refused .*srun")

    def test_a_lost_probe_returns_and_follow_goes_on_across_a_requeue(self):
        job = self.slurm.submit("sleep 999", "-N2", "--requeue")
        terminal = Terminal(self, [*self.slurm.prefix, RANKTOP, *self.bed.options, "--slurm", job, "--follow"])
        terminal.shows("2 hosts +HEALTHY")
        self.bed.hosts[1].signal(signal.SIGKILL, "ranktop-probe")
        terminal.shows("1 HOST DOWN")
        terminal.shows("2 hosts +HEALTHY")
        self.assertEqual(self.logins(), [0, 0, 0])
        self.slurm.say("scontrol", "requeuehold", job)
        terminal.shows(f"Slurm job {job} is PENDING")
        self.assertIn("add --follow", self.refusal("--slurm", job))
        self.slurm.say("scontrol", "update", "node=node1", "state=drain", "reason=test")
        self.slurm.say("scontrol", "release", job)
        self.slurm.say("scontrol", "update", f"job={job}", "starttime=now")
        terminal.shows("2 hosts +HEALTHY", timeout=60)
        self.assertEqual([bool(host.pids("ranktop-probe")) for host in self.bed.hosts], [False, True, True])
        self.assertNotIn("node1", terminal.text())
