"""Reports for logs: repeats, formats, muting, and Prometheus."""

import csv
import io
import json
import re
import signal
import subprocess
import urllib.parse
import urllib.request
import xml.etree.ElementTree

from tests.support.jobs import TORCH_PYTHON
from tests.support.product import BUILD, FIXTURES, RANKTOP, ROOT, Test, free_port, need, report_of, run, start, wait_for
from tests.support.samples import log_of

RECORDING = FIXTURES / "version-1.rkt"
RULES = ROOT / "man/examples/ranktop.rules.yml"
AWKWARD = b'=1+"a",<b>&\\\n\x1b[2J\xff\xef\xbf\xbe'


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


class Repeats(Test):
    def test_each_period_gives_one_line_from_the_same_probe(self):
        done = run([RANKTOP, "demo", "--slow-rank=none", "--every=0.5", "--count=6", "--format=json"], check=True)
        windows = [json.loads(line)["channels"][0]["windows"] for line in done.stdout.splitlines()[1:]]
        self.assertEqual((len(windows), windows), (5, sorted(windows)))
        self.assertGreater(windows[-1], windows[0])

    def test_changes_writes_only_the_start_of_the_fault(self):
        done = run([RANKTOP, "demo", "--every=1", "--count=9", "--changes", "--format=json"])
        self.assertEqual(
            (done.returncode, [len(json.loads(line)["findings"]) for line in done.stdout.splitlines()]), (1, [1])
        )

    def test_it_ends_cleanly_on_sigterm_and_a_closed_pipe(self):
        for options in [], ["--changes"]:
            console = start(self, [RANKTOP, "snapshot", "--every=0.2", *options], stdout=subprocess.PIPE)
            console.stdout.close()
            self.assertEqual(console.wait(10), 0)
        console = start(self, [RANKTOP, "snapshot", "--every=0.2", "--format=json"], stdout=subprocess.PIPE)
        first = console.stdout.readline()
        console.terminate()
        for line in first, *console.stdout:
            self.assertEqual(json.loads(line)["schema"], 1)
        self.assertEqual(console.wait(10), 0)

    def test_sighup_reopens_the_output_and_a_table_has_one_heading_a_file(self):
        path, old = self.folder / "log.csv", self.folder / "old.csv"
        console = start(self, [RANKTOP, "snapshot", "--every=0.2", "--format=csv", "--output", path])
        wait_for(lambda: sum(",status," in line.replace('"', "") for line in lines_of(path)) > 1, "two reports")
        path.rename(old)
        console.send_signal(signal.SIGHUP)
        wait_for(lambda: lines_of(path), "the new file")
        for file in path, old:
            self.assertEqual([n for n, line in enumerate(lines_of(file)) if line.startswith("time,")], [0])

    def test_a_full_disk_is_an_error_that_leaves_the_last_good_file(self):
        (self.folder / "small").mkdir()
        for kind in "prometheus", "json":
            report = f'{RANKTOP} analyze {RECORDING} --format {kind} --output "$0/out"'
            script = f"""mount -t tmpfs -o size=64k none "$0"; {report}; cp "$0/out" {self.folder}/good
                cat /dev/zero > "$0/filler" 2> /dev/null; {report}; echo $?
                cmp "$0/out" {self.folder}/good; ls "$0" """
            done = self.run_with_own_mounts(script, self.folder / "small")
            self.assertEqual(done.stdout.split(), ["2", "filler", "out"], done.stderr)
            self.assertIn("No space left", done.stderr)


class Policy(Test):
    def test_muted_and_young_findings_are_listed_but_do_not_count(self):
        cases = [
            (["--mute=comp-slow"], "findings", 1),
            (["--mute=comp-slow,comm-slow"], "ok", 2),
            (["--mute", "node[1-2]"], "ok", 2),
            (["--mute=node2"], "findings", 1),
            (["--for=1h"], "ok", 2),
            (["--for=5"], "findings", 0),
        ]
        for options, status, quiet in cases:
            report = report_of("analyze", RECORDING, *options)
            flags = [finding.get("muted", finding.get("pending", False)) for finding in report["findings"]]
            self.assertEqual((report["status"], len(flags), sum(flags)), (status, 2, quiet), options)

    def test_min_severity(self):
        lines = (f"iteration {n}/99 | elapsed time per iteration (ms): {100 + 50 * (n > 9)} |\n" for n in range(20))
        log = self.write("train.log", "".join(lines))
        statuses = [report_of("analyze", log, "--min-severity", least)["status"] for least in ("warning", "critical")]
        self.assertEqual(statuses, ["findings", "ok"])


