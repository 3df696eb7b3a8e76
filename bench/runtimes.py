"""How right and how cheap the names of scripts' functions are, beside py-spy.

Exits with 1 if a target is missed.
"""
from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

import java_cases
import python_cases
from cost import describe_machine
from rig import open_rig
from table import Table

# By name: a function of the rig, the table and whether to be quick; and the programs it needs.
CASES = {**python_cases.CASES, **java_cases.CASES}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE",
                        help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs")
    args = parser.parse_args()
    for case in args.cases or CASES:
        if case not in CASES:
            parser.error(f"no case {case}; there are {', '.join(CASES)}")
        if missing := [program for program in CASES[case][1] if not shutil.which(program)]:
            parser.error(f"the case {case} needs {missing[0]} on the PATH; or name other cases")

    table = Table()
    print(describe_machine())
    for case in args.cases or CASES:
        with open_rig(args.build) as rig:
            CASES[case][0](rig, table, args.quick)
    print("".join(f"\nMISSED {row}" for row in table.missed) or "\nEvery target is met.")
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
