"""The manual keeps up with the program."""

import re
import shlex

from tests.manual_lists import refreshed
from tests.manual_markdown import FOLDER, copies
from tests.support.product import RANKTOP, ROOT, Test, need, report_of, run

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

    def test_its_markdown_copies_are_current_and_the_readme_links_to_each(self):
        need("mandoc")
        wanted, readme = copies(), (ROOT / "README.md").read_text()
        self.assertEqual(set(FOLDER.iterdir()), set(wanted), "run make manual")
        for path, text in wanted.items():
            self.assertEqual(path.read_text(), text, "run make manual")
            self.assertIn(f"]({path.relative_to(ROOT)})", readme)
            for link in re.findall(r"\]\((ranktop\S*\.md)\)", text):
                self.assertIn(FOLDER / link, wanted, path)


class CommandLine(Test):
    def test_a_slip_is_answered_with_the_nearest_command_or_option(self):
        for words, nearest in (
            ("snapshto", "ranktop snapshot?"),
            ("analyse job.log", "ranktop analyze?"),
            ("traige --stacks", "ranktop triage?"),
            ("rnu -- true", "ranktop run?"),
            ("Check", "ranktop check?"),
            ("snap", "ranktop snapshot?"),
            ("help", "ranktop --help?"),
            ("snapshot --fromat=json", "--format?"),
            ("demo --slow_rank 1", "--slow-rank?"),
            ("--zzz", "see ranktop --help"),
        ):
            # With no network, so that no name server is asked.
            done = self.run_with_own_mounts('exec unshare -n "$0" -F /dev/null "$@"', RANKTOP, *words.split())
            self.assertEqual((done.returncode, done.stdout), (2, ""), words)
            self.assertIn(nearest, done.stderr)

    def test_a_host_with_a_name_like_a_commands_is_still_a_host(self):
        config = self.write("ssh_config", "Host demos\nHostName 127.0.0.1\nPort 1\nHost sun\nProxyCommand true\n")
        for words in ["demos", "-F", config], ["sun", "-F", config], ["chuck", "--exec", "false {}"]:
            self.assertEqual([host["name"] for host in report_of(*words, "--duration=0.2")["hosts"]], words[:1])

    def test_each_commands_help_has_groups_a_page_and_an_example_that_it_takes(self):
        for command in "", *re.findall(r"^  ranktop ([a-z]+) ", run([RANKTOP, "--help"]).stdout, re.MULTILINE):
            text = run([RANKTOP, *command.split(), "--help"], check=True).stdout
            example = shlex.split(re.search(r"\nExample:\n  ranktop (.*)", text)[1])
            self.assertEqual(run([RANKTOP, "--help", *example], check=True).stdout, text)
            self.assertTrue(list((ROOT / "man").glob(re.search(r"More: man (.*)", text)[1] + ".[17]")))
            self.assertGreater(len(re.findall(r"^\w.*:\n  -", text, re.MULTILINE)), 1)
