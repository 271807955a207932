"""Short snapshots of the test bed, which note how each host was reached."""

import os
import shutil

from tests.support.product import Test, report_of, run, start, wait_for
from tests.support.testbed import make_key


class LoginTest(Test):
    def snapshot(self, bed, *hosts, prefix=()):
        """Gives each host's error, or "up". `fallbacks` counts the logins by the system's ssh."""
        spy = self.write(
            "bin/ssh", f'#!/bin/sh\necho "$*" >> {self.folder}/ssh-runs\nexec {shutil.which("ssh")} "$@"\n'
        )
        spy.chmod(0o755)
        self.write("ssh-runs", "")
        self.report = report_of(
            "snapshot",
            *(hosts or [bed.names]),
            *bed.options,
            "--duration",
            "0.4",
            "--no-ping",
            prefix=[*bed.prefix, *prefix],
            env={**os.environ, "PATH": f"{spy.parent}:{os.environ['PATH']}"},
        )
        self.fallbacks = (self.folder / "ssh-runs").read_text().count("-Tax")
        return [host.get("error", host["state"]) for host in self.report["hosts"]]

    def authorize(self, name, *kind):
        """Makes a new key the only one that the hosts accept."""
        self.write("authorized_keys", make_key(self.folder / name, *kind) + "\n")
        return self.folder / name

    def start_agent(self, bed, key):
        socket = self.folder / "agent"
        start(self, ["sh", "-c", f"exec ssh-agent -D -a {socket} > /dev/null"])
        wait_for(lambda: not run(["env", f"SSH_AUTH_SOCK={socket}", "ssh-add", key]).returncode, "the agent")
        key.unlink()
        bed.configure(f"IdentityAgent {socket}")
