"""Run any command on a pseudo-terminal and report what it cost (Linux, stdlib only).

    result = ptyrun.run(["top"], seconds=5, keys=[(2, b"P")], watch=["PID"])
    python3 ptyrun.py --seconds 5 --key 2:P --watch PID -- top
"""
from __future__ import annotations

import argparse
import contextlib
import dataclasses
import fcntl
import glob
import json
import os
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from typing import Any

TICK = 0.25  # seconds between readings of /proc


@dataclasses.dataclass
class Reading:
    """Totals for the command and its descendants, `t` seconds after launch."""
    t: float
    cpu_s: float
    rss_kb: int
    tty_bytes: int


@dataclasses.dataclass
class Result:
    status: int | None = None  # exit code, or minus the fatal signal
    ended_by: str = "itself"   # or "q", "hangup", "SIGTERM", "SIGKILL"
    wall_s: float = 0.0
    exit_s: float = 0.0        # from the first request to stop until exit
    cpu_s: float = 0.0
    peak_rss_kb: int = 0       # polled: rusage's figure would count Python's own pages
    first_seen: dict[str, float] = dataclasses.field(default_factory=dict)
    tty_restored: bool | None = None  # termios as we left it; None after a hang-up
    readings: list[Reading] = dataclasses.field(default_factory=list)
    output: bytearray = dataclasses.field(default_factory=bytearray)

    def at(self, t: float) -> Reading:
        """The reading nearest to time t."""
        return min(self.readings, key=lambda r: abs(r.t - t))

    def rate(self, field: str, start: float, end: float) -> float:
        """Growth per second of a Reading field between two times."""
        a, b = self.at(start), self.at(end)
        return (getattr(b, field) - getattr(a, field)) / (b.t - a.t)


def _slurp(path: str) -> str:
    with open(path, errors="replace") as f:
        return f.read()


def _family(pid: int) -> list[int]:
    """pid and its live descendants (needs CONFIG_PROC_CHILDREN)."""
    pids = [pid]
    for path in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError):
            for child in _slurp(path).split():
                pids += _family(int(child))
    return pids


