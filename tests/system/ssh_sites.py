"""SSH as sites have it: configurations, jump hosts, shells and limits."""

import shutil
import sys

from tests.support.logins import LoginTest
from tests.support.product import BUILD, RANKTOP, need, run, wait_for
from tests.support.testbed import Testbed

PIPE = """
import os, select, socket, sys
link = socket.create_connection((sys.argv[1], int(sys.argv[2])))
while True:
    for fd in select.select([0, link.fileno()], [], [])[0]:
        os.write(1 if fd else link.fileno(), os.read(fd, 65536) or sys.exit())
"""


class Routes(LoginTest):
    def test_aliases_include_match_proxy_command_and_ipv6(self):
        bed = Testbed(self, 3)
        bed.ip("address add fd00:77::254/64 dev switch nodad")
        bed.hosts[2].ip("address add fd00:77::3/64 dev eth0 nodad")
        bed.known_hosts.write_text(f"10.77.0.*,fd00:77::3 {bed.host_key}\n")
        included = self.write("included", "Host first\n HostName 10.77.0.1\n")
        proxy = f"{sys.executable} {self.write('pipe.py', PIPE)} %h %p"
        bed.configure(f"Include {included}\nMatch originalhost second\n HostName 10.77.0.2\n ProxyCommand {proxy}")
        hosts = ["first", "second", "[fd00:77::3]:22"]
        self.assertEqual((self.snapshot(bed, *hosts), self.fallbacks), (["up"] * 3, 0))
        self.assertEqual(self.snapshot(bed, *hosts, "--transport=ssh"), ["up"] * 3)

    def test_hosts_behind_a_jump_host_share_one_connection_to_it(self):
        bed = Testbed(self, 5)
        bed.configure("Host node5\n ProxyJump node1,tester@node2:22\nHost node3 node4\n ProxyJump node1")
        for host in bed.hosts[1:]:
            host.block("ip saddr 10.77.0.254")
        for logins, transport in enumerate(["auto", "ssh"], 1):
            errors = self.snapshot(
                bed, "node[3-4]", "node3:9", "10.77.0.4", "-oProxyJump=node1", "--transport", transport
            )
            self.assertEqual(errors[:2] + errors[3:], ["up"] * 3)
            self.assertIn("jump host cannot reach it", errors[2])
            self.assertEqual(bed.hosts[0].said().count("Accepted"), logins)
        self.assertEqual(self.snapshot(bed, "node5"), ["up"])
        wait_for(lambda: len(bed.hosts[0].pids("sshd")) == 1, "the shared connections to end")

    def test_a_jump_host_that_refuses_is_tried_once_for_all(self):
        bed = Testbed(self, 1)
        errors = self.snapshot(bed, "10.77.0.[2-9]", "-oProxyJump=stranger@node1")
        for error in errors:
            self.assertIn("jump host stranger@node1: login refused", error)
        self.assertEqual(bed.hosts[0].said().count("Invalid user"), 1)

    def test_a_connection_that_the_user_holds_open_is_used(self):
        bed = Testbed(self, 2)
        bed.configure(f"Host node1\n ControlPath {self.folder}/master\nHost node2\n ProxyJump node1")
        bed.hold([*bed.prefix, "ssh", *bed.options, "-M", "node1", "echo; cat"]).stdout.readline()
        self.assertEqual(self.snapshot(bed), ["up"] * 2)
        self.assertEqual(bed.hosts[0].said().count("Accepted"), 1)

    def test_many_names_for_one_server_stay_under_its_max_startups_with_few_files(self):
        bed = Testbed(self, 1)
        bed.configure("Host alias*\n HostName 10.77.0.1")
        self.assertEqual(self.snapshot(bed, "alias[1-40]", prefix=["prlimit", "--nofile=20:400"]), ["up"] * 40)
        self.assertNotIn("MaxStartups", bed.hosts[0].said())
        done = run([*bed.prefix, "prlimit", "--nofile=80", RANKTOP, *bed.options, "alias[1-40]"])
        self.assertEqual(done.returncode, 2)
        self.assertIn("at least 104 open files", done.stderr)

    def test_a_host_file_with_exclusions(self):
        bed = Testbed(self, 3)
        hostfile = self.write("hostfile", "# the job\r\nnode[1-2] slots=8\r\n\r\nnode2:4\r\ntester@node3:22\r\n")
        self.assertEqual(self.snapshot(bed, "--hostfile", hostfile, "--exclude", "node1"), ["up"] * 2)
        self.assertEqual([host["name"] for host in self.report["hosts"]], ["node2", "tester@node3:22"])


class Shells(LoginTest):
    def test_each_login_shell_with_start_up_files_that_print(self):
        bed = Testbed(self, 1)
        for name in ".bashrc", ".zshenv", ".tcshrc", ".config/fish/config.fish":
            self.write(f"home/{name}", "echo welcome\nprintf 'no newline'\n")
        for shell in "bash", "zsh", "tcsh", "fish":
            with self.subTest(shell):
                need(shell)
                bed.set_shell(shutil.which(shell))
                self.assertEqual(self.snapshot(bed), ["up"])
                self.assertEqual(self.snapshot(bed, "node1", "--probe-path", installed_probe(self)), ["up"])

    def test_a_start_up_file_that_hangs_is_named(self):
        bed = Testbed(self, 1)
        bed.set_shell("/bin/bash")
        self.write("home/.bashrc", "read -r line\n")
        self.assertIn("no answer from the login shell", self.snapshot(bed, "node1", "--timeout=3")[0])

    def test_full_and_noexec_folders_and_the_probe_that_the_site_installed(self):
        script = f"""
            mount -o remount,size=4k /dev/shm
            for folder in /tmp /var/tmp; do mount --rbind $folder $folder; mount -o remount,bind,noexec $folder; done
            [ $(hostname) = node2 ] || mount -t tmpfs none {self.folder}/home
            mount -t tmpfs none /mnt && cp {installed_probe(self)} /mnt/probe
        """
        bed = Testbed(self, 2, preparation=script)
        works, nowhere = self.snapshot(bed)
        self.assertEqual(works, "up")
        self.assertRegex(nowhere, "noexec.*--probe-path")
        self.assertEqual(self.snapshot(bed, "node2", "--probe-path=/mnt/probe"), ["up"])
        self.assertIn("no program at --probe-path", self.snapshot(bed, "node2", "--probe-path=/mnt/none")[0])
        self.assert_refused(["--probe-path", "/a'; reboot"], "shell characters")


def installed_probe(test):
    return shutil.copy(BUILD / f"probe-{run(['uname', '-m']).stdout.strip()}", test.folder / "probe")
