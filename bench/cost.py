"""What samptop costs, beside perf top.

The two take turns on a 120x40 terminal, with the same event, rate, refresh and workload. Figures
are medians, with their ranges. Exits with 1 if a target is missed.
"""
from __future__ import annotations

import argparse
import csv
import math
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import ptyrun
from ptyrun import Result
from rig import Rig, forever, open_rig, running
from table import Table

HOT = b"hot_spin"
SETTLED = 3.0  # seconds after which start-up is over, and CPU time counts as steady
LONG = "600"  # seconds that a workload lives if the benchmark dies
CXX_SOURCE = """
#include <map>
#include <regex>
#include <string>
int main(int, char **argv)
{
    std::map<std::string, std::regex> patterns{{"a", std::regex(argv[0])}};
    return std::regex_search(argv[0], patterns["a"]);
}
"""
NODE_SCRIPT = "for (;;) JSON.parse(JSON.stringify(Array.from({length: 1e4}, (_, i) => ({i}))))"

Metric = Callable[[Result], float]


def steady_cpu(end: float) -> Metric:
    return lambda run: 1000 * run.rate("cpu_s", SETTLED, end)


def peak_mib(end: float) -> Metric:
    return lambda run: run.at(end).peak_kib / 1024


def first_name(run: Result) -> float:
    return run.first_seen.get(HOT, math.nan)


@dataclass
class Pair:
    """The runs of one case."""
    table: Table
    perf: list[Result]
    samptop: list[Result]
    lost: list[float]

    def compare(self, label: str, metric: Metric, limit: float | None) -> None:
        self.table.ratio(label, list(map(metric, self.perf)), list(map(metric, self.samptop)),
                         limit)

    def compare_steady_cpu(self, end: float) -> None:
        self.table.ratio_or_floor("steady CPU (ms/s)", list(map(steady_cpu(end), self.perf)),
                                  list(map(steady_cpu(end), self.samptop)), 0.6, 5)


@dataclass
class Bench:
    rig: Rig
    repeats: int
    table: Table

    def on_terminal(self, argv: Sequence[str], seconds: float,
                    inputs: Sequence[tuple[float, bytes]] = (),
                    watch: Sequence[bytes] = (HOT,)) -> Result:
        run = ptyrun.run(argv, seconds, inputs=inputs, watch=watch, env=self.rig.env, grace=2)
        if run.ended_early:
            sys.exit(f"{' '.join(argv)} ended with status {run.status}:\n{run.output[-1000:]!r}")
        return run

    def samptop(self, options: Sequence[str], seconds: float,
                inputs: Sequence[tuple[float, bytes]] = (),
                watch: Sequence[bytes] = (HOT,)) -> Result:
        """Once the time is up, saves all history as the only result, for saved_sum()."""
        shutil.rmtree(self.rig.env["SAMPTOP_DIR"], ignore_errors=True)
        return self.on_terminal([*self.rig.screen, *options], seconds + 1,
                                [*inputs, (seconds + ptyrun.TICK, b"S")], watch)

    def saved_sum(self, column: str) -> float:
        done = self.rig.call("view", "-threads", "-cl", f"Event,{column}", "--format", "csv")
        if done.returncode:
            return math.nan
        return sum(float(row[column]) for row in csv.DictReader(done.stdout.splitlines()))

    def in_turns(self, title: str, workload: Sequence[str], seconds: float, hz: int = 1000,
                 more: Sequence[str] = (), ours: Sequence[str] | None = None) -> Pair:
        """`ours` replaces samptop's options, which are otherwise perf's."""
        options = ["-e", "cpu-clock", "-F", str(hz), "-d", "1", *more]
        if ours is None:
            ours = ["--call-graph", "none", *options]
        pair = Pair(self.table, [], [], [])
        self.table.section(title, "perf top")
        for _ in range(self.repeats):
            with running(workload):
                time.sleep(0.5)
                pair.perf.append(self.on_terminal(["perf", "top", *options], seconds + ptyrun.TICK))
                pair.samptop.append(self.samptop(ours, seconds))
            pair.lost.append(self.rig.lost_samples())
        return pair

    def load(self, mode: str, count: int) -> list[str]:
        return [self.rig.load, mode, str(count), LONG]

    def compiles(self, compiler: str) -> list[str]:
        source = self.rig.scratch / "patterns.cpp"
        source.write_text(CXX_SOURCE)
        return forever(f"TMPDIR='{source.parent}' {compiler} -O2 -c -o '{source}.o' '{source}'")


