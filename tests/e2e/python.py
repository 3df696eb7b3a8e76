"""Python functions are named by reading CPython, with no flag. $SAMPTOP_PYTHONS lists more
programs to try than /usr/bin/python3, with colons between."""
import collections
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import harness
from harness import SAMPTOP, SOURCE, as_user, needs, needs_root

LOAD = SOURCE / "tests/workloads/python_load.py"
NOT_READ = "[not read]"


def ask(python, expression):
    return subprocess.run([python, "-c", f"import sys, sysconfig; print({expression})"],
                          capture_output=True, text=True, check=True).stdout.strip()


PYTHONS = {int(ask(python, "sys.version_info.minor")): python
           for python in [*os.getenv("SAMPTOP_PYTHONS", "").split(":"), "/usr/bin/python3"]
           if os.path.isfile(python)}


class PythonTest(harness.TestCase):
    minor = min((minor for minor in PYTHONS if 11 <= minor <= 14), default=11)

    def setUp(self):
        if self.minor not in PYTHONS:
            self.skipTest(f"needs Python 3.{self.minor} in $SAMPTOP_PYTHONS")
        super().setUp()
        self.python = PYTHONS[self.minor]

    def load(self, kind, python=None, program=LOAD):
        load = self.start([*(python or [self.python]), program, kind, 600], stdout=subprocess.PIPE)
        self.assertEqual(load.stdout.readline(), "ready\n")
        return load

    def record(self, load, *args, until, samptop=(SAMPTOP,)):
        """Takes longer where the machine is too busy to give what `until` looks for."""
        for seconds in (0.6, 2, 6, 20):
            self.call([*samptop, "record", "-F", 1000, *args, "-p", load.pid, "-t", seconds])
            if until():
                return

    def column(self, name, *keys, options=("--interpreter", "caller")):
        """By the keys' values, or the one key's."""
        sums = collections.Counter()
        for row in self.rows("--kernel", "caller", *options, "-cl", ",".join([*keys, name])):
            key = tuple(row[key] for key in keys)
            sums[key if len(key) > 1 else key[0]] += float(row[name] or 0)
        return +sums

    def samples(self, *keys, **options):
        return self.column("Samples[cpu-clock]", *(keys or ["Function"]), **options)

    def have(self, *functions, least=10):
        return lambda: min(map(self.samples().__getitem__, functions)) >= least

    def assert_have(self, *functions):
        self.assertTrue(self.have(*functions)(), self.samples())

    def stacks(self, *options):
        lines = self.samptop("export", "--format", "folded", "--interpreter", "caller", "--kernel",
                             "caller", *options).stdout.splitlines()
        return [line.rsplit(" ", 1)[0] for line in lines]


