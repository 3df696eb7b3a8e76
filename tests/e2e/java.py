"""Java methods are named by reading HotSpot, with no flag. $SAMPTOP_JAVAS lists more `java`
programs to try than that on the path, with colons between."""
import collections
import os
import platform
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness
from harness import as_user, needs, needs_root

LOAD = harness.SOURCE / "tests/workloads/JavaLoad.java"
SHARES = {"JavaLoad.half": 0.5, "JavaLoad.third": 0.3, "JavaLoad.fifth": 0.2}
TIMER = ["-e", "cpu-clock:sa=1000003"]
SAMPLES = "Samples[cpu-clock]"


def line_of(comment):
    lines = LOAD.read_text().splitlines()
    return next(i + 1 for i, line in enumerate(lines) if line.endswith("// " + comment))


def find_javas():
    """By version."""
    found = {}
    for java in filter(None, [shutil.which("java"), *os.getenv("SAMPTOP_JAVAS", "").split(":")]):
        text = subprocess.run([java, "-Xinternalversion"], capture_output=True, text=True).stdout
        if version := re.search(r"VM \((\d+)", text):
            found.setdefault(int(version[1]), java)
    return found


JAVAS = find_javas()


@needs("javac")
@unittest.skipUnless(platform.machine() == "x86_64", "HotSpot is read only on x86-64")
class JavaTest(harness.TestCase):
    classes = None
    version = next((version for version in JAVAS if version in (17, 21, 25)), 17)

    def setUp(self):
        if self.version not in JAVAS:
            self.skipTest(f"needs Java {self.version} in $SAMPTOP_JAVAS")
        super().setUp()
        if not JavaTest.classes:
            JavaTest.classes = Path(tempfile.mkdtemp(prefix="samptop-test."))
            JavaTest.classes.chmod(0o755)
            unittest.addModuleCleanup(shutil.rmtree, JavaTest.classes)
            self.call(["javac", "-J-XX:TieredStopAtLevel=1", "-d", JavaTest.classes, LOAD])

    def argv(self, *modes, flags=(), seconds=600):
        """Without the shared memory file, which a killed VM would leave behind."""
        return [JAVAS[self.version], "-XX:-UsePerfData", *flags, "-cp", self.classes, "JavaLoad",
                seconds, *modes]

    def java(self, argv):
        java = self.start(argv, stdout=subprocess.PIPE)
        self.assertEqual(java.stdout.readline(), "ready\n")
        return java

    def record(self, java, *args, seconds=1, enough=400, samptop=(harness.SAMPTOP,)):
        """Takes longer where the machine is too busy to give enough samples."""
        while True:
            self.call([*samptop, "record", *TIMER, *args, "-p", java.pid, "-t", seconds])
            if sum(self.samples("Thread").values()) >= enough or seconds > 8:
                return
            seconds *= 3

    def samples(self, *columns, thread=None, interpreter="show"):
        """By the columns' values, or the one column's. The kernel's count for their callers."""
        where = ["--where", f"Thread={thread}"] if thread else []
        counts = collections.Counter()
        for row in self.rows("--kernel", "caller", "--interpreter", interpreter,
                             "-cl", ",".join([*columns, SAMPLES]), *where,
                             *(["-lines"] if "Line" in columns else ["-functions"]), "-threads"):
            key = tuple(row[column] for column in columns)
            counts[key if len(key) > 1 else key[0]] += int(row[SAMPLES] or 0)
        return +counts

    def stacks(self, thread, *options):
        """Each one's weight, by its frames below the thread."""
        stacks = collections.Counter()
        for line in self.samptop("export", "--format", "folded", *options).stdout.splitlines():
            frames, weight = line.rsplit(" ", 1)
            if frames.startswith(f"java;{thread};") and "[not sampled]" not in frames:
                stacks[frames.split(";", 2)[2]] += int(weight)
        return stacks

    def assert_most(self, counts, pattern, share=0.9):
        matching = sum(count for key, count in counts.items() if re.search(pattern, key))
        self.assertGreater(matching, share * sum(counts.values()), (pattern, counts))

    def assert_shares(self, thread):
        functions = self.samples("Function", thread=thread)
        total = sum(functions[name] for name in SHARES)
        self.assertGreater(total, 0.8 * sum(functions.values()), functions)
        for name, share in SHARES.items():
            self.assertAlmostEqual(functions[name] / total, share, delta=0.03 + 2.5 / total**0.5,
                                   msg=functions)
        lines = self.samples("Function", "File", "Line", thread=thread)
        for name in SHARES:
            place = (name, "JavaLoad.java", str(line_of("in " + name.split(".")[1])))
            self.assertGreater(lines[place], 0.85 * functions[name], lines)


