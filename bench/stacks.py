"""How many stacks are whole, beside perf record --call-graph dwarf,65528.

Each runs the same program to its end, at samptop's default rate for DWARF. A stack of samptop's is
whole unless it is marked as cut off. perf marks none, so one of its stacks counts as whole if any
frame is a function that starts a program or a thread. Exits with 1 if a target is missed.
"""
from __future__ import annotations

import argparse
import glob
import math
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cost import CXX_SOURCE, describe_machine
from rig import Rig, open_rig
from table import Table, median

HZ = 250
NOBODY = 65534
ROOT = re.compile(r" (_start|main|__libc_start_\w+|_dl_start\w*|start_thread|_*clone3?"
                  r"|runtime\.(goexit|mstart|rt0_go|mcall)(\.abi0)?)(@\S+)?$", re.MULTILINE)

RUST_SOURCE = """
use std::collections::{BTreeMap, HashMap};
fn tally<K: Ord + std::hash::Hash + Clone + std::fmt::Debug>(keys: Vec<K>) {
    let mut counts: HashMap<K, usize> = HashMap::new();
    keys.iter().cloned().for_each(|key| *counts.entry(key).or_default() += 1);
    let mut sorted = keys;
    sorted.sort();
    println!("{:?} {:?}", sorted, counts.into_iter().collect::<BTreeMap<_, _>>());
}
fn main() {
    tally(std::env::args().collect());
    tally(std::env::args().map(|text| text.len()).collect());
    tally(std::env::args().map(|text| (text.len() as u8, text.into_bytes())).collect());
}
"""
GO_SOURCE = """
package main

// #include <stdlib.h>
// __attribute__((noinline)) static long mix(long x) {
//     for (int i = 0; i < 2000; i++) x = x * 31 + (x >> 7);
//     return x;
// }
// static long in_c(long x) { free(malloc(x & 4095)); return mix(x) + 1; }
import "C"
import ("fmt"; "sort"; "time")

func main() {
    for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
        var texts []string
        for i := 0; i < 1000; i++ {
            texts = append(texts, fmt.Sprint(C.in_c(C.long(i))))
        }
        sort.Strings(texts)
    }
}
"""
QUERIES = """
create table t as select i, md5(i::text) as hash from generate_series(1, 300000) as i;
create index on t (hash);
select count(*) from t as a join t as b using (hash) where a.hash ~ '^[0-7]+[a-f]';
select left(hash, 2), sum(i::numeric) from t group by 1 order by 2 limit 1;
drop table t;
"""


def source_file(folder: Path, name: str, text: str) -> str:
    (folder / name).write_text(text)
    return name


def rustc(folder: Path) -> list[str]:
    # The command may be a proxy that needs the user's home.
    root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    return [f"{root}/bin/rustc", "-O", "-g", source_file(folder, "tally.rs", RUST_SOURCE)]


def compile_cxx(compiler: str) -> Callable[[Path], list[str]]:
    return lambda folder: [compiler, "-O2", "-c", source_file(folder, "patterns.cpp", CXX_SOURCE)]


def postgres_program() -> str:
    return max(glob.glob("/usr/lib/postgresql/*/bin/postgres"), default="postgres")


def postgresql(folder: Path) -> list[str]:
    """One backend without a server, which does not run as root."""
    programs = Path(shutil.which(postgres_program()) or "").parent
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    folder.chmod(0o755)
    (folder / "data").mkdir()
    os.chown(folder / "data", NOBODY, NOBODY)
    subprocess.run([*as_nobody, programs / "initdb", "--no-sync", "--no-locale", "data"],
                   cwd=folder, check=True, capture_output=True)
    return [*as_nobody, "sh", "-c", 'exec "$0" --single -F -D data postgres <"$1"',
            str(programs / "postgres"), source_file(folder, "queries.sql", QUERIES)]


def openssl(_: Path) -> list[str]:
    return ["sh", "-c", "openssl speed -seconds 1 -bytes 16384 -evp aes-128-gcm sha512 rsa2048"]


def cgo(folder: Path) -> list[str]:
    subprocess.run(["go", "build", source_file(folder, "mixed.go", GO_SOURCE)], cwd=folder,
                   env={**os.environ, "CGO_ENABLED": "1"}, check=True)
    return ["./mixed"]


# Each case: what prepares its command in a folder, and the program that it needs.
CASES: dict[str, tuple[Callable[[Path], list[str]], str]] = {
    "rustc": (rustc, "rustc"),
    "clang": (compile_cxx("clang++"), "clang++"),
    "g++": (compile_cxx("g++"), "g++"),
    "postgresql": (postgresql, postgres_program()),
    "openssl": (openssl, "openssl"),
    "cgo": (cgo, "go"),
}


def run(rig: Rig, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(argv, cwd=rig.scratch, env={**os.environ, **rig.env}, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, capture_output=True,
                          check=False)
    if done.returncode:
        sys.exit(f"{' '.join(argv)} ended with status {done.returncode}:\n{done.stderr[-1000:]}")
    return done


def percent(part: float, total: float) -> float:
    return 100 * part / total if total else math.nan


def whole_by_perf(rig: Rig, command: Sequence[str]) -> float:
    run(rig, ["perf", "record", "-q", "-N", "-m", "8M", "-e", "cpu-clock", "-F", str(HZ),
              "--call-graph", "dwarf,65528", "-o", "perf.data", "--", *command])
    script = run(rig, ["perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", "1024",
                       "-F", "tid,ip,sym"])
    stacks = script.stdout.strip().split("\n\n")
    return percent(sum(bool(ROOT.search(stack)) for stack in stacks), len(stacks))


def whole_by_samptop(rig: Rig, command: Sequence[str]) -> tuple[float, float]:
    """Also returns how many samples were lost."""
    run(rig, [rig.samptop, "record", "-e", "cpu-clock", "--call-graph", "dwarf", "--no-lines",
              "--", *command])
    run(rig, [rig.samptop, "export", "--format", "folded", "--force", "-o", "folded"])
    stacks = [line.rsplit(" ", 1) for line in (rig.scratch / "folded").read_text().splitlines()
              if ";[not sampled] " not in line]
    whole = sum(int(weight) for frames, weight in stacks if "[cut off]" not in frames)
    return percent(whole, sum(int(weight) for _, weight in stacks)), rig.lost_samples()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE",
                        help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--quick", action="store_true", help="one run of each instead of three")
    args = parser.parse_args()
    for case in args.cases or CASES:
        if case not in CASES:
            parser.error(f"no case {case}; there are {', '.join(CASES)}")
        for program in ("perf", CASES[case][1]):
            if not shutil.which(program):
                parser.error(f"the case {case} needs {program}: install it, or name other cases")

    table = Table()
    print(describe_machine())
    for case in args.cases or CASES:
        with open_rig(args.build) as rig:
            command = CASES[case][0](rig.scratch)
            turns = [(whole_by_perf(rig, command), *whole_by_samptop(rig, command))
                     for _ in range(1 if args.quick else 3)]
        theirs, ours, lost = zip(*turns)
        table.section(case, "perf record")
        table.ratio("whole stacks (%)", theirs, ours, None)
        # The two take different samples, a few hundred each.
        table.value("fewer than perf's (points)", [median(theirs) - median(ours)], 0.5)
        table.worst("samples lost", lost, 0)
    print("".join(f"\nMISSED {row}" for row in table.missed) or "\nEvery target is met.")
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
