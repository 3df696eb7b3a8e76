"""What reading inlined functions costs: beside llvm-addr2line, and for the live screen."""
from __future__ import annotations

import argparse
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path

from ptyrun import usage_of
from rig import Rig, open_rig, running
from screen import ROWS, answer_ms, complete_at
from table import Table
from tmux import in_tmux

PROGRAMS = Path(__file__).resolve().parents[1] / "tests/fixtures/programs"
ADDRESSES = 10000


def build(rig: Rig, copies: int) -> tuple[Path, Path]:
    """A large C++ build, and a busy program that has its DWARF many times over."""
    large, unit, heavy = (rig.scratch / name for name in ("large", "unit.o", "heavy"))
    for argv in (["g++", "-O2", "-g", "-DLARGE", "-c", "-o", unit, PROGRAMS / "templates.cc"],
                 ["g++", "-o", large, unit],
                 ["gcc", "-O2", "-g", "-gz", "-Wl,--allow-multiple-definition", "-o", heavy,
                  PROGRAMS / "request.c", *[unit] * copies, "-lstdc++"]):
        subprocess.run([str(word) for word in argv], check=True)
    return large, heavy


def cpu_ms(argv: list[str], addresses: str) -> float:
    before = os.times()
    subprocess.run(argv, input=addresses, text=True, stdout=subprocess.DEVNULL, check=True)
    return 1000 * (sum(os.times()[2:4]) - sum(before[2:4]))


def case_addresses(table: Table, symbolize: Path, files: list[Path]) -> None:
    table.section(f"The frames of {ADDRESSES} addresses, in ms of CPU", "llvm-addr2line")
    for file in files:
        sections = subprocess.check_output(["readelf", "-SW", file], text=True)
        start, size = re.findall(r"\.text +\S+ +(\w+) \w+ (\w+)", sections)[0]
        offsets = sorted(random.Random(1).choices(range(int(size, 16)), k=ADDRESSES))
        text = "".join(f"{int(start, 16) + offset:#x}\n" for offset in offsets)
        table.ratio(file.name,
                    [cpu_ms(["llvm-addr2line", "-Cife", str(file)], text) for _ in range(3)],
                    [cpu_ms([str(symbolize), "-i", str(file)], text) for _ in range(3)], None)


def case_screen(rig: Rig, table: Table, program: Path) -> None:
    table.section("The screen, while it reads a large file's DWARF beside two busy programs")
    with running([str(program)]), in_tmux([rig.samptop, "--call-graph", "dwarf", "--",
                                           str(program)], rig.env) as terminal:
        complete_at(terminal, ROWS)
        time.sleep(2)
        table.value("memory before F (MB)", [usage_of(terminal.pid).peak_kib / 1024], None)
        began = time.monotonic()
        answers = [answer_ms(terminal, "F")]
        while "[i] parse" not in terminal.screen() and time.monotonic() < began + 30:
            answers += [answer_ms(terminal, key) for key in ("?", "Escape")]
            time.sleep(0.05)
        table.value("to inlined frames (s)", [complete_at(terminal, r"\[i\] parse") - began], None)
        table.worst(f"{len(answers)} keys meanwhile (ms)", answers, 100)
        table.value("memory after (MB)", [usage_of(terminal.pid).peak_kib / 1024], None)
        time.sleep(1.5)
        lost = re.search(r"lost ([\d.]+)", terminal.screen())
        table.value("samples lost", [float(lost[1]) if lost else 0], 0)
        terminal.press("q")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="*", type=Path, help="more files to look addresses up in")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--copies", type=int, default=100, help="of the C++ build's DWARF")
    args = parser.parse_args()
    table = Table()
    with open_rig(args.build) as rig:
        large, heavy = build(rig, args.copies)
        case_addresses(table, args.build / "tests/support/symbolize", [large, *args.file])
        case_screen(rig, table, heavy)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
