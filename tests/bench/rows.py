"""The table's rows, and the readings that several measures take."""

import pathlib

from tests.support.product import run

COLUMNS = "{:58}{:>12}{:>12}{:>7}  {}"


def heading():
    print(COLUMNS.format("measure", "ranktop", "peer", "ratio", "target"))


def row(measure, value, unit, peer=None, most=None, holds=True, least=None):
    """Returns whether it meets its target."""
    bound = most if least is None else least
    is_met = bound is None or ((value <= most if least is None else value >= least) and holds)
    target = f"{bound:.4g} {unit}: {'met' if is_met else 'MISSED'}" if bound is not None else ""
    beside = (f"{peer:.4g} {unit}", f"{value / peer:.3g}") if peer else ("", "")
    print(COLUMNS.format(measure, f"{value:.4g} {unit}", *beside, target), flush=True)
    return is_met


def figures(command):
    return [float(word) for word in run(command, check=True, timeout=600).stdout.split()]


def cpu_seconds(pids):
    threads = [path for pid in pids for path in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def mebibytes(pids, kind="Pss"):
    texts = (pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split(f"{kind}:")[1].split()[0]) for text in texts) / 1024
