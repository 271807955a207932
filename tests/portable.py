"""`make test-portable`: the one file does its job in a root that has little but CentOS 7's glibc."""

import os
import pathlib
import re
import shutil
import sys

from tests.support.incidents import IncidentTest
from tests.support.product import BUILD, RANKTOP, parse_report, run, start, wait_for
from tests.support.terminal import Terminal

PORTABLE = BUILD / "portable" / RANKTOP.name
EXPORTER = """
import http.server, ssl
server = http.server.HTTPServer(("127.0.0.1", 9400), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("tls.crt", "tls.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
open("ready", "w")
server.serve_forever()
"""


class OldRoot(IncidentTest):
    def setUp(self):
        super().setUp()
        self.start_job(slow_rank=3)
        self.root = root = self.folder / "root"
        shutil.copytree(pathlib.Path(os.environ["OLD_ROOT"]) / "lib64", root / "lib64", symlinks=True)
        self.write("root/etc/nsswitch.conf", "passwd: files\nhosts: files\n")
        self.copy(self.folder / "passwd", "etc/passwd")
        self.copy(self.folder / "hosts", "etc/hosts")
        self.copy(PORTABLE, "bin/ranktop")
        script = f"cd {root}; for d in dev proc; do mkdir -p $d; mount --rbind /$d $d; done"
        self.inside = [*self.bed.prefix, "unshare", "-m", "sh", "-c", script + '; exec chroot . "$@"', "-"]

    def copy(self, source, name):
        copy = self.write(f"root/{name}", pathlib.Path(source).read_bytes())
        shutil.copymode(source, copy)
        return copy

    def lend_ssh(self):
        """With its own loader and libraries, where the old loader does not look."""
        ssh = self.copy(shutil.which("ssh"), "bin/ssh")
        loader = re.search(rb"/lib(64)?/ld-linux[^\0]+", ssh.read_bytes())[0]
        ssh.write_bytes(ssh.read_bytes().replace(loader, b"/new-loader".ljust(len(loader), b"\0"), 1))
        self.copy(loader.decode(), "new-loader")
        for library in re.findall(r"=> (/\S+)", run(["ldd", shutil.which("ssh")]).stdout):
            self.copy(library, library)
        self.copy(self.folder / "key", f"{self.folder}/root/.ssh/id_ed25519")
        self.write(f"root/{self.folder}/root/.ssh/known_hosts", f"node* {self.bed.host_key}\n")

    def report(self, *arguments):
        done = run([*self.inside, "ranktop", *arguments, "--format=json"])
        return parse_report(done.stdout, done.returncode, done.stderr)

    def test_it_needs_only_glibc_and_lists_what_it_holds(self):
        self.assertIn("version 2.17", run([*self.inside, "/lib64/libc.so.6"]).stdout)
        needed = re.findall(r"NEEDED +(\w+)", run(["objdump", "-p", PORTABLE]).stdout)
        self.assertLessEqual(set(needed), {"libc", "libm", "libdl", "libpthread"})
        for library in "cjson", "ncurses", "curl", "libssh2", "OpenSSL", "zlib":
            self.assertRegex(PORTABLE.with_name("LICENSES").read_text(), rf"== {library} \d\S+\n\s+\w")
        self.assertIn("ssh is not installed", self.report("node1", "--duration=0.1")["hosts"][0]["error"])

    def test_it_finds_the_users_key_and_the_hosts_and_names_the_slow_rank(self):
        self.lend_ssh()
        for transport in "libssh2", "ssh":
            report = self.report("tester@node[1-3]", "--transport", transport, "--duration=4")
            self.assert_blames(report, ("comp-slow", [3]))

    def test_it_draws_with_the_systems_terminfo(self):
        self.lend_ssh()
        source = self.write("source", "only-here,\n use=xterm-256color,\n")
        run(["tic", "-o", self.write("root/usr/share/terminfo/README", "").parent, source], check=True)
        terminal = Terminal(self, ["env", "TERM=only-here", *self.inside, "ranktop", "tester@node[1-3]"])
        terminal.shows("SLOW RANK .*rank 3")
        terminal.quit()

    def test_it_trusts_the_systems_certificates_and_no_others(self):
        words = "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=localhost"
        run(words.split(), cwd=self.folder, check=True)
        self.write("metrics", 'DCGM_FI_DEV_GPU_TEMP{gpu="0"} 61\n')
        start(self, [*self.bed.prefix, "env", "-C", self.folder, sys.executable, "-c", EXPORTER])
        wait_for((self.folder / "ready").exists, "the exporter")
        arguments = "localhost", "--no-ssh", "--exporter=https://{}:9400/metrics", "--duration=0.1"
        self.assertIn("certificate", self.report(*arguments)["hosts"][0]["error"])
        for place in "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/certs/ca-certificates.crt":
            bundle = self.copy(self.folder / "tls.crt", place)
            self.assertEqual(self.report(*arguments)["hosts"][0]["state"], "up")
            bundle.unlink()