class EachVersion:
    def test_layout_is_that_of_the_headers(self):
        include = Path(ask(self.python, "sysconfig.get_path('include')"))
        if not (include / "Python.h").exists():
            self.skipTest("needs Python's headers")
        self.call(["cc", "-DNDEBUG", "-I", include, "-I", include / "internal", "-o", "layout",
                   SOURCE / "tests/fixtures/programs/python_layout.c"])
        ours = re.findall(r"\d+", (SOURCE / "src/runtimes/cpython/layout.c").read_text())
        self.assertIn(self.call(["./layout"]).stdout, " ".join(ours) + " ")

    def test_generators_coroutines_extensions_faults_and_generated_code(self):
        leaves = ("squares", "inner", "made_even", "made_odd")
        self.record(self.load("kinds"), "-g", "-e", "cpu-clock,page-faults", until=lambda: (
            self.have(*leaves)() and self.column("Samples[page-faults]", "Function")["touch"] > 5))
        stacks = self.stacks("-e", "cpu-clock")
        for leaf, callers in {
                "squares": "<module>;kinds;consume;squares$",
                "inner": "<module>;kinds;run;Runner.run;.*;handler;inner$",
                "made_even": "<module>;kinds;call_even;generated;<module>;made_even$",
                "made_odd": "<module>;kinds;call_odd;generated;<module>;made_odd$"}.items():
            ending = [stack for stack in stacks if stack.endswith(f";{leaf}")]
            self.assertTrue(ending, stacks)
            for stack in ending:
                self.assertRegex(stack, callers)
        self.assertRegex("\n".join(stacks), r"<module>;kinds;squeeze;(\S+;)*deflate\b")
        faults = self.column("Estimate[page-faults]", "Function",
                             options=["--interpreter", "caller"])
        del faults[NOT_READ], faults["[not sampled]"]
        # The mmap module is an extension in some builds, and then has the faults.
        self.assertRegex("\n".join(self.stacks("-e", "page-faults")), ";kinds;touch")
        self.assertRegex(faults.most_common(1)[0][0], "^touch$|mmap")

    def test_forked_workers_and_threads_that_wait_for_the_gil(self):
        def waits():
            return self.column("Estimate[wait]", "Function", "Reason", "Holder",
                               options=["--waits"])

        def held():
            return any(key[:2] == ("in_thread", "lock") and key[2] for key in waits())

        def workers():
            counts = self.samples("Function", "TID", options=["-threads", "-functions",
                                                              "--interpreter", "caller"])
            return sum(key[0] == "in_thread" for key in counts)

        self.record(self.load("threads"), "--waits", "-g", "-e", "cpu-clock",
                    until=lambda: held() and workers() == 4)
        self.assertEqual(workers(), 4)
        self.assertTrue(held(), waits())
        self.assertLessEqual({reason for function, reason, _ in waits() if function == "in_thread"},
                             {"lock", "run-queue", "throttled"})
        self.assertRegex("\n".join(self.stacks()), r"(?m);<module>;threads;in_child;in_thread$")


class Python311(EachVersion, PythonTest):
    minor = 11


class Python312(EachVersion, PythonTest):
    minor = 12

    def test_trampolines_of_x_perf_do_not_double_the_frames(self):
        load = self.load("shares", [self.python, "-X", "perf"])
        self.addCleanup(Path(f"/tmp/perf-{load.pid}.map").unlink, missing_ok=True)
        self.record(load, "-g", until=self.have("half"))
        halves = {stack.split(";", 1)[1] for stack in self.stacks() if stack.endswith(";half")}
        self.assertEqual(halves, {"<module>;shares;timed;half"})


class Python313(EachVersion, PythonTest):
    minor = 13


class Python314(EachVersion, PythonTest):
    minor = 14


class Python310(PythonTest):
    minor = 10

    def test_an_unknown_version_is_said_to_be_so(self):
        screen = self.terminal([SAMPTOP, "-p", self.load("shares").pid, "--where",
                                "Function=_PyEval_EvalFrameDefault"], (120, 24))
        screen.expect("this Python is older than 3.11")


