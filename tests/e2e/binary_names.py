"""The names that real programs get: stripped files, stubs, the vdso and the kernel."""
import lzma
import platform
import re
import subprocess
from pathlib import Path

import building
import harness
from building import SPIN_MS
from harness import needs, needs_root


@needs("gcc", "objcopy", "readelf")
class Stripped(building.TestCase):
    def test_an_unnamed_function_is_one_row_and_never_its_neighbour(self):
        program = self.build("a", "-rdynamic", "-fno-toplevel-reorder")
        symbols = self.symbols(program)
        self.assertLess(symbols["neighbour"].address, symbols["hot"].address)
        self.call(["objcopy", "--strip-all", program])
        result = self.record("--", program, SPIN_MS)
        self.assert_hottest(result, "Module,Function", "a", f"a+{symbols['hot'].address:#x}")
        self.assertNotIn(("neighbour",), self.samples(result, "Function"))
        self.assert_advice(result, "a+0x", "a is stripped: install its -dbgsym")

    def test_a_linked_debug_file_is_found_unasked(self):
        program = self.build("a")
        self.split_debug(program, self.tmp / "a.debug")
        self.assert_spins(self.record("--", program, SPIN_MS))

    def test_the_screen_names_a_debug_file_from_another_build(self):
        program = self.build("a")
        self.split_debug(program, self.tmp / "a.debug")
        self.split_debug(self.build("b", "-Dhot=other"), self.tmp / "a.debug")
        self.assert_advice(self.record("--", program, SPIN_MS), "a+0x",
                           "a.debug is from another build")

    def test_libc_has_the_names_of_its_debug_package(self):
        libc = building.system_libc()
        build_id = self.build_id(libc) if libc else ""
        if not Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug").exists():
            self.skipTest("needs libc6-dbg")
        program = self.build("a", "-fno-builtin", source="calls.c")
        counts = self.samples(self.record("--", program, "malloc"), "Module,Function")
        self.assertLessEqual({(libc.name, "_int_malloc"), (libc.name, "malloc")}, set(counts))

    def test_minidebuginfo(self):
        if "define HAVE_LZMA" not in (harness.BUILD / "config.h").read_text():
            self.skipTest("needs a build with liblzma")
        program, mini = self.build("a"), self.tmp / "mini"
        self.call(["objcopy", "--only-keep-debug", program, mini])
        self.call(["objcopy", "--strip-all", "--keep-symbol=hot", mini])
        mini.write_bytes(lzma.compress(mini.read_bytes()))
        self.call(["objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}", program])
        mini.unlink()
        self.assert_hottest(self.record("--", program, SPIN_MS), "Function", "hot")


@needs("gcc")
class SmallCode(building.TestCase):
    def test_plt_stubs(self):
        for flags in [[]] + [["-Wl,-z,ibtplt"]] * (platform.machine() == "x86_64"):
            with self.subTest(flags):
                program = self.build("a", "-fno-builtin", *flags, source="calls.c")
                counts = self.samples(self.record("-F", 5000, "--", program), "Module,Function")
                self.assertIn(("a", "abs@plt"), counts)

    def test_the_vdso_is_one_module_for_all_processes(self):
        program = self.build("a", "-fno-builtin", source="calls.c")
        result = self.record("--", "sh", "-c", '"$0" vdso; "$0" vdso', program)
        pids = [row for row in self.rows(result, "-processes", "-modules", "-cl", "PID,Module")
                if row["Module"] == "[vdso]"]
        self.assertEqual(len(pids), 2)
        names = [row["Function"] for row in self.rows(result, "-cl", "Module,Function")
                 if row["Module"] == "[vdso]"]
        self.assertEqual(len(names), len(set(names)))
        self.assertRegex(names[0], r"clock_gettime$|^\[vdso\]\+0x")


@needs_root
class Kernel(building.TestCase):
    ZEROS = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=100000"]

    def setUp(self):
        super().setUp()
        self.kallsyms = Path("/proc/kallsyms").read_text()
        if re.search(r"^0+ T ", self.kallsyms, re.MULTILINE):
            self.skipTest("/proc/kallsyms hides its addresses")

    def test_kernel_functions(self):
        counts = self.samples(self.record("--", *self.ZEROS), "Module,Function")
        (module, name), _ = counts.most_common(1)[0]
        self.assertEqual(module, "[kernel]")
        self.assertRegex(name, "zero|clear_user|rep_stos")
        self.assertIn(f" {name}\n", self.kallsyms)

    def test_hidden_addresses_give_one_row_and_the_reason(self):
        zeros = self.tmp / "kallsyms"
        zeros.write_text(re.sub(r"^\w+", "0" * 16, self.kallsyms, flags=re.MULTILINE))
        hide = building.in_namespace('mount --bind "$1" /proc/kallsyms; shift; exec "$@"', zeros)
        result = self.record("--", *self.ZEROS, prefix=hide)
        self.assertEqual([name for module, name in self.samples(result, "Module,Function")
                          if module == "[kernel]"], ["[kernel]"])
        self.assert_advice(result, "[kernel]", "kallsyms hides its addresses")

    def test_bpf_programs_loaded_before_and_after_the_start(self):
        program = harness.workload("bpf_filter")
        process = self.start([program, 600000], stdout=subprocess.PIPE)
        process.stdout.readline()
        if "samptop_spin" not in Path("/proc/kallsyms").read_text():
            self.skipTest("this kernel does not compile and list BPF programs")
        before = self.watch(process)
        process.kill()
        for result in (before, self.record("--", program, SPIN_MS)):
            (module, name), _ = self.samples(result, "Module,Function").most_common(1)[0]
            self.assertEqual(module, "[bpf]")
            self.assertRegex(name, r"^bpf_prog_\w+_samptop_spin$")


if __name__ == "__main__":
    harness.main()
