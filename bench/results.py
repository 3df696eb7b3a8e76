"""What results cost: their size beside `perf record -z`, and reading long ones and many."""
from __future__ import annotations

import argparse
import math
import os
import shutil
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import ptyrun
from rig import Rig, forever, open_rig, running
from table import Table

HOUR = 3600
HOT_FUNCTION = b"lookup0"  # of long_result.c
SOURCE = "#include <regex>\nint main() { return std::regex_match(\"a\", std::regex(\"a*\")); }\n"


def bytes_per_second(rig: Rig, argv: list[str], seconds: int) -> float:
    """Runs a recorder that takes `seconds`; FILE in `argv` stands for its output."""
    output = rig.scratch / "recording"
    subprocess.run([str(output) if word == "FILE" else word for word in argv], check=True,
                   env={**os.environ, **rig.env}, stderr=subprocess.DEVNULL)
    size = output.stat().st_size
    output.unlink()
    return size / seconds


def compare_sizes(rig: Rig, table: Table, seconds: int, rounds: int) -> None:
    (rig.scratch / "regex.cc").write_text(SOURCE)
    compile_once = f"g++ -O2 -c -o /dev/null {rig.scratch}/regex.cc"
    spin = [rig.load, "busy", "2", str(HOUR)]
    compiles = forever(f"{compile_once} & {compile_once} && wait")
    table.section(f"System-wide cpu-clock at 1 kHz for {seconds} s: bytes/s", "perf record -z")
    for label, load, more in (("two busy threads", spin, []), ("two loops of g++", compiles, []),
                              ("two loops of g++, with -g", compiles, ["-g"])):
        theirs, ours = [], []
        with running(load):
            for _ in range(rounds):
                theirs.append(bytes_per_second(rig, [
                    "perf", "record", "-z", "-N", "-a", "-e", "cpu-clock", "-c", "1000000", *more,
                    "-o", "FILE", "sleep", str(seconds)], seconds))
                ours.append(bytes_per_second(rig, [
                    rig.samptop, "record", "-e", "cpu-clock:sa=1000000", *more, "-o", "FILE",
                    "-t", str(seconds)], seconds))
        table.ratio(label, theirs, ours, 0.5)


def replay(rig: Rig, result: Path) -> tuple[float, float]:
    """Milliseconds to the first screen, and for the slowest of 100 steps."""
    keys = [(1.5 + 0.06 * i, b"[" if i < 80 else b"]") for i in range(100)]
    run = ptyrun.run([rig.samptop, "-r", str(result)], keys[-1][0] + 0.5, inputs=keys,
                     watch=[HOT_FUNCTION], env=rig.env)
    slowest = max(run.answer_delays) if len(run.answer_delays) == len(keys) else math.nan
    return 1000 * run.first_seen.get(HOT_FUNCTION, math.nan), 1000 * slowest


def view(rig: Rig, *arguments: Path | str) -> tuple[float, float]:
    """Seconds and peak MiB. `time` starts it, so that Python's own pages do not count."""
    began = time.monotonic()
    done = subprocess.run(["time", "-f", "%M", rig.samptop, "view", *arguments], check=True,
                          env={**os.environ, **rig.env}, capture_output=True)
    if HOT_FUNCTION not in done.stdout:
        sys.exit(f"the view of {arguments[0]} lacks its hottest function")
    return time.monotonic() - began, int(done.stderr.split()[-1]) / 1024


def measure_long(rig: Rig, table: Table, generator: Path, rounds: int) -> None:
    hour, ten_hours = rig.scratch / "hour", rig.scratch / "ten-hours"
    subprocess.run([generator, str(HOUR), hour], check=True)
    first, step = zip(*(replay(rig, hour) for _ in range(rounds)))
    seconds, memory = zip(*(view(rig, hour) for _ in range(rounds)))
    table.section(f"A synthetic hour ({hour.stat().st_size / 1e6:.0f} MB)")
    table.value("replay: first screen, ms", first, 300)
    table.value("replay: slowest step, ms", step, 50)
    table.value("view: seconds", seconds, 2)
    table.value("view: peak MiB", memory, 100)

    subprocess.run([generator, str(10 * HOUR), ten_hours], check=True)
    long_first, long_step = replay(rig, ten_hours)
    long_seconds, long_memory = zip(*(view(rig, ten_hours) for _ in range(rounds)))
    table.section("Ten hours, with the same rows", "one hour")
    table.ratio("replay: first screen, ms", first, [long_first], 10)
    table.ratio("replay: slowest step, ms", step, [long_step], 10)
    table.ratio("view: seconds", seconds, long_seconds, 10)
    table.ratio("view: peak MiB", memory, long_memory, 1.2)


