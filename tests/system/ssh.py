"""Logging in, and each way in which it fails."""

import sys

from tests.support.logins import LoginTest
from tests.support.product import run, start, wait_for
from tests.support.testbed import Testbed, make_key

VERBOSE = "LogLevel VERBOSE\n"


def count_said(bed, words):
    return sum(host.said().count(words) for host in bed.hosts)


class Login(LoginTest):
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
                if (strictness, cause) == ("no", "has changed"):
                    continue
                bed.known_hosts.write_text(listing)
                self.assertIn(cause, self.snapshot(bed)[0])
                self.assertEqual(self.fallbacks, 0)
        self.assertNotIn("Accepted", bed.hosts[0].said())

    def test_the_system_ssh_refuses_a_changed_key_too(self):
        bed = Testbed(self, 1)
        bed.configure("BindAddress 10.77.0.254\nStrictHostKeyChecking accept-new")
        bed.known_hosts.write_text(f"10.77.0.1 {make_key(self.folder / 'other')}\n")
        self.assertIn("has changed", self.snapshot(bed)[0])
        self.assertEqual(self.fallbacks, 1)
        self.assertNotIn("Accepted", bed.hosts[0].said())

    def test_known_hosts_gives_the_verdict_that_ssh_gives(self):
        second = make_key(self.folder / "second", "ecdsa")
        bed = Testbed(self, 1, f"HostKey {self.folder}/second\nPort 22\nPort 2222\n")
        own, other = bed.host_key, make_key(self.folder / "other")
        bed.known_hosts.write_text(f"10.77.0.1 {own}\n")
        run(["ssh-keygen", "-Hf", bed.known_hosts], check=True)
        hashed = bed.known_hosts.read_text()
        cases = [
            (f"a broken line\n10.77.0.1 {own[:40]}\n|1|x ssh-rsa\n{hashed}", "22", "yes", True),
            (hashed.replace(own, other), "22", "yes", False),
            (f"10.77.0.1 {second}\n", "22", "yes", True),
            (f"# note\r\n  x,10.77.?.* {own} a comment\r\n", "22", "yes", True),
            (f"*,!10.77.0.1 {own}\n", "22", "yes", False),
            (f"10.77.0.[1] {own}\n10.77.0.11 {own}\n", "22", "yes", False),
            (f"[10.77.0.1]:2222 {own}\n", "2222", "yes", True),
            (f"[10.77.0.1]:2222 {own}\n", "22", "yes", False),
            (hashed, "2222", "yes", True),
            (f"10.77.0.1 {other}\n10.77.0.1 {own}\n", "22", "yes", True),
            (f"10.77.0.1 {other}\n", "22", "no", True),
            (f"@revoked {hashed}{hashed}", "22", "yes", False),
        ]
        for listing, port, strictness, is_trusted in cases:
            with self.subTest(listing=listing, port=port):
                bed.known_hosts.write_text(listing)
                options = ["-p", port, "-o", f"StrictHostKeyChecking={strictness}", "-oUpdateHostKeys=no", "node1"]
                self.assertEqual(run([*bed.prefix, "ssh", *bed.options, *options, "true"]).returncode == 0, is_trusted)
                self.assertEqual((self.snapshot(bed, *options) == ["up"], self.fallbacks), (is_trusted, 0))

    def test_the_advice_on_unknown_hosts_accepts_them_all(self):
        bed = Testbed(self, 2)
        bed.known_hosts.write_text("")
        advice = self.snapshot(bed)[0].split()[-2:]
        self.assertEqual(len(self.report["unseen"]), 1)
        self.assertEqual(self.snapshot(bed, bed.names, *advice), ["up"] * 2)
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up"] * 2, 0))

    def test_every_type_of_key_logs_in_and_leaves_no_failure(self):
        bed = Testbed(self, 1, VERBOSE)
        bed.ssh_config.write_text(bed.ssh_config.read_text().replace("IdentityFile", "#"))
        for kind in "ed25519", "ecdsa", "rsa":
            self.assertEqual(self.snapshot(bed, "node1", "-i", self.authorize(kind, kind)), ["up"], kind)
            if kind != "rsa":  # which needs ssh before libssh2 1.11
                self.assertEqual(self.fallbacks, 0, kind)
        self.assertEqual(count_said(bed, "Connection from"), 3)

    def test_an_agent_logs_in_with_a_key_that_is_not_on_disk(self):
        bed = Testbed(self, 2)
        self.start_agent(bed, self.authorize("secret"))
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up", "up"], 0))

    def test_an_agent_that_is_gone_or_hangs_up_leaves_the_key_files_to_try(self):
        bed, agent = Testbed(self, 2), self.folder / "agent"
        bed.configure(f"IdentityAgent {agent}")
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up", "up"], 0))
        script = f"import socket; s = socket.socket(socket.AF_UNIX); s.bind('{agent}'); s.listen()\n"
        start(self, [sys.executable, "-c", script + "while True: s.accept()[0].recv(99)"])
        wait_for(agent.exists, "the agent")
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up", "up"], 0))

    def test_a_send_buffer_smaller_than_a_packet(self):
        bed = Testbed(self, 2)
        run([*bed.prefix, "sh", "-c", "echo 4096 4096 4096 > /proc/sys/net/ipv4/tcp_wmem"], check=True)
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up", "up"], 0))

    def test_certificates_of_the_user_and_the_host(self):
        authority = make_key(self.folder / "authority")
        sign = ["ssh-keygen", "-qs", self.folder / "authority", "-I", "test"]
        make_key(self.folder / "signed")
        run([*sign, "-h", self.folder / "signed.pub"], check=True)
        settings = "TrustedUserCAKeys {0}/authority.pub\nHostKey {0}/signed\nHostCertificate {0}/signed-cert.pub\n"
        bed = Testbed(self, 1, VERBOSE + settings.format(self.folder))
        bed.known_hosts.write_text(f"@cert-authority 10.77.* {authority}\n")
        self.assertEqual(self.snapshot(bed), ["up"])
        self.write("authorized_keys", "")
        run([*sign, "-n", "tester", self.folder / "key.pub"], check=True)
        self.assertEqual(self.snapshot(bed), ["up"])
        self.assertEqual(count_said(bed, "Connection from"), 2)
        self.assertIn("only ssh can", self.snapshot(bed, "node1", "--transport=libssh2")[0])

    def test_a_hardened_server_is_reached_unless_ssh_is_ruled_out(self):
        bed = Testbed(self, 1, "KexAlgorithms sntrup761x25519-sha512@openssh.com\n")
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up"], 1))
        self.assertIn("key exchange failed", self.snapshot(bed, "node1", "--transport=libssh2")[0])
        self.assertEqual(self.fallbacks, 0)

    def test_it_learns_from_the_first_hosts_that_libssh2_cannot_log_in(self):
        authority = make_key(self.folder / "authority")
        bed = Testbed(self, 12, VERBOSE)
        self.write("authorized_keys", f"cert-authority {authority}\n")
        make_key(self.folder / "held")
        run(["ssh-keygen", "-qs", self.folder / "authority", "-It", "-ntester", self.folder / "held.pub"], check=True)
        self.start_agent(bed, self.folder / "held")
        bed.ssh_config.write_text(bed.ssh_config.read_text().replace("IdentityFile", "#"))
        self.assertEqual((self.snapshot(bed), self.fallbacks), (["up"] * 12, 12))
        self.assertIn(count_said(bed, "from authenticating user"), range(1, 6))

    def test_transport_ssh_uses_it_for_every_host(self):
        bed = Testbed(self, 2)
        self.assertEqual((self.snapshot(bed, bed.names, "--transport", "ssh"), self.fallbacks), (["up"] * 2, 2))
