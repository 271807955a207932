"""Full disks, shared files and hosts that return, with nobody there to notice."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

from tests.support.incidents import IncidentTest
from tests.support.product import BUILD, RANKTOP, ROOT, Test, parse_report, report_of, run, start, wait_for
from tests.support.testbed import Testbed

FILL = 'mkdir -p "$0"; mount -t tmpfs -o size=64k none "$0"; cat /dev/zero > "$0/filler" 2> /dev/null; '


class FullFolders(Test):
    def triage(self, script):
        done = self.run_with_own_mounts(FILL + script, self.folder / "full", RANKTOP, self.folder)
        return parse_report(done.stdout, done.returncode, done.stderr), done.stderr

    def test_triage_gives_its_verdict_and_saves_the_bundle_elsewhere(self):
        for place in "", '--bundle "$0/named"':
            report, _ = self.triage(f'cd "$0"; TMPDIR="$2" "$1" triage --duration=0.5 --format=json {place}')
            bundle = shlex.split(report["commands"][-1])[-1]
            self.assertEqual(os.path.dirname(bundle), str(self.folder))
            self.assertEqual(report_of("analyze", bundle)["hosts"][0]["state"], "up")

    def test_triage_gives_its_verdict_with_nowhere_for_a_bundle(self):
        report, errors = self.triage('cd "$0"; TMPDIR="$0" "$1" triage --duration=0.5 --format=json')
        self.assertIn("No space left", errors)
        self.assertEqual((report["hosts"][0]["state"], "replay" in str(report["commands"])), ("up", False))

    def test_a_job_that_could_write_no_counters_is_not_taken_for_no_job(self):
        job = [sys.executable, ROOT / "tests/jobs/exchange.py", BUILD / "libranktop.so", 0, -1, "127.0.0.1"]
        script = FILL + f'timeout 5 {shlex.join(map(str, job))} & "$1" --duration=0.5 --format=json; kill $!'
        report = json.loads(self.run_with_own_mounts(script, self.counters, RANKTOP).stdout)
        self.assertEqual(report["status"], "incomplete")
        self.assertIn(f"{self.counters} is full", str(report["unseen"]))


class SharedRecording(Test):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "live.rkt"
        command = [RANKTOP, "snapshot", "--every=0.5s", "--format=json", "--record", self.path]
        self.first = start(self, command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.first.stdout.readline()

    def test_a_second_console_leaves_it_alone_until_the_first_has_ended(self):
        for option in "--overwrite", "--keep=1M":
            self.assert_refused(["--record", self.path, option], "another ranktop is recording")
        self.first.send_signal(signal.SIGINT)
        self.assertEqual(self.first.communicate()[1], "")
        self.assertEqual(report_of("analyze", self.path)["hosts"][0]["state"], "up")
        report_of("--duration=0.4", "--record", self.path, "--overwrite")

    def test_a_console_says_when_another_program_has_replaced_it(self):
        self.path.write_text("something else")
        wait_for(lambda: "another program has changed" in self.first.stdout.readline(), "the complaint")
        self.assertEqual(self.path.read_text(), "something else")


class Commands(IncidentTest):
    def typed(self, command):
        path = f"PATH={BUILD}:{os.environ['PATH']}"
        return run([*self.bed.prefix, "env", path, "sh", "-c", command])

    def test_a_suggested_command_works_as_typed_by_each_way(self):
        bed = self.start_job(settings="Port 22\nPort 2222\n")
        bed.known_hosts.write_text(f"* {bed.host_key}\n")
        ways = ["tester@node[1-3]:2222", *bed.options], [bed.names, "--exec", f"true; ssh -F {bed.ssh_config} {{}}"]
        for way, drains in zip(ways, (["nodename=node3"], []), strict=True):
            bed.hosts[2].signal(signal.SIGSTOP, "python")
            arguments = "triage", *way, "--duration=5", "--bundle", self.folder / f"bundle-{len(drains)}"
            commands = report_of(*arguments, prefix=bed.prefix)["commands"]
            self.assertEqual([word for word in " ".join(commands).split() if "nodename" in word], drains)
            self.assertEqual(self.typed(commands[0]).returncode, 0, commands)
            stopped = run([*bed.hosts[2].prefix, "sh", "-c", "grep -l '^State:.T' /proc/[0-9]*/status"]).stdout
            self.assertEqual(len(stopped.split()), 1, commands)

    def test_check_is_suggested_with_the_same_hosts(self):
        self.start_job(variables={f"node{n}": [f"NCCL_IB_DISABLE={int(n == 2)}"] for n in (1, 2, 3)})
        self.assertIn("NCCL_IB_DISABLE", self.typed(self.triage("--duration=1", "-p", "22")["commands"][0]).stdout)


class ReturningHost(Test):
    def test_a_host_that_has_been_down_for_long_is_still_tried_every_few_seconds(self):
        bed = Testbed(self, 1)
        server = "import socket; s = socket.create_server(('', 23)); print(flush=True)\n"
        server += "while True: c = s.accept()[0]; c.send(b'SSH-2.0-x\\r\\n'); print(flush=True); held = c"
        listener = bed.hosts[0].start([sys.executable, "-c", server], stdout=subprocess.PIPE)
        listener.stdout.readline()
        command = [*bed.prefix, RANKTOP, "node1:23", *bed.options, "--timeout=0.5", "--duration=1h"]
        start(self, command, stdout=subprocess.DEVNULL)
        times = [listener.stdout.readline() and time.monotonic() for _ in range(7)]
        self.assertLess(max(after - before for before, after in zip(times, times[1:], strict=False)), 15)