class AnyVersion(PythonTest):
    def assert_measured_shares(self, load):
        """Of the samples that were read, as the load measured them up to now."""
        load.send_signal(signal.SIGINT)
        spent = json.loads(load.stdout.readline())
        samples = self.samples()
        estimates = self.column("Estimate[cpu-clock]", "Function")
        tolerance = 0.04 + 2.5 / sum(samples[name] for name in spent)**0.5
        for name, seconds in spent.items():
            self.assertAlmostEqual(estimates[name] / sum(estimates[name] for name in spent),
                                   seconds / sum(spent.values()), delta=tolerance, msg=estimates)

    def test_shares_and_lines_need_no_stacks(self):
        load = self.load("shares")
        self.record(load, "-e", "cpu-clock", until=self.have("half", least=150))
        self.assert_measured_shares(load)
        loop = {str(number) for number, line in enumerate(LOAD.read_text().splitlines(), 1)
                if "half's loop" in line}
        lines = self.samples("Function", "File", "Line",
                             options=["-lines", "--interpreter", "caller"])
        self.assertGreater(sum(count for (name, file, line), count in lines.items()
                               if name == "half" and file.endswith(LOAD.name) and line in loop),
                           0.9 * self.samples()["half"], lines)
        shown = self.samples("Module", options=["-modules"])
        self.assertGreater(shown[LOAD.name], 0)
        self.assertTrue(any(name.startswith(("python3", "libpython")) for name in shown), shown)
        self.assertNotIn("_PyEval_EvalFrameDefault", self.samples(options=[]).most_common(1)[0])

    def test_work_is_not_charged_to_the_sleep_that_follows_it(self):
        load = self.load("server")
        self.record(load, "-e", "cpu-clock", until=self.have("half", least=60))
        self.assert_measured_shares(load)

    @needs_root
    def test_threads_that_are_shorter_than_the_period_are_read(self):
        load = self.load("requests")
        for seconds in (1, 4, 16):
            self.samptop("record", "-e", "cpu-clock", "-p", load.pid, "-t", seconds)
            if (samples := self.samples())["half"] >= 20:
                break
        estimates = self.column("Estimate[cpu-clock]", "Function")
        self.assertGreater(estimates["half"], estimates[NOT_READ], samples)

    def test_locks_conditions_and_sleep_have_the_function_that_asked(self):
        wanted = {("want", "lock"), ("await_work", "condition"), ("nap", "sleep"),
                  ("_worker", "condition")}

        def waits():
            return set(self.column("Estimate[wait]", "Function", "Reason", options=["--waits"]))

        self.record(self.load("blocked"), "--waits", until=lambda: wanted <= waits())
        self.assertLessEqual(wanted, waits())

    def test_command_is_read_and_its_start_counts_as_not_read(self):
        for seconds in (0.5, 5):
            self.samptop("record", "-e", "cpu-clock", "--", self.python, LOAD, "shares", seconds)
            if self.have("half")():
                break
        self.assert_have("half")
        self.assertIn(NOT_READ, self.samples())

    @needs("cc")
    def test_libpython(self):
        (self.tmp / "main.c").write_text("int Py_BytesMain(int, char **);\n"
                                         "int main(int n, char **v) { return Py_BytesMain(n, v); }")
        if self.call(["cc", "main.c", "-o", "embedder", f"-lpython3.{self.minor}"],
                     status=None).returncode:
            self.skipTest("needs libpython")
        self.record(self.load("shares", [self.tmp / "embedder"]), until=self.have("half"))
        self.assert_have("half")

    @needs_root
    def test_virtual_environment_in_a_pid_namespace(self):
        self.call([self.python, "-m", "venv", "--without-pip", "venv"])
        load = self.load("threads", ["unshare", "--pid", "--fork", "--mount-proc",
                                     self.tmp / "venv/bin/python"])
        self.record(load, "-g", until=self.have("in_thread", least=100))
        self.assertRegex("\n".join(self.stacks()), r"Thread\.run;in_thread")

    @needs_root
    def test_without_root(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("ordinary users may not sample here")
        self.results.mkdir()
        self.results.chmod(0o777)
        samptop, program = self.public(SAMPTOP), self.public(LOAD)
        for seconds in (0.7, 3, 12):
            self.call(as_user([samptop, "record", "-F", 1000, "--", self.python, program, "threads",
                               seconds]))
            if self.have("in_thread")():
                break
        self.assert_have("in_thread")

    def test_screen_hides_the_interpreter_until_i_and_shows_source(self):
        screen = self.terminal([SAMPTOP, "-p", self.load("shares").pid, "-functions"], (100, 30))
        screen.expect(r"Shape\.third")
        self.assertNotRegex(screen.screen(), r"_PyEval|PyObject_|python3\S*\+0x")
        screen.press("i")
        screen.expect(r"interpreter: shown")
        screen.expect(r"PyObject_|PyLong_|python3\S*\+0x")
        screen.press("i", "/")
        screen.type("half\r")
        screen.expect_gone(r"Shape\.third")
        screen.press("Home", "Enter")
        screen.expect(r"i \* i  # half's loop")

    def test_without_reading_the_hint_names_the_option(self):
        screen = self.terminal([SAMPTOP, "-p", self.load("shares").pid, "--runtimes", "none",
                                "--where", "Function=_PyEval_EvalFrameDefault"], (120, 24))
        screen.expect("Python's functions, add --runtimes auto")
        self.assertNotRegex(screen.screen(), "half|dbg")


if __name__ == "__main__":
    harness.main()
