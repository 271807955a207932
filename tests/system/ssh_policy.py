"""ranktop logs in only where ssh would, and with what ssh_config allows."""

from tests.support.logins import LoginTest
from tests.support.product import report_of, run
from tests.support.testbed import Testbed


class Policy(LoginTest):
    def setUp(self):
        super().setUp()
        self.bed = Testbed(self, 1, "LogLevel DEBUG1\n")

    def log_in(self, setting, *options):
        """Gives the host's error or "up", and what its sshd logged meanwhile."""
        before = len(self.bed.hosts[0].said())
        state = self.snapshot(self.bed, "node1", "-o", setting, *options)[0]
        return state, self.bed.hosts[0].said()[before:]

    def test_libssh2_keeps_to_the_lists_that_it_can(self):
        for setting, words in {
            "Ciphers=aes256-ctr": "cipher: aes256-ctr",
            "KexAlgorithms=sntrup761x25519-sha512@openssh.com,ecdh-sha2-nistp384": "algorithm: ecdh-sha2-nistp384",
            "HostKeyAlgorithms=rsa-sha2-512,ssh-ed25519": "host key algorithm: ssh-ed25519",
            "PreferredAuthentications=publickey,password": "Accepted publickey",
        }.items():
            with self.subTest(setting):
                state, log = self.log_in(setting)
                self.assertEqual((state, self.fallbacks), ("up", 0))
                self.assertIn(words, log)
        state, log = self.log_in("MACs=hmac-sha2-512", "-oCiphers=aes128-ctr")
        self.assertEqual((state, self.fallbacks, log.count("MAC: hmac-sha2-512 ")), ("up", 0, 2))

    def test_ssh_serves_the_others_and_libssh2_never_connects(self):
        for setting, words in {
            "KexAlgorithms=sntrup761x25519-sha512@openssh.com": "algorithm: sntrup761x25519",
            "MACs=umac-128-etm@openssh.com": "MAC: umac-128-etm",
        }.items():
            with self.subTest(setting):
                state, log = self.log_in(setting, "-oCiphers=aes128-ctr")
                self.assertEqual((state, self.fallbacks, "libssh2" in log), ("up", 1, False))
                self.assertIn(words, log)
                refusal = self.log_in(setting, "--transport=libssh2")[0]
                self.assertIn(f"only ssh can deal with these {setting.partition('=')[0]}", refusal)
        self.assertIn("cipher: aes256-gcm", self.log_in("Ciphers=aes256-gcm@openssh.com")[1])

    def assert_refused_as_by_ssh(self, setting, words):
        self.assertTrue(run([*self.bed.prefix, "ssh", *self.bed.options, "-o", setting, "node1", "true"]).returncode)
        state, log = self.log_in(setting)
        self.assertIn(words, state)
        self.assertNotIn("method publickey", log)

    def test_it_is_refused_where_ssh_is(self):
        self.assert_refused_as_by_ssh("HostKeyAlgorithms=rsa-sha2-512", "no matching host key type")
        self.assert_refused_as_by_ssh("Ciphers=aes128-cbc", "no matching cipher")
        self.assert_refused_as_by_ssh("PubkeyAcceptedAlgorithms=rsa-sha2-512", "login refused")
        self.assert_refused_as_by_ssh("PreferredAuthentications=password", "login refused")

    def test_the_agents_keys_are_offered_only_if_their_type_is_accepted(self):
        self.start_agent(self.bed, self.authorize("curve", "ecdsa"))
        self.assertEqual((self.log_in("PubkeyAcceptedAlgorithms=ecdsa-sha2-nistp256")[0], self.fallbacks), ("up", 0))
        self.assert_refused_as_by_ssh("PubkeyAcceptedAlgorithms=ecdsa-sha2-nistp384", "login refused")

    def test_where_ssh_cannot_give_its_configuration_the_host_says_why(self):
        self.assertIn("cannot read the SSH configuration", self.log_in("Ciphers=none-such")[0])
        report = report_of("node1", "--duration=0.1", prefix=[*self.bed.prefix, "env", "PATH=/nowhere"])
        self.assertIn("ssh is not installed", report["hosts"][0]["error"])
