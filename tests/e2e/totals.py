"""Estimates against a workload's own account of its CPU time and page faults."""
import csv
import io
import os
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from harness import SAMPTOP, TestCase, as_user, main, needs, needs_root, wait_until, workload

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
# A user who runs nothing else.
UID = 64125
EVENTS = {"time": "cpu-clock", "faults": "page-faults"}
# The kernel gives the time of children that have ended as two numbers of ticks.
ROUNDING_NS = 2e9 / os.sysconf("SC_CLK_TCK")
# Those of a program before its exec, and after it has printed its account.
STRAY = {"time": 5e6, "faults": 100}
# Works alone, and some intervals later in a second thread, which then stays.
LATE_THREAD = """
import threading, time
def work(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(10000))
def second():
    work(0.5)
    print(time.process_time_ns() - before)
    time.sleep(600)
input("ready\\n")
before = time.process_time_ns()
work(0.05)
time.sleep(1.2)
threading.Thread(target=second).start()
"""


def read_account(lines):
    account = {}
    while "faults" not in account:
        name, value = next(lines).split()
        account[name] = int(value)
    return account


class Totals:
    """The tests for any user."""

    def setUp(self):
        super().setUp()
        self.tmp.chmod(0o777)
        self.program, self.server = self.public(SAMPTOP), self.public(workload("server"))
        self.result = self.tmp / "result"

    def record(self, *args, events=",".join(EVENTS.values())):
        self.result.unlink(missing_ok=True)
        return self.as_user([self.program, "record", "-o", self.result, "--runtimes", "none",
                             "-e", events, *args])

    def record_command(self, args, *command):
        output = self.call(self.record(*args, "--", self.server, *command)).stdout
        return read_account(iter(output.splitlines()))

    def recorder(self, *args):
        process = self.start(self.record(*args), stderr=subprocess.PIPE)
        wait_until(lambda: self.samptop("view", self.result, status=None).returncode == 0,
                   "the first interval")
        return process

    def finish(self, recorder):
        recorder.send_signal(signal.SIGINT)
        notes = recorder.communicate()[1]
        self.assertEqual(recorder.returncode, 0, notes)
        return notes

    def held(self, program, *load):
        process = self.start(self.as_user([program, "held", *load]), stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    @staticmethod
    def release(process):
        print(file=process.stdin, flush=True)
        return read_account(process.stdout)

    def estimate(self, name, *args):
        """The sum of some rows: the estimate and its two bounds."""
        columns = [f"Estimate[{EVENTS[name]}]{bound}" for bound in ("", ":low", ":high")]
        rows = self.rows(self.result, *args, "-cl", ",".join(columns))
        return [sum(float(row[column] or 0) for row in rows) for column in columns]

    def check(self, account, *args, rounding=0):
        for name in EVENTS:
            slack = STRAY[name] + (rounding if name == "time" else 0)
            estimate, low, high = self.estimate(name, *args)
            self.assertAlmostEqual(estimate, account[name], delta=0.03 * account[name] + slack,
                                   msg=name)
            self.assertLessEqual(low - STRAY[name], account[name], name)
            self.assertGreaterEqual(high + STRAY[name], account[name], name)

    def test_a_command_adds_up_to_its_own_account(self):
        for load, rate in (("wakers", 1000), ("timer", 100), ("requests", 50000), ("pool", 1000),
                           ("shell", 100), ("forks", 50000)):
            with self.subTest(load):
                self.check(self.record_command(["-F", rate], load, 0.5), "-cgroups",
                           rounding=ROUNDING_NS * (load in ("shell", "forks")))

    def test_so_does_a_process_that_was_there_before(self):
        for load, whole_system in (("requests", False), ("busy", True)):
            with self.subTest(load):
                server = self.held(self.server, load, 0.7)
                recorder = self.recorder("-F", 50000, *([] if whole_system else ["-p", server.pid]))
                account = self.release(server)
                self.finish(recorder)
                self.check(account, "-processes", "--where", f"PID={server.pid}")

    def test_faults_of_children_that_had_no_sample_are_not_left_out(self):
        command = self.record("--", "sh", "-c", '"$0" shell 0.3; exec sleep 1', self.server,
                              events="cpu-clock,page-faults:sa=100000")
        account = read_account(iter(self.call(command).stdout.splitlines()))
        # The shell and sleep have some of their own.
        self.assertAlmostEqual(self.estimate("faults", "-cgroups")[0], account["faults"], delta=500)

    def test_page_faults_that_take_turns_add_up_too(self):
        self.check(self.record_command(["-e", "minor-faults", "--counters", "1"], "busy", 0.7),
                   "-processes")

    def test_a_stop_is_reported_and_costs_no_process_its_time(self):
        ending = self.held(self.server, "busy", 1.5)
        # Its last two children start while the rings are full, so that no record tells of them.
        script = 'read go; "$1" 0; echo; read go; "$0" busy 0.5; "$0" held busy 0.5; :'
        earlier = shutil.copy(shutil.which("sleep"), self.tmp / "earlier")
        launcher = self.start(self.as_user(["sh", "-c", script, self.server, earlier]),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        recorder = self.recorder("-F", 50000, "--call-graph", "dwarf,8192")
        print(file=launcher.stdin, flush=True)
        launcher.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        first = self.release(ending)
        ending.stdin.close()
        ending.wait()
        print(file=launcher.stdin, flush=True)
        unseen = read_account(launcher.stdout)
        self.assertEqual(launcher.stdout.readline(), "ready\n")
        second = self.release(launcher)
        pid = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().strip()
        recorder.send_signal(signal.SIGCONT)
        self.assertIn(" lost)", self.finish(recorder))
        self.check(second, "-processes", "--where", f"PID={pid}")
        _, low, high = self.estimate("time", "-processes", "--where", f"PID={ending.pid}")
        self.assertLess(low, first["time"])
        self.assertGreater(high, first["time"])
        self.assertLess(self.estimate("time", "-processes", "--where", "Process=earlier")[0],
                        unseen["time"] / 2)


@needs_root
class AsRoot(Totals, TestCase):
    def test_a_thread_that_began_while_samptop_was_behind_counts_once(self):
        load = self.start([sys.executable, "-I", "-S", "-uc", LATE_THREAD], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE)
        load.stdout.readline()
        recorder = self.recorder("-F", 200, "-p", load.pid)
        recorder.send_signal(signal.SIGSTOP)
        print(file=load.stdin, flush=True)
        truth = int(load.stdout.readline())
        recorder.send_signal(signal.SIGCONT)
        if "lost" in self.finish(recorder):
            self.skipTest("other programs filled the ring")
        self.assertAlmostEqual(self.estimate("time", "-processes")[0] / truth, 1, delta=0.1)
        self.assertLess(self.estimate("time", "--where", "Function=[not sampled]")[0], truth / 2)

    @staticmethod
    def as_user(argv):
        return argv


@needs_root
@needs("setpriv")
@unittest.skipIf(PARANOID > 2, "this kernel lets only root sample")
class WithoutRoot(Totals, TestCase):
    @staticmethod
    def as_user(argv):
        return as_user(argv, UID)

    def test_what_no_sample_can_place_is_a_row_and_raw_counts_stay_raw(self):
        account = self.record_command(["-F", 100], "requests", 0.5)
        table = self.samptop("view", self.result, "--format", "csv", "-cl",
                             "Function,Samples[cpu-clock],Events[cpu-clock],Estimate[cpu-clock]")
        rows = {name: rest for name, *rest in csv.reader(io.StringIO(table.stdout))}
        samples, events, estimate = map(float, rows["[not sampled]"])
        self.assertEqual((samples, events), (0, 0))
        self.assertGreater(estimate, 0.6 * account["time"])


if __name__ == "__main__":
    main()
