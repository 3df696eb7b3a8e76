"""How often diff --fail-above 10% fails a program that is unchanged, or 25% slower."""
from __future__ import annotations

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

from rig import Rig, open_rig
from table import Table

# Milliseconds of fixed work in each of two functions.
VERSIONS = {"old": (100, 100), "same": (100, 100), "slower": (100, 150)}


def run_trial(rig: Rig, program: Path, trial: int, runs: int, outcomes: Counter[str],
              changes: dict[str, list[float]]) -> None:
    for version, work in VERSIONS.items():
        rig.call("record", "--repeat", str(runs), "--activity", f"{version}{trial}", "--",
                 str(program), "--steps", *map(str, work), "0").check_returncode()
    for version in changes:
        done = rig.call("diff", f"old{trial}", f"{version}{trial}", "--fail-above", "10%")
        change = re.match(r"CPU time .* ([-+][\d.]+)% \(", done.stdout)
        if not change or done.returncode not in (0, 3):
            sys.exit(done.stdout + done.stderr)
        changes[version].append(float(change[1]))
        outcomes[f"{version} failed"] += done.returncode == 3
        outcomes[f"{version} unsure"] += "UNSURE" in done.stdout
        outcomes[f"{version} named"] += "Regressed: render" in done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    outcomes: Counter[str] = Counter()
    changes: dict[str, list[float]] = {"same": [], "slower": []}
    with open_rig(args.build) as rig:
        for trial in range(args.trials):
            run_trial(rig, args.build.resolve() / "tests/workloads/phases", trial, args.runs,
                      outcomes, changes)
    table = Table()
    table.section(f"{args.trials} trials of {args.runs} runs a side")
    table.value("unchanged: change read, %", changes["same"], None)
    table.value("unchanged: failed", [outcomes["same failed"]], args.trials / 20)
    table.value("unchanged: could not tell", [outcomes["same unsure"]], None)
    table.value("25% slower: change read, %", changes["slower"], None)
    table.value("25% slower: missed", [args.trials - outcomes["slower failed"]], args.trials / 20)
    table.value("25% slower: function not named", [args.trials - outcomes["slower named"]], None)
    sys.exit(bool(table.missed))


if __name__ == "__main__":
    main()
