"""What the installed perf records, against its own `perf report` and `perf script`."""
import collections
import os
import re
import shutil
import signal
import subprocess

import building
import harness
from building import SPIN_MS
from harness import SAMPTOP, needs, needs_root, wait_until, workload

# Watching BPF programs would take it a second to end.
RECORD = ["perf", "record", "--no-bpf-event"]
TIMER = ["-e", "cpu-clock", "-c", 1000000]
# Of tests/workloads/callers.c, but for `run`: it ends in a call, so perf takes it for the next one.
CALLERS = {"alternate", "often", "seldom", "direct", "sort", "compare", "hot"}


@needs("perf")
class TestCase(building.TestCase):
    def setUp(self):
        super().setUp()
        self.env["HOME"] = str(self.tmp)
        self.env.pop("PERF_BUILDID_DIR", None)

    def perf_record(self, *args, output="perf.data"):
        done = self.call([*RECORD, "-o", output, *args], status=None)
        if done.returncode and "perf_event_paranoid" in done.stderr:
            self.skipTest("the kernel lets this user sample nothing")
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.tmp / output

    def perf_pipe(self, *args):
        with open(self.tmp / "perf.data", "wb") as file:
            status = self.start([*RECORD, "-q", "-o", "-", *args], stdout=file).wait()
        if status and os.geteuid():
            self.skipTest("the kernel lets this user sample nothing")
        return self.tmp / "perf.data"

    def perf_script(self, path, fields):
        return self.call(["perf", "script", "-i", path, "--no-inline", "-F", fields]).stdout


class Numbers(TestCase):
    def assert_totals_are_perfs(self, path):
        """By event and thread."""
        theirs, ours = collections.Counter(), collections.Counter()
        for tid, period, event in map(str.split,
                                      self.perf_script(path, "tid,period,event").splitlines()):
            theirs.update({(event[:-1], tid, "Samples"): 1,
                           (event[:-1], tid, "Events"): int(period)})
        for row in self.rows(path, "-threads", "-cl", "Event,TID,Samples,Events"):
            ours.update({(row["Event"], row["TID"], column): int(row[column])
                         for column in ("Samples", "Events")})
        self.assertGreater(len(theirs), 0)
        self.assertEqual(+ours, theirs)

    def test_every_way_of_recording(self):
        for options in (TIMER, ["-z", *TIMER], ["--threads", *TIMER], ["--threads", "-z", *TIMER],
                        ["-F", 5000, "-e", "page-faults,cpu-clock"],
                        ["-e", "{cpu-clock,page-faults}"],
                        ["-e", "{cpu-clock,page-faults}:S", "--no-inherit"],
                        ["-d", "-W", "--sample-cpu", "--switch-events", "-e", "page-faults"]):
            with self.subTest(options):
                output = f"{len(os.listdir(self.tmp))}.data"
                self.assert_totals_are_perfs(
                    self.perf_record(*options, workload("faults"), 15000, output=output))

    def test_pipe_mode_from_a_file_and_from_a_pipe(self):
        for options in ([], ["-z"]):
            path = self.perf_pipe(*options, "-e", "page-faults,cpu-clock", "sh", "-c",
                                  '"$0" 15000 >/dev/null', workload("faults"))
            self.assert_totals_are_perfs(path)
        self.call(["sh", "-c", 'cat perf.data | "$0" import - -o saved', SAMPTOP])
        self.assertEqual(self.rows("saved"), self.rows(path))

    def test_functions_have_the_samples_that_perf_report_gives_them(self):
        path = self.perf_record(*TIMER, workload("shares"), 0.3)
        report = self.call(["perf", "report", "-i", path, "--stdio", "-q", "-F", "sample,sym",
                            "--dsos", "shares"]).stdout
        theirs = {(name,): int(count) for count, name in re.findall(r"(\d+) +\[\.\] (\S+)", report)}
        ours = self.samples(path, "Function", "--where", "Module=shares")
        self.assertLessEqual({("sixty",), ("thirty",), ("ten",)}, theirs.keys())
        for name in ("sixty",), ("thirty",), ("ten",):
            self.assertEqual(ours[name], theirs[name])

    @needs_root
    def test_kernel_functions_are_perfs_with_and_without_its_cache(self):
        path = self.perf_record("-e", "cpu-clock", "-c", 200000, workload("callers"), "kernel", 0.2)
        theirs = collections.Counter(
            (name,) for name in re.findall(r"(\S+) \(\[kernel",
                                           self.perf_script(path, "ip,sym,dso")))
        ours = self.samples(path, "Function", "--where", "Module=[kernel]")
        # One address can have several names.
        self.assertGreater(sum((ours & theirs).values()), 0.7 * sum(theirs.values()))
        self.assertEqual(sum(ours.values()), sum(theirs.values()))
        shutil.rmtree(self.tmp / ".debug")
        self.assertEqual(self.samples(path, "Function", "--where", "Module=[kernel]"), ours)

    def assert_stacks_are_perfs(self, path, deepest):
        def own(frames):
            return tuple(frame for frame in frames if frame in CALLERS)

        theirs = collections.Counter(
            own(reversed(re.findall(r"^\s*\w+ (\S+)$", sample, re.MULTILINE)))
            for sample in self.perf_script(path, "ip,sym").split("\n\n"))
        ours = collections.Counter()
        folded = self.samptop("export", path, "--format", "folded", "-o", "/dev/stdout").stdout
        for stack, events in (line.rsplit(" ", 1) for line in folded.splitlines()):
            ours[own(stack.split(";"))] += int(events) // TIMER[-1]
        self.assertGreater(theirs[deepest], 20, theirs)
        # In a prologue, or in the kernel on its way in or out, the two may differ.
        self.assertGreater(sum((ours & theirs).values()), 0.95 * sum(theirs.values()),
                           (ours, theirs))

    def test_dwarf_stacks_through_libc_are_those_of_perf_script(self):
        path = self.perf_record(*TIMER, "--call-graph", "dwarf", workload("callers"), "sort", 0.3)
        self.assert_stacks_are_perfs(path, ("alternate", "often", "sort", "compare", "hot"))

    def test_call_chains_are_those_of_perf_script(self):
        program = self.tmp / "callers"
        self.call(["cc", "-O0", "-pthread", "-o", program,
                   harness.SOURCE / "tests/workloads/callers.c"])
        path = self.perf_record(*TIMER, "-g", program, "direct", 0.3)
        self.assert_stacks_are_perfs(path, ("alternate", "often", "direct", "hot"))

    def test_a_recording_whose_perf_was_killed(self):
        path = self.tmp / "perf.data"
        perf = self.start([*RECORD, "-q", "-m", 4, "-e", "cpu-clock", "-o", path,
                           workload("shares"), 0], stdout=subprocess.DEVNULL)
        wait_until(lambda: perf.poll() or path.exists() and path.stat().st_size > 60000, "samples")
        if perf.poll() and os.geteuid():
            self.skipTest("the kernel lets this user sample nothing")
        os.killpg(perf.pid, signal.SIGKILL)
        perf.wait()
        done = self.samptop("view", path, "--symfs", "/")
        self.assertIn("its perf was killed", done.stderr)
        self.assertRegex(done.stdout, r"(?m)^sixty +shares")


