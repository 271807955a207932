"""
A small cluster without root. Each host has its own network, processes, /dev/shm and name, and a
real sshd. The hosts and the console share a bridge inside one user namespace, so no packet can
leave the test. Every process here ends when its standard input closes. Slurm and sudo need several
users, so for them root makes the same bed without the user namespace.
"""

import contextlib
import getpass
import os
import pathlib
import shlex
import signal
import subprocess
import sys
import unittest

from tests.support.product import ROOT, need, run, start, wait_for

HOST_SCRIPT = """
set -e
hostname {name}
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
mount -t tmpfs none /dev/shm
for file in passwd hosts; do mount --bind {folder}/$file /etc/$file; done
echo unplugged
read -r plugged
ip link set lo up
ip address add {address}/{bits} dev eth0
ip link set eth0 up
{preparation}
exec {become} sh -c 'while :; do /usr/sbin/sshd -D -f {config} -E {log} & read -r again || exit; done'
"""

PASSWORD = "sesame"
PASSWORD_HASH = "$6$ranktop$VWgp8S.eZ4pwcBeXsnmOAreyfAoKE12z4txek2CydNYW6m4WP7t68Z.oEUV/5LzHdlKkBBL79q1a3XI6sxCee."

SSHD_CONFIG = """
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
PidFile none
UsePAM no
StrictModes no
PasswordAuthentication no
"""


def make_key(path, kind="ed25519", passphrase=""):
    run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path], check=True)
    return pathlib.Path(f"{path}.pub").read_text().strip()


def address_of(number):
    return f"10.77.{number // 250}.{number % 250}"


class Host:
    def __init__(self, bed, number, settings, preparation):
        self.bed, self.name, self.address = bed, f"node{number}", address_of(number)
        self.log = bed.folder / f"{self.name}.log"
        settings = settings.replace("{name}", self.name)
        config = bed.test.write(f"{self.name}.conf", settings + SSHD_CONFIG.format(folder=bed.folder))
        script = HOST_SCRIPT.format(
            name=self.name,
            address=self.address,
            bits=bed.bits,
            folder=bed.folder,
            config=config,
            log=self.log,
            preparation=preparation
            + ("\nmount -t tmpfs -o mode=755 none /run; mkdir /run/sshd" if bed.as_root else ""),
            become="" if bed.as_root else "unshare --map-user=1000 --map-group=1000",
        )
        holder = self.holder = bed.hold(
            [*bed.prefix, "unshare", "-nmupf", "--kill-child", "--mount-proc", "sh", "-c", script]
        )
        assert holder.stdout.readline() == b"unplugged\n"
        self.pid = int(pathlib.Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())
        self.root = pathlib.Path(f"/proc/{self.pid}/root")
        self.admin = [*bed.prefix, "nsenter", "-t", self.pid, "-n"]
        self.prefix = [*self.admin, "-m", "-u", "-p", *bed.own_user, f"--wdns={ROOT}"]
        self.hardware = f"02:00:00:00:{number // 256:02x}:{number % 256:02x}"
        bed.ip(f"link add {self.name} type veth peer name eth0 address {self.hardware} netns {self.pid}")
        self.plug()
        holder.stdin.write(b"\n")

    def ip(self, words):
        run([*self.admin, "ip", *words.split()], check=True)

    def plug(self):
        self.bed.ip(f"link set {self.name} master switch up")

    def unplug(self):
        """Packets vanish, and neither end is told."""
        self.bed.ip(f"link set {self.name} nomaster")

    def block(self, match, action="drop"):
        need("nft")
        rules = f"table inet test {{\n chain input {{\n type filter hook input priority 0\n {match} {action}\n }}\n}}\n"
        run([*self.admin, "nft", "-f", "-"], input=rules, check=True)

    def shape(self, rate, peers=None):
        """Holds what it sends to a rate in Mb/s, and what it sends to some peers to theirs."""
        lines = ["qdisc add dev eth0 root handle 1: htb default 1"]
        for number, (peer, own) in enumerate({None: rate, **(peers or {})}.items(), 1):
            lines.append(f"class add dev eth0 parent 1: classid 1:{number} htb rate {own}mbit burst 64k cburst 64k")
            if peer:
                lines.append(f"filter add dev eth0 parent 1: u32 match ip dst {peer.address} flowid 1:{number}")
        run([*self.admin, "tc", "qdisc", "del", "dev", "eth0", "root"])
        run([*self.admin, "tc", "-batch", "-"], input="\n".join(lines) + "\n", check=True)

    def unblock(self):
        run([*self.admin, "nft", "flush", "ruleset"], check=True)

    def start(self, command, **options):
        return start(self.bed.test, [*self.prefix, *command], **options)

    def said(self):
        return self.log.read_text() if self.log.exists() else ""

    def processes(self, name):
        """The /proc folders of its live processes of that name."""
        found = []
        for folder in self.root.glob("proc/[0-9]*"):
            try:
                command, _, rest = (folder / "stat").read_text().rpartition(") ")
            except OSError:
                continue
            if command.endswith(f"({name}") and rest[0] != "Z":
                found.append(folder)
        return found

    def pids(self, name=""):
        """Its processes, but for its first, by the numbers that they have out here."""
        own, found = os.readlink(f"/proc/{self.pid}/ns/pid"), []
        for folder in pathlib.Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command, _, rest = (folder / "stat").read_text().rpartition(") ")
                if os.readlink(folder / "ns/pid") == own and f"({name}" in command and rest[0] != "Z":
                    found.append(int(folder.name))
        return sorted(set(found) - {self.pid})

    def signal(self, number, name=""):
        for pid in self.pids(name):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def power_off(self):
        self.unplug()
        self.signal(signal.SIGKILL)

    def power_on(self):
        self.holder.stdin.write(b"\n")
        self.plug()

    def files(self):
        return [*self.root.glob("dev/shm/*"), *self.bed.folder.glob("home/*")]


