"""The tutorial's walks, on a real job and real hosts. `make tutorial` writes what they print into the page."""

import re
import shlex
import shutil
import textwrap

from tests.support.jobs import TORCH_PYTHON, kill_tree, need_torch
from tests.support.product import RANKTOP, ROOT, Test, run, wait_for
from tests.support.testbed import Testbed

PAGE = ROOT / "man/ranktop-tutorial.7"
WALK = re.compile(r'^(\.\\" Walk (\w+)\n\.Bd -literal\n\$ (.*)\n)((?s:.*?))(?=^\.Ed$)', re.MULTILINE)
WIDTH = 74


class Cluster:
    """Four hosts, and a job with as many ranks on each of the first two."""

    def __init__(self, test, ranks_per_host=2):
        need_torch()
        self.folder, self.bed = test.folder, Testbed(test, 4, preparation=f"mount --bind {test.folder} /srv")
        self.log = self.folder / "job.log"
        self.prefix = [*self.bed.prefix, "env", "-C", self.folder]
        test.write("root/.ssh/config", self.bed.ssh_config.read_text()).chmod(0o600)
        shutil.copy(ROOT / "tests/jobs/tutorial.py", self.folder / "train.py")
        launcher = ["env", "-C", "/srv", "GLOO_SOCKET_IFNAME=eth0", "RANKTOP_JOB=vit", TORCH_PYTHON]
        launcher += ["-m", "torch.distributed.run", "--nnodes=2", f"--nproc-per-node={ranks_per_host}"]
        with self.log.open("a") as log:
            self.launchers = [
                host.start(
                    [*launcher, f"--node-rank={number}", "--master-addr=node1", "train.py"], stdout=log, stderr=log
                )
                for number, host in enumerate(self.bed.hosts[:2])
            ]
        for launcher in self.launchers:
            test.addCleanup(kill_tree, launcher)
        wait_for(lambda: "training" in self.log.read_text(), self.log.read_text, 180)

    def record(self, command):
        """On a busy machine the stacks can take more than one look to show the step's period."""

        def with_steps():
            text = self.ranktop(f"{command} --overwrite")
            return " a step (by " in text and text

        return wait_for(with_steps, "a step time", 120)

    def ranktop(self, command):
        done = run([*self.prefix, RANKTOP, *shlex.split(command)[1:]])
        return done.stdout + done.stderr


def walk(test):
    """What the page's own commands print, by the name of the walk."""
    commands = {found[2]: found[3] for found in WALK.finditer(PAGE.read_text())}
    cluster, printed = Cluster(test), {}

    def take(*names):
        printed.update({name: cluster.ranktop(commands[name]) for name in names})

    cluster.record("ranktop snapshot node[1-2] --duration 20 --record monday.rkt")
    (test.folder / "slow").touch()
    printed["slow"] = cluster.record(commands["slow"])
    take("compare")
    (test.folder / "slow").rename(test.folder / "hang")
    take("hang")
    (test.folder / "hang").rename(test.folder / "fail")
    wait_for(lambda: all(launcher.poll() is not None for launcher in cluster.launchers), cluster.log.read_text, 60)
    take("died")
    cluster.bed.hosts[2].ip("link set eth0 mtu 1400")
    take("check")
    return printed


def folded(line):
    margin = len(re.match(r" *(\d+ )?([A-Z][A-Z ]+  )?", line)[0]) if line[:1] in " SFH" else 0
    hanging = " " * (margin + 2 * (not line[:margin].strip()))
    return textwrap.fill(line, WIDTH, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False)


def excerpt(name, text):
    """The verdict, folded to the page's width, without the tables that follow it."""
    paragraphs = text.replace(TORCH_PYTHON, "python").strip().split("\n\n")[: 4 if name == "compare" else 2]
    return "".join(folded(line) + "\n" for line in "\n\n".join(paragraphs).splitlines())


def as_mdoc(text):
    return re.sub(r"(?m)^(?=[.'])", r"\\&", text.replace("\\", r"\e"))


def main():
    place = Test()
    place.setUp()
    try:
        printed = walk(place)
    finally:
        place.doCleanups()
    PAGE.write_text(WALK.sub(lambda found: found[1] + as_mdoc(excerpt(found[2], printed[found[2]])), PAGE.read_text()))


if __name__ == "__main__":
    main()
