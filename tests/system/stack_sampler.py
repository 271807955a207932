"""The probe's sampler, on real interpreters. STACK_PYTHONS lists them, with colons between."""

import collections
import json
import os
import platform
import shutil
import subprocess
import sys
import time

from tests.support.jobs import TORCH_PYTHON, kill_tree
from tests.support.product import BUILD, ROOT, Test, need, run, start, wait_for
from tests.support.stack_stream import Probe

PYTHONS = os.environ.get("STACK_PYTHONS", sys.executable).split(":")
PY_SPY = shutil.which("py-spy", path=f"{os.path.dirname(TORCH_PYTHON)}:{os.environ['PATH']}")

WITHOUT_PROCESS_VM_READV = """
import ctypes, os, platform, struct, sys
call = {"x86_64": 310, "aarch64": 270}[platform.machine()]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0 and libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def functions(stack):
    return [function.rpartition(".")[2] for function, _, _ in stack]


def samples_in(counts, *names):
    return sum(samples for stack, samples in counts.items() if set(names) <= set(functions(stack)))


class SamplerTest(Test):
    def start_rank(self, *words, python=sys.executable, prefix=()):
        self.doCleanups()
        self.setUp()
        command = [*prefix, python, ROOT / "tests/jobs/stands.py", *words]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.rank = start(self, command, env={**os.environ, "RANK": "0", "WORLD_SIZE": "2"}, **pipes)
        self.addCleanup(kill_tree, self.rank)
        return self.rank.stdout.readline()

    def start_probe(self, **options):
        self.probe = Probe(400, **options)
        self.addCleanup(self.probe.close)
        self.forget()

    def forget(self):
        self.own, self.helpers, self.last = collections.Counter(), collections.Counter(), None

    def sample_until(self, condition):
        def holds():
            for counts in self.probe.sample():
                self.last = counts
                self.own += self.last.own
                self.helpers += self.last.helpers
            return self.last and condition()

        wait_for(holds, lambda: f"other stacks than {self.last}", 60)

    def on_each_python(self, behaviour, check):
        for python in PYTHONS:
            with self.subTest(python):
                said = self.start_rank(behaviour, python=python)
                self.start_probe()
                check(python, said)


class EveryVersion(SamplerTest):
    def only_stack(self):
        self.sample_until(lambda: self.own.total() >= 20)
        (stack,) = self.own
        return [[name, file, line] for name, (_, file, line) in zip(functions(stack), stack)]

    def test_a_stack_is_what_the_process_itself_sees(self):
        def check(_, said):
            self.assertEqual(self.only_stack(), json.loads(said))
            self.sample_until(lambda: self.last.still > 0.2)
            self.assertEqual([self.last.last], list(self.own))

        self.on_each_python("in_many_kinds_of_frames", check)

    def test_a_stack_is_what_py_spy_sees(self):
        if not PY_SPY:
            self.skipTest("py-spy is not installed")

        def check(python, _):
            if "free-threading" not in run([python, "-VV"]).stdout:  # which py-spy cannot read
                threads = json.loads(run([PY_SPY, "dump", "--json", "--pid", self.rank.pid], check=True).stdout)
                frames = max((thread["frames"] for thread in threads), key=len)
                frames = [frame for frame in frames if frame["filename"] != "__init__"]  # the interpreter's own
                self.assertEqual(self.only_stack(), [[f["name"], f["filename"], f["line"]] for f in reversed(frames)])

        self.on_each_python("in_many_kinds_of_frames", check)

    def test_a_wait_in_c_is_marked_and_other_calls_are_not(self):
        def check(*_):
            self.sample_until(lambda: self.own.total() >= 100)
            (waiting, _), (working, _) = sorted(self.own.most_common(2), key=lambda entry: -len(entry[0]))
            self.assertEqual(waiting[-1], ("item", "", 0))
            self.assertEqual((functions(working)[-1], working[-1][2]), ("waits_in_c", waiting[-2][2] + 1))

        self.on_each_python("waits_in_c", check)

    def test_garbage_collection_is_marked(self):
        self.on_each_python(
            "collects",
            lambda *_: self.sample_until(lambda: samples_in(self.own, "collects", "(garbage collection)") > 20),
        )

    def test_threads_and_descendants_are_seen_apart_from_the_rank(self):
        def check(*_):
            self.sample_until(lambda: samples_in(self.helpers, "(thread)", "in_a_thread"))
            self.sample_until(lambda: samples_in(self.helpers, "(child process)", "in_a_grandchild"))
            self.assertEqual(samples_in(self.own, "waits_for_helpers"), self.own.total())

        self.on_each_python("waits_for_helpers", check)

    def test_a_stack_goes_on_into_the_thread_of_autograd(self):
        def check(*_):
            self.sample_until(lambda: functions(self.last.last)[-3:] == ["(autograd thread)", "in_a_thread", "nap"])

        self.on_each_python("waits_for_autograd", check)


class Counting(SamplerTest):
    def test_shares_are_those_of_the_time_spent(self):
        self.start_rank("alternates")
        self.start_probe()
        self.sample_until(lambda: self.own.total() >= 1000)
        self.assertAlmostEqual(samples_in(self.own, "a_quarter") / self.own.total(), 0.27, delta=0.08)

    def test_the_numbering_starts_again_when_its_tables_are_full(self):
        self.start_rank("makes_endless_stacks")
        self.start_probe()
        self.sample_until(lambda: self.probe.stream.renumberings >= 2)
        whole = [names[-202:-1] for names in map(functions, self.own) if names[-1] == "nap"]
        serial = whole[-1][0].partition("_")[0]
        self.assertEqual(whole[-1], [f"{serial}_{i}" for i in range(201)])


class Trouble(SamplerTest):
    def workers(self):
        pid = self.probe.process.pid
        with open(f"/proc/{pid}/task/{pid}/children") as children:
            return children.read()

    def test_a_rank_is_followed_through_exec_and_forgotten_when_it_ends(self):
        self.start_rank("execs")
        self.start_probe()
        self.sample_until(lambda: samples_in(self.own, "execs"))
        workers = self.workers()
        print(file=self.rank.stdin, flush=True)
        self.sample_until(lambda: "does not run CPython" in self.last.problem)
        print(file=self.rank.stdin, flush=True)
        self.sample_until(lambda: samples_in(self.own, "a_quarter") and not self.last.problem)
        self.rank.kill()
        wait_for(lambda: not self.probe.sample(), "the rank to be forgotten")
        self.assertEqual(self.workers(), workers)

    def test_garbage_is_refused_and_harms_neither_side(self):
        self.start_rank("holds_garbage")
        self.start_probe()
        self.sample_until(lambda: self.last.unread)
        workers = self.workers()
        self.rank.stdout.readline()
        self.sample_until(lambda: functions(self.last.last)[-2:] == ["holds_garbage", "nap"] and self.last.still > 0.3)
        self.assertEqual((self.workers(), self.rank.poll()), (workers, None))

    def test_an_unknown_version_is_refused_by_name(self):
        self.start_rank("is_from_the_future")
        self.start_probe()
        self.sample_until(lambda: self.last.problem)
        self.assertEqual((self.last.problem, self.own), ("this is Python 3.99, and ranktop reads 3.9 to 3.14", {}))

    def test_a_refusal_is_met_once_and_says_what_would_help(self):
        need("strace", "setpriv")
        self.start_rank("keeps_its_memory_private", BUILD / "libranktop.so")
        trace = self.folder / "trace"
        powerless = ["setpriv", "--bounding-set=-sys_ptrace"] if os.getuid() == 0 else []
        self.start_probe(prefix=["strace", "-f", "-e", "openat", "-o", trace, *powerless])
        self.sample_until(lambda: self.last.problem)
        self.assertRegex(self.last.problem, "no permission to read its memory: .*(SYS_PTRACE|--sudo)")
        for _ in range(50):
            self.probe.sample()
            time.sleep(0.01)
        self.assertEqual(trace.read_text().count(f"/proc/{self.rank.pid}/maps"), 1)


class Elsewhere(SamplerTest):
    def assert_is_read(self, **options):
        self.start_probe(**options)
        self.sample_until(lambda: samples_in(self.own, "alternates", "a_quarter", "nap"))

    def test_in_a_container_from_which_the_program_has_gone(self):
        if run(["unshare", "-Urmpf", "true"]).returncode:
            self.skipTest("user namespaces are not allowed here")
        script = 'mount -t tmpfs none /mnt && cp "$0" /mnt/trainer && exec 9< /mnt/trainer && rm /mnt/trainer'
        inside = ["unshare", "-Urmpf", "--mount-proc", "sh", "-c", f'{script} && exec /proc/self/fd/9 "$@"']
        self.start_rank(
            "alternates",
            python=os.path.realpath(sys.executable),
            prefix=["env", f"PYTHONHOME={sys.base_prefix}", *inside],
        )
        self.assert_is_read()

    def test_where_seccomp_forbids_process_vm_readv(self):
        self.start_rank("alternates")
        self.assert_is_read(prefix=[sys.executable, "-c", WITHOUT_PROCESS_VM_READV])

    def test_by_the_other_architectures_probe(self):
        foreign = {"x86_64": "aarch64", "aarch64": "x86_64"}[platform.machine()]
        need(f"qemu-{foreign}", f"{foreign}-linux-gnu-gcc")
        self.start_rank("alternates")
        self.assert_is_read(prefix=[f"qemu-{foreign}", "-L", f"/usr/{foreign}-linux-gnu"], machine=foreign)