def case_busy(bench: Bench) -> None:
    pair = bench.in_turns("Two busy threads, 1 kHz, 15 s", bench.load("busy", 2), 15)
    pair.compare("CPU, start-up included (s)", lambda run: run.at(15).cpu_s, 0.33)
    pair.compare_steady_cpu(15)
    pair.compare("peak memory (MiB)", peak_mib(15), 0.33)
    pair.compare("time to the hot function (s)", first_name, 0.25)
    pair.compare("sent to the terminal (B/s)", lambda run: run.at(15).tty_bytes / 15, 1.5)


def case_default(bench: Bench) -> None:
    """The ceilings of the screen as it starts, with all that it collects unasked."""
    pair = bench.in_turns("The default screen, two busy threads, 15 s", bench.load("busy", 2), 15,
                          ours=[])
    pair.compare("CPU, start-up included (s)", lambda run: run.at(15).cpu_s, 0.5)
    pair.compare("peak memory (MiB)", peak_mib(15), 0.33)
    pair = bench.in_turns("The default screen, a loop of g++ compiles, 15 s",
                          bench.compiles("g++"), 15, ours=[])
    pair.compare("CPU, start-up included (s)", lambda run: run.at(15).cpu_s, 1)
    pair.compare("peak memory (MiB)", peak_mib(15), 1)


def case_fast(bench: Bench) -> None:
    pair = bench.in_turns("Two busy threads, 20 kHz", bench.load("busy", 2), 9, hz=20000)
    pair.compare_steady_cpu(9)
    bench.table.worst("samples lost", pair.lost, 0)


def case_compile(bench: Bench) -> None:
    pair = bench.in_turns("A loop of g++ compiles", bench.compiles("g++"), 12)
    pair.compare_steady_cpu(12)
    pair.compare("peak memory (MiB)", peak_mib(12), 0.33)


def case_forks(bench: Bench) -> None:
    pair = bench.in_turns("500 forks a second, 60 s", bench.load("forks", 500), 60)
    pair.compare_steady_cpu(60)
    pair.compare("memory at 60 s (MiB)", lambda run: run.at(60).rss_kib / 1024, 0.33)
    # History is not full yet. `make soak` shows that memory is level once it is.
    pair.compare("growth from 30 s on (KiB/s)", lambda run: run.rate("rss_kib", 30, 60), None)


def case_idle(bench: Bench) -> None:
    pair = bench.in_turns("2,000 idle threads", bench.load("idle", 2000), 4)
    pair.compare("time to the first name (s)", first_name, 0.25)


def case_stacks(bench: Bench) -> None:
    for title, workload in {"Two busy threads": bench.load("busy", 2),
                            "500 forks a second": bench.load("forks", 500),
                            "node": ["node", "-e", NODE_SCRIPT],
                            "A loop of g++ compiles": bench.compiles("g++")}.items():
        pair = bench.in_turns(f"{title}, with -g", workload, 10, more=["-g"])
        pair.compare_steady_cpu(10)
        pair.compare("peak memory (MiB)", peak_mib(10), 0.33)


def case_dwarf(bench: Bench) -> None:
    bench.table.section("A loop of g++ compiles, with --call-graph dwarf")
    cpu, rate, lost = [], [], []
    for _ in range(bench.repeats):
        with running(bench.compiles("g++")):
            run = bench.samptop(["-e", "cpu-clock", "--call-graph", "dwarf"], 7)
        cpu.append(steady_cpu(7)(run))
        rate.append(bench.saved_sum("Samples") / 7)
        lost.append(bench.rig.lost_samples())
    bench.table.value("steady CPU (ms/s)", cpu, None)
    bench.table.value("samples a second", rate, None)
    bench.table.worst("samples lost", lost, 0)


def symbols_of(bench: Bench, title: str, workload: Sequence[str], namespace: str) -> None:
    """The workload starts a second after samptop, while views are switched every 60 ms."""
    keys = [(0.8 + 0.06 * i, b"fm"[i % 2:][:1]) for i in range(40)]
    slowest, lost = [], []
    bench.table.section(title)
    for _ in range(bench.repeats):
        with running(["sh", "-c", 'sleep 1; exec "$@"', "sh", *workload]):
            run = bench.samptop(["-e", "cpu-clock"], 4, keys)
        loaded = namespace in bench.rig.call("view", "-cl", "Function", "--format", "csv").stdout
        slowest.append(1000 * max(run.answer_delays[:len(keys)]) if loaded else math.nan)
        lost.append(bench.rig.lost_samples())
    bench.table.worst("slowest answer to a key (ms)", slowest, 50)
    bench.table.worst("samples lost", lost, 0)


def case_node(bench: Bench) -> None:
    symbols_of(bench, "While node's symbols load", ["node", "-e", NODE_SCRIPT], "v8::")


