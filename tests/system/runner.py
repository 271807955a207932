"""The test runner loses no result."""

import contextlib
import io
import os
import sys
import unittest.mock

from tests.run import run_file
from tests.support.product import Test

MODULE = """
import os, unittest
class Sample(unittest.TestCase):
    def test_1(self): pass
    def test_2(self): {}
"""


class Totals(Test):
    def totals_with(self, statement, ci=""):
        self.write("sample.py", MODULE.format(statement))
        command = [f"PYTHONPATH={self.folder}", sys.executable, "-m", "tests.run", "--module", "sample"]
        with contextlib.redirect_stdout(io.StringIO()), unittest.mock.patch.dict(os.environ, CI=ci):
            return run_file("sample", command)

    def test_an_unfinished_line_hides_no_result(self):
        for ending, totals in ("pass", (2, 0, 0)), ("self.fail()", (1, 1, 0)), ("self.skipTest('why')", (1, 0, 1)):
            with self.subTest(ending):
                self.assertEqual(self.totals_with(f"os.write(2, b'half a li'); {ending}"), totals)

    def test_in_ci_only_a_test_that_needs_an_accelerator_may_be_skipped(self):
        self.assertEqual(self.totals_with("self.skipTest('no sshd')", "true"), (1, 1, 1))
        self.assertEqual(self.totals_with("self.skipTest('no accelerator')", "true"), (1, 0, 1))

    def test_a_file_that_ends_early_fails(self):
        self.assertEqual(self.totals_with("os._exit(0)"), (1, 1, 0))
