"""The cases of runtimes.py for Python. $SAMPTOP_PYTHON chooses the interpreter."""
from __future__ import annotations

import collections
import contextlib
import csv
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ptyrun import usage_of
from rig import Rig, brisk_rate, running
from table import Table
from tmux import in_tmux

PYTHON = os.environ.get("SAMPTOP_PYTHON", "/usr/bin/python3")
LOAD = Path(__file__).resolve().parents[1] / "tests/workloads/python_load.py"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NOT_READ = "[not read]"
DEFAULT_HZ = 250

Rows = Mapping[str, Mapping[str, float]]


def output(rig: Rig, argv: Sequence[object]) -> str:
    return subprocess.run(list(map(str, argv)), env={**os.environ, **rig.env}, cwd=rig.scratch,
                          capture_output=True, text=True, check=True).stdout


def by_samptop(rig: Rig, command: Sequence[object], user: Sequence[str] = ()) -> tuple[str, Rows]:
    """The command's output, and the seconds of each function with their bounds."""
    rig.scratch.chmod(0o777)
    samptop = shutil.copy(rig.samptop, rig.scratch)
    result = rig.scratch / "result"
    result.unlink(missing_ok=True)
    text = output(rig, [*user, samptop, "record", "-e", "cpu-clock", "-o", result, "--", *command])
    rows: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    view = output(rig, [samptop, "view", result, "--interpreter", "caller", "--kernel", "caller",
                        "--format", "csv",
                        "-cl", "Function,Samples,Estimate,Estimate:low,Estimate:high"])
    for name, *numbers in csv.reader(view.splitlines()[1:]):
        samples, *ns = (float(number or 0) for number in numbers)
        rows[name].update(samples=samples, seconds=ns[0] / 1e9, low=ns[1] / 1e9, high=ns[2] / 1e9)
    return text, rows


def by_py_spy(rig: Rig, command: Sequence[object]) -> tuple[str, Mapping[str, float]]:
    """The same, with samples for seconds."""
    folded = rig.scratch / "folded"
    # It fails when it finds that its child has ended.
    done = subprocess.run(["py-spy", "record", "-r", str(DEFAULT_HZ), "-f", "raw", "-o", folded,
                           "--", *map(str, command)], capture_output=True, text=True, check=False)
    samples: collections.Counter[str] = collections.Counter()
    for line in folded.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        samples[stack.rpartition(";")[2].partition(" (")[0]] += int(count)
    return done.stdout, samples


def measured(text: str) -> dict[str, float]:
    """The seconds that the load has measured for its functions."""
    return json.loads(next(line for line in text.splitlines() if line.startswith("{")))


def unqualified(seconds: Mapping[str, float]) -> collections.Counter[str]:
    """py-spy leaves out the classes."""
    names: collections.Counter[str] = collections.Counter()
    for name, value in seconds.items():
        names[name.rpartition(".")[2]] += value
    return names


def worst_error(truth: Mapping[str, float], found: Mapping[str, float]) -> float:
    """In points, of the shares that the functions of `truth` have among themselves."""
    truth, found = unqualified(truth), unqualified(found)
    whole = sum(found[name] for name in truth)
    return max(abs(100 * (found[name] / whole - truth[name] / sum(truth.values())))
               for name in truth)


def seconds_of(rows: Rows) -> dict[str, float]:
    return {name: row["seconds"] for name, row in rows.items()}


def not_read(rows: Rows) -> float:
    return 100 * rows[NOT_READ]["seconds"] / sum(seconds_of(rows).values())


def shares(rig: Rig, table: Table, quick: bool) -> None:
    for kind, seconds in (("shares", 10), ("server", 45)):
        command = [PYTHON, LOAD, kind, seconds / (5 if quick else 1)]
        their_text, theirs = by_py_spy(rig, [*command[:3], 2 if quick else 10])
        text, rows = by_samptop(rig, command)
        table.section(f"Python's shares: {kind}", "py-spy")
        error = worst_error(measured(text), seconds_of(rows))
        table.ratio("worst error (points)", [worst_error(measured(their_text), theirs)], [error],
                    None)
        table.value("worst error (points)", [error], None if quick else 3)
        table.value("samples", [sum(rows[name]["samples"] for name in measured(text))], None)
        table.value("not read (%)", [not_read(rows)], None)


