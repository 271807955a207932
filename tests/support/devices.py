"""Stand-in devices, tools and sysfs trees, and jobs that know nothing of ranktop."""

import os
import shlex
import shutil
import unittest

from tests.support.product import BUILD, Test, report_of, run, start

MEBIBYTE = 2**20


def by_index(parts):
    return {part["index"]: part for part in parts if "index" in part}


def faults(report):
    return sorted((f["rule"], f["hosts"], f.get("devices", [])) for f in report["findings"] if "rule" in f)


class DeviceTest(Test):
    def setUp(self):
        super().setUp()
        self.state = self.folder / "standins"
        self.environment = {"STANDIN_FAULTS": self.state, "PATH": f"{self.folder}/bin:/usr/bin:/bin"}
        self.prefix = []

    def use_library(self, name, state=""):
        (self.folder / "lib").mkdir(exist_ok=True)
        shutil.copy(BUILD / "standins" / name, self.folder / "lib")
        self.environment["LD_LIBRARY_PATH"] = self.folder / "lib"
        self.state.write_text(state)

    def use_tool(self, name, answers):
        """`answers` gives the output for each shell pattern of the arguments."""
        cases = "".join(
            f"{pattern}) cat {self.write(f'{name}-{number}', text)} ;;\n"
            for number, (pattern, text) in enumerate(answers.items())
        )
        self.write(f"bin/{name}", f'#!/bin/sh\ncase "$*" in\n{cases}*) echo "not supported" ;;\nesac\n').chmod(0o755)

    def use_sysfs(self, files):
        if run(["unshare", "-Urm", "true"]).returncode:
            raise unittest.SkipTest("user namespaces are not allowed here")
        for path, text in files.items():
            self.write(path.lstrip("/"), f"{text}\n")
        self.prefix = [
            "unshare",
            "-Urm",
            "sh",
            "-c",
            f'mount --bind {shlex.quote(str(self.folder))}/sys /sys && exec "$@"',
            "-",
        ]

    def snapshot(self, *options, duration=1.5):
        environment = {**os.environ, **{name: str(value) for name, value in self.environment.items()}}
        return report_of("snapshot", "--duration", duration, *options, prefix=self.prefix, env=environment)

    def start_rank(self, rank, size, command=("sleep", "999"), prefix=(), port=29500):
        variables = f"RANK={rank} LOCAL_RANK={rank} WORLD_SIZE={size} MASTER_ADDR=node1 MASTER_PORT={port}"
        return start(self, [*prefix, "env", *variables.split(), *command])
