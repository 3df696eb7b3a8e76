"""What the two systemd units cost, and the page of a minute of a busy machine.

It runs the units' commands in a PID namespace of its own, beside workloads that it starts there.
"""
from __future__ import annotations

import argparse
import contextlib
import http.client
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

from cost import CXX_SOURCE, NODE_SCRIPT
from ptyrun import usage_of
from rig import Rig, enter_pid_namespace, forever, open_rig, running
from table import Table

SOURCE = Path(__file__).resolve().parents[1]
sys.path.append(str(SOURCE / "tests/e2e"))
from browser import Browser  # noqa: E402

TOKEN = "benchmark"
DAY = 86400
# Its children each take a name of their own.
STORM = """while n=$((n+1)); do
    (echo storm$n >/proc/self/comm; for i in $(seq 300); do :; done); sleep .02
done"""


def unit_command(rig: Rig) -> list[str]:
    line = re.search(r"^ExecStart=samptop (.*) --share-with",
                     (SOURCE / "contrib/samptop-record.service").read_text(), re.MULTILINE)
    assert line
    return [rig.samptop, *shlex.split(line[1])]


def get(port: int, path: str) -> tuple[float, bytes]:
    """Returns the milliseconds that it took, and the body."""
    start = time.monotonic()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        sys.exit(f"{path}: {response.status} {body!r}")
    return 1000 * (time.monotonic() - start), body


def measure_units(rig: Rig, table: Table, seconds: int) -> None:
    env = {**os.environ, **rig.env}
    token = rig.scratch / "token"
    token.touch(0o600)
    token.write_text(TOKEN)
    with subprocess.Popen(unit_command(rig), env=env, stderr=subprocess.DEVNULL) as recorder, \
            subprocess.Popen([rig.samptop, "serve", "system", "--listen", "127.0.0.1:0",
                              "--token-file", token], env=env, stderr=subprocess.PIPE,
                             text=True) as server, contextlib.ExitStack() as stack:
        stack.callback(recorder.terminate)
        stack.callback(server.terminate)
        assert server.stderr
        port = int(re.findall(r":(\d+)/metrics", server.stderr.readline())[0])
        time.sleep(5)
        before = usage_of(recorder.pid).cpu_s, usage_of(server.pid).cpu_s, time.monotonic()
        time.sleep(seconds // 3)
        get(port, "/metrics")
        table.value("server: before a profile, MiB", [usage_of(server.pid).peak_kib / 1024], 20)
        get(port, f"/debug/pprof/profile?seconds={seconds // 2}")
        time.sleep(max(0, seconds - 5 - (time.monotonic() - before[2])))
        elapsed = time.monotonic() - before[2]
        percent = [100 * (usage_of(process.pid).cpu_s - start) / elapsed
                   for process, start in zip((recorder, server), before)]
        scrapes = [get(port, "/metrics") for _ in range(20)]
        for _ in range(500):
            slow = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            slow.sendall(b"GET /metrics HTTP/1.1\r\nSlow: " + b"x" * 8000)
        crowded = [get(port, "/metrics")[0] for _ in range(20)]
        table.value("recorder: CPU, % of one", percent[:1], None)
        table.value("recorder: peak memory, MiB", [usage_of(recorder.pid).peak_kib / 1024], None)
        table.value("server: CPU, % of one", percent[1:], None)
        table.value("server: peak memory, MiB", [usage_of(server.pid).peak_kib / 1024], 20)
    size = max(Path(rig.env["SAMPTOP_DIR"]).glob("system/*"), key=os.path.getmtime).stat().st_size
    table.value("disk for a day at this rate, MB", [size / (5 + elapsed) * DAY / 1e6], None)
    table.worst("series", [len(re.findall(rb"^samptop", scrapes[-1][1], re.MULTILINE))], 2000)
    table.worst("scrape, ms", [ms for ms, _ in scrapes], 50)
    table.worst("beside 500 slow clients, ms", crowded, 50)


def measure_page(rig: Rig, table: Table) -> None:
    page = rig.scratch / "page.html"
    start = time.monotonic()
    rig.call("report", "--format", "html", "-o", str(page)).check_returncode()
    table.section("The page of that result")
    table.value("writing it, s", [time.monotonic() - start], None)
    table.value("size, MB", [page.stat().st_size / 1e6], 2)
    times = []
    with contextlib.closing(Browser(rig.scratch)) as browser:
        for _ in range(3):
            browser.open(page)
            times.append(browser.value(
                "new Promise((done) => requestAnimationFrame(() => setTimeout("
                "() => done(performance.now()))))") / 1000)
    table.worst("until it is drawn, s", times, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    enter_pid_namespace()
    table = Table()
    with open_rig(args.build) as rig:
        table.section("Quiet: 200 threads that sleep")
        with running([sys.executable, "-c", "import threading, time\nfor _ in range(200): "
                      "threading.Thread(target=time.sleep, args=[9999]).start()"]):
            measure_units(rig, table, args.seconds)
        table.section("Busy: g++, node, and a storm of names")
        source = rig.scratch / "busy.cc"
        source.write_text(CXX_SOURCE)
        with running(forever(f"g++ -O2 -c -o /dev/null {source}")), \
                running(["node", "-e", NODE_SCRIPT]), running(["sh", "-c", STORM]):
            measure_units(rig, table, args.seconds)
        measure_page(rig, table)
    sys.exit(bool(table.missed))


if __name__ == "__main__":
    main()
