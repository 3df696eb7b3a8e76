"""Measures estimates and their 95% intervals against page faults that a workload counted itself.

Each run records 5 s at the default rate, with four events taking turns on one counter. One
process has three functions that take turns, another has them come in random bursts. Page faults
and minor faults are the same here but sit in different sets, so each row gives two estimates.
Exits with 1 if a target is missed.
"""
from __future__ import annotations

import argparse
import csv
import io
import math
import shlex
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rig import Rig, open_rig

WINDOW_S = 5
PERIODS_MS = (10, 16, 25, 40, 80, 200)
MEASURED = ("page-faults", "minor-faults")
EVENTS = (*MEASURED, "context-switches", "cpu-migrations")


@dataclass
class Outcome:
    truth: int
    estimate: float
    low: float
    high: float


@dataclass
class Case:
    title: str
    thread: str
    whole_thread: bool
    most_error: float = math.inf
    most_half_width: float = math.inf
    least_held: float = 90


CASES = (
    Case("functions taking turns", "rounds", False, most_error=3, most_half_width=9),
    Case("their thread", "rounds", True),
    Case("functions in random bursts", "bursts", False),
    Case("their thread", "bursts", True),
)


def samptop(rig: Rig, *args: str) -> str:
    done = rig.call(*args)
    if done.returncode != 0:
        sys.exit(f"samptop {shlex.join(args)} failed:\n{done.stderr}")
    return done.stdout


def record(rig: Rig, workload: Path, result: Path, period_ms: int, seed: int) -> None:
    """Leaves the workload's own counts beside the result."""
    run = shlex.join([str(workload), str(WINDOW_S), str(period_ms)])
    counts = samptop(rig, "record", "-e", ",".join(EVENTS), "--counters", "1", "-o", str(result),
                     "--force", "--", "sh", "-c", f"{run} & {run} {seed}; wait")
    result.with_suffix(".counts").write_text(counts)


def outcomes(rig: Rig, result: Path, case: Case) -> Iterator[Outcome]:
    keys = [] if case.whole_thread else ["-functions"]
    columns = ["Function"] * len(keys) + [
        f"{measure}[{event}]{bound}" for event in MEASURED
        for measure, bound in (("Estimate", ""), ("Estimate", ":low"), ("Estimate", ":high"))]
    table = samptop(rig, "view", str(result), "-threads", *keys, "--where", f"Thread={case.thread}",
                    "-cl", ",".join(columns), "--format", "csv")
    rows = {row.get("Function", "*"): row for row in csv.DictReader(io.StringIO(table))}
    for line in result.with_suffix(".counts").read_text().splitlines():
        thread, function, truth = line.split()
        if thread != case.thread or (function == "*") != case.whole_thread or truth == "0":
            continue
        for event in MEASURED:
            # A missing row, or an unknown figure, counts as an estimate of 0 that missed.
            yield Outcome(int(truth), *(
                float(rows.get(function, {}).get(f"Estimate[{event}]{bound}") or 0)
                for bound in ("", ":low", ":high")))


def judge(title: str, case: Case, found: list[Outcome]) -> bool:
    errors = [100 * (one.estimate / one.truth - 1) for one in found]
    error = math.sqrt(statistics.fmean(one * one for one in errors))
    held = 100 * statistics.fmean(one.low <= one.truth <= one.high for one in found)
    half_width = statistics.fmean(50 * (one.high - one.low) / one.truth for one in found)
    good = (error <= case.most_error and held >= case.least_held
            and half_width <= case.most_half_width)
    print(f"{title:28} {len(found):9} {error:8.1f}% {statistics.fmean(errors):+6.1f}% "
          f"{held:6.1f}% {half_width:10.1f}%{'' if good else '  MISSED'}")
    return good


def report(rig: Rig, results: list[Path]) -> bool:
    print(f"{'':28} {'estimates':>9} {'RMS error':>9} {'bias':>7} {'held':>7} {'half-width':>11}")
    good = True
    for case in CASES:
        by_period: dict[int, list[Outcome]] = defaultdict(list)
        for result in results:
            by_period[int(result.stem.split("ms")[0])] += outcomes(rig, result, case)
        good &= judge(case.title, case, [one for found in by_period.values() for one in found])
        if case is CASES[0]:
            for period_ms, found in sorted(by_period.items()):
                judge(f"  every {period_ms} ms", Case("", "", False, least_held=0), found)
    print("targets: held at least 90% everywhere; for functions taking turns, an RMS error of at "
          "most 3%\nand a mean half-width of at most 9%")
    return good


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("."))
    parser.add_argument("--runs", type=int, default=7,
                        help=f"of {WINDOW_S} s for each of {len(PERIODS_MS)} periods (default 7)")
    parser.add_argument("--again", action="store_true",
                        help="judge the last recordings again, as after a change to the estimator")
    options = parser.parse_args()
    folder = options.build.resolve() / "bench/accuracy.results"
    folder.mkdir(parents=True, exist_ok=True)
    with open_rig(options.build) as rig:
        if not options.again:
            for old in folder.iterdir():
                old.unlink()
            for run in range(options.runs):
                print(f"round {run + 1} of {options.runs}", file=sys.stderr)
                for period_ms in PERIODS_MS:
                    record(rig, options.build.resolve() / "tests/workloads/turns",
                           folder / f"{period_ms}ms-{run}.samptop", period_ms,
                           seed=1000 * run + period_ms)
        results = [counts.with_suffix(".samptop") for counts in sorted(folder.glob("*.counts"))]
        if not results:
            sys.exit(f"no recordings in {folder}")
        sys.exit(0 if report(rig, results) else 1)


if __name__ == "__main__":
    main()
