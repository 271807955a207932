"""Passphrases and passwords."""

from tests.support.logins import LoginTest
from tests.support.product import RANKTOP
from tests.support.terminal import Terminal
from tests.support.testbed import PASSWORD, Testbed


class Secrets(LoginTest):
    def open(self, bed, *arguments):
        return Terminal(self, [*bed.prefix, RANKTOP, *bed.options, *arguments])

    def with_passwords(self, count):
        bed = Testbed(self, count, "PasswordAuthentication yes\n")
        self.write("authorized_keys", "")
        return bed

    def failures(self, bed):
        return sum(host.said().count("Failed password") for host in bed.hosts)

    def test_a_passphrase_is_asked_for_once_before_the_screen(self):
        bed = Testbed(self, 4)
        terminal = self.open(bed, bed.names, "-i", self.authorize("locked", "ed25519", "open up"))
        terminal.shows("Enter passphrase for key")
        terminal.press("open up", "Enter")
        terminal.shows("4 hosts +HEALTHY")
        bed.hosts[0].signal(9, "ranktop-probe")
        terminal.shows("1 HOST DOWN")
        terminal.shows("HEALTHY")
        terminal.quit()
        self.assertEqual(terminal.text().count("passphrase"), 1)
        self.assertNotIn("open up", terminal.text())

    def test_a_wrong_password_goes_to_one_host_and_the_right_one_to_all(self):
        bed = self.with_passwords(5)
        terminal = self.open(bed, "snapshot", bed.names, "--duration=0.4", "--no-ping")
        terminal.shows("password:")
        terminal.press("wrong", "Enter")
        terminal.shows("did not work.*password:")
        terminal.press(PASSWORD, "Enter")
        terminal.shows("exit status 0")
        self.assertEqual((terminal.text().count("password:"), self.failures(bed)), (2, 1))

    def test_one_password_serves_a_jump_host_and_those_behind_it(self):
        bed = self.with_passwords(3)
        terminal = self.open(bed, "snapshot", "node[2-3]", "-oProxyJump=node1", "--duration=0.4", "--no-ping")
        terminal.shows("password:")
        terminal.press(PASSWORD, "Enter")
        terminal.shows("exit status 0")
        self.assertEqual((terminal.text().count("password:"), self.failures(bed)), (1, 0))

    def test_no_answer_and_no_terminal_try_no_password(self):
        bed = self.with_passwords(3)
        for error in self.snapshot(bed):
            self.assertIn("only in a terminal", error)
        terminal = self.open(bed, "snapshot", bed.names, "--duration=0.4")
        terminal.shows("password:")
        terminal.press("Enter")
        terminal.shows("exit status 3")
        self.assertEqual((terminal.text().count("password:"), self.failures(bed)), (1, 0))
