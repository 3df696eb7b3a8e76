"""What results cost: their size beside `perf record -z`, and replaying and viewing long ones."""
from __future__ import annotations

import argparse
import math
import os
import subprocess
import sys
import time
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


def view(rig: Rig, result: Path) -> tuple[float, float]:
    """Seconds and peak MiB. `time` starts it, so that Python's own pages do not count."""
    began = time.monotonic()
    done = subprocess.run(["time", "-f", "%M", rig.samptop, "view", str(result)], check=True,
                          env={**os.environ, **rig.env}, capture_output=True)
    if HOT_FUNCTION not in done.stdout:
        sys.exit(f"the view of {result} lacks its hottest function")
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--only", choices=["size", "long"])
    parser.add_argument("--seconds", type=int, nargs="+", default=[10, 60],
                        help="of each recording; names are saved afresh every minute")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    table = Table()
    with open_rig(options.build) as rig:
        for seconds in options.seconds if options.only != "long" else []:
            compare_sizes(rig, table, seconds, options.rounds)
        if options.only != "size":
            measure_long(rig, table, options.build.resolve() / "bench/long_result", options.rounds)
    sys.exit(1 if table.missed else 0)


if __name__ == "__main__":
    main()
