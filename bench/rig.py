"""What the cost benchmark and the soak share: the built programs, a scratch home and workloads."""
from __future__ import annotations

import contextlib
import math
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Rig:
    samptop: str
    load: str  # tests/workloads/load
    scratch: Path

    @property
    def env(self) -> dict[str, str]:
        """Keeps the user's settings and results, and perf's cache, out of it."""
        return {"HOME": str(self.scratch), "XDG_CONFIG_HOME": str(self.scratch),
                "SAMPTOP_DIR": str(self.scratch / "results"), "DEBUGINFOD_URLS": ""}

    @property
    def screen(self) -> list[str]:
        """The system-wide screen, which leaves the memory of others' processes alone."""
        return [self.samptop, "--runtimes", "none"]

    def call(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.samptop, *args], env={**os.environ, **self.env},
                              capture_output=True, text=True, check=False)

    def lost_samples(self) -> float:
        """In the last result."""
        done = self.call("view")
        if done.returncode:
            return math.nan
        return sum(map(float, re.findall(r"(\d+) samples? (?:was|were) lost", done.stderr)))


def enter_pid_namespace() -> None:
    """Starts this script anew where the whole system is only what it starts."""
    if os.getpid() != 1:
        os.execvp("unshare", ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                              *sys.orig_argv])


@contextlib.contextmanager
def open_rig(build: Path) -> Iterator[Rig]:
    if os.geteuid() != 0:
        sys.exit("this samples the whole system, and must run as root")
    with tempfile.TemporaryDirectory(prefix="samptop-bench.") as scratch:
        yield Rig(str(build.resolve() / "samptop"), str(build.resolve() / "tests/workloads/load"),
                  Path(scratch))


@contextlib.contextmanager
def running(argv: Sequence[str]) -> Iterator[None]:
    """Keeps a workload and its children going for as long as the block lasts."""
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          start_new_session=True) as process:
        try:
            yield
            if process.poll() is not None:
                sys.exit(f"the workload ended too early, with status {process.returncode}: {argv}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def brisk_rate(count: Callable[[], int], seconds: float) -> float:
    """How fast a count grows in the best tenth of many steps of 20 ms. Each has its share of a
    tool's interrupts, while a shared host slows some steps far more than others."""
    rates = []
    for _ in range(round(seconds / 0.02)):
        before, start = count(), time.monotonic()
        time.sleep(0.02)
        rates.append((count() - before) / (time.monotonic() - start))
    return statistics.quantiles(rates, n=10)[-1]


def forever(command: str) -> list[str]:
    """A shell loop that ends only if the command fails."""
    return ["sh", "-c", f"while {command}; do :; done"]