def without_root(rig: Rig, table: Table, quick: bool) -> None:
    for kind, seconds in (("shares", 10), ("server", 45)):
        text, rows = by_samptop(rig, [PYTHON, shutil.copy(LOAD, rig.scratch), kind,
                                      seconds / (5 if quick else 1)], AS_NOBODY)
        truth = measured(text)
        # Its time is the kernel's, which an ordinary user may not sample.
        sleeper = truth.pop("nap", 0)
        table.section(f"Python without root: {kind}")
        table.value("worst error (points)", [worst_error(truth, seconds_of(rows))], None)
        table.value("functions beyond their bounds",
                    [sum(not rows[name]["low"] <= spent <= rows[name]["high"]
                         for name, spent in truth.items()) + (rows["nap"]["low"] > sleeper)], 0)
        table.value("not read (%)", [not_read(rows)], 20)


def real_program(rig: Rig, table: Table, quick: bool) -> None:
    library = output(rig, [PYTHON, "-c", "import os; print(os.path.dirname(os.__file__))"]).strip()
    command = [PYTHON, "-m", "tabnanny", *[library] * (1 if quick else 3)]
    theirs = unqualified(by_py_spy(rig, command)[1])
    rows = by_samptop(rig, command)[1]
    table.section("Python's tabnanny on the standard library")
    table.value("from py-spy's top 8 (points)",
                [worst_error(dict(theirs.most_common(8)), seconds_of(rows))], None)
    table.value("not read (%)", [not_read(rows)], None)


@contextlib.contextmanager
def deep_load(rig: Rig) -> Iterator[tuple[str, Path]]:
    """The pid of a load with 70 frames, and the file in which it counts its steps."""
    counter = rig.scratch / "steps"
    counter.write_bytes(bytes(8))
    with subprocess.Popen([PYTHON, LOAD, "steps", "3600", counter],
                          stdout=subprocess.PIPE) as load:
        try:
            load.stdout.readline()
            yield str(load.pid), counter
        finally:
            load.kill()


def cpu_percent(rig: Rig, argv: Sequence[object], seconds: float) -> float:
    with subprocess.Popen(list(map(str, argv)), env={**os.environ, **rig.env},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as tool:
        time.sleep(1.5)
        before = usage_of(tool.pid).cpu_s
        time.sleep(seconds)
        used = usage_of(tool.pid).cpu_s - before
        tool.terminate()
    return 100 * used / seconds


def cost(rig: Rig, table: Table, quick: bool) -> None:
    table.section("CPU at the same rate, with stacks of 70 Python frames", "py-spy record")
    with deep_load(rig) as (pid, _):
        for hz in (DEFAULT_HZ,) if quick else (100, DEFAULT_HZ, 1000):
            turns = [(cpu_percent(rig, ["py-spy", "record", "-r", hz, "-p", pid, "-f", "raw", "-o",
                                        rig.scratch / "folded"], 2),
                      cpu_percent(rig, [rig.samptop, "record", "-g", "-e", "cpu-clock", "-F", hz,
                                        "-p", pid], 3))
                     for _ in range(1 if quick else 3)]
            table.ratio(f"% of a CPU at {hz} Hz", *zip(*turns), 0.25)


def steps_per_second(counter: Path) -> float:
    return brisk_rate(lambda: int.from_bytes(counter.read_bytes(), "little"), 1)


def slowdown(rig: Rig, table: Table, quick: bool) -> None:
    table.section("Slowdown with each one's defaults: the screen, and py-spy record", "py-spy")
    with deep_load(rig) as (pid, counter):
        def slowed_by(watcher: contextlib.AbstractContextManager[object]) -> float:
            before = steps_per_second(counter)
            with watcher:
                time.sleep(1.2)
                watched = steps_per_second(counter)
            return 100 * ((before + steps_per_second(counter)) / 2 / watched - 1)

        ours = [slowed_by(in_tmux([rig.samptop, "-p", pid], rig.env))
                for _ in range(3 if quick else 9)]
        theirs = [slowed_by(running(["py-spy", "record", "-p", pid, "-o", f"{rig.scratch}/svg"]))
                  for _ in range(1 if quick else 3)]
    table.ratio("slowdown (%)", theirs, ours, None)
    table.value("slowdown (%)", ours, 3)


CASES = {
    "python-shares": (shares, [PYTHON, "py-spy"]),
    "python-user": (without_root, [PYTHON]),
    "python-real": (real_program, [PYTHON, "py-spy"]),
    "python-cost": (cost, [PYTHON, "py-spy"]),
    "python-slowdown": (slowdown, [PYTHON, "py-spy", "tmux"]),
}
