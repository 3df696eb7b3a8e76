"""Samples keep the right task and function as tasks fork, exec, rename and exit, and the options
that choose tasks choose the right ones."""
import collections
import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import harness
from harness import SAMPTOP, needs, needs_root, wait_until, workload

LIVES = workload("lives")
CLOCK = ["-e", "cpu-clock:sa=1000003"]
# A step of the workload spins for 200 samples.
PLENTY = 100


class Case(harness.TestCase):
    def record(self, *args):
        return self.samptop("record", *CLOCK, *args)

    def samples(self, columns, *args, event="cpu-clock"):
        """The newest result's samples, by the values of some columns."""
        counts = collections.Counter()
        for row in self.rows("-cl", f"{columns},Samples[{event}]", *args):
            *key, count = row.values()
            counts[tuple(key) if len(key) > 1 else key[0]] += int(count or 0)
        return counts

    def hot(self, columns, *args):
        """On a crowded host, the return from an interrupt can be hot too."""
        return {key for key, count in self.samples(columns, *args, "--kernel", "hide").items()
                if count > PLENTY}

    def copy(self, name):
        return Path(shutil.copy(LIVES, self.tmp / name))

    def waiting(self, argv):
        """Starts a workload and waits until it is at its step `wait`."""
        process = self.start(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "waiting\n")
        return process

    def advance(self, *processes):
        """Lets workloads run to their next step `wait`."""
        for process in processes:
            print(file=process.stdin, flush=True)
            self.assertEqual(process.stdout.readline(), "waiting\n")

    def record_while(self, args, action):
        """Records from before `action` begins until after it has ended."""
        recorder = self.start([SAMPTOP, "record", *CLOCK, *args], stderr=subprocess.DEVNULL)
        wait_until(lambda: self.samptop("view", status=None).returncode == 0, "the first interval")
        action()
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)


