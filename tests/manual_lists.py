"""The manual's lists come from the program's tables. `make manual` rewrites them, and the Markdown copies."""

import re
import shutil

from tests.manual_markdown import FOLDER, copies
from tests.support.product import RANKTOP, ROOT, run

GENERATED = re.compile(r'^(\.\\" From ranktop (.*)\n)(?s:.*?)(?=^\.El$)', re.MULTILINE)


def as_items(arguments):
    """Each line of a list is a name and further columns, two or more spaces apart."""
    items = []
    for line in run([RANKTOP, *arguments.split()], check=True).stdout.splitlines():
        name, *columns = re.split(r"  +", line.replace("\\", "\\e"))
        items += [f".It \\&{name} Pq {columns[0]}", *(f"\\&{column}" for column in columns[1:])]
    return "".join(f"{item}\n" for item in items)


def refreshed(text):
    return GENERATED.sub(lambda found: found[1] + as_items(found[2]), text)


if __name__ == "__main__":
    for page in (ROOT / "man").glob("*.[1-9]"):
        page.write_text(refreshed(page.read_text()))
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for path, text in copies().items():
        path.write_text(text)
