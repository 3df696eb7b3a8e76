"""Call stacks lead to the true callers, or are marked as cut off."""
import collections
import platform
import random
import re
import subprocess
import unittest

import harness
from harness import SOURCE, needs, needs_root, workload

needs_x86 = unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")

CUT = "[cut off]"
# Who calls whom in the workload.
WAYS = ["direct", "prologues", "sort", "deep", "signals", "vdso", "kernel", "buffer", "format",
        "impostor"]
CALLERS = {"hot": {"direct", "tiny", "compare", "recurse", "handler", "buffer", "start_thread"},
           "tiny": {"prologues"},
           "recurse": {"recurse", "deep"}, "often": {"alternate"}, "seldom": {"alternate"},
           "alternate": {"run"}, **{way: {"often", "seldom"} for way in WAYS}}

GO = """
package main

import (
	"os"
	"runtime"
)

//go:noinline
func hot(n int) (x int) {
	for i := 0; i < n; i++ {
		x = x*31 + i
	}
	return
}

//go:noinline
func middle() int { return hot(10000000) + 1 }

// Stops all goroutines over and over, which takes a signal.
func preempt() {
	for {
		runtime.Stack(make([]byte, 1), true)
	}
}

func main() {
	if len(os.Args) > 1 {
		go preempt()
	}
	for i := 0; i < 60; i++ {
		middle()
	}
}
"""

# Needs no 32-bit C library.
BARE = """
__attribute__((noipa)) static void hot(void) { for (int i = 0; i < 1000000; i++) __asm__ (""); }
__attribute__((noipa)) static void middle(void) { hot(); __asm__ (""); }
void _start(void)
{
	for (int i = 0; i < 400; i++)
		middle();
	__asm__ volatile ("int $0x80" : : "a"(1), "b"(0));
}
"""


def parse(folded):
    """The stacks of samples, outermost frame first, with their weights."""
    stacks = collections.Counter()
    for line in folded.splitlines():
        frames, weight = line.rsplit(" ", 1)
        if not frames.endswith("[not sampled]"):
            stacks[tuple(frames.split(";"))] += int(weight)
    return stacks


class Case(harness.TestCase):
    def record(self, mode, *command):
        """Returns the command's output and its stacks."""
        done = self.samptop("record", "-e", "cpu-clock:sa=400009", "--call-graph", mode, "--",
                            *command)
        return done.stdout, self.stacks()

    def stacks(self):
        """Those of the last result."""
        self.samptop("export", "--format", "folded", "--force", "-o", "folded")
        return parse((self.tmp / "folded").read_text())

    def share(self, stacks, pattern):
        return 100 * sum(weight for stack, weight in stacks.items()
                         if re.search(pattern, ";".join(stack))) / sum(stacks.values())

    def assert_no_wrong_caller(self, stacks):
        for stack in stacks:
            for caller, function in zip(stack, stack[1:]):
                if function in CALLERS:
                    self.assertIn(caller.removesuffix(" [callers.c]"), CALLERS[function] | {CUT},
                                  stack)

    def check(self, mode, program, way):
        """Both callers get their true shares of stacks that are whole."""
        truth, stacks = self.record(mode, program, way, "0.8")
        self.assert_no_wrong_caller(stacks)
        self.assertAlmostEqual(self.share(stacks, f"often;{way}"), float(truth), delta=5)
        self.assertAlmostEqual(self.share(stacks, f"seldom;{way}"), 100 - float(truth), delta=5)
        self.assertLess(self.share(stacks, re.escape(CUT)), 3)
        return stacks

    def build(self, compiler, *flags):
        self.call([compiler, "-O2", "-pthread", *flags, "-o", "built",
                   SOURCE / "tests/workloads/callers.c"])
        return self.tmp / "built"


