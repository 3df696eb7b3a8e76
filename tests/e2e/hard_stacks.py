"""Stacks of programs that are built, rewritten or hand-written in ways that unwinders trip on."""
import re
import subprocess

import harness
from harness import SAMPTOP, SOURCE, needs, needs_root, workload
from stacks import CUT, Case, needs_x86

CGO = """
package main

// #cgo CFLAGS: -O2 -fno-omit-frame-pointer
// __attribute__((noinline)) void in_c(void) { for (int i = 0; i < 300000; i++) __asm__ (""); }
import "C"

type stepper interface{ step() int }
type walker struct{}

//go:noinline
func (*walker) step() (x int) {
    for i := 0; i < 100000; i++ {
        x = x*31 + i
    }
    return
}

var some stepper = &walker{}
var from, to = make([]byte, 1<<20), make([]byte, 1<<20)

//go:noinline
func callsC() { C.in_c() }

//go:noinline
func viaInterface() int { return some.step() + 1 }

//go:noinline
func copies() int { return copy(to, from) + 1 }

func main() {
    for i := 0; i < 600; i++ {
        callsC()
        viaInterface()
        copies()
    }
}
"""

# Needs no 32-bit C library: finds the way into the kernel in its auxiliary vector.
VSYSCALL = """
static void *entry;
__attribute__((noipa)) static void enter(int number)
{
    __asm__ volatile ("call *%1" : "+a"(number) : "m"(entry), "b"(0) : "memory");
}
__attribute__((noipa)) static void middle(void) { enter(64); __asm__ (""); }
int main(long *stack)
{
    for (stack += *stack + 2; *stack++;)
        ;
    for (; *stack != 32; stack += 2)
        ;
    entry = (void *)stack[1];
    for (int i = 0; i < 2000000; i++)
        middle();
    enter(1);
}
__asm__ (".globl _start; _start: push %esp; call main");
"""


class HardCase(Case):
    def assert_called(self, stacks, function, callers):
        """Nearly all stacks with `function` in them are whole, and have these callers above it."""
        among = {stack: weight for stack, weight in stacks.items() if function in stack}
        self.assertTrue(among, function)
        whole = rf"^(?!.*{re.escape(CUT)}).*;{callers};{re.escape(function)}"
        self.assertGreater(self.share(among, whole), 85, among)

    def check_way(self, mode, program, way, function="hot", between=""):
        stacks = self.record(mode, program, way, "0.15")[1]
        self.assert_no_wrong_caller(stacks)
        self.assert_called(stacks, function, f"run;alternate;(often|seldom);{way}{between}")
        return stacks


class Tables(HardCase):
    @needs("gcc", "objcopy")
    def test_debug_frame_serves_plain_compressed_or_in_a_debug_file(self):
        program = self.build("gcc", "-g", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables",
                             "-fno-unwind-tables")
        self.check_way("dwarf", program, "direct")
        self.call(["objcopy", "--only-keep-debug", "--compress-debug-sections", program, "debug"])
        self.call(["objcopy", "--strip-all", "--add-gnu-debuglink=debug", program])
        self.check_way("dwarf", program, "direct")

    @needs("gcc")
    def test_entries_behind_a_terminator_count(self):
        """Tools that rewrite a program leave one in the middle."""
        program = self.build("gcc", "-fomit-frame-pointer")
        sections = self.call(["readelf", "-SW", program]).stdout
        start = int(re.search(r"\.eh_frame +\S+ +\w+ (\w+)", sections)[1], 16)
        entries = self.call(["readelf", "-wf", program]).stdout
        offset, length = (int(number, 16)
                          for number in re.search(r"^(\w+) (\w+) \w+ FDE", entries, re.M).groups())
        with open(program, "r+b") as file:
            file.seek(start + offset)
            file.write(bytes(4 + length))
        self.check_way("dwarf", program, "direct")

    @needs_x86
    @needs("gcc")
    def test_frames_written_by_hand_have_their_true_callers_or_none(self):
        self.call(["gcc", "-O2", "-fno-omit-frame-pointer", "-o", "odd",
                   SOURCE / "tests/fixtures/programs/odd_frames.c"])
        for mode in ("fp", "dwarf"):
            stacks = self.record(mode, "./odd")[1]
            for function in ("in_scratch_register", "in_preserved_register", "behind_an_array",
                             "in_red_zone", "on_other_stack", "bare_with_frame", "bare_leaf"):
                with self.subTest(mode=mode, function=function):
                    self.assert_called(stacks, function, "main;outer;inner")
            self.assertGreater(self.share(stacks, re.escape(f"{CUT};bare_without_frame;")), 0)
            self.assertEqual(self.share(stacks, "(main|outer);(bare|in)_"), 0)


