"""Measures estimates of CPU time and page faults against a workload's own account of them.

Each load is recorded as a COMMAND, with -p and in the whole system, with and without root, at
rates that take turns. Exits with 1 if a target is missed.
"""
from __future__ import annotations

import argparse
import csv
import io
import itertools
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from accuracy import Outcome, samptop
from rig import Rig, open_rig

LOADS = ("redis", "wakers", "timer", "requests", "shell", "pool", "forks", "busy")
SCOPES = ("command", "pid", "system")
RATES = ("default", "100", "50000", "10000")
EVENTS = {"time": "cpu-clock", "faults": "page-faults"}
PROCESSES = ("server", "sh", "sed", "grep", "taskset", "redis-server", "[children of server]",
             "[children of sh]")
# A user who runs nothing else.
UID = 64124
# Fewer faults than this are those of a program's start, most of them before its exec.
LEAST_FAULTS = 1000


@dataclass
class Run:
    load: str
    root: bool
    scope: str
    rate: str
    seconds: float


def as_user(run: Run, *argv: str | Path) -> list[str]:
    prefix = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
    return [*([] if run.root else prefix), *map(str, argv)]


def load_arguments(run: Run, folder: Path) -> list[str]:
    if run.load != "redis":
        return [run.load, str(run.seconds)]
    return ["run", "taskset", "-c", str(min(os.sched_getaffinity(0))), "redis-server",
            "--port", "0", "--unixsocket", str(folder / "socket"), "--save", "",
            "--logfile", "/dev/null"]


def wait_for(path: Path) -> None:
    deadline = time.monotonic() + 30
    while not path.exists():
        if time.monotonic() > deadline:
            sys.exit(f"{path} did not appear")
        time.sleep(0.01)


def drive_redis(run: Run, folder: Path) -> None:
    socket = folder / "socket"
    wait_for(socket)
    subprocess.run(["timeout", str(run.seconds), "taskset", "-c", str(max(os.sched_getaffinity(0))),
                    "redis-benchmark", "-s", socket, "-c", "1", "-t", "set", "-r", "100000",
                    "-d", "200", "-l"], stdout=subprocess.DEVNULL, check=False)
    subprocess.run(["redis-cli", "-s", socket, "shutdown", "nosave"], check=False)


def record(rig: Rig, run: Run, folder: Path) -> dict[str, int]:
    """Returns the workload's own account."""
    result, server = folder / "result", folder / "server"
    result.unlink(missing_ok=True)
    recorder = as_user(run, folder / "samptop", "record", "-o", result, "--runtimes", "none",
                       "-e", ",".join(EVENTS.values()),
                       *([] if run.rate == "default" else ["-F", run.rate]))
    held = run.scope != "command"
    argv = as_user(run, server, "held") if held else [*recorder, "--", str(server)]
    env = {**os.environ, **rig.env}
    with subprocess.Popen([*argv, *load_arguments(run, folder)], stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env) as load:
        assert load.stdin and load.stdout
        if held:
            load.stdout.readline()
            watcher = subprocess.Popen(
                [*recorder, *(["-p", str(load.pid)] if run.scope == "pid" else [])],
                stderr=subprocess.DEVNULL, env=env)
            while rig.call("view", str(result), "-cl", "Event,Samples").returncode:
                if watcher.poll() is not None:
                    sys.exit(f"failed: {recorder}")
                time.sleep(0.05)
            print(file=load.stdin, flush=True)
        if run.load == "redis":
            drive_redis(run, folder)
        account: dict[str, int] = {}
        while "faults" not in account:
            name, value = load.stdout.readline().split()
            account[name] = int(value)
        if held:
            watcher.send_signal(signal.SIGINT)
            watcher.wait()
    return account


def measure(rig: Rig, run: Run, folder: Path) -> dict[str, Outcome]:
    account = record(rig, run, folder)
    where = [f"--where=Process={name}" for name in PROCESSES if run.scope == "system"]
    columns = {name: [f"Estimate[{event}]{bound}" for bound in ("", ":low", ":high")]
               for name, event in EVENTS.items()}
    # One row for the tree, unless the cgroup of some of it is unknown.
    rows = list(csv.DictReader(io.StringIO(samptop(
        rig, "view", str(folder / "result"), "-cgroups", *where, "--format", "csv",
        "-cl", ",".join(itertools.chain(*columns.values()))))))
    return {name: Outcome(account[name], *(sum(float(row[column] or 0) for row in rows)
                                           for column in columns[name]))
            for name in EVENTS if account[name] >= LEAST_FAULTS}


def judge(name: str, root: bool, found: list[Outcome]) -> tuple[str, bool]:
    if not found:
        return f"{'-':>7} {'-':>6} {'-':>7}", True
    worst = max((100 * (one.estimate / one.truth - 1) for one in found), key=abs)
    held = sum(one.low <= one.truth <= one.high for one in found)
    reaches = [100 * max(one.high - one.estimate, one.estimate - one.low) / one.truth
               for one in found]
    if name == "time":
        close = abs(worst) <= (3 if root else 10)
    else:
        close = abs(worst) <= 5 or (not root and held == len(found) and max(reaches) <= 25)
    return (f"{worst:+6.1f}% {held:3}/{len(found):<2} {statistics.fmean(reaches):6.1f}%",
            close and held >= 0.9 * len(found))


def run_case(rig: Rig, runs: list[Run], folder: Path, verbose: bool) -> bool:
    found = []
    for run in runs:
        found.append(measure(rig, run, folder))
        if verbose:
            print(run, found[-1], file=sys.stderr)
    load, root = runs[0].load, runs[0].root
    verdicts = [judge(name, root, [one[name] for one in found if name in one]) for name in EVENTS]
    good = all(verdict for _, verdict in verdicts)
    print(f"{load:9} {'root' if root else 'user':5}", "   ".join(text for text, _ in verdicts),
          "" if good else " MISSED", flush=True)
    return good


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("."))
    parser.add_argument("--runs", type=int, default=12,
                        help="for each load and user; 12 are every scope at every rate (default)")
    parser.add_argument("--first", type=int, default=0, help="which of those 12 to begin with")
    parser.add_argument("--seconds", type=float, default=2, help="of each run (default 2)")
    parser.add_argument("--verbose", action="store_true", help="print every run")
    parser.add_argument("loads", nargs="*", default=LOADS, metavar="LOAD",
                        help=f"of {', '.join(LOADS)} (default all)")
    options = parser.parse_args()
    if "redis" in options.loads and not shutil.which("redis-benchmark"):
        sys.exit("the load redis needs the package redis-server; install it, or name other loads")
    good = True
    with open_rig(options.build) as rig:
        os.chown(rig.scratch, UID, UID)
        shutil.copy(rig.samptop, rig.scratch)
        shutil.copy(options.build / "tests/workloads/server", rig.scratch)
        print(f"{'':16}{'CPU time':25}page faults\n{'':15}", "  worst   held   reach   " * 2)
        for index, (load, root) in enumerate(itertools.product(options.loads, (True, False))):
            turns = range(options.first + index, options.first + index + options.runs)
            runs = [Run(load, root, SCOPES[turn % len(SCOPES)], RATES[turn % len(RATES)],
                        options.seconds) for turn in turns]
            good &= run_case(rig, runs, rig.scratch, options.verbose)
    print("reach: the mean distance to the further bound\n"
          "targets: held in 90% of runs; CPU time within 3%, or 10% without root; page faults\n"
          "within 5%, or without root bounds that hold and reach no further than 25%")
    sys.exit(0 if good else 1)


if __name__ == "__main__":
    main()
