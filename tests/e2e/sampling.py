"""The sampler on the real kernel: losses, floods, tracepoints, chosen CPUs, limits and rights."""
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

from harness import (SAMPTOP, TestCase, as_user, main, needs, needs_root, wait_until, with_tracefs,
                     workload)

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
# A user who runs nothing else.
UID = 64123


def answers(output):
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


class Sampling(TestCase):
    def column(self, name, *args, key="Function"):
        """One column of a view, by key. Unknown values are None."""
        return {row[key]: float(row[name]) if row[name] else None
                for row in self.rows(*args, "-cl", f"{key},{name}")}

    def recorder(self, argv):
        """Starts a recording, and waits until its first interval is in the file."""
        process = self.start(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        wait_until(lambda: self.samptop("view", "-cl", "Event,Samples", status=None).returncode == 0,
                   "the first interval")
        return process

    def finish(self, recorder):
        recorder.send_signal(signal.SIGINT)
        notes = recorder.communicate()[1]
        self.assertEqual(recorder.returncode, 0, notes)
        self.assertNotIn("than were counted", notes)
        return notes

    def check_surge(self, output, delta):
        truth, estimates = answers(output), self.column("Estimate[page-faults]")
        self.assertAlmostEqual(estimates["surge"] / truth["surge"], 1, delta=delta)
        self.assertLess(self.column("Samples[page-faults]")["surge"], truth["surge"] / 10)


@needs_root
class AsRoot(Sampling):
    def test_a_thousandfold_jump_brings_no_flood_and_totals_hold(self):
        done = self.samptop("record", "-e", "page-faults", "--", workload("surge"))
        self.check_surge(done.stdout, 0.05)
        self.assertNotIn("than were counted", done.stderr)

    def test_a_stop_of_five_seconds_is_shown_as_loss_and_allowed_for(self):
        recorder = self.recorder([SAMPTOP, "record", "-e", "page-faults:sa=7"])
        recorder.send_signal(signal.SIGSTOP)
        before = self.start([workload("faults"), "150000"], stdout=subprocess.DEVNULL)
        before.wait()
        # The records of its start find the rings full.
        late = self.start([workload("shares"), "0"])
        time.sleep(5)
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: "sixty" in self.column("Samples", "--where", f"PID={late.pid}"),
                   "names for the process that began meanwhile")
        self.finish(recorder)
        done = self.samptop("view", "-cl", "Event,Samples")
        self.assertGreater(int(re.search(r"(\d+) samples were lost", done.stderr)[1]), 5000)
        early = self.samptop("view", "--to", "0.1").stderr
        self.assertLess(sum(map(int, re.findall(r"(\d+) samples were lost", early))), 1000)
        (row,) = self.rows("--where", f"PID={before.pid}", "--where", "Function=touch_many",
                           "-cl", "Function,Events[page-faults],Estimate[page-faults]")
        self.assertGreater(float(row["Estimate[page-faults]"]), float(row["Events[page-faults]"]))

    def test_software_events_rotate_and_their_estimates_hold(self):
        done = self.samptop("record", "--counters", "1", "-e", "page-faults,minor-faults", "--",
                            workload("faults"), "750000")
        truth = answers(done.stdout)["touch_many"]
        self.assertNotIn("than were counted", done.stderr)
        for event in ("page-faults", "minor-faults"):
            self.assertAlmostEqual(self.column(f"Coverage[{event}]")["touch_many"], 50, delta=20)
            self.assertAlmostEqual(self.column(f"Estimate[{event}]")["touch_many"] / truth, 1,
                                   delta=0.25)

    @needs("unshare", "dd")
    def test_a_tracepoint_counts_each_hit(self):
        if self.call(with_tracefs(["test", "-e", "/sys/kernel/tracing/events/syscalls"]),
                     status=None).returncode:
            self.skipTest("this kernel has no system call tracepoints")
        event = "syscalls:sys_enter_write"
        self.call(with_tracefs([SAMPTOP, "record", "-e", event, "--", "dd", "if=/dev/zero",
                                "of=/dev/null", "bs=1", "count=500000"]))
        estimates = self.column(f"Estimate[{event}]", "-processes", key="Process")
        self.assertAlmostEqual(estimates["dd"] / 500000, 1, delta=0.04)

    @needs("taskset")
    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    def test_only_chosen_cpus_are_sampled_and_a_task_that_began_elsewhere_is_named(self):
        other, chosen = sorted(os.sched_getaffinity(0))[:2]
        script = '"$0" 0.3 & sleep 0.1; taskset -apc "$1" $! >/dev/null; wait'
        self.call(["taskset", "-c", other, SAMPTOP, "record", "-C", chosen, "--", "sh", "-c",
                   script, workload("shares"), chosen])
        self.assertEqual(set(self.column("Samples", "-cpu", key="CPU")), {str(chosen)})
        self.assertIn("sixty", self.column("Samples", "--where", "Process=shares"))

    @needs("prlimit")
    def test_a_low_soft_limit_on_files_is_raised(self):
        self.call(["prlimit", f"--nofile=12:{4096 + 64 * os.cpu_count()}", SAMPTOP, "record", "--",
                   workload("shares"), "0.1"])
        self.assertIn("sixty", self.column("Samples"))

    @needs("prlimit")
    def test_a_low_hard_limit_on_files_gets_a_number_that_is_enough(self):
        command = [SAMPTOP, "record", "--", workload("shares"), "0.1"]
        refusal = self.call(["prlimit", "--nofile=12:12", *command], status=1).stderr
        needed = re.search(r"ulimit -n (\d+)", refusal)[1]
        self.call(["prlimit", f"--nofile={needed}:{needed}", *command])
        self.assertIn("sixty", self.column("Samples"))

    @needs("unshare")
    def test_in_a_pid_namespace_outside_tasks_are_not_idle_and_the_view_is_partial(self):
        self.start([workload("shares"), "0"])
        terminal = self.terminal(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                                  SAMPTOP], size=(160, 24))
        terminal.expect(r"busy [1-9]\d*% \([1-9]\d* outside\)")
        self.assertNotIn("sixty", terminal.screen())
        terminal.press("?")
        terminal.expect("Partial view")


