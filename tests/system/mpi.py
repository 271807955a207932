"""Unmodified MPI programs under `ranktop run`."""

import shutil

from tests.support.jobs import ENDLESS, JobTest, build_mpi_program
from tests.support.product import RANKTOP, ROOT, need, run, wait_for
from tests.support.testbed import Testbed

RUNS_ALONE = True

MELT = """
lattice fcc 0.8442
region box block 0 12 0 12 0 12
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 1000000
"""


class BothLibraries:
    def command(self, pattern, ranks=4, steps=ENDLESS):
        program = build_mpi_program(ROOT / "tests/jobs/ranks.c", self.flavour, self.folder)
        return [f"mpirun.{self.flavour}", "-n", ranks, program, pattern, steps, self.slow]

    def test_a_grid_of_groups_healthy_then_slow_then_stopped(self):
        self.launch(self.command("grid", ranks=8))
        self.wait_until_running(8)
        self.assert_healthy(self.snapshot())
        report = self.assert_slow_rank_is_named(5)
        self.assertEqual((report["channels"][0]["name"], report["channels"][0]["size"]), ("job", 8))
        self.assertEqual(sorted(len(c["durations"]) for c in report["channels"] if c["windows"]), [2] * 4 + [4, 4, 8])
        hang = self.assert_stopped_rank_is_named(report, 2)
        self.assertEqual(hang["operation"], "MPI_Allreduce")
        self.assertGreater(hang["sequence"], 10)

    def test_waitall_puts_the_wait_on_the_late_peer(self):
        self.launch(self.command("halo"))
        self.wait_until_running(4)
        report = self.assert_slow_rank_is_named(1)
        (matrix,) = (channel["matrix"] for channel in report["channels"] if channel["basis"] == "measured")
        self.assertGreater(matrix[0][1], 3 * matrix[0][3])
        self.assertGreater(matrix[2][1], 3 * matrix[2][3])
        self.assert_stopped_rank_is_named(report, 3)

    def test_results_and_exit_status_are_unchanged(self):
        for pattern in "grid", "halo", "mixture":
            self.assertEqual(self.assert_unchanged_by_ranktop(self.command(pattern, steps=3)).returncode, 7)

    def test_the_shim_does_nothing_where_it_is_disabled(self):
        job = self.launch(["env", "RANKTOP_DISABLE=1", *self.command("grid", steps=3)])
        self.assertEqual((job.wait(60), self.counters.exists()), (7, False))


class OpenMpi(BothLibraries, JobTest):
    flavour = "openmpi"

    def test_nonblocking_collectives_count_and_passing_communicators_share_a_channel(self):
        self.launch(self.command("mixture"))
        self.wait_until_running(4)
        self.assertEqual(len(self.assert_slow_rank_is_named(2)["channels"]), 4)

    def test_an_idle_server_is_no_hang_and_a_deadlock_is(self):
        self.launch(self.command("idle"))
        self.wait_for_counters(4)  # two mpiruns that start together can race for Open MPI's session folder
        self.launch(self.command("deadlock"))
        self.wait_for_counters(9)
        self.assertRegex(self.wait_for_hang()["summary"], r"^rank 1 \(\S+\) went to wait in another group")
        report = self.snapshot("--duration", "2", "--hang-after", "1")
        self.assertEqual((len(report["findings"]), len({rank["job"] for rank in report["ranks"]})), (1, 2))

    def test_one_job_on_two_hosts_over_ssh(self):
        command = self.command("grid")
        bed = Testbed(self, 2)
        self.watch_prefix, self.watch_options = bed.prefix, [bed.names, *bed.options]
        agent = f"ssh -F {bed.ssh_config}"
        command[1:1] = ["-H", "node1:2,node2:2", "--mca", "plm_rsh_agent", agent, "-x", "TMPDIR"]
        self.launch(command, prefix=bed.hosts[0].prefix, OMPI_MCA_btl="self,tcp", OMPI_MCA_oob_tcp_if_include="eth0")
        self.wait_until_running(4)
        report = self.assert_slow_rank_is_named(3)
        self.assertEqual(report["findings"][0]["hosts"], ["node2"])
        bed.hosts[1].unplug()
        self.watch_options += ["--timeout", "1"]
        self.assertEqual(self.wait_for_hang()["ranks"], [2, 3])

    def test_lammps_shows_its_channels(self):
        need("lmp", "mpirun.openmpi")
        self.launch(["mpirun.openmpi", "-n", 2, "lmp", "-in", self.write("melt", MELT)])
        self.wait_until_running(2)
        channels = {channel["name"]: channel for channel in self.snapshot("--duration", "2")["channels"]}
        self.assertGreater(channels["mpi point-to-point"]["matrix"][0][1], 0)

    def test_counters_that_cannot_be_written_cost_one_warning(self):
        done = run(["env", "RANKTOP_DIR=/proc/none", RANKTOP, "run", "--", *self.command("mixture", steps=2)])
        self.assertEqual((done.returncode, done.stderr.count("ranktop:")), (7, 1), done.stderr)


class Mpich(BothLibraries, JobTest):
    flavour = "mpich"

    def test_it_works_inside_the_launcher(self):
        launcher, job = (command := self.command("grid"))[:3], command[3:]
        self.launch(job, prefix=launcher)
        self.assertEqual({rank["job"] for rank in self.wait_until_running(4)["ranks"]}, {"default"})


class OtherLibraries(JobTest):
    def test_an_unknown_mpi_that_is_loaded_privately_passes_through(self):
        source = self.write(
            "other.c",
            """
            int MPI_Init(int *a, char ***b) { return 0; }
            int PMPI_Get_library_version(char *text, int *length) { *text = '?'; return 0; }
            int MPI_Bcast(long a, long b, long c, long d, long e) { return a + b + c + d + e; }""",
        )
        run(["cc", "-shared", "-fPIC", "-o", self.folder / "libother.so", source], check=True)
        script = f"from ctypes import *; CDLL('{self.folder}/libother.so'); m = CDLL(None)\n"
        script += "print(m.MPI_Init(0, 0), m.MPI_Bcast(1, 2, 3, 4, 5))"
        job = self.launch([shutil.which("python3"), "-c", script])
        wait_for(lambda: job.poll() is not None, "its end")
        self.assertEqual((self.output.read_text(), self.counters.exists()), ("0 15\n", False))
