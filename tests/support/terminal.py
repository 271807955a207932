"""A real terminal: a private tmux server with one window."""

import re
import shlex

from tests.support.product import need, run, wait_for


class Terminal:
    def __init__(self, test, command, width=100, height=30):
        need("tmux")
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", test.folder / f"tmux-{id(self)}"]
        script = "trap : INT; " + shlex.join(map(str, command)) + '; echo "exit status $?"; exec cat'
        self.do("new-session", "-d", "-x", width, "-y", height, "sh", "-c", script)
        test.addCleanup(run, [*self.tmux, "kill-server"])

    def do(self, *words):
        return run([*self.tmux, *words], check=True).stdout

    def text(self, colours=False):
        return self.do("capture-pane", "-pe" if colours else "-p")

    def press(self, *keys):
        self.do("send-keys", *keys)

    def resize(self, width, height):
        self.do("resize-window", "-x", width, "-y", height)

    def shows(self, pattern, timeout=30):
        return wait_for(lambda: re.search(pattern, self.text()), lambda: f"{pattern!r} in:\n{self.text()}", timeout)

    def quit(self):
        self.press("q")
        self.shows("exit status 0")
