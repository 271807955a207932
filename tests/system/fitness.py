"""Plain `check`, over a real sshd, on hosts with stand-in GPUs and RDMA ports."""

import os
import shutil

from tests.support.product import BUILD, RANKTOP, Test, report_of, run, wait_for
from tests.support.testbed import Testbed


def failures(report):
    return [(finding["rule"], finding["hosts"]) for finding in report["findings"]]


class Fitness(Test):
    def make_hosts(self, *gpus):
        (self.folder / "lib").mkdir()
        shutil.copy(BUILD / "standins/libnvidia-ml.so.1", self.folder / "lib")
        settings = f"SetEnv LD_LIBRARY_PATH={self.folder}/lib STANDIN_FAULTS={self.folder}/{{name}}.state\n"
        self.bed = Testbed(self, len(gpus), settings)
        for host, count in zip(self.bed.hosts, gpus):
            self.write(f"{host.name}.state", f"gpus={count}")
            for adapter in range(2):
                self.set_port(host, adapter, "4: ACTIVE")
            run([*host.admin, "-m", "mount", "--bind", self.folder / host.name, "/sys/class"], check=True)

    def set_port(self, host, adapter, state):
        self.write(f"{host.name}/infiniband/mlx5_{adapter}/ports/1/state", f"{state}\n")

    def check(self, *options, **variables):
        words = ["check", self.bed.names, *self.bed.options, *options]
        return report_of(*words, prefix=self.bed.prefix, env={**os.environ, **variables})

    def suspects(self, *options):
        done = run([*self.bed.prefix, RANKTOP, "check", self.bed.names, *self.bed.options, "--suspects", *options])
        return done.returncode, sorted(done.stdout.strip().split(",")), done.stderr

    def test_missing_devices_and_ports(self):
        self.make_hosts(8, 8, 7, 0)
        self.set_port(self.bed.hosts[1], 1, "1: DOWN")
        self.assertCountEqual(
            failures(self.check()),
            [("device-count", ["node3"]), ("device-count", ["node4"]), ("port-count", ["node2"])],
        )
        self.assertEqual(self.suspects(), (1, ["node2", "node3", "node4"], ""))
        self.assertEqual(self.suspects("--devices", "7", "--ports", "1"), (1, ["node4"], ""))

    def test_hosts_with_no_device_do_not_pass_unless_none_is_needed(self):
        self.bed = Testbed(self, 2)
        self.assertIn("node[1-2]: no GPU or NPU was found", self.check()["unseen"][0])
        self.assert_healthy(self.check("--devices", "0"))
        self.assertEqual(failures(self.check("--devices", "1")), [("device-count", ["node1", "node2"])])

    def test_settings_of_a_script_a_shell_and_a_rank(self):
        self.make_hosts(1, 1)
        report = self.check(NCCL_SOCKET_IFNAME="eth", NCCL_IB_HCA="=mlx5_0:1,mlx5_1")
        self.assert_healthy(report)
        self.assertIn("NCCL_SOCKET_IFNAME=eth gives eth0", str(report["checks"]))
        script = self.write("job.sh", "export NCCL_SOCKET_IFNAME=ib0\nexport NCCL_IB_HCA=mlx5_0,mlx5_2\n")
        code, hosts, said = self.suspects("--env-file", script)
        self.assertEqual((code, hosts), (1, [""]))
        self.assertRegex(said, r"no host is to blame: .*NCCL_SOCKET_IFNAME=ib0 matches nothing; active here: lo, eth0")
        self.assertIn("names mlx5_2, absent or down", said)
        self.write("other/.nccl.conf", "# for debugging\nNCCL_IB_DISABLE=1\n")
        for rank, host in enumerate(self.bed.hosts):
            variables = f"RANK={rank} WORLD_SIZE=2 MASTER_ADDR=node1 MASTER_PORT=1".split()
            home = [f"HOME={self.folder}/other"] if rank else []
            host.start(["env", *variables, *home, "sleep", "999"])
            wait_for(lambda host=host: host.processes("sleep"), "the rank")
        self.assertEqual(failures(self.check()), [("rdma-on", ["node2"])])
