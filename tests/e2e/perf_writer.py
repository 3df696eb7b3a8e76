"""Writes perf.data files, for what only other hardware, kernels or accidents would record.

As a program, it writes the fuzzer's seeds into a folder.
"""
from __future__ import annotations

import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

MAGIC = b"PERFILE2"
HARDWARE, SOFTWARE = 0, 1
CYCLES, INSTRUCTIONS, CPU_CLOCK = 0, 1, 0
# Of sample_type.
IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 1 << 4, 1 << 5, 1 << 7, 1 << 8
BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = 1 << 11, 1 << 12, 1 << 13, 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
READ_GROUP_WITH_IDS = 4 | 8
FREQUENCY, SAMPLE_ID_ALL = 1 << 10, 1 << 18
IN_KERNEL, IN_USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = -128, -512, -640
FEATURE_ARCH, FEATURE_FOLDER, FEATURE_COMPRESSION = 6, 24, 27
PID, CODE, KERNEL_CODE = 100, 0x400000, 0xffffffff81000000
START_S = 1000


def words(*numbers: int) -> bytes:
    return b"".join(struct.pack("<Q", number % 2**64) for number in numbers)


def text(string: str) -> bytes:
    data = string.encode()
    return data + bytes(8 - len(data) % 8)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def nanoseconds(seconds: float) -> int:
    return round((START_S + seconds) * 1e9)


def zstd_block(size: int, kind: int) -> bytes:
    return (size << 3 | kind << 1).to_bytes(3, "little")


ZSTD_FRAME = bytes.fromhex("28b52ffd0058")


def compressed(data: bytes, piece: int, second_kind: bool = False) -> bytes:
    """One unfinished zstd stream of stored blocks, cut into records without regard to its own."""
    blocks = [data[at:at + piece] for at in range(0, len(data), piece)]
    parts = [zstd_block(len(block), 0) + block for block in blocks]
    parts[0] = ZSTD_FRAME + parts[0]
    return b"".join(record(83, words(len(part)) + part + bytes(-len(part) % 8)) if second_kind
                    else record(81, part) for part in parts)


@dataclass
class Event:
    """Its samples have the fields of USUAL, and then `tail`."""
    id: int = 1
    type: int = HARDWARE
    config: int = CYCLES
    name: str = ""
    fields: int = USUAL
    read_format: int = 0
    branches: int = 0
    registers: int = 0
    size: int = 128

    def attr(self) -> bytes:
        return struct.pack("<IIQQQQQ24xQQ", self.type, self.size, self.config, 1000, self.fields,
                           self.read_format, FREQUENCY | SAMPLE_ID_ALL, self.branches,
                           self.registers).ljust(self.size, b"\0")[:self.size]

    def sample(self, seconds: float, period: int, ip: int = CODE, tail: bytes = b"",
               pid: int = PID, cpu: int = 0) -> bytes:
        head = words(self.id, ip, pid << 32 | pid, nanoseconds(seconds), cpu, period)
        return record(9, head + tail, IN_KERNEL if ip >> 63 else IN_USER)

    def other(self, kind: int, body: bytes, seconds: float, misc: int = 0, pid: int = PID) -> bytes:
        return record(kind, body + words(pid << 32 | pid, nanoseconds(seconds), 0, self.id), misc)

    def comm(self, name: str, seconds: float = 0) -> bytes:
        return self.other(3, words(PID << 32 | PID) + text(name), seconds)

    def map(self, path: str, seconds: float = 0) -> bytes:
        return self.other(1, words(PID << 32 | PID, CODE, 1 << 20, 0) + text(path), seconds,
                          IN_USER)

    def lost(self, count: int, seconds: float) -> bytes:
        return self.other(2, words(self.id, count), seconds)

    def throttled(self, start_s: float, end_s: float, pid: int = PID) -> bytes:
        return b"".join(self.other(kind, words(nanoseconds(at), self.id, self.id), at, pid=pid)
                        for kind, at in ((5, start_s), (6, end_s)))

    def user_chain(self, cookie: int, frames: Sequence[int], seconds: float) -> bytes:
        return self.other(22, words(cookie, len(frames), *frames), seconds)


@dataclass
class Recording:
    events: Sequence[Event]
    records: Sequence[bytes]
    features: dict[int, bytes] = field(default_factory=dict)

    def pipe(self) -> bytes:
        return b"".join([
            MAGIC, words(16), *(record(64, event.attr() + words(event.id))
                                for event in self.events),
            *(record(78, words(2, event.id) + text(event.name)) for event in self.events),
            *(record(80, words(bit) + body) for bit, body in self.features.items()), *self.records])

    def file(self) -> bytes:
        ids_at = 104
        attrs_at = ids_at + 8 * len(self.events)
        attrs = b"".join(event.attr() + words(ids_at + 8 * i, 8)
                         for i, event in enumerate(self.events))
        data = b"".join(self.records)
        bodies = [self.features[bit] for bit in sorted(self.features)]
        bodies_at = attrs_at + len(attrs) + len(data) + 16 * len(bodies)
        return b"".join([
            MAGIC, words(ids_at, self.events[0].size + 16, attrs_at, len(attrs),
                         attrs_at + len(attrs), len(data), 0, 0),
            sum(1 << bit for bit in self.features).to_bytes(32, "little"),
            words(*(event.id for event in self.events)), attrs, data,
            *(words(bodies_at + sum(map(len, bodies[:i])), len(body))
              for i, body in enumerate(bodies)), *bodies])


def write_seeds(folder: Path) -> None:
    plain = Event()
    rich = Event(2, SOFTWARE, CPU_CLOCK, "cpu-clock", registers=0xff0fff,
                 read_format=READ_GROUP_WITH_IDS,
                 fields=USUAL | READ | CALLCHAIN | BRANCH_STACK | REGS_USER | STACK_USER)
    tail = words(2, 5000, 1, 7000, 2, 4, CONTEXT_KERNEL, KERNEL_CODE, CONTEXT_DEFERRED, 9,
                 1, CODE, CODE + 8, 0, 2, *[CODE] * 20, 16, CODE, CODE, 16)
    kernel = words(-1, KERNEL_CODE, 1 << 24, KERNEL_CODE) + text("[kernel.kallsyms]_text")
    records = [plain.other(1, kernel, 0, IN_KERNEL), plain.comm("app"), plain.map("/no/app"),
               plain.other(7, words(PID << 32 | 101, PID << 32 | 101, 0), 0.05),
               plain.sample(0.1, 10), plain.sample(0.2, 99), plain.throttled(0.2, 0.3),
               rich.sample(1.5, 1, KERNEL_CODE, tail), rich.user_chain(9, [CODE, CODE + 4], 1.6),
               plain.lost(3, 1.7), plain.sample(2.5, 1000, pid=101)]
    arch = {FEATURE_ARCH: struct.pack("<I", 8) + text("x86_64")}
    recording = Recording([plain, rich], records, arch)
    packed = Recording([plain, rich], [compressed(b"".join(records), 200)], arch)
    for name, data in (("file", recording.file()), ("pipe", recording.pipe()),
                       ("packed", packed.file())):
        (folder / f"{name}.data").write_bytes(data)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
