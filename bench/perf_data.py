"""Reading a perf.data: time beside `perf report --stdio`, and memory for a file of 2 GB."""
from __future__ import annotations

import argparse
import os
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from results import SOURCE
from rig import Rig, open_rig
from table import Table

PIPE_HEADER_BYTES = 16
RECORD_SAMPLE, FIRST_RECORD_OF_PERF = 9, 64
PIPE = ["--buildid-mmap", "--sample-identifier", "-o", "-"]
FLAT = ["-c", "50000"]
DWARF = ["-c", "1000000", "--call-graph", "dwarf"]


def record(rig: Rig, options: list[str], seconds: float, output: Path, pipe: bool = False) -> None:
    """Records two loops of g++."""
    (rig.scratch / "regex.cc").write_text(SOURCE)
    loop = f"timeout {seconds} sh -c 'while g++ -O2 -c -o /dev/null regex.cc; do :; done'"
    with open(output, "wb") as file:
        subprocess.run(["perf", "record", "-q", "-e", "cpu-clock", *options,
                        *(PIPE if pipe else ["-o", output]),
                        "sh", "-c", f"{loop} & {loop}; wait"],
                       check=True, cwd=rig.scratch, env={**os.environ, **rig.env}, stdout=file)


def measure(rig: Rig, argv: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB. `time` starts it, so that Python's own pages do not count."""
    began = time.monotonic()
    done = subprocess.run(["time", "-f", "%M", *argv], check=True, env={**os.environ, **rig.env},
                          capture_output=True)
    seconds = time.monotonic() - began
    if b"ggc_internal_alloc" not in done.stdout:
        sys.exit(f"{argv} did not name the compiler's allocator")
    return seconds, int(done.stderr.split()[-1]) / 1024


def compare(rig: Rig, table: Table, title: str, path: Path, limit: float | None,
            rounds: int) -> None:
    # By default perf also asks addr2line about every frame, which takes it far longer.
    theirs = ["perf", "report", "--stdio", "--no-inline", "-i", str(path)]
    runs = [(*measure(rig, theirs), *measure(rig, [rig.samptop, "view", str(path)]))
            for _ in range(rounds)]
    their_seconds, their_memory, seconds, memory = zip(*runs)
    table.section(f"{title} ({path.stat().st_size / 1e6:.1f} MB)", "perf report")
    table.ratio("view: seconds", their_seconds, seconds, limit)
    table.ratio("view: peak MiB", their_memory, memory, None)


def timed_records(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Each of the kernel's own records in a pipe's stream, and where in it its time is."""
    at = PIPE_HEADER_BYTES
    while at < len(data):
        kind, _, size = struct.unpack_from("IHH", data, at)
        time_at = 32 if kind == RECORD_SAMPLE else size - 16
        if kind < FIRST_RECORD_OF_PERF and any(data[at + time_at:at + time_at + 8]):
            yield data[at:at + size], time_at
        at += size


def repeat(path: Path, size: float, period_s: float) -> None:
    """Appends a stream's records again and again, each time `period_s` later."""
    records = list(timed_records(path.read_bytes()))
    step = struct.pack("<Q", int(period_s * 1e9))
    # As one long number, all times move on with one addition.
    steps = b"".join((bytes(at) + step).ljust(len(record), b"\0") for record, at in records)
    block = int.from_bytes(b"".join(record for record, _ in records), "little")
    shift = int.from_bytes(steps, "little")
    with open(path, "ab") as file:
        while file.tell() < size:
            block += shift
            file.write(block.to_bytes(len(steps), "little"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--only", choices=["speed", "large"])
    parser.add_argument("--seconds", type=float, default=10, help="of each recording")
    parser.add_argument("--gigabytes", type=float, default=2, help="of the large files")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    table = Table()
    with open_rig(options.build) as rig:
        path = rig.scratch / "perf.data"
        for title, how, share, limit in (("20 kHz, no stacks", FLAT, 1, 0.5),
                                         ("1 kHz, DWARF stacks", DWARF, 1, 0.25),
                                         ("4 kHz, frame pointers", ["-g"], 0.5, None),
                                         ("4 kHz, no stacks, short", [], 0.1, None)):
            if options.only != "large":
                record(rig, how, options.seconds * share, path)
                compare(rig, table, title, path, limit, options.rounds)
        for title, how in (("no stacks", FLAT), ("DWARF stacks", DWARF)):
            if options.only != "speed":
                record(rig, how, options.seconds / 4, path, pipe=True)
                repeat(path, options.gigabytes * 1e9, options.seconds / 4 + 0.5)
                seconds, memory = measure(rig, [rig.samptop, "view", str(path)])
                table.section(f"A file of {path.stat().st_size / 1e9:.1f} GB, {title}")
                table.value("view: seconds", [seconds], None)
                table.value("view: peak MiB", [memory], 300)
    sys.exit(1 if table.missed else 0)


if __name__ == "__main__":
    main()
