"""Talks to a probe as the console does, and decodes the stacks that it sends."""

import collections
import dataclasses
import io
import platform
import subprocess

from tests.support.product import BUILD

GREETING = b"\x01RKTP"
SAMPLE_END, NAMES, STACKS, STACK_COUNTS, SAMPLE, WATCH_PARTS, WATCH_STACKS = 11, 18, 19, 20, 65, 68, 70


def encode(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def record(kind, *numbers):
    return encode(kind, len(encode(*numbers)), *numbers)


def number(stream):
    value = shift = 0
    while (byte := stream.read(1)) and byte[0] & 0x80:
        value, shift = value | (byte[0] & 0x7F) << shift, shift + 7
    if not byte:
        raise EOFError
    return value | byte[0] << shift


def text(stream):
    return stream.read(number(stream)).decode()


@dataclasses.dataclass
class Counts:
    """A stack is a tuple of (function, file, line), outermost first."""

    pid: int
    problem: str
    span: float
    unread: int
    last: tuple
    still: float
    own: collections.Counter
    helpers: collections.Counter


class StackStream:
    def __init__(self, stream):
        self.stream, self.names, self.stacks, self.renumberings = stream, [""], [()], -1
        assert stream.read(len(GREETING)) == GREETING

    def read_counts(self, payload):
        return collections.Counter({self.stacks[number(payload)]: number(payload) for _ in range(number(payload))})

    def read_sample(self):
        """The counts that come before the next sample's end."""
        found = []
        while (kind := number(self.stream)) != SAMPLE_END:
            size = number(self.stream)
            payload = io.BytesIO(self.stream.read(size))
            if kind == NAMES:
                if (first := number(payload)) == 1:
                    self.names, self.stacks, self.renumberings = [""], [()], self.renumberings + 1
                assert first == len(self.names)
                while payload.tell() < size:
                    self.names.append(text(payload))
            elif kind == STACKS:
                assert number(payload) == len(self.stacks)
                while payload.tell() < size:
                    caller, function, file, line = (number(payload) for _ in range(4))
                    self.stacks.append((*self.stacks[caller], (self.names[function], self.names[file], line)))
            elif kind == STACK_COUNTS:
                head = number(payload), text(payload), number(payload) / 1e9, number(payload)
                standing = self.stacks[number(payload)], number(payload) / 1e9
                found.append(Counts(*head, *standing, self.read_counts(payload), self.read_counts(payload)))
        number(self.stream)
        return found


class Probe:
    def __init__(self, rate, prefix=(), machine=None):
        program = BUILD / f"probe-{machine or platform.machine()}"
        self.process = subprocess.Popen([*prefix, program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.send(GREETING + record(WATCH_PARTS, 10**8, 0, 1) + record(WATCH_STACKS, rate))
        self.stream = StackStream(self.process.stdout)

    def send(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def sample(self):
        self.send(record(SAMPLE))
        return self.stream.read_sample()

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()
