"""Source lines: against addr2line for whole files, and end to end for the ways DWARF is kept."""
import os
import re
import shutil

import building
import harness
from building import ADDRESSES, SPIN_MS, hot_line
from harness import needs


def short(places):
    return [(os.path.basename(place.file), place.line) for place in places]


@needs("gcc", "addr2line", "readelf", "objcopy")
class Agreement(building.TestCase):
    def reference(self, tool, program, addresses):
        """The base name and line of each address; no name if the line is unknown."""
        places = [re.match(r"(.*):(\d+|\?)", line).groups()
                  for line in self.feed([tool, "-e", program], addresses)]
        return [("", "0") if line in "0?" else (os.path.basename(file), line)
                for file, line in places]

    def assert_same(self, addresses, found, expected):
        wrong = [(hex(address), ours, theirs)
                 for address, ours, theirs in zip(addresses, found, expected) if ours != theirs]
        print(f"{ADDRESSES - len(wrong)} of {ADDRESSES} agree", end=" ", flush=True)
        self.assertGreater(sum(line != "0" for _, line in expected), ADDRESSES / 2)
        self.assertLessEqual(len(wrong), ADDRESSES / 1000, wrong[::len(wrong) // 10 + 1])

    def assert_agrees(self, program, symbols=None):
        """Files are compared with LLVM's addr2line only. That of binutils 2.40 takes the first
        file of a DWARF 5 unit for the unit's own, and gives lines that this file doesn't have."""
        addresses = self.addresses(symbols or program, program)
        found = short(self.symbolize(program, addresses))
        expected = self.reference("addr2line", program, addresses)
        self.assert_same(addresses, [("", line) for _, line in found],
                         [("", line) for _, line in expected])
        if not shutil.which("llvm-addr2line"):
            self.skipTest("lines agree; comparing files needs llvm-addr2line")
        self.assert_same(addresses, found, self.reference("llvm-addr2line", program, addresses))

    def test_libc(self):
        self.assert_agrees(building.system_libc(), self.libc_debug_file())

    def test_a_large_gcc_build(self):
        self.assert_agrees(self.build("a", "-DLARGE", source="templates.cc", compiler="g++"))

    def test_a_large_clang_build(self):
        self.assert_agrees(self.build("a", "-DLARGE", source="templates.cc", compiler="clang++"))

    def test_samptop_itself(self):
        if ".debug_line" not in self.sections(harness.SAMPTOP):
            self.skipTest("needs a build with -g")
        self.assert_agrees(harness.SAMPTOP)

    def test_code_never_gets_the_lines_of_a_function_that_the_linker_dropped(self):
        def body(name, statements):
            return f"int {name}(void) {{\n" + "v ^= 5;\n" * statements + "return 0; }\n"
        (self.tmp / "a.c").write_text("volatile int v;\n" + body("dropped", 1000)
                                      + body("main", 3000))
        self.call(["gcc", "-g", "-ffunction-sections", "-Wl,--gc-sections", "-o", "a", "a.c"])
        main = self.symbols(self.tmp / "a")["main"]
        places = self.symbolize(self.tmp / "a", range(main.address, main.address + main.size))
        self.assertGreater(min(int(place.line) for place in places if place.file), 1003)

    @needs("go")
    def test_stripped_go_has_the_lines_of_its_dwarf(self):
        program = self.build_go("a", "-ldflags=-compressdwarf=false")
        addresses = self.addresses(program)
        expected = short(self.symbolize(program, addresses))
        self.call(["objcopy", "--strip-all", program])
        self.assert_same(addresses, short(self.symbolize(program, addresses)), expected)


@needs("gcc", "objcopy")
class Recorded(building.TestCase):
    def test_inlined_code_has_its_own_line_however_it_was_built(self):
        for compiler, *flags in (["gcc"], ["gcc", "-gdwarf-4", "-gz=zlib-gnu"], ["gcc", "-flto"],
                                 ["gcc", "-gsplit-dwarf"], ["gcc", "-gsplit-dwarf", "-gdwarf-4"],
                                 ["clang"], ["clang", "-gsplit-dwarf", "-ffunction-sections"],
                                 ["clang", "-gline-tables-only", "-fuse-ld=lld"]):
            with self.subTest([compiler, *flags]):
                program = self.build("a", *flags, compiler=compiler)
                self.assert_spins(self.record("--", program, SPIN_MS))

    def build_here(self, name, *flags):
        """Built from a relative path, so that only the compilation folder makes it whole."""
        (self.tmp / "src").mkdir(exist_ok=True)
        shutil.copy(building.PROGRAMS / "spin.c", self.tmp / "src")
        self.call(["gcc", "-O2", "-g", *flags, "-o", name, "src/spin.c"])
        return self.tmp / name

    def assert_spins_here(self, program):
        self.assert_hottest(self.record("--", program, SPIN_MS), "File,Line",
                            str(self.tmp / "src/spin.c"), hot_line("spin.c")[1])

    def test_paths_are_whole(self):
        for version in ("-gdwarf-4", "-gdwarf-5"):
            with self.subTest(version):
                self.assert_spins_here(self.build_here("a", version))

    @needs("dwz")
    def test_dwarf_that_dwz_shared_between_files(self):
        program = self.build_here("a", "-gdwarf-4")
        self.call(["dwz", "-m", "common", "-M", "common", program,
                   self.build_here("b", "-gdwarf-4", "-Dhot=other")])
        self.assert_spins_here(program)
        (self.tmp / "common").unlink()
        os.mkfifo(self.tmp / "common")
        self.assert_hottest(self.record("--", program, SPIN_MS), "File,Line", "src/spin.c",
                            hot_line("spin.c")[1])

    def test_lines_are_saved_for_a_program_that_exited_and_was_replaced(self):
        program, other = self.build("a"), self.build("b", "-Dhot=other", "-O0")
        process = self.spin([program])
        other.rename(program)
        result = self.watch(process)
        process.kill()
        process.wait()
        program.unlink()
        self.assert_spins(result)


if __name__ == "__main__":
    harness.main()