class Lives(Case):
    def test_children_that_live_a_millisecond_are_named(self):
        self.record("--", LIVES, "storm")
        samples = self.samples("Process,Function", "-processes", "-functions", "--kernel", "hide")
        self.assertGreater(samples["lives", "second"], 0.8 * sum(samples.values()))
        self.assertEqual({process for process, _ in samples}, {"lives"})
        self.assertGreater(len(self.samples("PID", "-processes")), 250)

    def test_exec_changes_the_process_and_its_code(self):
        other = self.copy("other")
        for way in (["exec"], ["thread", "exec"], ["fork", "exec"], ["vfork"]):
            with self.subTest(way):
                self.record("--", LIVES, "first", *way, other, "second")
                self.assertEqual(
                    self.hot("Process,Module,Function", "-processes", "-modules", "-functions"),
                    {("lives", "lives", "first"), ("other", "other", "second")})

    def test_a_command_shows_nothing_from_before_its_exec(self):
        self.samptop("record", "-e", "page-faults:sa=1", "--", LIVES)
        self.assertEqual(set(self.samples("Process", "-processes", event="page-faults")), {"lives"})

    def test_a_process_whose_main_thread_is_long_gone_is_named(self):
        process = self.waiting([LIVES, "leave", "name", "worker", "wait", "first", "wait"])
        self.record_while(["-p", process.pid], lambda: self.advance(process))
        self.assertEqual(self.hot("Process,Thread,Function", "-threads", "-functions"),
                         {("lives", "worker", "first")})

    def test_a_sample_has_the_names_of_its_time(self):
        self.record("--", LIVES, "first", "name", "boss", "thread", "name", "hand", "second")
        self.assertEqual(self.hot("Process,Thread,Function", "-threads", "-functions"),
                         {("lives", "lives", "first"), ("boss", "hand", "second")})

    @needs_root
    def test_odd_names_are_the_same_from_proc_and_from_records(self):
        names = {"a) R (b c": "a) R (b c", "x\ny": r"x\x0ay", "\033[7mrev": r"\x1b[7mrev",
                 "a日本語日本語": r"a日本語日\xe6\x9c"}
        steps = [step for name in names for step in ("thread", "name", name, "first")]
        self.record("--", LIVES, *steps)
        self.assertEqual(self.hot("Thread", "-threads"), set(names.values()))

        older = [self.waiting([LIVES, "name", name, "wait", "first", "wait"]) for name in names]
        self.record_while([], lambda: self.advance(*older))
        self.assertLessEqual({(str(one.pid), name) for one, name in zip(older, names.values())},
                             self.hot("PID,Thread", "-threads"))

    @needs_root
    @needs("unshare")
    def test_the_proc_of_another_pid_namespace_gives_no_names(self):
        unshare = ["unshare", "--pid", "--fork", "--kill-child"]
        if self.call([*unshare, "true"], status=None).returncode:
            self.skipTest("cannot make namespaces")
        self.call([*unshare, "sh", "-c", '"$0" forever & sleep 0.2; "$@"', LIVES, SAMPTOP,
                   "record", *CLOCK, "-t", "0.5"])
        names = {name for pid, name in self.samples("PID,Process", "-processes") if pid == "2"}
        self.assertEqual(len(names), 1)
        self.assertLessEqual(names, {"", "[unknown]"})

    @needs_root
    @needs("unshare")
    def test_a_time_namespace_costs_no_samples(self):
        if self.call(["unshare", "--time", "true"], status=None).returncode:
            self.skipTest("cannot make a time namespace")
        for offset in 86400, -5:
            self.call(["unshare", "--time", "--fork", f"--monotonic={offset}", SAMPTOP, "record",
                       *CLOCK, "--", LIVES, "first"])
            self.assertEqual(self.hot("Function", "-functions"), {"first"})

    @needs("cc")
    def test_a_library_loaded_where_another_was_has_its_own_names(self):
        for name in "ab":
            (self.tmp / "plugin.c").write_text(
                "void run(void) { for (volatile int i = 0; i < 100000; i++); }")
            self.call(["cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", f"{name}.so",
                       "plugin.c"])
        places = self.record("--", LIVES, "plugin", "./a.so", "plugin", "./b.so").stdout.split()
        self.assertEqual(places[0], places[1])
        self.assertEqual(self.hot("Module,Function", "-modules", "-functions"),
                         {("a.so", "run"), ("b.so", "run")})

    @needs("taskset")
    def test_a_program_keeps_its_names_when_the_records_of_others_are_lost(self):
        if (platform.machine() != "x86_64"
                or Path("/proc/sys/kernel/randomize_va_space").read_text().strip() == "0"):
            self.skipTest("needs x86-64 with randomized addresses")
        samptop = self.waiting([
            SAMPTOP, "record", *CLOCK, "-e", "page-faults:sa=1", "--",
            "taskset", "-c", min(os.sched_getaffinity(0)), self.copy("brief"),
            "wait", "storm", "wait", "second"])
        threads = Path(f"/proc/{samptop.pid}/task")
        sampler = next(path.parent for path in threads.glob("*/comm")
                       if path.read_text() == "samptop-sample\n")
        brief = next(pid for path in threads.glob("*/children") for pid in path.read_text().split())

        def wakeups():
            return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)",
                                 (sampler / "status").read_text())[1])

        # The storm overflows the ring, which samptop then empties.
        samptop.send_signal(signal.SIGSTOP)
        self.advance(samptop)
        before = wakeups()
        samptop.send_signal(signal.SIGCONT)
        wait_until(lambda: wakeups() > before + 3, "the sampler to catch up")
        # It learns of the loss from the next record, but only once the program has ended.
        samptop.send_signal(signal.SIGSTOP)
        print(file=samptop.stdin, flush=True)
        wait_until(lambda: not Path(f"/proc/{brief}/maps").read_text(), "the program's end")
        samptop.send_signal(signal.SIGCONT)
        self.assertEqual(samptop.wait(), 0)
        self.assertIn("lost", self.samptop("view").stderr)
        self.assertIn((brief, "brief", "second"),
                      self.hot("PID,Process,Function", "-processes", "-functions"))

    @needs_root
    def test_context_switches_go_to_the_function_that_slept(self):
        self.samptop("record", "-e", "context-switches:sa=1", "--", LIVES, "naps")
        self.assertGreaterEqual(
            self.samples("Function", "-functions", event="context-switches")["nap"], 270)

    @needs_root
    def test_a_tracepoint_goes_to_the_function_that_made_the_call(self):
        event = "raw_syscalls:sys_enter"
        self.call(harness.with_tracefs([SAMPTOP, "record", "-e", f"{event}:sa=1", "--", LIVES,
                                        "naps"]))
        self.assertEqual(self.samples("Function", "-functions", event=event)["nap"], 300)


