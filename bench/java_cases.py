"""The cases of runtimes.py for Java. $SAMPTOP_JAVA chooses the `java`, with `javac` beside it."""
from __future__ import annotations

import collections
import csv
import os
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

from python_cases import AS_NOBODY, NOT_READ, by_samptop, cpu_percent, not_read, output, \
    seconds_of, worst_error
from rig import Rig
from table import Table
from tmux import in_tmux

JAVA = os.environ.get("SAMPTOP_JAVA", "/usr/bin/java")
JAVAC = JAVA + "c"
LOAD = Path(__file__).resolve().parents[1] / "tests/workloads/JavaLoad.java"
SHARES = {"JavaLoad.half": 5, "JavaLoad.third": 3, "JavaLoad.fifth": 2}


def load(rig: Rig, seconds: float, mode: str, *flags: str) -> list[str]:
    if not (rig.scratch / "JavaLoad.class").exists():
        output(rig, [JAVAC, "-d", rig.scratch, LOAD])
    return [JAVA, "-XX:-UsePerfData", *flags, "-cp", str(rig.scratch), "JavaLoad", str(seconds),
            mode]


def shares(rig: Rig, table: Table, quick: bool) -> None:
    for title, user, seconds, *args in (("compiled and inlined", (), 4, "shares"),
                                        ("interpreted", (), 4, "shares", "-Xint"),
                                        ("server", (), 16, "server"),
                                        ("server, without root", AS_NOBODY, 16, "server")):
        rows = by_samptop(rig, load(rig, seconds / (4 if quick else 1), *args), user)[1]
        table.section(f"Java's shares: {title}")
        table.value("worst error (points)", [worst_error(SHARES, seconds_of(rows))],
                    None if quick else 3)
        table.value("samples", [sum(rows[name]["samples"] for name in SHARES)], None)
        table.value("not read (%)", [not_read(rows)], 20 if user else None)


def unpack(rig: Rig, module: str) -> Path:
    """Takes a module from the JDK's own sources, and returns a list of its files."""
    archive = Path(shutil.which(JAVA) or JAVA).resolve().parents[1] / "lib/src.zip"
    if not archive.exists():
        raise SystemExit(f"this needs {archive}, which Debian has in openjdk-17-source")
    with zipfile.ZipFile(archive) as sources:
        names = [name for name in sources.namelist()
                 if name.startswith(module + "/") and name.endswith(".java")]
        sources.extractall(rig.scratch, names)
    (rig.scratch / "files").write_text("\n".join(names))
    return rig.scratch / "files"


def javac(rig: Rig, table: Table, quick: bool) -> None:
    """Java code is all that the VM has generated, so whatever is in no file and not the kernel."""
    module = "java.logging" if quick else "java.xml"
    files = unpack(rig, module)
    output(rig, [rig.samptop, "record", "-g", "-e", "cpu-clock", "--", JAVAC, "-nowarn",
                 "-proc:none", "--patch-module", f"{module}={module}", "-d", "out", f"@{files}"])
    rows = csv.reader(output(rig, [rig.samptop, "view", "--format", "csv", "-cl",
                                   "Function,Module,Samples"]).splitlines())
    samples = {name: int(count) for name, place, count in rows
               if place.endswith(".java") or place.startswith(("[Java", "[jit"))}
    time_in: collections.Counter[str] = collections.Counter()
    for line in output(rig, [rig.samptop, "export", "--format", "folded"]).splitlines():
        stack, _, weight = line.rpartition(" ")
        if (function := stack.rpartition(";")[2]) in samples:
            time_in["all"] += int(weight)
            time_in["named"] += int(weight) * (function not in (NOT_READ, "[jit]"))
            time_in["whole"] += int(weight) * ("[cut off]" not in stack)
    table.section(f"javac on {len(files.read_text().splitlines())} files, with -g")
    table.value("samples in Java code", [sum(samples.values())], None)
    table.value("not named (%)", [100 - 100 * time_in["named"] / time_in["all"]], 2)
    table.value("stacks not whole (%)", [100 - 100 * time_in["whole"] / time_in["all"]], 5)


def rounds_per_second(java: subprocess.Popen[str], seconds: float) -> float:
    def rounds() -> tuple[int, float]:
        print(file=java.stdin, flush=True)
        return int(java.stdout.readline()), time.monotonic()

    before, start = rounds()
    time.sleep(seconds)
    after, end = rounds()
    return (after - before) / (end - start)


def cost(rig: Rig, table: Table, quick: bool) -> None:
    table.section("Watching a JVM with stacks of 100 Java frames")
    slowdowns = []
    with subprocess.Popen(load(rig, 3600, "deep"), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as java:
        try:
            java.stdout.readline()
            for _ in range(3 if quick else 9):
                alone = rounds_per_second(java, 0.5)
                with in_tmux([rig.samptop, "-p", str(java.pid)], rig.env):
                    time.sleep(1.2)
                    watched = rounds_per_second(java, 1)
                slowdowns.append(100 * ((alone + rounds_per_second(java, 0.5)) / 2 / watched - 1))
            used = cpu_percent(rig, [rig.samptop, "record", "-g", "-p", java.pid], 3)
        finally:
            java.kill()
    table.value("slowdown by the screen (%)", slowdowns, 3)
    table.value("record -g (% of a CPU)", [used], None)


CASES = {
    "java-shares": (shares, [JAVAC]),
    "java-javac": (javac, [JAVAC]),
    "java-cost": (cost, [JAVAC, "tmux"]),
}
