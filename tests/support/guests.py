"""
Hosts of the test bed that are emulated machines, with real verbs on Soft-RoCE. Each rail is a
bridge of its own, so ports of different rails cannot reach each other. SSH uses the first.
"""

import os
import pathlib
import select
import unittest

from tests.support.product import ROOT, need, run
from tests.support.testbed import SSHD_CONFIG, Testbed, address_of

KERNEL = pathlib.Path(os.environ.get("GUEST_KERNEL", ROOT / "build/guest"))
ROCE = "match ip protocol 17 0xff match ip dport 4791 0xffff"


def address_on(rail, number):
    return f"10.78.{rail}.{number}" if rail else address_of(number)


class Guest:
    def __init__(self, bed, number):
        self.bed, self.number, self.name, self.address = bed, number, f"node{number}", address_of(number)
        command = ["qemu-system-x86_64", "-accel", "tcg", "-m", 384, "-no-reboot", "-nodefaults"]
        command += ["-display", "none", "-serial", "stdio", "-kernel", KERNEL / "vmlinuz"]
        command += ["-initrd", KERNEL / "initramfs", "-append", "console=ttyS0 loglevel=0 panic=-1 mitigations=off"]
        command += ["-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"]
        for rail in range(bed.rails):
            tap = self.tap(rail)
            bed.ip(f"tuntap add {tap} mode tap")
            bed.ip(f"link set {tap} master {f'rail{rail}' if rail else 'switch'} up")
            command += ["-netdev", f"tap,id={tap},ifname={tap},script=no,downscript=no"]
            command += ["-device", f"virtio-net-pci,netdev={tap},mac=02:00:00:00:{rail:02x}:{number:02x},romfile="]
        # In a session of its own, it gets its own share of the processors.
        self.machine = bed.hold(["setsid", *bed.prefix, *command])

    def tap(self, rail=0):
        return f"{self.name}r{rail}"

    def read_until(self, start, timeout=180):
        lines = []
        while not (lines and lines[-1].startswith(start)):
            assert select.select([self.machine.stdout], [], [], timeout)[0], f"{self.name} is silent after {lines}"
            lines.append(self.machine.stdout.readline().decode(errors="replace"))
            assert lines[-1], f"{self.name} has ended after {lines}"
        return lines

    def begin(self, line):
        self.machine.stdin.write(f"{line}\n".encode())

    def finish(self):
        *lines, status = self.read_until("status ")
        assert status.split() == ["status", "0"], "".join(lines)
        return "".join(lines)

    def do(self, line):
        """Runs a line of shell as the guest's root, and gives its output."""
        self.begin(line)
        return self.finish()

    def set_up(self, config):
        steps = ["export PATH=/usr/sbin:/usr/bin", f"hostname {self.name}", "mkdir /run/sshd /dev/shm"]
        steps += ["mount -t tmpfs none /dev/shm", "ip link set lo up"]
        for rail in range(self.bed.rails):
            steps += [f"ip address add {address_on(rail, self.number)}/24 dev eth{rail}", f"ip link set eth{rail} up"]
            steps += [f"rdma link add rxe{rail} type rxe netdev eth{rail}"]
        steps += ["chmod 666 /dev/infiniband/uverbs*", f"/usr/sbin/sshd -f {config}"]
        self.read_until("booted")
        self.begin(" && ".join(steps))

    def spoil(self, netem, rail=0, to=None, match=""):
        """Applies netem to the RoCE packets that this port sends, and leaves all other IP alone."""
        device = f"dev eth{rail}"
        only = f"match ip dst {address_on(rail, to.number)}" if to else match
        self.do(
            f"tc qdisc add {device} root handle 1: prio bands 2 priomap {'0 ' * 16}"
            f" && tc qdisc add {device} parent 1:2 netem {netem}"
            f" && tc filter add {device} parent 1: protocol ip u32 {ROCE} {only} flowid 1:2"
        )

    def shape(self, sends, receives, rail=0):
        """Holds a port to these rates, in Mb/s, with queues that drop nothing."""
        self.do(f"tc qdisc replace dev eth{rail} root tbf rate {sends}mbit burst 32k limit 4m")
        tbf = f"qdisc replace dev {self.tap(rail)} root tbf rate {receives}mbit burst 32k limit 4m"
        run([*self.bed.prefix, "tc", *tbf.split()], check=True)

    def unshape(self, rail=0):
        self.mend(rail)
        run([*self.bed.prefix, "tc", "qdisc", "del", "dev", self.tap(rail), "root"], check=True)

    def mend(self, rail=0):
        self.do(f"tc qdisc del dev eth{rail} root")


class Guests(Testbed):
    def __init__(self, test, count, rails=1):
        need("qemu-system-x86_64", "rdma", "tc", "ibv_devices")
        if os.uname().machine != "x86_64" or not (KERNEL / "initramfs").exists():
            raise unittest.SkipTest("the guests need x86-64 and: tests/support/guest_kernel.sh build/guest")
        if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
            raise unittest.SkipTest("/dev/net/tun cannot be opened")
        super().__init__(test, 0)
        self.rails, self.names = rails, f"node[1-{count}]"
        self.name_hosts(count)
        self.folder.chmod(0o755)
        config = test.write("guest.conf", SSHD_CONFIG.format(folder=self.folder))
        for rail in range(1, rails):
            self.ip(f"link add rail{rail} up type bridge")
        self.hosts = [Guest(self, number + 1) for number in range(count)]
        for guest in self.hosts:
            guest.set_up(config)
        for guest in self.hosts:
            guest.finish()
