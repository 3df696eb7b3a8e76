"""Leaves the live screen to a storm of forks, random keys, group switches, resizes and snapshots.

It has stacks, waits and runtimes on, in a PID namespace where all processes are its own.
Passes if samptop survives, its memory and descriptors end level, and every result opens.
"""
from __future__ import annotations

import argparse
import random
import signal
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import ptyrun
from rig import Rig, enter_pid_namespace, forever, open_rig, running

WORKLOADS = Path(__file__).resolve().parents[1] / "tests/workloads"
HISTORY_MINUTES = 10  # memory may grow for this long
ESCAPE, TAB = b"\x1b", b"\t"
# All but the keys that quit, save or open a prompt. Arrows and the like are xterm's.
KEYS = [bytes([key]) for key in b"orptmflcC<>RjkKx []L+-bgF?wiIaGu*!\r\r\r\x7f"] + [
    ESCAPE, b"\x1bOA", b"\x1bOB", b"\x1bOC", b"\x1bOD", b"\x1b[5~", b"\x1b[6~", b"\x1bOH", b"\x1bOF"]
PROMPTS = [b"/hot\r", b"/\x15\r", b"=f=[page-faults]/[window:seconds]\r", b"=1+(\r", b"efaults\r",
           b"Okern\r", b"Omod \r"]
SIZES = [(80, 24), (120, 40), (200, 50), (20, 3), (1, 1), (300, 100)]
SNAPSHOT_SECONDS = 20


def script(rng: random.Random, seconds: float) -> Iterator[tuple[float, ptyrun.Input]]:
    t, next_snapshot = 1.0, SNAPSHOT_SECONDS / 2
    while (t := t + rng.expovariate(5)) < seconds - 5:
        dice = rng.random()
        if t > next_snapshot:
            next_snapshot += SNAPSHOT_SECONDS
            # Out of any prompt or overlay first, so that the key is heard.
            for key in [ESCAPE] * 3 + [b"L", b"S" if dice < 0.1 else b"s"]:
                yield (t := t + 0.2), key
        elif dice < 0.03:
            yield t, rng.choice(SIZES)
        elif dice < 0.05:
            yield t, rng.choice([TAB, b"\x1b[Z"])
        elif dice < 0.06:
            yield t, rng.choice(PROMPTS)
            yield (t := t + 0.2), ESCAPE
        else:
            yield t, rng.choice(KEYS)


def typical(run: ptyrun.Result, name: str, start: float, end: float) -> float:
    return float(statistics.median(getattr(reading, name) for reading in run.readings
                                   if start <= reading.t < end))


def check_level(run: ptyrun.Result, seconds: float) -> list[str]:
    """Compares the last two quarters of the run."""
    print("minute  memory (MiB)  descriptors  CPU (ms/s)")
    for tenth in range(10):
        span = seconds * tenth / 10, seconds * (tenth + 1) / 10
        print(f"{span[1] / 60:6.1f}  {typical(run, 'rss_kib', *span) / 1024:12.1f}  "
              f"{typical(run, 'descriptors', *span):11.0f}  {1000 * run.rate('cpu_s', *span):10.1f}")
    allowed = {"descriptors": 0.1}
    if seconds / 2 >= 60 * HISTORY_MINUTES:
        allowed["rss_kib"] = 0.05
    else:
        print(f"Memory is judged only in runs of {2 * HISTORY_MINUTES} minutes or more.")
    problems = []
    for name, share in allowed.items():
        before = typical(run, name, seconds * 0.5, seconds * 0.75)
        after = typical(run, name, seconds * 0.75, seconds)
        if after > before * (1 + share):
            problems.append(f"{name} grew from {before:.0f} to {after:.0f}, more than {share:.0%}")
    return problems


def check_results(rig: Rig, seconds: float) -> list[str]:
    names = rig.call("list", "results", "--names").stdout.split()
    problems = [f"{name} does not open cleanly: {done.stderr}" for name in names
                if (done := rig.call("view", name)).returncode or "damage" in done.stderr]
    print(f"{len(names) - len(problems)} of {len(names)} results open.")
    if len(names) < seconds / SNAPSHOT_SECONDS / 2:
        problems.append("fewer than half of the snapshots were saved")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    seconds = 60 * args.minutes
    if seconds < 30:
        parser.error("--minutes must be at least 0.5")

    enter_pid_namespace()
    with open_rig(args.build) as rig:
        # Beside the forks, programs that come and go, each from a file of its own.
        copy = f"'{rig.scratch}'/load$((n += 1))"
        newcomers = f"p={copy} && cp '{rig.load}' \"$p\" && \"$p\" busy 1 0.02 && rm \"$p\" && sleep 0.2"
        scripts = (f"cd '{rig.scratch}' && "
                   f"python3 '{WORKLOADS}/python_load.py' threads 3 && sleep 5 && "
                   f"java -XX:-UsePerfData '{WORKLOADS}/JavaLoad.java' 3 deep && "
                   f"'{Path(rig.load).with_name('waits')}' kinds 10")
        with running([rig.load, "forks", "500", str(seconds + 60)]), running(forever(newcomers)), \
                running(forever(scripts)):
            run = ptyrun.run([rig.samptop, "--waits"], seconds, env=rig.env,
                             inputs=script(random.Random(args.seed), seconds))
        problems = [] if run.ended_early else check_level(run, seconds) + check_results(rig, seconds)
        if run.ended_early or run.status not in (0, -signal.SIGTERM):
            problems.append(f"samptop ended with status {run.status} after "
                            f"{run.readings[-1].t:.0f} s:\n"
                            f"{run.output[-3000:].decode(errors='replace')!r}")
    print("\n".join(f"FAILED: {problem}" for problem in problems) or "The soak passed.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
