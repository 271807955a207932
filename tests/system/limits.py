"""Input past a limit is refused by the limit's name, and without first taking its memory."""

from tests.support.product import RANKTOP, Test, run
from tests.support.samples import log_window

CAPPED = ["prlimit", f"--as={256 << 20}", RANKTOP]


class Limits(Test):
    def setUp(self):
        super().setUp()
        # A sanitizer reserves terabytes of addresses, so that build is checked with no cap.
        self.command = [RANKTOP] if b"__asan_init" in RANKTOP.read_bytes() else CAPPED

    def assert_over(self, limit, *arguments):
        done = run([*self.command, *arguments])
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertRegex(done.stderr, f"limit of {limit}")

    def test_hosts(self):
        for hosts in "n[1-16385]", "n[1-99999]x[1-99999]x[1-99999]", "n[0-2000000000]":
            self.assert_over(16384, "snapshot", "--exec", "false", hosts)

    def test_files(self):
        for limit, content in (
            (8192, log_window([], size=10**8)),
            (8192, "1," * 10**6 + "1\n"),
            (8192, "[[" + "1," * 10**6 + "1]]"),
            (8192, '{"matrix": [[' + "1," * 10**6 + "1]]}"),
            (131072, "step,rank,compute_s\n1,131072,2\n"),
            (64, "[" * 10**6),
            (64, '{"a":' * 10**6),
            ("16 MiB", "x" * (17 << 20)),
        ):
            with self.subTest(content[:20]):
                self.assert_over(limit, "analyze", self.write("input", content))

    def test_a_line_with_no_end(self):
        self.assert_over("16 MiB", "analyze", "/dev/zero")