class EachVersion:
    @harness.needs_full_speed
    def test_stacks_are_whole_through_inlining_stubs_jni_and_the_vm(self):
        java = self.java(self.argv("deep", "jni", "copy", flags=["-XX:+UseG1GC"]))
        self.record(java, "-g", seconds=2.5, enough=900)
        self.assert_shares("deep")
        start = r"^start_thread;.*;call_stub;java.lang.Thread.run;.*;JavaLoad.run;"
        # By then the copy of the stack has grown to fit.
        self.assert_most(self.stacks("deep", "--from", 1),
                         start + r"(JavaLoad.shares;){101}JavaLoad.round", 0.8)
        self.assert_most(self.stacks("copy", "--interpreter", "caller"),
                         r"^java.lang.Thread.run;.*;JavaLoad.copyOnce", 0.8)
        self.assert_most(self.stacks("copy"), start + r"JavaLoad.copy;JavaLoad.copyOnce;", 0.8)
        self.assert_most(self.stacks("jni"),
                         start + r".*java.lang.Class.forName0;Java_java_lang_Class_forName0;.*;"
                         r"JavaLoad\$Packer.<clinit>;JavaLoad.pack;.*Deflater.deflateBytesBytes;"
                         r"Java_java_util_zip_Deflater_deflateBytesBytes;", 0.8)

    def test_interpreted_methods_are_named_without_stacks(self):
        self.record(self.java(self.argv("shares", "copy", flags=["-Xint"])), enough=600)
        self.assert_shares("shares")
        self.assert_most(self.samples("Function", thread="copy", interpreter="caller"),
                         r"^java.lang.System.arraycopy$", 0.8)

    def test_names_stay_right_where_addresses_are_reused(self):
        """A caller that had inlined a class that lives on would have code of both."""
        flags = ["-XX:+UseSerialGC", "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=dontinline,*::applyAsLong"]
        self.record(self.java(self.argv("churn", flags=flags)), seconds=2.5)
        found = {(thread, named[1]) for thread, function in self.samples("Thread", "Function")
                 if (named := re.fullmatch(r"JavaLoad\$(Gen\d+).applyAsLong", function))}
        self.assertGreaterEqual(len(found), 2)
        # While samptop starts, a class may come and go before it has read any.
        first_read = min(name for _, name in found)
        self.assertEqual([pair for pair in found if first_read <= pair[0] != pair[1]], [])

    def test_waits_are_the_applications_and_monitors_have_holders(self):
        expected = {
            "holder": ("JavaLoad.holder", "sleep", ""),
            "monitor": ("JavaLoad.enterMonitor", "lock", "holder"),
            "lock": ("JavaLoad.takeLock", "lock", ""),
            "notice": ("JavaLoad.awaitNotice", "condition", ""),
            "latch": ("JavaLoad.awaitForever", "condition", ""),
            "left": ("JavaLoad.deadlock", "lock", "right"),
            "right": ("JavaLoad.deadlock", "lock", "left"),
        }
        self.record(self.java(self.argv(*expected)), "--waits", seconds=1.5, enough=0)
        rows = self.rows("--waits", "-threads", "-lines",
                         "-cl", "Thread,Function,Reason,Holder,Line,Estimate[wait]")
        rows.sort(key=lambda row: float(row["Estimate[wait]"] or 0))
        longest = {row["Thread"]: row for row in rows if row["Reason"] not in ("", "run-queue")}
        self.assertEqual({thread: (row["Function"], row["Reason"], row["Holder"])
                          for thread, row in longest.items() if thread in expected}, expected)
        self.assertEqual(longest["left"]["Line"], str(line_of("deadlocks")))

    def test_a_monitor_that_changes_hands_has_its_holder_of_the_moment(self):
        """Its holder sleeps, so each thread holds up `quick` for as long as it has the monitor."""
        self.record(self.java(self.argv("slow", "brisk", "quick")), "--waits", seconds=2, enough=0)
        held = collections.Counter()
        for row in self.rows("--waits", "-threads", "--where", "Thread=quick", "--where",
                             "Reason=lock", "-cl", "Holder,Estimate[wait]"):
            held[row["Holder"]] += float(row["Estimate[wait]"])
        self.assert_most(held, "slow|brisk", 0.8)
        self.assertGreater(held["slow"], held["brisk"])


class Java17(EachVersion, JavaTest):
    version = 17


class Java21(EachVersion, JavaTest):
    version = 21


class Java25(EachVersion, JavaTest):
    version = 25


class Settings(JavaTest):
    def test_a_command_is_named_from_its_start_and_compilers_keep_their_names(self):
        self.samptop("record", *TIMER, "--", *self.argv("shares", seconds=2.5))
        functions = self.samples("Thread", "Function", "Module")
        self.assertIn(("shares", "JavaLoad.half", "JavaLoad.java"), functions)
        self.assertTrue(any(thread.startswith("C1 Compiler") and module == "libjvm.so"
                            for thread, _, module in functions), functions)
        self.assert_most(self.samples("Function", thread="shares"), r"^JavaLoad\.", 0.7)

    def test_nothing_is_read_when_told_so(self):
        self.record(self.java(self.argv("shares")), "--runtimes", "none", seconds=0.3, enough=20)
        self.assert_most(self.samples("Function", thread="shares"), r"^\[jit\]$")
        self.terminal([harness.SAMPTOP, "-r", "--where", "Function=[jit]"],
                      size=(200, 24)).expect("add --runtimes auto")

    @needs_root
    @needs("setpriv")
    def test_a_user_reads_their_own_process(self):
        if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() > "2":
            self.skipTest("perf_event_paranoid forbids sampling")
        self.tmp.chmod(0o777)
        self.call(as_user([self.public(harness.SAMPTOP), "record", *TIMER, "-g", "--",
                           *self.argv("shares", seconds=2.5)]))
        self.assert_most(self.stacks("shares"), r"^start_thread;.*;JavaLoad.round;", 0.7)

    @needs_root
    @needs("unshare")
    def test_a_container_has_its_own_pids_and_files(self):
        """Its JDK is at a path that the host lacks."""
        home = Path(JAVAS[self.version]).resolve().parents[1]
        (self.tmp / "jdk").mkdir()
        script = f'mount --bind "{home}" jdk && exec jdk/bin/java "$@"'
        java = self.java(["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                          script, "sh", *self.argv("shares")[1:]])
        self.record(java, "-g", seconds=0.5, enough=100)
        self.assert_most(self.stacks("shares"), r"^start_thread;.*;JavaLoad.round;JavaLoad")


if __name__ == "__main__":
    harness.main()
