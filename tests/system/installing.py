"""The installed program works with its source gone, and so do the manual's examples."""

import os
import re
import shlex
import shutil

from tests.support.product import BUILD, RANKTOP, ROOT, Test, need, parse_report, run
from tests.support.testbed import Testbed

MAKE = ["make", "-s", "-C", ROOT, f"BUILD={BUILD}", "-o", "all"]


class Installed(Test):
    def assert_works(self, program):
        bed = Testbed(self, 1)
        hidden = [
            *bed.prefix,
            "sh",
            "-c",
            f'cd / && mount -t tmpfs none {shlex.quote(str(ROOT))} && exec "$@"',
            "-",
            program,
        ]
        done = run([*hidden, "snapshot", "node1", *bed.options, "--duration=0.4", "--format=json"])
        self.assertEqual(parse_report(done.stdout, done.returncode, done.stderr)["hosts"][0]["state"], "up")
        self.assertIn("8 ranks", run([*hidden, "demo", "--duration=2"]).stdout)
        self.assertIn("libranktop-mpi", run([*hidden, "run", "printenv", "LD_PRELOAD"], check=True).stdout)

    def test_install_honours_destdir_and_uninstall_leaves_no_file(self):
        settings = ["PREFIX=/opt/x", f"DESTDIR={self.folder}/stage"]
        run([*MAKE, "install", *settings], check=True)
        self.assert_works(self.folder / "stage/opt/x/bin/ranktop")
        run([*MAKE, "uninstall", *settings], check=True)
        self.assertEqual([path for path in (self.folder / "stage").rglob("*") if not path.is_dir()], [])

    def test_the_debian_package(self):
        need("dpkg-deb")
        run([*MAKE, "deb"], check=True)
        (package,) = BUILD.glob("ranktop_*.deb")
        self.assertRegex(run(["dpkg-deb", "-f", package, "Depends"]).stdout, "libcjson1.*libssh2.*openssh-client")
        run(["dpkg-deb", "-x", package, self.folder / "root"], check=True)
        self.assert_works(self.folder / "root/usr/bin/ranktop")

    def test_bash_completes_commands_options_and_choices(self):
        script = run([RANKTOP, "--completion"], check=True).stdout
        for line, expected in (
            ("tri", "triage"),
            ("triage --bu", "--bundle"),
            ("analyze --bu", ""),
            ("--format p", "prometheus"),
        ):
            words = ["ranktop", *line.split()]
            call = (
                f"COMP_WORDS=({' '.join(words)}) COMP_CWORD={len(words) - 1}; _ranktop ranktop {words[-1]} {words[-2]}"
            )
            self.assertEqual(run(["bash", "-c", f"{script}{call}; echo ${{COMPREPLY[*]}}"]).stdout.strip(), expected)


class Examples(Test):
    """An example that names a cluster, a launcher or a file that it does not make is only parsed."""

    ELSEWHERE = (
        r"node\[|@|--slurm|--kube|--exec|run .*--|replay|profile|check|\$\(|\.(log|out)$|/$|/opt/|compare|flamegraph"
    )

    def test_the_examples_of_the_readme_and_the_manual(self):
        shutil.copy(RANKTOP, self.folder)
        environment = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        texts = [(ROOT / "README.md").read_text().partition("## Three uses")[2].split("```")[1]]
        texts += [
            block
            for page in sorted(ROOT.glob("man/*.[1-9]"))
            for block in re.findall(r"(?s)(?<=\.Bd ).*?(?=\.Ed)|(?<=\.Dl )[^\n]*", page.read_text())
        ]
        examples = re.findall(
            r"^ranktop(?: .*)?$", "\n".join(texts).replace("\\e\n", "").replace("|\n", "\n"), re.MULTILINE
        )
        self.assertGreater(len(examples), 10)
        for example in examples:
            with self.subTest(example):
                if re.search(self.ELSEWHERE, example):
                    example = re.sub(r"^ranktop( [a-z]+\b(?!\[))?", r"\g<0> --help", example).partition(" | ")[0]
                done = run(["sh", "-c", example], cwd=self.folder, env=environment)
                self.assertIn(done.returncode, (0, 1), done.stdout + done.stderr)