@needs_root
@needs("setpriv")
@unittest.skipUnless(PARANOID == 2, "needs kernel.perf_event_paranoid=2")
class WithoutRoot(Sampling):
    def setUp(self):
        super().setUp()
        self.results.mkdir()
        os.chown(self.results, UID, UID)
        self.program = self.public(SAMPTOP)

    def record(self, *args):
        return as_user([self.program, "record", *args], UID)

    def launch(self, name, *args):
        return self.start(as_user([self.public(workload(name)), *args], UID),
                          stdout=subprocess.PIPE)

    def sampled_pids(self):
        return set(map(int, self.column("Samples", "-processes", key="PID")))

    def test_own_processes_are_shown_old_and_new_and_a_note_tells_what_is_hidden(self):
        foreign, old = self.start([workload("faults"), "0"]), self.launch("faults", "0")
        recorder = self.recorder(self.record())
        new = self.launch("shares", "0")
        wait_until(lambda: {old.pid, new.pid} <= self.sampled_pids(), "both processes")
        self.assertRegex(self.finish(recorder), "hidden.*sudo")
        self.assertNotIn(foreign.pid, self.sampled_pids())
        self.assertLessEqual({"alpha", "beta"}, set(self.column("Samples", "-threads", key="Thread")))

    def test_each_thread_of_a_command_is_counted_once(self):
        done = self.call(self.record("-e", "cpu-clock", "--", self.public(workload("shares")), "1"))
        estimates = self.column("Estimate[cpu-clock]")
        self.assertAlmostEqual(estimates["sixty"] / 1e9 / answers(done.stdout)["sixty"], 1,
                               delta=0.15)

    def test_the_sav_follows_a_jump_in_a_grandchild(self):
        done = self.call(self.record("-e", "page-faults", "--", "sh", "-c", '("$0"; true); true',
                                     self.public(workload("surge"))))
        self.check_surge(done.stdout, 0.1)

    def test_a_pid_is_sampled_if_it_is_the_users_own(self):
        own, foreign = self.launch("shares", "0"), self.start(["sleep", "100"])
        wait_until(lambda: Path(f"/proc/{own.pid}/comm").read_text() == "shares\n", "its exec")
        self.assertRegex(self.call(self.record("-p", foreign.pid), status=1).stderr,
                         f"process {foreign.pid}.*sudo")
        self.call(self.record("-p", own.pid, "-t", "1"))
        self.assertEqual(self.sampled_pids(), {own.pid})

    def test_events_in_the_kernel_are_unknown_rather_than_zero(self):
        self.call(self.record("--group", "os", "--", self.public(workload("faults")), "20000"))
        self.assertGreater(self.column("Events[page-faults]")["touch_many"], 0)
        self.assertIsNone(self.column("Events[context-switches]")["touch_many"])

    @needs("prlimit")
    def test_rings_shrink_when_little_memory_may_be_locked(self):
        self.call(["prlimit", "--memlock=0:0",
                   *self.record("-g", "--", self.public(workload("shares")), "0.3")])
        self.assertIn("sixty", self.column("Samples"))


if __name__ == "__main__":
    main()
