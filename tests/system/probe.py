"""The probe and the library as files: where they load, what they find, and what they ignore."""

import os
import platform
import shutil
import subprocess
import sys

from tests.support.product import BUILD, RANKTOP, ROOT, Test, need, report_of, run, start
from tests.support.testbed import Testbed

OPEN_AND_WAIT = """
import ctypes, sys, time
library = ctypes.CDLL(sys.argv[1])
assert library.ranktop_open(sys.argv[2].encode(), 0, 2)
print(flush=True)
time.sleep(99)
"""


class Portability(Test):
    def test_the_other_architectures_probe_runs_under_qemu(self):
        foreign = {"x86_64": "aarch64", "aarch64": "x86_64"}[platform.machine()]
        need(f"qemu-{foreign}", f"{foreign}-linux-gnu-gcc")
        command = [f"qemu-{foreign}", "-L", f"/usr/{foreign}-linux-gnu", BUILD / f"probe-{foreign}"]
        probe = start(self, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        probe.stdin.write(b"\x01RKTP\x41\x00")  # the greeting, and a request for a sample
        self.assertEqual(probe.stdout.read(5), b"\x01RKTP")
        records = {}
        while 11 not in records:  # the end of the sample; no record here is over 127 bytes
            kind, length = probe.stdout.read(2)
            records[kind] = probe.stdout.read(length)
        self.assertIn(foreign.encode(), records[2])
        self.assertGreater(len(records[3]), 20)
        probe.stdin.close()
        self.assertEqual(probe.wait(30), 0)

    def test_the_build_refuses_a_symbol_from_after_glibc_2_17(self):
        source = self.write("new.c", "#include <sys/random.h>\nlong f(void *b) { return getrandom(b, 1, 0); }\n")
        target = self.folder / f"probe-{platform.machine()}"
        sources = f"PROBE_SOURCES=$(wildcard probes/node/*.c probes/node/*/*.c probes/common/*.c) {source}"
        done = run(["make", "-C", ROOT, "CC=cc -Wl,-u,f", f"BUILD={self.folder}", sources, target])
        self.assertIn("getrandom@GLIBC_2.25", done.stderr)
        self.assertNotEqual(done.returncode, 0)
        self.assertFalse(target.exists())

    def test_a_node_of_an_architecture_with_no_probe_says_so(self):
        self.write("bin/uname", "#!/bin/sh\necho riscv64\n").chmod(0o755)
        report = report_of(
            "snapshot", "--duration", "0.2", env={**os.environ, "PATH": f"{self.folder}/bin:/usr/bin:/bin"}
        )
        self.assertIn("no probe for riscv64", report["hosts"][0]["error"])

    def test_an_installed_library_is_found_by_pkg_config(self):
        prefix = self.folder / "prefix"
        run(["make", "-C", ROOT, f"BUILD={BUILD}", "-o", "all", "install", f"PREFIX={prefix}"], check=True)
        self.assertTrue((prefix / "share/man/man1/ranktop.1").exists())
        source = self.write("job.c", '#include <ranktop.h>\nint main(void) { return !ranktop_open("x", 0, 2); }\n')
        flags = run(["env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config", "--cflags", "--libs", "ranktop"])
        for libraries in flags.stdout.split(), [f"-I{prefix}/include", prefix / "lib/libranktop.a"]:
            run(["cc", "-Wall", "-Werror", "-o", self.folder / "job", source, *libraries], check=True)
            run([self.folder / "job"], check=True)
        self.assertIn("ranktop", run([prefix / "bin/ranktop", "--version"]).stdout)


class Search(Test):
    def start_rank(self, channel, prefix=()):
        command = [*prefix, sys.executable, "-c", OPEN_AND_WAIT, BUILD / "libranktop.so", channel]
        start(self, command, stdout=subprocess.PIPE).stdout.readline()

    def test_links_fifos_and_rubbish_mislead_nobody(self):
        self.start_rank("\x1b[2Jreal")
        (real,) = self.counters.iterdir()
        self.write("elsewhere", real.read_bytes().replace(b"real", b"fake"))
        (self.counters / "link.ranktop").symlink_to(self.folder / "elsewhere")
        os.mkfifo(self.counters / "fifo.ranktop")
        self.write("counters/rubbish.ranktop", b"\x01" * 4096)
        report = report_of("snapshot", "--duration", "0.5")
        self.assertEqual([channel["name"] for channel in report["channels"]], ["?[2Jreal"])
        self.assertIn("a counter file is damaged", report["unseen"][0])

    def test_a_rank_is_found_after_its_file_is_deleted(self):
        bed = Testbed(self, 1)
        self.start_rank("kept", bed.hosts[0].prefix)
        shutil.rmtree(*bed.hosts[0].files())
        report = report_of("snapshot", "node1", *bed.options, "--duration", "0.5", prefix=bed.prefix)
        self.assertEqual([channel["name"] for channel in report["channels"]], ["kept"])


class CommandLine(Test):
    def test_mistakes_name_the_cause_and_the_fix(self):
        self.assert_refused(["--frobnicate"], "--frobnicate", "--help")
        self.assert_refused(["snapshot", "--duration", "soon"], "'soon'", "such as 5")
        self.assert_refused(["snapshot", "--format"], "text|json")
        self.assert_refused(["snapshot", "--ranks", "4"], "not an option of ranktop snapshot")
        self.assert_refused(["snapshot", "--hostfile", self.folder / "none"], "none: No such file")
        self.assert_refused(["snapshot", "--output", self.folder], "cannot write")
        self.assert_refused(["snapshot", "--", "-oProxyCommand=x"], "bad host")
        self.assert_refused(["demo", "--slow-rank", "8"], "raise --ranks")

    def test_without_a_terminal_it_prints_a_snapshot_and_output_appends(self):
        log = self.write("log", "earlier\n")
        self.assertRegex(run([RANKTOP, "--duration=0.2"], check=True).stdout, "^NO JOB")
        run([RANKTOP, "--duration", "200ms", "--output", log], check=True)
        self.assertRegex(log.read_text(), "^earlier\n\nNO JOB")