class Formats(Test):
    def render(self, path, kind):
        done = subprocess.run([RANKTOP, "analyze", path, "--format", kind], capture_output=True, check=False)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stdout.decode()  # strictly

    def awkward_recording(self):
        """A live job whose name, host and processes are all awkward."""
        program = self.write(
            "job.py",
            "import ctypes, runpy, sys\n"
            "ctypes.CDLL(None).prctl(15, b'@\"\\n\\x1b<\\xff')\nrunpy.run_path(sys.argv.pop(1))",
        )
        for rank in range(3):
            command = [
                "python3",
                program,
                ROOT / "tests/jobs/exchange.py",
                BUILD / "libranktop.so",
                rank,
                1,
                *["127.0.0.1"] * 3,
            ]
            start(self, ["env", "RANKTOP_JOB=" + AWKWARD.decode(errors="surrogateescape"), *command])
        self.wait_for_counters(3)
        if run(["unshare", "-Uru", "true"]).returncode:
            self.skipTest("user namespaces are not allowed here")
        rename = f"import os, socket, sys; socket.sethostname({AWKWARD}); os.execv(sys.argv[1], sys.argv[1:])"
        report_of("--record", self.folder / "run.rkt", prefix=["unshare", "-Uru", "python3", "-c", rename])
        return self.folder / "run.rkt"

    def test_awkward_names_stay_text_in_every_format(self):
        recording, shown = self.awkward_recording(), '=1+"a",<b>&\\??[2J?'
        texts = {kind: self.render(recording, kind) for kind in ("text", "json", "csv", "svg", "prometheus")}
        for kind, text in texts.items():
            self.assertNotRegex(text, "[\0-\x09\x0b-\x1f]", kind)
        finding = json.loads(texts["json"])["findings"][0]
        self.assertTrue(finding["job"].startswith(shown) and finding["hosts"][0].startswith(shown), finding)
        rows = list(csv.reader(io.StringIO(texts["csv"])))
        self.assertEqual({len(row) for row in rows}, {10})
        self.assertEqual([cell for row in rows for cell in row if cell.lstrip().startswith(("=", "+", "@"))], [])
        self.assertIn("'@\"??<?", [row[9] for row in rows])
        picture = xml.etree.ElementTree.fromstring(texts["svg"])
        self.assertEqual(
            {node.tag.partition("}")[2] for node in picture.iter()}, {"svg", "rect", "text", "path", "circle"}
        )
        self.assertIn(shown, "".join(picture.itertext()))
        need("promtool")
        run(["promtool", "check", "metrics"], input=texts["prometheus"], check=True)

    def test_a_table_loads_in_pandas(self):
        if run([TORCH_PYTHON, "-c", "import pandas"]).returncode:
            self.skipTest("pandas is not installed in TORCH_PYTHON")
        script = """
import sys, pandas
table = pandas.read_csv(sys.stdin, parse_dates=["time"])
cells = table[(table.record == "cell") & (table.channel == "dispatch")]
print(table.value.dtype, cells.groupby("peer").value.mean().idxmax(), len(cells))
"""
        done = run([TORCH_PYTHON, "-c", script], input=self.render(RECORDING, "csv"), check=True)
        self.assertEqual(done.stdout.split(), ["float64", "3.0", "56"])

    def test_every_format_serves_a_log(self):
        log = self.write("diagnose.log", log_of(3, 3))
        for kind, words in ("csv", '"comp-slow"'), ("svg", "rank 3 is late"), ("prometheus", 'ranks="3"'):
            self.assertIn(words, self.render(log, kind))


class Prometheus(Test):
    def test_promtool_accepts_the_metrics_and_the_rules_and_a_quiet_monitor_alerts(self):
        need("promtool")
        text = run([RANKTOP, "analyze", RECORDING, "--format=prometheus"]).stdout
        run(["promtool", "check", "metrics"], input=text, check=True)
        self.assertIn('ranktop_device_clock_hertz{host="node1",kind="npu",device="3"} 800000000\n', text)
        run(["promtool", "check", "rules", RULES], check=True)
        quiet = {"alertname": "RanktopQuiet", "exp_alerts": []}
        firing = {
            "exp_labels": {"severity": "critical"},
            "exp_annotations": {"summary": "ranktop has stopped reporting, so its other alerts say nothing"},
        }
        case = {
            "interval": "1m",
            "input_series": [{"series": "ranktop_report_timestamp_seconds", "values": "0+60x10 600+0x20"}],
            "alert_rule_test": [{**quiet, "eval_time": "12m"}, {**quiet, "eval_time": "20m", "exp_alerts": [firing]}],
        }
        run(
            [
                "promtool",
                "test",
                "rules",
                self.write("test.yml", json.dumps({"rule_files": [str(RULES)], "tests": [case]})),
            ],
            check=True,
        )

    def test_an_alert_fires_and_the_dashboard_is_answered_through_node_exporter(self):
        need("prometheus", "prometheus-node-exporter")
        exporter, server = (f"127.0.0.1:{free_port()}" for _ in range(2))
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(self.write("rules.yml", RULES.read_text().replace("for: 2m", "for: 1s")))],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
        }
        for command in (
            [RANKTOP, "demo", "--every=1", "--format=prometheus", "--output", self.folder / "ranktop.prom"],
            [
                "prometheus-node-exporter",
                f"--web.listen-address={exporter}",
                "--collector.disable-defaults",
                "--collector.textfile",
                f"--collector.textfile.directory={self.folder}",
            ],
            [
                "prometheus",
                f"--web.listen-address={server}",
                f"--config.file={self.write('p.yml', json.dumps(settings))}",
                f"--storage.tsdb.path={self.folder}/data",
            ],
        ):
            start(self, command, stderr=subprocess.DEVNULL)

        def ask(question):
            query = urllib.parse.quote(question)
            try:
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://{server}/api/v1/query?query={query}"
                ) as answer:
                    return json.load(answer)["data"]["result"]
            except OSError:
                return None

        (alert,) = wait_for(lambda: ask('ALERTS{alertname="RanktopSlowRank",alertstate="firing"}'), "the alert", 60)
        self.assertEqual((alert["metric"]["ranks"], alert["metric"]["training_job"]), ("4", "demo"))
        for panel in json.loads(RULES.with_name("ranktop.grafana.json").read_text())["panels"]:
            self.assertTrue(ask(panel["targets"][0]["expr"].replace("$job", ".*")), panel["title"])

    def test_each_kind_of_finding_has_an_alert_rule(self):
        kinds = set(re.findall(r'\[FINDING_\w+\] = "(.*?)"', (ROOT / "analysis/model/finding.c").read_text()))
        ruled = {kind for group in re.findall(r'kind=~?"(.*?)"', RULES.read_text()) for kind in group.split("|")}
        self.assertEqual(kinds - ruled, {"pause", "host-down"})
