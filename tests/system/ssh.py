"""Logging in, and each way in which it fails."""

import os
import shutil
import sys

from tests.support.product import Test, report_of, run, start, wait_for
from tests.support.testbed import Testbed, make_key


class Login(Test):
    def snapshot(self, bed, *hosts):
        """Gives each host's error, or "up". Every run of the system's ssh is noted."""
        spy = self.write(
            "bin/ssh", f'#!/bin/sh\necho "$*" >> {self.folder}/ssh-runs\nexec {shutil.which("ssh")} "$@"\n'
        )
        spy.chmod(0o755)
        self.write("ssh-runs", "")
        self.report = report_of(
            "snapshot",
            *(hosts or [bed.names]),
            *bed.options,
            "--duration",
            "0.4",
            "--no-ping",
            prefix=bed.prefix,
            env={**os.environ, "PATH": f"{spy.parent}:{os.environ['PATH']}"},
        )
        self.fallbacks = (self.folder / "ssh-runs").read_text().count("BatchMode")
        return [host.get("error", host["state"]) for host in self.report["hosts"]]

    def authorize(self, name, *kind):
        """Makes a new key the only one that the hosts accept."""
        self.write("authorized_keys", make_key(self.folder / name, *kind) + "\n")
        return self.folder / name

    def test_each_bad_host_has_its_own_cause_and_the_others_stream(self):
        bed = Testbed(self, 6)
        bed.hosts[1].block("tcp dport 22", "reject with tcp reset")
        bed.hosts[2].unplug()
        bed.known_hosts.write_text(f"10.77.0.*,!10.77.0.4 {bed.host_key}\n")
        mute = "import socket,time; s=socket.create_server(('',23)); open('/dev/shm/on','w'); time.sleep(99)"
        bed.hosts[4].start([sys.executable, "-c", mute])
        wait_for(bed.hosts[4].files, "the server that never greets")
        errors = self.snapshot(bed, "node[1-4]", "node5:23", "stranger@node6", "node6", "--timeout", "2.5")
        causes = [
            "up",
            "refused",
            "timed out|no route",
            "unknown host key",
            "no SSH greeting",
            "permission denied",
            "up",
        ]
        for error, cause in zip(errors, causes, strict=True):
            self.assertRegex(error, cause)
        self.assertEqual(self.report["status"], "incomplete")
        self.assertNotIn("metrics", self.report["hosts"][1])
        self.assertIn("cpu_percent", self.report["hosts"][0]["metrics"])

    def test_changed_and_revoked_keys_are_refused_and_never_retried_through_ssh(self):
        bed = Testbed(self, 1)
        listings = {
            "has changed": f"10.77.0.1 {make_key(self.folder / 'other')}\n",
            "revoked": f"10.77.0.1 {bed.host_key}\n@revoked * {bed.host_key}\n",
        }
        for strictness in "ask", "accept-new", "no":
            bed.configure(f"StrictHostKeyChecking {strictness}")
            for cause, listing in listings.items():
                bed.known_hosts.write_text(listing)
                self.assertIn(cause, self.snapshot(bed)[0])
                self.assertEqual(self.fallbacks, 0)
        self.assertNotIn("Accepted", bed.hosts[0].said())

    def test_the_system_ssh_refuses_a_changed_key_too(self):
        bed = Testbed(self, 1)
        bed.configure("BindAddress 10.77.0.254\nStrictHostKeyChecking no")
        bed.known_hosts.write_text(f"10.77.0.1 {make_key(self.folder / 'other')}\n")
        self.assertIn("has changed", self.snapshot(bed)[0])
        self.assertEqual(self.fallbacks, 1)
        self.assertNotIn("Accepted", bed.hosts[0].said())

    def test_known_hosts_is_read_as_ssh_reads_it(self):
        bed = Testbed(self, 1)
        bed.known_hosts.write_text(f"10.77.0.1 {bed.host_key}\n")
        run(["ssh-keygen", "-Hf", bed.known_hosts], check=True)
        bed.known_hosts.write_text("a broken line\n" + bed.known_hosts.read_text())
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up"], 0))

    def test_accept_new_writes_the_key_down(self):
        bed = Testbed(self, 1)
        bed.known_hosts.write_text("")
        bed.configure("StrictHostKeyChecking accept-new")
        self.assertEqual(self.snapshot(bed), ["up"])
        self.assertIn(bed.host_key, bed.known_hosts.read_text())

    def test_every_type_of_key_logs_in(self):
        bed = Testbed(self, 1)
        for kind in "ed25519", "ecdsa", "rsa":
            self.assertEqual(self.snapshot(bed, "node1", "-i", self.authorize(kind, kind)), ["up"], kind)
            if kind != "rsa":  # which needs the fallback before libssh2 1.11
                self.assertEqual(self.fallbacks, 0, kind)

    def test_an_agent_logs_in_with_a_key_that_is_not_on_disk(self):
        bed = Testbed(self, 2)
        key, socket = self.authorize("secret"), self.folder / "agent"
        start(self, ["sh", "-c", f"exec ssh-agent -D -a {socket} > /dev/null"])
        wait_for(lambda: not run(["env", f"SSH_AUTH_SOCK={socket}", "ssh-add", key]).returncode, "the agent")
        key.unlink()
        bed.configure(f"IdentityAgent {socket}")
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up", "up"], 0))

    def test_a_server_whose_ciphers_libssh2_lacks_is_reached(self):
        bed = Testbed(self, 1, "KexAlgorithms sntrup761x25519-sha512@openssh.com\n")
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up"], 1))

    def test_a_host_file_and_a_jump_host(self):
        bed = Testbed(self, 3)
        bed.configure("Host node3\n ProxyJump node1")
        hostfile = self.write("hostfile", "# the job\r\nnode[1-2] slots=8\r\n\r\nnode2\r\ntester@node3:22\r\n")
        self.assertEqual(self.snapshot(bed, "--hostfile", hostfile), ["up"] * 3)
        self.assertEqual([host["name"] for host in self.report["hosts"]], ["node1", "node2", "tester@node3:22"])
