"""A real Slurm on the test bed: a controller beside the console, and a slurmd on each host."""

import os
import socket
import subprocess

from tests.support.product import need, run, start, wait_for

CONFIG = """
ClusterName=test
SlurmctldHost={host}(10.77.0.254)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0
KillWait=1
GresTypes=gpu
NodeName={names} NodeAddr=10.77.0.[1-{count}] CPUs=2 RealMemory=100 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    def __init__(self, bed):
        need("slurmctld", "slurmd", "srun", "munged")
        self.bed, folder = bed, bed.folder / "slurm"
        host = socket.gethostname().partition(".")[0]
        text = CONFIG.format(host=host, folder=folder, names=bed.names, count=len(bed.hosts))
        self.prefix = [*bed.prefix, "env", f"SLURM_CONF={bed.test.write('slurm/slurm.conf', text)}"]
        bed.test.write("slurm/gres.conf", "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
        bed.test.write("slurm/munge.key", os.urandom(64)).chmod(0o600)
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log"))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        start(bed.test, [*bed.prefix, "munged", "-Ff", f"--socket={folder}/munge.socket", *files], **quiet)
        wait_for((folder / "munge.socket").exists, "munged")
        start(bed.test, [*self.prefix, "unshare", "-pf", "--kill-child", "slurmctld", "-Di"], **quiet)
        wait_for(lambda: not run([*self.prefix, "scontrol", "ping"]).returncode, "slurmctld")
        for host in bed.hosts:
            host.start(["slurmd", "-D", "-f", folder / "slurm.conf"], **quiet)
        wait_for(lambda: self.say("sinfo", "-ho%T").split() == ["idle"], "the nodes")

    def say(self, *words):
        return run([*self.prefix, *words], check=True).stdout.strip()

    def submit(self, script, *options):
        """The job takes every processor and all the memory of its nodes."""
        job = self.say("sbatch", "--parsable", "--exclusive", "--mem=100", "-o/dev/null", *options, "--wrap", script)
        self.wait_for_state(job, "RUNNING")
        return job

    def wait_for_state(self, job, state):
        wait_for(lambda: self.say("squeue", "-htall", "-o%T", f"-j{job}") == state, f"job {job} to be {state}")
