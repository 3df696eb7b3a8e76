#!/usr/bin/env python3
"""Waits: their accuracy against loads that time themselves, and their cost beside the peers'."""
from __future__ import annotations

import argparse
import collections
import contextlib
import csv
import io
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import ptyrun
from rig import Rig, brisk_rate, open_rig
from table import Table

LONG_SITE_S = 1.8
# Modes of tests/workloads/waits.c, and the seconds that give their large sites about 2 s.
TIMED_LOADS = {"timed": 4.5, "contended": 1.5, "disk": 2.5, "requests": 1.0, "fetch": 2.0}
# Until a tool has attached, and until samptop has looked at a crowd of threads once.
ATTACH_S, WARM_UP_S = 0.6, 2.5
BOUNDED = ["Estimate[wait]", "Estimate[wait]:low", "Estimate[wait]:high"]
NOBODY = 65534
AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
SCHEDULER_EVENTS = ["-e", "sched:sched_switch", "-e", "sched:sched_waking"]


@dataclass
class Bench:
    rig: Rig
    load: str
    table: Table
    runs: int
    # How long a steady figure is measured for.
    seconds: float

    @property
    def result(self) -> str:
        return str(self.rig.scratch / "result")

    def recorder(self, *options: str) -> list[str]:
        return [self.rig.samptop, "record", "--force", "-o", self.result, *options]

    @contextlib.contextmanager
    def started(self, argv: Sequence[str]) -> Iterator[subprocess.Popen[str]]:
        """Interrupts the process after the block, and waits for it."""
        with subprocess.Popen(argv, cwd=self.rig.scratch, env={**os.environ, **self.rig.env},
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, text=True) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGINT)
                process.communicate()

    @contextlib.contextmanager
    def running(self, mode: str, count: int = 0) -> Iterator[int]:
        with self.started([*AS_USER, self.load, mode, "3600", str(count)]) as load:
            if not load.stdout or load.stdout.readline() != "ready\n":
                sys.exit(f"the load {mode} {count} did not start")
            yield load.pid

    def rows(self, *options: str) -> list[dict[str, str]]:
        """Of the last result."""
        done = self.rig.call("view", self.result, "--waits", "--format", "csv", *options)
        if done.returncode:
            sys.exit(done.stderr)
        return list(csv.DictReader(io.StringIO(done.stdout)))


def own_account(output: str) -> dict[str, float]:
    return {site: int(ns) / 1e9 for site, ns in re.findall(r"(?m)^(\w+) (\d+)$", output)}


def compare_offcputime(bench: Bench) -> None:
    """Frame pointers lead from the C library past its caller, so only a thread's sum compares."""
    held = ["sh", "-c", 'read go; exec "$@"', "sh", bench.load, "timed", "2"]
    with bench.started(held) as load, bench.started(["offcputime", "-p", str(load.pid)]) as peer:
        assert load.stdin and load.stdout and peer.stdout
        time.sleep(2 * ATTACH_S)
        print(file=load.stdin, flush=True)
        truth = own_account(load.stdout.read())
        peer.send_signal(signal.SIGINT)
        output = peer.stdout.read()
    seconds = sum(map(int, re.findall(r"(?:mixed|brief) \(\d+\)\s+(\d+)", output))) / 1e6
    print(f"  offcputime names {sum(site in output.split() for site in truth)} of {len(truth)} "
          f"sites of the load timed, and their sum is off by "
          f"{100 * (seconds / sum(truth.values()) - 1):+.1f}%")


def case_accuracy(bench: Bench) -> None:
    found = collections.defaultdict(list)
    for mode, seconds in [*TIMED_LOADS.items()] * bench.runs:
        with bench.started(bench.recorder("--waits", "--", bench.load, mode, str(seconds))) as run:
            assert run.stdout
            truth = own_account(run.stdout.read())
        rows = {row["Function"]: row for row in bench.rows("-cl", ",".join(["Function", *BOUNDED]))}
        for site, waited in truth.items():
            found[site].append((waited, *(float(rows[site][column]) / 1e9 if site in rows else 0
                                          for column in BOUNDED)))
    bench.table.section("Error of each site's waiting time, %")
    for site, runs in found.items():
        errors = [100 * abs(estimate / truth - 1) for truth, estimate, _, _ in runs]
        label = f"{site}, {runs[0][0]:.2g} s"
        if runs[0][0] >= LONG_SITE_S:
            bench.table.worst(label, errors, 20)
        else:
            bench.table.value(label, errors, None)
    missed = [not low <= truth <= high for runs in found.values() for truth, _, low, high in runs]
    bench.table.value(f"bounds that miss, % of {len(missed)}", [100 * statistics.mean(missed)], 10)
    if shutil.which("offcputime"):
        compare_offcputime(bench)