def moved_on(result: bytes, seconds: int) -> bytearray:
    """The same result, later in its run. samptop-result(5) has the layout of a frame's header."""
    moved, at = bytearray(result), 12
    while at < len(moved):
        size, start, end = struct.unpack_from("<IQQ", moved, at + 12)
        if end:
            struct.pack_into("<QQ", moved, at + 16, start + seconds * 10**9, end + seconds * 10**9)
            struct.pack_into("<I", moved, at + 44, zlib.crc32(moved[at:at + 44]))
        at += 48 + size
    return moved


def make_activity(rig: Rig, name: str, result: Path, seconds: int, count: int) -> None:
    folder = Path(rig.env["SAMPTOP_DIR"]) / name
    folder.mkdir(parents=True)
    content = result.read_bytes()
    for number in range(count):
        (folder / f"r{number}.samptop").write_bytes(moved_on(content, number * seconds))


def open_activity(rig: Rig, *arguments: str) -> tuple[float, float, float]:
    """Milliseconds to the first screen; peak MiB and descriptors, with a search for the peak."""
    run = ptyrun.run([rig.samptop, "-r", *arguments], 2, inputs=[(1.2, b"P")],
                     watch=[HOT_FUNCTION], env=rig.env)
    return (1000 * run.first_seen.get(HOT_FUNCTION, math.nan),
            max(reading.peak_kib for reading in run.readings) / 1024,
            max(reading.descriptors for reading in run.readings))


def measure_day(rig: Rig, table: Table, generator: Path, rounds: int) -> None:
    for label, seconds in (("hours", HOUR), ("minutes", 60)):
        result, count = rig.scratch / label, 24 * HOUR // seconds
        subprocess.run([generator, str(seconds), result], check=True)
        make_activity(rig, "few", result, seconds, 2 * HOUR // seconds)
        make_activity(rig, "day", result, seconds, count)
        _, few_memory, few_files = zip(*(open_activity(rig, "few") for _ in range(rounds)))
        first, memory, files = zip(*(open_activity(rig, "day") for _ in range(rounds)))
        table.section(f"An activity of 24 hours, in {count} results", "two hours")
        table.value("replay: first screen, ms", first, 1000)
        table.value("replay --from 12h: the same",
                    [open_activity(rig, "day", "--from", "12h")[0] for _ in range(rounds)], 1000)
        table.ratio("replay: peak MiB", few_memory, memory, 1.2)
        table.ratio("replay: descriptors", few_files, files, 1.2)
        table.value("view of one minute: seconds",
                    [view(rig, "day", "--from", "12h", "--to", "12h1m")[0] for _ in range(rounds)], 1)
        shutil.rmtree(rig.env["SAMPTOP_DIR"])


def measure_fleet(rig: Rig, table: Table, generator: Path, rounds: int) -> None:
    hosts = [rig.scratch / f"host{number}" for number in range(1000)]
    for host in hosts:
        subprocess.run([generator, "5", host, host.name], check=True)
    few_seconds, few_memory = zip(*(view(rig, *hosts[:100]) for _ in range(rounds)))
    seconds, memory = zip(*(view(rig, *hosts) for _ in range(rounds)))
    table.section("The sum of 1000 hosts, of 5 s each", "100 hosts")
    table.ratio("view: seconds", few_seconds, seconds, 11)
    table.ratio("view: peak MiB", few_memory, memory, 1.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    reading = {"long": measure_long, "day": measure_day, "fleet": measure_fleet}
    parser.add_argument("--only", nargs="+", choices=["size", *reading], default=["size", *reading])
    parser.add_argument("--seconds", type=int, nargs="+", default=[10, 60],
                        help="of each recording; names are saved afresh every minute")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    table = Table()
    with open_rig(options.build) as rig:
        for seconds in options.seconds if "size" in options.only else []:
            compare_sizes(rig, table, seconds, options.rounds)
        for name, measure in reading.items():
            if name in options.only:
                measure(rig, table, options.build.resolve() / "bench/long_result", options.rounds)
    sys.exit(1 if table.missed else 0)


if __name__ == "__main__":
    main()