class Libraries(HardCase):
    def test_frame_pointers_lead_on_past_libc_and_a_signal(self):
        self.check_way("fp", workload("callers"), "sort", "compare", ";.*")
        self.check_way("fp", workload("callers"), "signals", "handler", ";.*")

    @needs_x86
    @needs("musl-gcc")
    def test_a_libc_without_tables_or_frames_gives_no_wrong_caller(self):
        program = self.build("musl-gcc", "-static", "-fno-omit-frame-pointer")
        for way in ("sort", "format", "signals"):
            with self.subTest(way):
                stacks = self.record("dwarf", program, way, "0.15")[1]
                self.assert_no_wrong_caller(stacks)
                callees = {stack[i + 1] for stack in stacks for i, frame in enumerate(stack[:-1])
                           if frame in ("often", "seldom")}
                self.assertLessEqual({name for name in callees if not name.startswith("asm_")},
                                     {way})
        self.assertGreater(self.share(stacks, "(raise|restore_sigs);[^;]*;handler;hot"), 70, stacks)

    @needs("gcc")
    def test_a_function_with_the_name_of_a_thread_s_root_keeps_its_callers(self):
        self.check_way("dwarf", workload("callers_nofp"), "impostor", "start_thread")
        stacks = self.check_way("fp", self.build("gcc", "-static", "-fno-omit-frame-pointer"),
                                "impostor", "hot", r";start_thread \[callers\.c\]")
        self.assertGreater(self.share(stacks, r"^built;start_thread \[pthread[^;]*;run;"), 85)

    @needs_x86
    @needs_root
    @needs("gcc")
    def test_the_vdso_of_a_32_bit_program_has_names_and_leads_back(self):
        (self.tmp / "narrow.c").write_text(VSYSCALL)
        self.call(["gcc", "-m32", "-O2", "-nostdlib", "-static", "-fno-pie",
                   "-fno-omit-frame-pointer", "-o", "narrow", "narrow.c"])
        if subprocess.run(["sh", "-c", "./narrow"], cwd=self.tmp, capture_output=True).returncode:
            self.skipTest("the kernel does not run 32-bit programs")
        # The vdso is read from a process that still runs.
        process = self.start(["sh", "-c", "while ./narrow; do :; done"])
        self.samptop("record", "-g", "-e", "cpu-clock", "-t", 1, "-p", process.pid)
        self.assert_called(self.stacks(), "__kernel_vsyscall", "main;middle;enter")

    @needs("go", "gcc")
    def test_go_s_leaves_and_its_calls_into_c_keep_their_callers(self):
        (self.tmp / "mixed.go").write_text(CGO)
        self.call(["go", "build", "mixed.go"],
                  env={"GOCACHE": str(harness.BUILD / "tests/go-cache"), "CGO_ENABLED": "1",
                       "CC": "gcc"})
        stacks = self.record("fp", "./mixed")[1]
        self.assert_called(stacks, "in_c", r"main\.main;main\.callsC;.*;runtime\.cgocall;.*")
        self.assert_called(stacks, "main.(*walker).step", r"main\.main;main\.viaInterface")
        self.assert_called(stacks, "runtime.memmove", r"main\.main;main\.copies")


class Sizes(HardCase):
    def test_dwarf_copies_what_is_needed_or_what_it_is_told(self):
        self.check_way("dwarf", workload("callers_nofp"), "buffer")
        self.check_way("dwarf,32K", workload("callers_nofp"), "buffer")
        stacks = self.record("dwarf,16384", workload("callers_nofp"), "buffer", "0.1")[1]
        self.assertGreater(self.share(stacks, re.escape(f"{CUT};buffer;hot")), 70)

    def test_a_bad_size_is_refused(self):
        for value, advice in (("dwarf,100", "512 to 65528"), ("dwarf,1M", "512 to 65528"),
                              ("dwarf,", "512 to 65528"), ("fp,4096", "only dwarf")):
            done = self.samptop("record", "--call-graph", value, "--", "true", status=2)
            self.assertIn(advice, done.stderr)

    @needs_root
    def test_the_screen_s_copy_grows_until_frame_pointers_get_past_a_signal(self):
        process = self.start([workload("callers"), "signals", 300], stdout=subprocess.DEVNULL)
        screen = self.terminal([SAMPTOP, "-p", process.pid, "-w", 1], size=(120, 40))
        screen.expect(r"stacks fp .*window 1s$")
        # Once the user has chosen, the screen does not turn to DWARF by itself.
        screen.press("D", "D", "F")
        screen.expect(r"stacks fp$(.*\n)+.*│often.*│seldom")


if __name__ == "__main__":
    harness.main()
