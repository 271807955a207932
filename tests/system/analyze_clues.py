"""What a job writes of itself: Megatron's iterations, timeouts and flight-recorder dumps."""

import json
import os
import pickle
import random

from tests.support.product import Test, report_of


def iterations(times, batch=lambda number: 64):
    return "".join(
        f" [2026-01-05 10:{n // 60:02}:{n % 60:02}] iteration {n:8}/    9000 | consumed samples: 1 | "
        f"elapsed time per iteration (ms): {time:.1f} | global batch size: {batch(n):5} |\n"
        for n, time in enumerate(times, 1)
    )


def watchdog(rank, enqueued=8, group="0(default_pg)"):
    start = f"[rank{rank}]:[E626 06:24:44.9 ProcessGroupNCCL.cpp:616]"
    timeout = (
        f"{start} [Rank {rank}] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=8, OpType=ALLREDUCE) ran\n"
    )
    progress = f"{start} [PG ID 0 PG GUID {group} Rank {rank}] "
    progress += f"Last enqueued NCCL work: {enqueued}, last completed NCCL work: 7.\n"
    return timeout * (enqueued > 7) + progress


def dump(*entries):
    """Each entry is a group, a number, an operation and whether it completed."""
    frames = [{"name": "train", "line": 3}]
    return {
        "version": "2.10",
        "entries": [
            {
                "process_group": (group, ""),
                "collective_seq_id": number,
                "profiling_name": f"nccl:{name}",
                "frames": frames,
                "state": "completed" if done else "started",
                "retired": True,
                "time_created_ns": 2**60,
                "duration_ms": 0.5,
            }
            for group, number, name, done in entries
        ],
    }


class Logs(Test):
    def analyze(self, text):
        return report_of("analyze", self.write("train.log", text))

    def test_a_slowdown_has_its_start_and_size_and_noise_has_none(self):
        chance = random.Random(1)
        for onset in 12, 100, 190:
            times = [
                chance.gauss(1000, 20) * (1.3 if n >= onset else 1) * (9 if n % 50 == 1 else 1) for n in range(1, 200)
            ]
            (finding,) = self.analyze(iterations(times))["findings"]
            self.assertEqual(
                (finding["kind"], finding["since"][14:19]), ("slowdown", f"{onset // 60:02}:{onset % 60:02}")
            )
            self.assertAlmostEqual(finding["ratio"], 1.3, delta=0.04)
        self.assert_healthy(
            self.analyze(iterations(chance.gauss(1000, 40) * (9 if n % 50 == 49 else 1) for n in range(200)))
        )
        self.assert_healthy(self.analyze(iterations([100] * 20 + [200] * 20, lambda number: 32 << (number > 20))))
        self.assertEqual(self.analyze(iterations([100] * 3))["status"], "incomplete")

    def test_the_watchdog_names_the_rank_that_is_behind_or_silent(self):
        self.assert_blames(self.analyze("".join(watchdog(r, 8 - (r == 3)) for r in range(4))), ("hang", [3]))
        silent = self.analyze("".join(map(watchdog, [0, 2, 3])))
        self.assert_blames(silent, ("hang", [1]))
        self.assertEqual((silent["findings"][0]["operation"], silent["findings"][0]["sequence"]), ("ALLREDUCE", 8))
        self.assert_blames(self.analyze("".join(map(watchdog, range(4)))), ("hang", []))
        self.assert_healthy(self.analyze(watchdog(0) + iterations([100] * 20)))

    def test_hccl_names_the_rank_at_the_end_of_the_waits(self):
        text = "".join(
            f"[ERROR] 2026-01-05-10:00:00 (PID:9, Device:0, RankID:{rank}) ERR00100 PTA call acl api failed.\n"
            f"EI0002: [PID: 9] The wait execution of the Notify register times out. tag[AllReduce_group_1], "
            f"remote rank:[{remote}]]. rankSize[8], rankId[{rank} {remote}]]\n"
            for rank, remote in ((0, 1), (1, 5))
        )
        self.assert_blames(self.analyze(text), ("hang", [5]))


class Dumps(Test):
    def analyze(self, dumps):
        encoders = [lambda data: json.dumps(data), *(lambda data, p=p: pickle.dumps(data, p) for p in (2, 4, 5))]
        return report_of("analyze", *(self.write(f"trace_{r}", encoders[r % 4](data)) for r, data in dumps.items()))

    def test_the_culprit_is_behind_and_waits_in_no_other_group(self):
        done, stuck = ("0", 5, "all_reduce", True), ("0", 6, "all_reduce", False)
        dumps = {
            0: dump(done, stuck),
            1: dump(done, stuck),
            2: dump(done, ("tp", 2, "all_gather", False)),
            3: dump(done, ("tp", 1, "all_gather", True)),
        }
        self.assert_blames(self.analyze(dumps), ("hang", [3]))
        self.assert_blames(self.analyze({r: dump(done, stuck) for r in (0, 1, 3)}), ("hang", [2]))
        self.assert_blames(
            self.analyze({r: dump(("0", 6, "broadcast" if r == 1 else "all_reduce", False)) for r in range(4)}),
            ("hang", [1]),
        )
        self.assert_healthy(self.analyze({r: dump(done) for r in range(4)}))

    def test_a_pickle_is_never_run_and_cannot_blow_up(self):
        class Command:
            def __reduce__(self):
                return os.mkdir, (str(made),)

        made, bomb, loop = self.folder / "made", [], []
        loop.append(loop)
        for _ in range(40):
            bomb = [bomb, bomb]
        for value, words in (Command(), "more than plain data"), (bomb, "limit"), (loop, "limit"), ({}, "no dump"):
            self.assert_refused(["analyze", self.write("trace_0", pickle.dumps(value))], words)
        self.assertFalse(made.exists())
        self.assert_refused(["analyze", self.write("trace", pickle.dumps(dump()))], "which rank")