def case_llvm(bench: Bench) -> None:
    symbols_of(bench, "While libLLVM's symbols load", bench.compiles("clang++"), "llvm::")


def build_with_ballast(folder: Path) -> tuple[Path, Path]:
    """The load with some 50 MB of DWARF for unused types, and the same with no DWARF."""
    members = "".join(f"long m{i};" for i in range(20))
    (folder / "types.c").write_text("".join(f"struct s{i} {{{members}}};\n" for i in range(10000)))
    load = Path(__file__).resolve().parents[1] / "tests/workloads/load.c"
    for command in (["cc", "-g", "-fno-eliminate-unused-debug-types", "-c", "types.c"],
                    ["cc", "-O2", "-g", "-pthread", "-o", "large", str(load), *["types.o"] * 20],
                    ["objcopy", "--strip-debug", "large", "bare"]):
        subprocess.run(command, cwd=folder, check=True)
    return folder / "large", folder / "bare"


def case_lines(bench: Bench) -> None:
    large, bare = build_with_ballast(bench.rig.scratch)
    bench.table.section(f"A program with {large.stat().st_size / 2**20:.0f} MiB of DWARF")
    extra, wait = [], []
    for _ in range(bench.repeats):
        runs = []
        for program in (bare, large):
            with running([str(program), "busy", "1", LONG]):
                runs.append(bench.samptop([], 3, [(2.2, b"l")], watch=[b"load.c"]))
        extra.append(peak_mib(2)(runs[1]) - peak_mib(2)(runs[0]))
        wait.append(runs[1].first_seen.get(b"load.c", math.nan) - 2.2)
    bench.table.value("memory before lines are asked (MiB)", extra, 1)
    bench.table.value("time to lines, once asked (s)", wait, None)


def case_slowdown(bench: Bench) -> None:
    """Every CPU is busy, so samptop's own CPU time is taken from the workload too."""
    timed = [bench.rig.load, "timed", str(os.cpu_count()), "1"]

    def measure_under(argv: Sequence[str]) -> list[float]:
        with ThreadPoolExecutor() as pool:
            screen = pool.submit(bench.on_terminal, argv, 2.4)
            time.sleep(1.2)
            figures = list(map(float, subprocess.check_output(timed).split()))
            screen.result()
        return figures

    for title, options in {"samptop's defaults": [], "rotation": ["--counters", "1"]}.items():
        bench.table.section(f"The workload's slowdown under {title}")
        # Watching a terminal takes CPU time too, so the workload alone runs beside an idle one.
        turns = [(measure_under(["sleep", LONG]), measure_under([*bench.rig.screen, *options]))
                 for _ in range(4 * bench.repeats)]
        bench.table.value("less work done (%)",
                          [100 * (1 - watched[0] / alone[0]) for alone, watched in turns], 2)
        bench.table.value("more time interrupted (%)",
                          [100 * (watched[1] - alone[1]) for alone, watched in turns], 2)


# Each case, and the programs that it needs.
CASES: dict[str, tuple[Callable[[Bench], None], list[str]]] = {
    "busy": (case_busy, ["perf"]),
    "default": (case_default, ["perf", "g++"]),
    "fast": (case_fast, ["perf"]),
    "compile": (case_compile, ["perf", "g++"]),
    "forks": (case_forks, ["perf"]),
    "idle": (case_idle, ["perf"]),
    "stacks": (case_stacks, ["perf", "node", "g++"]),
    "dwarf": (case_dwarf, ["g++"]),
    "node": (case_node, ["node"]),
    "llvm": (case_llvm, ["clang++"]),
    "lines": (case_lines, ["cc", "objcopy"]),
    "slowdown": (case_slowdown, []),
}


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{os.cpu_count()} x {model[1] if model else platform.machine()}, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.2f}, "
            + subprocess.getoutput("perf --version 2>/dev/null"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE",
                        help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", dest="repeats", action="store_const", const=1,
                        help="one run of each, in a third of the time")
    args = parser.parse_args()
    cases = args.cases or list(CASES)
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    for case in cases:
        if case not in CASES:
            parser.error(f"no case {case}; there are {', '.join(CASES)}")
        for program in CASES[case][1]:
            if not shutil.which(program):
                parser.error(f"the case {case} needs {program}: install it, or name other cases")

    table = Table()
    print(describe_machine())
    with open_rig(args.build) as rig:
        for case in cases:
            CASES[case][0](Bench(rig, args.repeats, table))
    print("".join(f"\nMISSED {row}" for row in table.missed) or "\nEvery target is met.")
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