class FramePointers(Case):
    def test_a_leaf_without_a_frame_keeps_its_caller(self):
        stacks = self.check("fp", workload("callers"), "direct")
        self.assertGreater(self.share(stacks, "run;alternate;(often|seldom);direct;hot"), 90)

    def test_prologues_and_epilogues_keep_their_callers(self):
        self.check("fp", workload("callers"), "prologues")

    def test_the_vdso_leads_back_to_its_caller(self):
        self.check("fp", workload("callers"), "vdso")

    @needs_root
    def test_kernel_and_user_frames_are_joined(self):
        stacks = self.check("fp", workload("callers"), "kernel")
        self.assertGreater(self.share(stacks, "kernel;syscall;.*getppid"), 0)

    def test_code_without_frame_pointers_gets_no_wrong_caller(self):
        for program, way in (("callers", "sort"), ("callers", "signals"), ("callers_nofp", "sort"),
                             ("callers_nofp", "prologues")):
            with self.subTest(program=program, way=way):
                self.assert_no_wrong_caller(self.record("fp", workload(program), way, "0.25")[1])

    @needs_x86
    @needs("cc")
    def test_code_without_tables_or_frames_gets_no_wrong_caller(self):
        for frames in ("-fomit-frame-pointer", "-fno-omit-frame-pointer"):
            with self.subTest(frames):
                program = self.build("cc", "-fno-asynchronous-unwind-tables", frames)
                stacks = self.record("fp", program, "direct", "0.25")[1]
                self.assert_no_wrong_caller(stacks)
                self.assertGreater(self.share(stacks, "direct;hot"), 90)

    @needs("objcopy", "ldd")
    def test_a_stack_is_whole_where_a_stripped_libc_starts_the_thread(self):
        libc = re.search(r"/\S+/libc\.so\.6", self.call(["ldd", workload("callers")]).stdout)
        if not libc:
            self.skipTest("needs glibc")
        self.call(["objcopy", "-S", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", libc[0],
                   "libc.so.6"])
        command = ["env", "LD_LIBRARY_PATH=.", workload("callers"), "direct", "0.25"]
        stacks = self.record("fp", *command)[1]
        self.assertGreater(self.share(stacks, r"^callers;lib[^;]*;run;"), 85)

    @needs("go")
    def test_a_go_leaf_keeps_its_caller(self):
        (self.tmp / "leaf.go").write_text(GO)
        self.call(["go", "build", "leaf.go"], env={"GOCACHE": str(self.tmp / "cache")})
        stacks = self.record("fp", "./leaf")[1]
        whole = r"runtime\.goexit[^;]*;runtime\.main;main\.main;main\.middle;main\.hot"
        self.assertGreater(self.share(stacks, whole), 85)
        self.assertEqual(self.share(stacks, r"main\.main;main\.hot"), 0)

        with self.subTest("preempted"):
            stacks = self.record("fp", "./leaf", "preempt")[1]
            if not self.share(stacks, "asyncPreempt"):
                self.skipTest("no sample fell in a preemption")
            self.assertEqual(self.share(stacks, r"main\.main;main\.hot"), 0)
            self.assertEqual(self.share(stacks, r"main\.main;.*runtime\.sigtramp"), 0)


class Dwarf(Case):
    def test_callers_are_found_without_frame_pointers(self):
        self.check("dwarf", workload("callers_nofp"), "prologues")

    def test_callers_are_found_through_qsort(self):
        self.check("dwarf", workload("callers_nofp"), "sort")
        rows = self.rows("-callers", "sort")
        self.assertEqual([row["Function"] for row in rows], ["often", "seldom"])

    def test_callers_are_found_through_a_signal_frame(self):
        stacks = self.check("dwarf", workload("callers_nofp"), "signals")
        self.assertGreater(self.share(stacks, "signals;.*;handler;hot"), 70)

    def test_callers_are_found_through_the_vdso(self):
        self.check("dwarf", workload("callers_nofp"), "vdso")

    @needs_root
    def test_kernel_and_user_frames_are_joined(self):
        self.check("dwarf", workload("callers_nofp"), "kernel")

    @needs("objcopy")
    def test_damaged_tables_cost_only_the_callers(self):
        self.call(["objcopy", "--dump-section", ".eh_frame=table", workload("callers_nofp"),
                   "copy"])
        table = (self.tmp / "table").read_bytes()
        for seed in range(4):
            rng = random.Random(seed)
            (self.tmp / "table").write_bytes(
                bytes(rng.randrange(256) if rng.random() < 0.1 else byte for byte in table))
            self.call(["objcopy", "--update-section", ".eh_frame=table", "copy", "damaged"])
            stacks = self.record("dwarf", "./damaged", "direct", "0.1")[1]
            self.assertGreater(self.share(stacks, ";hot"), 70)

    @needs("clang")
    def test_clangs_tables_work_too(self):
        self.check("dwarf", self.build("clang", "-fomit-frame-pointer"), "prologues")


class Both(Case):
    def test_deep_recursion_is_marked_as_cut_off(self):
        for mode, program in (("fp", "callers"), ("dwarf,8192", "callers_nofp")):
            with self.subTest(mode):
                stacks = self.record(mode, workload(program), "deep", "0.25")[1]
                self.assert_no_wrong_caller(stacks)
                self.assertGreater(self.share(stacks, re.escape(CUT) + "(;recurse){100,};hot"), 85)
                totals = {row["Function"]: float(row["Total[cpu-clock]"])
                          for row in self.rows("-cl", "Function,Total[cpu-clock]")}
                once = sum(weight for stack, weight in stacks.items() if "recurse" in stack)
                self.assertAlmostEqual(totals["recurse"] / once, 1, delta=0.001)

    @needs_x86
    @needs("gcc")
    def test_a_32_bit_program_is_unwound(self):
        (self.tmp / "bare.c").write_text(BARE)
        for mode, frames in (("fp", "-fno-omit-frame-pointer"), ("dwarf", "-fomit-frame-pointer")):
            self.call(["gcc", "-m32", "-O2", "-nostdlib", "-static", frames, "-o", "bare",
                       "bare.c"])
            if subprocess.run(["sh", "-c", "./bare"], cwd=self.tmp, capture_output=True).returncode:
                self.skipTest("the kernel does not run 32-bit programs")
            with self.subTest(mode):
                stacks = self.record(mode, "./bare")[1]
                self.assertGreater(self.share(stacks, "_start;middle;hot"), 85)


if __name__ == "__main__":
    harness.main()
