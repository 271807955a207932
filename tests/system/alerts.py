"""Webhooks, commands, and the summary of a job."""

import http.server
import json
import os
import signal
import ssl
import subprocess
import threading

from tests.support.product import RANKTOP, Test, need, run, start, wait_for
from tests.support.samples import log_of

os.environ["no_proxy"] = "127.0.0.1"


class Alerts(Test):
    def serve(self, *answers, tls=None):
        """Gives each answer once and then 200. An event is no answer until it is set."""
        answers, self.posts = list(answers), []
        posts = self.posts

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                answer = answers.pop(0) if answers else 200
                if isinstance(answer, threading.Event):
                    answer = answer.wait(60) and 200
                self.send_response(answer)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/hooks/s3cret"

    def watch(self, *options):
        self.log, self.errors, self.reports = (
            self.write("job.log", log_of(3, 3)),
            self.folder / "errors",
            self.folder / "reports",
        )
        self.windows = 2
        command = [
            RANKTOP,
            "snapshot",
            "--every=0.2",
            "--follow-log",
            self.log,
            "--format=json",
            "--output",
            self.reports,
        ]
        with self.errors.open("w") as errors:
            return start(self, [*command, "--record", self.folder / "run.rkt", *options], stderr=errors)

    def go_on(self, *slow_ranks):
        with self.log.open("a") as log:
            log.write(log_of(*slow_ranks, start=20 * self.windows))
        self.windows += len(slow_ranks)

    def events(self):
        return [(post["event"], post.get("finding", {}).get("ranks")) for post in self.posts]

    def test_start_and_end_arrive_in_order_through_429_and_500(self):
        told = self.folder / "told"
        self.watch("--webhook", self.serve(429, 500), "--on-finding", f"cat >> {told}")
        wait_for(lambda: self.posts, "the first attempt")
        self.go_on(None, None, None)
        wait_for(lambda: len(self.posts) == 4, self.events)
        self.assertEqual(self.events(), [("start", [3])] * 3 + [("end", [3])])
        self.assertRegex(self.posts[0]["text"], "SLOW RANK.*rank 3")
        self.assertEqual([json.loads(line) for line in told.read_text().splitlines()], self.posts[2:])

    def test_a_receiver_that_is_slow_or_mute_delays_no_report(self):
        never, slowly = threading.Event(), threading.Event()
        self.addCleanup(never.set)
        console = self.watch("--webhook", self.serve(never, slowly), "--on-finding", "exec sleep 99")
        wait_for(lambda: len(self.posts) == 2, "a second attempt, after the first has timed out")
        self.assertGreater(len(self.reports.read_text().splitlines()), 25)
        slowly.set()
        self.go_on(None, None, None)
        wait_for(lambda: self.events()[2:] == [("end", [3])], self.events)
        console.terminate()
        self.assertEqual(console.wait(10), 0)

    def test_a_message_is_sent_once_the_receiver_is_back_and_the_secret_stays_out_of_everything(self):
        self.watch("--webhook", self.serve(*[500] * 4))
        wait_for(lambda: "HTTP status 500" in self.errors.read_text(), "the warning")
        self.assertEqual(len(self.posts), 4)
        self.go_on(None, None, None)
        wait_for(lambda: self.events()[4:] == [("start", [3]), ("end", [3])], self.events)
        for path in self.errors, self.reports, self.folder / "run.rkt", *self.folder.glob("state/*/*"):
            self.assertNotIn(b"s3cret", path.read_bytes())
        self.assertNotIn("s3cret", run([RANKTOP, "--webhook", "ftp://127.0.0.1/s3cret"]).stderr)

    def test_a_storm_is_cut_short_and_summed_up(self):
        self.watch("--webhook", self.serve())
        self.log.write_text("".join(log_of(3, 3, instance=f"job{n}") for n in range(25)))
        wait_for(lambda: ("withheld", None) in self.events(), self.events)
        self.assertLessEqual(len(self.posts), 11)

    def test_an_unknown_certificate_is_refused(self):
        need("openssl")
        pem = self.folder / "server.pem"
        run(
            [
                "openssl",
                "req",
                "-x509",
                "-newkey=ed25519",
                "-nodes",
                "-subj=/CN=127.0.0.1",
                "-keyout",
                pem,
                "-out",
                pem,
            ],
            check=True,
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pem)
        self.watch("--webhook", self.serve(tls=tls))
        wait_for(lambda: "certificate" in self.errors.read_text(), self.errors.read_text)
        self.assertEqual(self.posts, [])

    def test_a_muted_finding_sends_nothing(self):
        self.watch("--webhook", self.serve(), "--mute=comp-slow")
        wait_for(lambda: self.reports.exists() and self.reports.read_text().count('"muted":true') > 3, "some reports")
        self.assertEqual(self.posts, [])


class Summary(Test):
    def test_signals_reach_the_job_and_its_end_is_ours(self):
        path = self.folder / "summary"
        job = start(self, [RANKTOP, "run", "--report", path, "sh", "-c", "echo; exec sleep 99"], stdout=subprocess.PIPE)
        job.stdout.readline()
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(job.wait(20), -signal.SIGUSR1)
        self.assertRegex(path.read_text(), "(?s)^INCOMPLETE.*no rank gave timings")

    def test_a_summary_that_cannot_be_written_costs_one_warning(self):
        done = run([RANKTOP, "run", "--report", self.folder / "no/such", "true"])
        self.assertEqual((done.returncode, done.stderr.count("ranktop:")), (0, 1))
