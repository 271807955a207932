"""The manual keeps up with the program."""

import re

from tests.manual_lists import refreshed
from tests.support.product import RANKTOP, ROOT, Test, report_of, run

MANUAL = (ROOT / "man/ranktop.1").read_text()


def keys_in(value):
    if isinstance(value, dict):
        return {
            *value,
            *(key for name, part in value.items() if name not in ("metrics", "totals") for key in keys_in(part)),
        }
    return {key for part in value for key in keys_in(part)} if isinstance(value, list) else set()


class Manual(Test):
    def test_it_lists_exactly_the_options_and_commands_of_help(self):
        commands = re.findall(r"^  ranktop ([a-z]+)", run([RANKTOP, "--help"]).stdout, re.MULTILINE)
        self.assertEqual(re.findall(r"^\.Nm\n\.Cm (\w+)", MANUAL, re.MULTILINE), commands)
        helps = "".join(run([RANKTOP, command, "--help"], check=True).stdout for command in commands)
        items = "".join(line for line in MANUAL.splitlines(True) if line.startswith(".It Fl"))
        self.assertEqual(set(re.findall(r"Fl (\S+)", items)), set(re.findall(r"^  -(\S+)", helps, re.MULTILINE)))

    def test_it_names_every_field_of_a_report(self):
        described = set(re.findall(r"\w+", MANUAL[MANUAL.index("THE JSON REPORT") : MANUAL.index(".Sh FILES")]))
        report = report_of("demo", "--duration", "7")
        self.assertTrue(report["findings"])
        self.assertEqual(keys_in(report) - described, set())

    def test_its_lists_are_those_of_the_programs_tables(self):
        for page in (ROOT / "man").glob("*.[1-9]"):
            self.assertEqual(page.read_text(), refreshed(page.read_text()), "run make manual")
