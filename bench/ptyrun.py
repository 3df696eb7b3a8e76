"""Runs any command on a pseudo-terminal, types at it, and reports what it cost."""
from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Union

TICK = 0.25  # seconds between readings of /proc
Size = tuple[int, int]  # columns, rows
Input = Union[bytes, Size]  # keys to type, or a new size for the terminal


@dataclass
class Reading:
    """Totals for the command and its descendants, `t` seconds after launch."""
    t: float
    tty_bytes: int
    cpu_s: float = 0.0
    rss_kib: int = 0
    peak_kib: int = 0  # not from rusage, which would count Python's own pages before exec
    descriptors: int = 0


@dataclass
class Result:
    status: int = 0  # exit code, or minus the fatal signal
    ended_early: bool = False
    first_seen: dict[bytes, float] = field(default_factory=dict)
    answer_delays: list[float] = field(default_factory=list)  # from each input to the next output
    readings: list[Reading] = field(default_factory=list)
    output: bytearray = field(default_factory=bytearray)

    def at(self, t: float) -> Reading:
        """The reading nearest to time t."""
        return min(self.readings, key=lambda reading: abs(reading.t - t))

    def rate(self, name: str, start: float, end: float) -> float:
        """Growth per second of a Reading's field between two times."""
        a, b = self.at(start), self.at(end)
        return float(getattr(b, name) - getattr(a, name)) / (b.t - a.t)


def _add_usage(reading: Reading, pid: int) -> None:
    """Adds a process and its descendants (which needs CONFIG_PROC_CHILDREN)."""
    proc = Path(f"/proc/{pid}")
    with contextlib.suppress(OSError):
        reading.cpu_s += time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(pid)
        reaped_ticks = (proc / "stat").read_bytes().rpartition(b")")[2].split()[13:15]
        reading.cpu_s += sum(map(int, reaped_ticks)) / os.sysconf("SC_CLK_TCK")
        for line in (proc / "status").read_bytes().splitlines():
            if line.startswith(b"VmRSS:"):
                reading.rss_kib += int(line.split()[1])
            elif line.startswith(b"VmHWM:"):
                reading.peak_kib += int(line.split()[1])
        reading.descriptors += len(os.listdir(proc / "fd"))
        for children in proc.glob("task/*/children"):
            for child in children.read_text().split():
                _add_usage(reading, int(child))


def usage_of(pid: int) -> Reading:
    """The totals so far of a process that someone else started."""
    reading = Reading(0, 0)
    _add_usage(reading, pid)
    return reading


def _resize(master: int, size: Size) -> None:
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))


def _spawn(argv: Sequence[str], size: Size,
           env: Mapping[str, str]) -> tuple[subprocess.Popen[bytes], int]:
    master, slave = os.openpty()
    _resize(master, size)
    inherited = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
    child = subprocess.Popen(
        argv, stdin=slave, stdout=slave, stderr=slave, start_new_session=True,
        env={**inherited, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **env},
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.close(slave)
    os.set_blocking(master, False)
    return child, master


def _read(master: int) -> bytes:
    """Pending output: none if there is none, or if the far side is closed."""
    try:
        return os.read(master, 1 << 16)
    except OSError:
        return b""


def run(argv: Sequence[str], seconds: float, size: Size = (120, 40),
        inputs: Iterable[tuple[float, Input]] = (), watch: Sequence[bytes] = (),
        env: Mapping[str, str] | None = None, grace: float = 10.0) -> Result:
    """Runs argv for at most `seconds`; then it gets SIGTERM, and SIGKILL after `grace`.

    `inputs` come with their times. `watch` lists strings to time; they are matched in the raw
    output, so one that curses draws in pieces is missed.
    """
    result = Result()
    script: deque[tuple[float, Input | signal.Signals]] = deque(sorted(
        [*inputs, (seconds, signal.SIGTERM), (seconds + grace, signal.SIGKILL)],
        key=lambda step: step[0]))
    unanswered: list[float] = []
    next_reading = 0.0
    start = time.monotonic()
    child, master = _spawn(argv, size, env or {})
    exited = os.pidfd_open(child.pid)

    def collect(data: bytes) -> None:
        now = time.monotonic() - start
        result.output += data
        result.answer_delays += [now - asked for asked in unanswered]
        unanswered.clear()
        for text in watch:
            if text in result.output[-len(data) - len(text):]:
                result.first_seen.setdefault(text, now)

    def perform(step: Input | signal.Signals) -> None:
        if isinstance(step, signal.Signals):
            os.kill(child.pid, step)
            return
        unanswered.append(time.monotonic() - start)
        if isinstance(step, bytes):
            with contextlib.suppress(OSError):
                os.write(master, step)
        else:
            _resize(master, step)

    try:
        while True:
            now = time.monotonic() - start
            if next_reading <= min(now, seconds):
                result.readings.append(Reading(now, len(result.output)))
                _add_usage(result.readings[-1], child.pid)
            if next_reading <= now:
                next_reading = (now // TICK + 1) * TICK
            while script and script[0][0] <= now:
                perform(script.popleft()[1])
            due = min(next_reading, script[0][0]) if script else next_reading
            ready = select.select([exited, master], [], [], max(0.0, due - now))[0]
            while data := _read(master):
                collect(data)
            if exited in ready:
                result.ended_early = time.monotonic() - start < seconds
                return result
    finally:
        child.kill()
        result.status = child.wait()
        os.close(exited)
        os.close(master)