def switch_rate(pid: int, seconds: float) -> float:
    def switches() -> int:
        return sum(int(path.read_text().split()[2])
                   for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))

    return brisk_rate(switches, seconds)


def slowdown(bench: Bench, tool: Sequence[str], pid: int, rounds: int) -> list[float]:
    """How much longer a round trip takes than just before and after. Empty if the tool fails."""
    found, before = [], switch_rate(pid, 0.3)
    for _ in range(rounds):
        with bench.started([*tool, "-p", str(pid)]) as process:
            time.sleep(ATTACH_S)
            watched = switch_rate(pid, 0.5)
            if process.poll() is not None:
                return []
        after = switch_rate(pid, 0.3)
        found.append(100 * ((before + after) / 2 / watched - 1))
        before = after
    return found


def case_slowdown(bench: Bench) -> None:
    # perf mounts tracefs if it must.
    perf = ["unshare", "--mount", "perf", "record", "-g", "-o", "perf.data", *SCHEDULER_EVENTS]
    tools = [("record --waits", bench.recorder("--waits"), 7, 2),
             ("record --waits --group os", bench.recorder("--waits", "--group", "os"), 1, None),
             ("record --waits, without root", AS_USER + bench.recorder("--waits"), 1, None),
             ("record, without root", AS_USER + bench.recorder(), 1, None),
             ("offcputime", ["offcputime"], 1, None),
             ("perf record -g, 2 tracepoints", perf, 1, None)]
    bench.table.section("Slowdown of two threads that ping-pong on one CPU, %")
    with bench.running("ping-pong") as pid:
        for label, tool, rounds, limit in tools:
            usable = shutil.which("perf" if tool is perf else tool[0])
            found = slowdown(bench, tool, pid, rounds * bench.runs) if usable else []
            if found or limit:
                bench.table.value(label, found or [float("nan")], limit)
            else:
                print(f"  {label}: does not run here")


def recorder_cpu(bench: Bench, *options: str) -> float:
    with bench.started(bench.recorder(*options)) as recorder:
        time.sleep(WARM_UP_S)
        before = ptyrun.usage_of(recorder.pid).cpu_s
        time.sleep(bench.seconds)
        return 100 * (ptyrun.usage_of(recorder.pid).cpu_s - before) / bench.seconds


def judge_totals(bench: Bench, threads: int) -> None:
    rows = bench.rows("-threads", "--from", "2", "-cl", "TID,%Wall")
    walls = [float(row["%Wall"]) for row in rows if row["TID"]]
    bench.table.value("threads that are missing", [threads + 1 - len(walls)], 0)
    bench.table.value("worst thread's %Wall, off 100 by", [max(abs(w - 100) for w in walls)], 3)


def case_threads(bench: Bench) -> None:
    for threads in (10, 1000, 10000):
        bench.table.section(f"{threads} threads, of which 10 wake every 3 ms")
        with bench.running("crowd", threads) as pid:
            without = recorder_cpu(bench, "--group", "faults", "-F", "300", "-p", str(pid))
            whole = recorder_cpu(bench, "--waits", "-p", str(pid))
        bench.table.value("CPU of record --waits, %", [whole], 1.5 if threads == 10 else None)
        bench.table.value("more than without --waits", [whole - without], 2)
        judge_totals(bench, threads)


CASES = {"accuracy": case_accuracy, "slowdown": case_slowdown, "threads": case_threads}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("."))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=5, help="for each figure of CPU time")
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE",
                        help=f"of {', '.join(CASES)} (default all)")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    table = Table()
    with open_rig(options.build) as rig:
        os.chown(rig.scratch, NOBODY, NOBODY)
        rig.samptop = shutil.copy(rig.samptop, rig.scratch)
        load = shutil.copy(options.build / "tests/workloads/waits", rig.scratch)
        for case in options.cases:
            CASES[case](Bench(rig, load, table, options.runs, options.seconds))
    sys.exit("missed: " + "; ".join(table.missed) if table.missed else 0)


if __name__ == "__main__":
    main()
