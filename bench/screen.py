"""How long the screen keeps a user waiting, and what it takes, where its queries are heaviest."""
from __future__ import annotations

import argparse
import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from ptyrun import usage_of
from rig import Rig, open_rig, running
from table import Table
from tmux import Tmux, in_tmux

POLL = 0.003
# A view counts as complete once it has shown its rows, and not said "loading", for this long.
SETTLED = 0.3
PATIENCE = 30
ROWS = r"^> *\d"
FLAME = r"^.all\b"
# Keys in the order in which they are pressed, and what each must bring to the screen.
VIEWS = [("f", ROWS + r"(.*\n)+.*\[functions\]"), ("K", r"kernel: shown(.*\n)+" + ROWS),
         ("g", r"Called by"), ("F", FLAME), ("l", ROWS + r"(.*\n)+.*\[lines\]"),
         ("t", ROWS + r"(.*\n)+.*\[threads\]"), ("R", ROWS), ("R", ROWS),
         ("p", ROWS + r"(.*\n)+.*\[processes\]"), ("m", ROWS + r"(.*\n)+.*\[modules\]"),
         ("o", ROWS + r"(.*\n)+.*\[overview\]")]
# Each changes the screen, and comes while the one before is still loading.
HURRIED = ["t", "K", "l", "?", "Escape", "p", "K", "F", "o", "-", "+", "f", "K"]


def answer_ms(terminal: Tmux, key: str) -> float:
    """From a key to the first change on the screen."""
    before, began = terminal.screen(), time.monotonic()
    terminal.press(key)
    while terminal.screen() == before:
        if time.monotonic() > began + PATIENCE:
            return math.nan
        time.sleep(POLL)
    return 1000 * (time.monotonic() - began)


def complete_at(terminal: Tmux, pattern: str) -> float:
    """The time from which the screen matches, and is not loading."""
    since, deadline = math.nan, time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        screen = terminal.screen()
        if "loading..." in screen or not re.search(pattern, screen, re.MULTILINE):
            since = math.nan
        elif math.isnan(since):
            since = time.monotonic()
        elif time.monotonic() > since + SETTLED:
            return since
        time.sleep(3 * POLL)
    print(f"no {pattern!r} on the screen:\n{terminal.screen()}", file=sys.stderr)
    return math.nan


def time_view(terminal: Tmux, key: str, pattern: str) -> tuple[float, float]:
    """Milliseconds to the answer, and seconds to the complete view."""
    began = time.monotonic()
    return answer_ms(terminal, key), complete_at(terminal, pattern) - began


def case_history(rig: Rig, table: Table, minutes: float) -> None:
    seconds = 60 * minutes
    idle_seconds = seconds / 10
    table.section(f"{minutes:g} minutes in the window, with stacks, at 500 execs a second")
    with running([rig.load, "execs", "500", str(2 * seconds + 600)]), \
            in_tmux([*rig.screen, "-g", "-w", str(seconds)], rig.env) as terminal:
        time.sleep(seconds - idle_seconds / 2)
        before = usage_of(terminal.pid).cpu_s
        time.sleep(idle_seconds)
        table.value("idling (% of a CPU)",
                    [100 * (usage_of(terminal.pid).cpu_s - before) / idle_seconds], 3)
        answers = []
        for key, pattern in VIEWS:
            answer, complete = time_view(terminal, key, pattern)
            answers.append(answer)
            table.value(f"the view is complete after {key} (s)", [complete], 1)
        # It says "of" if history has not kept the whole window.
        print("  " + terminal.screen().partition("\n")[0])
        for key in 3 * HURRIED:
            answers.append(answer_ms(terminal, key))
            time.sleep(0.1)
        table.worst("answer to a key (ms)", answers, 50)
        table.value("peak memory (MiB)", [usage_of(terminal.pid).peak_kib / 1024], None)


def flame_rows(terminal: Tmux, table: Table, where: str) -> None:
    complete_at(terminal, ROWS)
    answer, complete = time_view(terminal, "F", FLAME + r"(.*\n)+.*north")
    table.value(f"{where}: answer to F (ms)", [answer], 50)
    table.value(f"{where}: flame graph (s)", [complete], 1)
    table.value(f"{where}: peak memory (MiB)", [usage_of(terminal.pid).peak_kib / 1024], 150)


def case_recursion(rig: Rig, table: Table, workload: Path) -> None:
    load, result = [str(workload), "2", "100"], str(rig.scratch / "recursion")
    table.section("Two threads in a random recursion 100 deep, with stacks, for 30 s")
    with running([*load, "600"]), in_tmux([*rig.screen, "-g", "-w", "30"], rig.env) as terminal:
        time.sleep(30)
        flame_rows(terminal, table, "live")
    rig.call("record", "-g", "-o", result, "--", *load, "30").check_returncode()
    with in_tmux([rig.samptop, "-r", result], rig.env) as terminal:
        flame_rows(terminal, table, "replay")
    for form in ("folded", "pprof"):
        began = time.monotonic()
        done = subprocess.run(["time", "-f", "%M", rig.samptop, "export", result, "--format", form,
                               "-o", f"{result}.{form}"], env={**os.environ, **rig.env},
                              capture_output=True, check=True)
        table.value(f"export as {form} (s)", [time.monotonic() - began], None)
        table.value(f"export as {form} (MiB)", [int(done.stderr.split()[-1]) / 1024], 150)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=["history", "recursion"], help="else both")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--minutes", type=float, default=10, help="of history")
    args = parser.parse_args()
    table = Table()
    with open_rig(args.build) as rig:
        if args.case != "history":
            case_recursion(rig, table, args.build.resolve() / "tests/workloads/recursion")
        if args.case != "recursion":
            case_history(rig, table, args.minutes)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