def _usage(pid: int) -> tuple[float, int, int]:
    """(CPU seconds, RSS kB, peak RSS kB), summed over the family."""
    cpu, rss, peak = 0.0, 0, 0
    for p in _family(pid):
        with contextlib.suppress(OSError):
            cpu += time.clock_gettime(~p << 3 | 2)  # clock_getcpuclockid(p)
            stat = _slurp(f"/proc/{p}/stat").rpartition(")")[2].split()
            cpu += (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")  # reaped children
            for line in _slurp(f"/proc/{p}/status").split("\n"):
                if line.startswith("VmRSS:"):
                    rss += int(line.split()[1])
                elif line.startswith("VmHWM:"):
                    peak += int(line.split()[1])
    return cpu, rss, peak


def _spawn(argv: Sequence[str], size: tuple[int, int], term: str, env: Mapping[str, str] | None,
           cwd: str | None) -> tuple[subprocess.Popen[bytes], int, list[Any]]:
    master, slave = os.openpty()
    try:
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        modes = termios.tcgetattr(master)
        base = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
        child = subprocess.Popen(
            argv, stdin=slave, stdout=slave, stderr=slave, cwd=cwd,
            env={**base, "TERM": term, **(env or {})}, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    except BaseException:
        os.close(master)
        raise
    finally:
        os.close(slave)
    os.set_blocking(master, False)
    return child, master, modes


def _read(master: int) -> bytes | None:
    """Pending output; b"" if there is none, None once the far side is closed."""
    try:
        return os.read(master, 1 << 16) or None
    except BlockingIOError:
        return b""
    except OSError:
        return None


def run(argv: Sequence[str], seconds: float, size: tuple[int, int] = (120, 40),
        keys: Sequence[tuple[float, bytes]] = (), watch: Sequence[str] = (),
        term: str = "xterm-256color", env: Mapping[str, str] | None = None, cwd: str | None = None,
        hangup: bool = False, grace: float = 3.0) -> Result:
    """Run argv on a (columns, rows) pty for at most `seconds`, then stop it.

    keys is a list of (time, bytes) to type. watch lists strings to time; they are
    matched in the raw output, so one that curses draws in pieces is missed.
    Stopping is `q` (or closing the pty, if hangup), then SIGTERM, then SIGKILL,
    `grace` seconds apart.
    """
    result = Result()
    keys = sorted(keys)
    stops = [(seconds + i * grace, how) for i, how in
             enumerate(["hangup" if hangup else "q", "SIGTERM", "SIGKILL"])]
    start = time.monotonic()
    child, master, modes = _spawn(argv, size, term, env, cwd)
    exited = os.pidfd_open(child.pid)
    sources = [exited, master]
    next_reading = 0.0

    def collect(data: bytes) -> None:
        result.output += data
        for text in watch:
            needle = text.encode()
            if text not in result.first_seen and needle in result.output[-len(data) - len(needle):]:
                result.first_seen[text] = time.monotonic() - start

    try:
        while True:
            now = time.monotonic() - start
            if now >= next_reading:
                cpu, rss, peak = _usage(child.pid)
                result.readings.append(Reading(now, cpu, rss, len(result.output)))
                result.peak_rss_kb = max(result.peak_rss_kb, peak)
                next_reading = (now // TICK + 1) * TICK
            while keys and now >= keys[0][0] and master is not None:
                with contextlib.suppress(OSError):
                    os.write(master, keys.pop(0)[1])
            if stops and now >= stops[0][0]:
                how = result.ended_by = stops.pop(0)[1]
                if how == "q":
                    with contextlib.suppress(OSError):
                        os.write(master, b"q")
                elif how == "hangup":
                    os.close(master)
                    master, sources, keys = None, [exited], []
                else:
                    os.kill(child.pid, signal.Signals[how])
            due = min([next_reading] + [t for t, _ in keys[:1] + stops[:1]])
            ready = select.select(sources, [], [], max(0.0, due - now))[0]
            if exited in ready:
                break
            if master in ready:
                data = _read(master)
                if data is None:
                    sources.remove(master)
                else:
                    collect(data)
        result.wall_s = time.monotonic() - start
        if master is not None:
            while data := _read(master):
                collect(data)
            result.tty_restored = termios.tcgetattr(master) == modes
    except BaseException:
        os.kill(child.pid, signal.SIGKILL)
        raise
    finally:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = result.status = os.waitstatus_to_exitcode(status)
        os.close(exited)
        if master is not None:
            os.close(master)
    # rusage omits children that were never waited for; the readings have them.
    result.cpu_s = max([usage.ru_utime + usage.ru_stime] + [r.cpu_s for r in result.readings])
    result.exit_s = max(0.0, result.wall_s - seconds)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--size", default="120x40", metavar="COLSxROWS")
    parser.add_argument("--term", default="xterm-256color")
    parser.add_argument("--key", action="append", default=[], metavar="TIME:TEXT")
    parser.add_argument("--watch", action="append", default=[], metavar="TEXT")
    parser.add_argument("--hangup", action="store_true")
    parser.add_argument("--save", metavar="FILE", help="keep the raw terminal output")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    keys = [(float(t), text.encode()) for t, text in (k.split(":", 1) for k in args.key)]
    result = run(args.command, args.seconds, tuple(map(int, args.size.split("x"))),
                 keys, args.watch, args.term, hangup=args.hangup)
    if args.save:
        with open(args.save, "wb") as f:
            f.write(result.output)
    summary = {k: v for k, v in vars(result).items() if k not in ("readings", "output")}
    print(json.dumps({**summary, "tty_bytes": len(result.output)}))


if __name__ == "__main__":
    main()