class Names(TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.build("bin/a")

    def assert_nameless(self, path, hint, *args):
        done = self.samptop("view", path, "--limit", 1, *args)
        self.assertRegex(done.stdout, r"(?m)^a\+0x\w+ +a ")
        self.assertIn(hint, done.stderr)

    def assert_named(self, path, *args):
        self.samptop("import", path, "-o", "saved", "--force", *args)
        self.assert_spins("saved")

    def copy_to_root(self):
        copy = self.tmp / "root" / self.program.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.program, copy)

    def rebuild(self):
        """The same code and names, but for the build id."""
        self.build("bin/a", "-Wl,--build-id=0x" + "ab" * 20)

    def test_a_file_in_place_or_under_symfs_must_be_the_same_build(self):
        path = self.perf_record("-N", *TIMER, self.program, SPIN_MS)
        self.assert_named(path)
        self.copy_to_root()
        self.rebuild()
        self.assert_nameless(path, "a here is not the build that was recorded")
        self.assert_named(path, "--symfs", "root")
        self.copy_to_root()
        self.assert_nameless(path, "not the build", "--symfs", "root")
        self.program.unlink()
        self.assert_nameless(path, "a is not on this machine")

    def test_perfs_cache_outlasts_a_rebuild(self):
        path = self.perf_record(*TIMER, self.program, SPIN_MS)
        self.program.unlink()
        self.rebuild()
        self.assert_named(path)

    def test_without_a_build_id_only_symfs_vouches(self):
        path = self.perf_record("--no-buildid", *TIMER, self.program, SPIN_MS)
        self.assert_nameless(path, "a has no build id in the recording")
        self.assert_named(path, "--symfs", "/")

    def test_a_build_id_in_the_mapping_serves_as_well(self):
        path = self.perf_record("--buildid-mmap", "-N", *TIMER, self.program, SPIN_MS)
        self.assert_named(path)
        self.rebuild()
        self.assert_nameless(path, "not the build")

    def test_debuginfod_serves_only_when_asked(self):
        """Its cache stands in for the server, which then is never called."""
        path = self.perf_record("-N", *TIMER, self.program, SPIN_MS)
        entry = self.tmp / "cache" / self.build_id(self.program)
        entry.mkdir(parents=True)
        for name in ("executable", "debuginfo"):
            shutil.copy(self.program, entry / name)
        self.program.unlink()
        self.env.update(DEBUGINFOD_CACHE_PATH=str(entry.parent),
                        DEBUGINFOD_URLS=f"file://{self.tmp}/none")
        self.assert_nameless(path, "try --debuginfod")
        self.assert_named(path, "--debuginfod")


class Commands(TestCase):
    def test_all_that_take_a_result_take_a_recording(self):
        old = self.perf_record(*TIMER, "--call-graph", "dwarf", workload("callers"), "direct", 1.5)
        new = self.perf_record(*TIMER, workload("shares"), 0.1, output="new.data")
        self.assertIn("saved a0::r0", self.samptop("import", old).stderr)
        address = self.rows("a0::r0", "-asm", "-cl", "Address,Samples")[0]["Address"]
        for view in ([], ["-lines"], ["--inline"], ["--callers", "hot"], ["--kernel", "caller"],
                     ["--where", f"Address={address}"]):
            self.assertCountEqual(self.rows(old, *view), self.rows("a0::r0", *view), view)
        self.assertRegex(self.samptop("diff", old, new).stdout, r"(?m)^sixty ")
        self.assertRegex(self.samptop("report", old, "--symfs", "/").stdout,
                         r"1\. callers: .*hot\b")
        self.samptop("export", old, "--format", "pprof", "-o", "profile")
        self.assertGreater((self.tmp / "profile").stat().st_size, 100)

        terminal = self.terminal([SAMPTOP, "-r", old], (120, 30))
        terminal.expect(r"^>.* hot\b")
        terminal.press("[")
        terminal.expect("window 1s")
        terminal.press("Enter")
        terminal.expect(r"STAY\(\)")
        terminal.press("Escape", "F")
        terminal.expect(r"often.*seldom")
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)


if __name__ == "__main__":
    harness.main()