class Testbed:
    def __init__(self, test, count, sshd_settings="", preparation="", as_root=False):
        """`preparation` is a script that each host runs as it starts."""
        need("unshare", "nsenter", "ip", "sshd", "ssh")
        if as_root and os.getuid():
            raise unittest.SkipTest("it needs root")
        if run(["unshare", "-Urnmpf", "--mount-proc", "true"]).returncode:
            raise unittest.SkipTest(f"{getpass.getuser()} may not make user namespaces here")
        os.environ.pop("RANKTOP_DIR", None)
        self.test, self.folder, self.as_root = test, test.folder, as_root
        self.bits = 24 if count < 250 else 16
        self.own_user = [] if as_root else ["-U", "--preserve-credentials"]
        self.write_files(count)
        script = f"for file in passwd hosts; do mount --bind {self.folder}/$file /etc/$file; done; echo; exec cat"
        holder = self.hold(["unshare", "-nm" if as_root else "-Urnm", "sh", "-c", script])
        holder.stdout.readline()
        self.prefix = ["nsenter", "-t", holder.pid, "-n", "-m", f"--wdns={ROOT}", *self.own_user]
        for words in (
            "link set lo up",
            "link add switch up type bridge",
            f"address add 10.77.0.254/{self.bits} dev switch",
        ):
            self.ip(words)
        self.hosts = [Host(self, number + 1, sshd_settings, preparation) for number in range(count)]
        for host in self.hosts:
            wait_for(lambda host=host: "listening" in host.said(), host.said, 10)
        self.names = f"node[1-{count}]"

    def write_files(self, count):
        (self.folder / "home").mkdir()
        self.set_shell("/bin/sh")
        if self.as_root:
            self.folder.chmod(0o755)
            os.chown(self.folder / "home", 1000, 1000)
        self.host_key = make_key(self.folder / "host_key")
        self.test.write("authorized_keys", make_key(self.folder / "key") + "\n")
        self.known_hosts = self.test.write("known_hosts", f"10.77.* {self.host_key}\n")
        self.name_hosts(count)

    def name_hosts(self, count):
        numbers = range(1, count + 1)
        self.test.write("hosts", "127.0.0.1 localhost\n" + "".join(f"{address_of(n)} node{n}\n" for n in numbers))
        self.ssh_config = self.test.write(
            "ssh_config",
            "".join(f"Host node{n}\n HostName {address_of(n)}\n" for n in numbers)
            + f"Host *\n User tester\n IdentityFile {self.folder}/key\n"
            + f" UserKnownHostsFile {self.known_hosts}\n GlobalKnownHostsFile /dev/null\n",
        )
        self.options = ["-F", self.ssh_config]

    def set_shell(self, shell):
        self.test.write(
            "passwd",
            f"root:x:0:0::{self.folder}/root:/bin/sh\nsshd:x:99:99::/:/bin/false\n"
            f"tester:{PASSWORD_HASH}:1000:1000::{self.folder}/home:{shell}\n",
        )

    def configure(self, settings):
        """Puts settings first in the ssh_config, where they win."""
        self.ssh_config.write_text(settings + "\n" + self.ssh_config.read_text())

    def fix_neighbours(self):
        """All hosts share the kernel's table of neighbours, which a large mesh would overflow."""
        lines = "".join(f"neigh replace {h.address} lladdr {h.hardware} dev eth0 nud permanent\n" for h in self.hosts)
        for host in self.hosts:
            run([*host.admin, "ip", "-batch", "-"], input=lines, check=True)

    def hold(self, command):
        return start(self.test, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def ip(self, words):
        run([*self.prefix, "ip", *shlex.split(words)], check=True)

    def disturb(self, one, other, delay=0.0, loss=0.0):
        """Sends what two hosts say to each other through a relay. The delay is each way."""
        ends = []
        for host, peer in (one, other), (other, one):
            ends.append(f"{host.name}-{peer.name}")
            self.ip(f"link add {ends[-1]} up type veth peer name {peer.name} netns {host.pid}")
            host.ip(f"link set {peer.name} up")
        relay = self.hold([*self.prefix, sys.executable, ROOT / "tests/support/relay.py", *ends, delay, loss])
        relay.stdout.readline()
        for host, peer in (one, other), (other, one):
            host.ip(f"route add {peer.address}/32 dev {peer.name} src {host.address}")