class Choosing(Case):
    @needs_root
    @needs("taskset")
    def test_a_full_cpu_is_100_percent_busy_whoever_is_chosen(self):
        cpu = min(os.sched_getaffinity(0))
        idle = self.waiting([LIVES, "wait"])
        self.start(["taskset", "-c", cpu, LIVES, "forever"])
        output = self.samptop("-b", "-n", 2, *CLOCK, "-C", cpu, "-p", idle.pid).stdout
        busy = int(re.findall(r"busy (\d+)%", output)[-1])
        self.assertTrue(50 < busy <= 100, output)

    def test_a_pid_brings_its_children_old_and_new_and_nobody_else(self):
        self.start([self.copy("stranger"), "forever"])
        parent = self.waiting([LIVES, "fork", "name", "old", "wait", "first", "fork", "name", "new",
                               "second", "wait"])
        self.record_while(["-p", parent.pid], lambda: self.advance(parent))
        self.assertEqual(self.hot("Process,Function", "-processes", "-functions"),
                         {("old", "first"), ("new", "second")})
        self.assertNotIn("stranger", self.samples("Process", "-processes"))

    @needs_root
    @needs("setpriv")
    def test_a_setuid_program_stays_chosen(self):
        # The kernel reports an exit when such a program starts.
        parent = self.waiting([LIVES, "wait", "exec", shutil.which("setpriv"),
                               f"--euid={harness.NOBODY}", self.copy("lives"), "wait", "first",
                               "wait"])

        def work():
            self.advance(parent)
            self.wait_for_intervals(4)
            self.advance(parent)

        self.record_while(["-p", parent.pid], work)
        self.assertEqual(self.hot("Process,Function", "-processes", "-functions"),
                         {("lives", "first")})

    @needs_root
    def test_a_user_is_chosen_from_setuid_on(self):
        uid = 50000 + os.getpid() % 10000
        program = self.copy("changer")

        def work():
            process = self.waiting([program, "first", "wait", "user", uid, *["second"] * 8])
            # The user is read when a sample is handled, so those of root must have been by then.
            self.wait_for_intervals(2)
            process.communicate("\n")

        self.record_while(["-u", uid], work)
        self.assertEqual(self.hot("Function", "-functions"), {"second"})
        self.assertEqual(set(self.samples("Process", "-processes")), {"changer"})

    def wait_for_intervals(self, count):
        [result] = self.results.glob("*/*.samptop")
        for _ in range(count):
            size = result.stat().st_size
            wait_until(lambda: result.stat().st_size > size, "the result to grow")

    def check_cgroup(self, kind):
        folder, path = self.make_cgroup(kind)
        (folder / "inner").mkdir()
        self.addCleanup((folder / "inner").rmdir)
        self.start([self.copy("stranger"), "forever"])
        mover = self.waiting([LIVES, "wait", "first", "wait", "second", "wait"])

        def work():
            self.advance(mover)
            self.wait_for_intervals(2)
            (folder / "inner/cgroup.procs").write_text(str(mover.pid))
            self.advance(mover)

        self.record_while(["--in-cgroup", path], work)
        self.assertEqual(self.hot("Cgroup,Function", "-cgroups", "-functions"),
                         {(f"{path}/inner", "second")})
        self.assertEqual(set(self.samples("Process", "-processes")), {"lives"})

    @needs_root
    def test_a_task_is_followed_into_a_v2_cgroup(self):
        self.check_cgroup("cgroup2")

    @needs_root
    def test_a_task_is_followed_into_a_v1_cgroup(self):
        self.check_cgroup("cgroup")


if __name__ == "__main__":
    harness.main()
