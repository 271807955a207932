"""Small matrices and logs, in the forms that users have them."""

import random


def waits(size=8, slow=None, seed=0):
    """Row i waited for column j, and rank `slow` is late."""
    chance = random.Random(seed)
    return [[chance.randrange(1400, 1600) + (90000 if j == slow != i else 0) for j in range(size)] for i in range(size)]


def table(rows, separator=",", cell=str):
    return "".join(separator.join(v if isinstance(v, str) else cell(v) for v in row) + "\n" for row in rows)


def log_window(matrix, second=0, operator="Dispatch", instance="a1", verdicts="{}", prefix="", size=None):
    stamp = f"{prefix}[2026-01-05T{10 + second // 3600}:{second // 60 % 60:02}:{second % 60:02}.000]"
    return (
        f"{stamp} [Diagnose] InstanceID: {instance} EPSize: {size or len(matrix)}, diagnose: {verdicts}, "
        f"{operator} Wait Recv Cost Per Token Matrix[src_rank, dst_rank]\n"
    ) + "".join(f"{stamp} rank={i} [{' '.join(f'{v:8}' for v in row)}]\n" for i, row in enumerate(matrix) if row)


def log_of(*slow_ranks, start=0, **options):
    """A window every 20 s."""
    return "".join(
        log_window(waits(slow=slow, seed=start + n), start + 20 * n, **options) for n, slow in enumerate(slow_ranks)
    )
