"""`ranktop compare` on logs."""

import random
import xml.dom.minidom

from tests.support.product import FIXTURES, RANKTOP, Test, report_of, run


class Compare(Test):
    def log(self, name, milliseconds, seed, count=200, noise=0.03):
        """Its noise drifts, as that of a real job does."""
        chance, drift, lines = random.Random(seed), 0, []
        for step in range(1, count + 1):
            drift = 0.8 * drift + chance.gauss(0, noise)
            time = milliseconds * (1 + drift) * (20 if step in (1, count // 2) else 1)
            lines.append(f" iteration {step}/ 9999 | elapsed time per iteration (ms): {time:.1f} |\n")
        return self.write(name, "".join(lines))

    def test_two_runs_of_one_job_are_the_same_and_a_slower_one_is_measured(self):
        before = self.log("before.log", 900, 0)
        for seed in range(1, 21):
            self.assertEqual(report_of("compare", before, self.log("after.log", 900, seed))["verdict"], "same")
            slower = report_of("compare", before, self.log("after.log", 1080, seed))
            self.assertEqual((slower["status"], slower["verdict"]), ("findings", "slower"))
            self.assertAlmostEqual(slower["change"], 0.2, delta=slower["uncertainty"] + 0.02)

    def test_it_must_be_beyond_both_the_noise_and_the_option(self):
        before, after = self.log("a.log", 900, 1, noise=0.001), self.log("b.log", 927, 2, noise=0.001)
        self.assertEqual(report_of("compare", before, after)["verdict"], "same")
        self.assertEqual(report_of("compare", before, after, "--slowdown=2")["verdict"], "slower")
        self.assertEqual(report_of("compare", after, before, "--slowdown=2")["verdict"], "faster")
        noisy = self.log("c.log", 927, 3, count=30, noise=0.1)
        self.assertEqual(report_of("compare", before, noisy, "--slowdown=1")["verdict"], "same")

    def test_text_and_svg_say_what_could_not_be_compared(self):
        runs = self.log("<a>.log", 900, 1), self.log("b\x1b.log", 1800, 2)
        for form in "text", "svg":
            done = run([RANKTOP, "compare", *runs, "--format", form])
            self.assertRegex(done.stdout, r"(?s)SLOWER +a step takes 1\.\d s, and took \d+ ms.*which code changed")
            self.assertEqual((done.returncode, "\x1b" in done.stdout), (1, False))
        xml.dom.minidom.parseString(done.stdout)

    def test_what_it_cannot_compare_is_refused_with_the_cause(self):
        good = self.log("good.log", 900, 1)
        self.assert_refused(["compare", good], "two runs")
        self.assert_refused(["compare", good, self.log("short.log", 900, 1, count=2)], "short.log", "--step-pattern")
        self.assert_refused(["compare", FIXTURES / "version-1.rkt", good], "version 1")
        self.assert_refused(["compare", good, self.folder / "absent"], "absent")
        self.assert_refused(["compare", good, good, "--format=csv"], "text, json or svg")
