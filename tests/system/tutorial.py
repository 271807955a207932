"""The tutorial's commands still print what its page shows."""

import re

from tests.support.product import Test
from tests.tutorial import PAGE, WALK, walk

# Figures and evidence vary from run to run, so what is compared is each walk's answer.
ANSWERS = {
    "slow": r"SLOW INPUT rank 2 \(node2\) .*?, in decode_images \(train.py:14\)",
    "hang": r"HANG rank 1 \(node1\) .*? wait_for_lock \(train.py:20\)",
    "died": r"FAILURE rank 3 \(node2\) raised ValueError: shard 17 is truncated, in load_batch \(train.py:26\)",
    "compare": r"^SLOWER a step takes .*? decode_images",
    "check": r"FAIL node3: mtu of eth0 is 1400, where 3 of 4 have 1500",
}


class Tutorial(Test):
    def test_each_walk_gives_the_answer_that_the_page_shows(self):
        shown, printed = {found[2]: found[4] for found in WALK.finditer(PAGE.read_text())}, walk(self)
        self.assertEqual(shown.keys(), ANSWERS.keys())
        for name, answer in ANSWERS.items():
            with self.subTest(name):
                self.assertRegex(re.sub(r"\s+", " ", printed[name]), answer)
                self.assertRegex(re.sub(r"\s+", " ", shown[name]), answer, "run make tutorial")
