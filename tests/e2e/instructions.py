"""Instructions: against objdump, in tables and listings, on the screen, and without their files."""
import collections
import platform
import random
import re
import shutil

import building
import harness
from building import SPIN_MS, hot_line
from harness import SAMPTOP, needs

DISASSEMBLE = harness.BUILD / "tests/support/disassemble"
LIBRARY = ("-shared", "-fPIC", "-nostdlib", "-Wl,--build-id")
ARM64 = "aarch64-linux-gnu-"
IS_X86 = platform.machine() == "x86_64"
BRANCH = r"j[a-z]+|call|b|bl|b\.\w+|cbn?z|tbn?z"

Instruction = collections.namedtuple("Instruction", "text target")


class TestCase(building.TestCase):
    def objdump(self, program, *args, tool="objdump"):
        """The text of each instruction, by its address."""
        style = ["-Mintel"] if IS_X86 and tool == "objdump" else []
        text = self.call([tool, "-dzw", "--no-show-raw-insn", *style, *args, program]).stdout
        return {int(address, 16): rest
                for address, rest in re.findall(r"^ *(\w+):\t(.*)", text, re.MULTILINE)}


@needs("gcc", "objdump", "readelf")
class Decoding(TestCase):
    def disassemble(self, program, addresses):
        lines = (line.split("\t") for line in self.feed([DISASSEMBLE, program], addresses))
        return {int(address, 16): Instruction(text, int(target, 16))
                for address, text, target in lines}

    def assert_agrees(self, program, functions, tool="objdump"):
        """The same addresses, and the same branches to the same targets."""
        start = min(function.address for function in functions)
        end = max(function.address + function.size for function in functions)
        theirs = self.objdump(program, f"--start-address={start}", f"--stop-address={end}",
                              tool=tool)
        ours = self.disassemble(program, [function.address for function in functions])
        jumps = 0
        for function in functions:
            span = range(function.address, function.address + function.size)
            self.assertEqual([at for at in span if at in ours], [at for at in span if at in theirs])
            for at in filter(ours.__contains__, span):
                branch = re.match(rf"({BRANCH})\s(?:.*\s)?([0-9a-f]+) <", theirs[at].split("# ")[0])
                if not branch:
                    continue
                target = int(branch[2], 16)
                self.assertRegex(ours[at].text, rf"\b{target:#x}\b")
                self.assertEqual(ours[at].text.split()[0],
                                 {"b.cs": "b.hs", "b.cc": "b.lo"}.get(branch[1], branch[1]))
                is_jump = target in span and branch[1] not in ("call", "bl")
                self.assertEqual(ours[at].target, target if is_jump else 0)
                jumps += is_jump
        self.assertGreater(jumps, 0)

    def assert_agrees_on_libc(self, libc, tool):
        functions = re.findall(r"(\w+) +(\d+) FUNC ", self.call(["readelf", "-DsW", libc]).stdout)
        ordered = sorted({building.Symbol(int(address, 16), int(size))
                          for address, size in functions if int(size)})
        first = random.Random(17).randrange(len(ordered) - 400)
        self.assert_agrees(libc, ordered[first:first + 400], tool)

    def test_libc_agrees_with_objdump(self):
        if not building.system_libc():
            self.skipTest("needs glibc")
        self.assert_agrees_on_libc(building.system_libc(), "objdump")

    @needs(ARM64 + "gcc", ARM64 + "objdump")
    def test_so_does_that_of_arm64(self):
        libc = self.call([ARM64 + "gcc", "-print-file-name=libc.so.6"]).stdout.strip()
        self.assert_agrees_on_libc(libc, ARM64 + "objdump")

    def test_calls_are_named_through_stubs_and_slots(self):
        builds = [(ARM64 + "gcc", [], "plt")]
        builds += [("gcc", [], "plt"), ("gcc", ["-m32"], "plt"), ("gcc", ["-fuse-ld=lld"], "plt"),
                   ("gcc", ["-fno-plt"], "got")] * IS_X86
        for compiler, flags, way in builds:
            with self.subTest(compiler=compiler, flags=flags):
                library = self.build("s", *LIBRARY, *flags, source="shapes.c", compiler=compiler)
                code = self.disassemble(library, [self.symbols(library)["work"].address])
                names = re.findall(r"<(\w+@\w+)>", " ".join(text for text, _ in code.values()))
                self.assertEqual(names[:2], [f"imported@{way}", f"imported_too@{way}"])
                self.assertRegex(names[2], "^picked@")

    def test_variables_are_named_from_either_symbol_table(self):
        if not IS_X86:
            self.skipTest("needs x86-64, where one instruction has the address")
        source = self.tmp / "f.c"
        source.write_text("long table[4]; static long count;"
                          "long f(void) { return table[2] + ++count; }")
        library = self.build("s", *LIBRARY, "-g0", "-fPIE", "-Wl,-Bsymbolic", source=source)
        address = self.symbols(library)["f"].address
        for expected in ({"table+0x10", "count"}, {"table+0x10"}):
            code = " ".join(text for text, _ in self.disassemble(library, [address]).values())
            self.assertEqual(set(re.findall("<(.*?)>", code)), expected)
            self.call(["strip", library])

    def test_what_is_no_instruction_is_a_number_and_decoding_goes_on(self):
        cases = [(ARM64 + "gcc", ".inst 0xffffffff", [".inst 0xffffffff", "ret"])]
        cases += [("gcc", ".byte 6; vpaddd %zmm1, %zmm2, %zmm3{%k1}",
                   [".byte 0x06", "vpaddd zmm3 {k1}, zmm2, zmm1", "ret"])] * IS_X86
        for compiler, code, expected in cases:
            with self.subTest(compiler):
                source = self.tmp / "f.s"
                source.write_text(f".globl f; .type f, %function; f: {code}; ret; .size f, . - f\n")
                library = self.build("s", *LIBRARY, source=source, compiler=compiler)
                found = self.disassemble(library, [self.symbols(library)["f"].address])
                self.assertEqual([" ".join(text.split()) for text, _ in found.values()], expected)


@needs("gcc", "objdump", "readelf")
class Views(TestCase):
    HOT = ("-asm", "--where", "Function=hot")

    def setUp(self):
        super().setUp()
        self.program = self.build("bin/a")
        self.code = self.objdump(self.program, "--disassemble=hot")
        _, number = hot_line("spin.c")
        self.source_line = rf"spin\.c:{number}  .*the hot line"

    def listing(self, result, *args):
        return self.samptop("view", result, *self.HOT, *args).stdout

    def assert_whole(self, listing):
        """Every instruction of `hot`, its hot line, and its loop."""
        addresses = re.findall(r"^[ \d.]{17} *([0-9a-f]+) [-|,`+>^v ]+[a-z]", listing, re.MULTILINE)
        self.assertEqual([int(address, 16) for address in addresses], list(self.code), listing)
        self.assertRegex(listing, self.source_line)
        self.assertRegex(listing, r",-*>(.*\n)+.*`-*\^")

    def test_rows_add_up_to_the_function_and_the_listing_has_them(self):
        result = self.record("-e", "page-faults", "--", self.program, SPIN_MS)
        rows = self.rows(result, *self.HOT, "--sort", "Address", "-cl",
                         "Address,Instruction,Samples[cpu-clock]")
        addresses = [int(row["Address"], 16) for row in rows]
        self.assertEqual(addresses, [at for at in self.code if at in addresses])
        self.assertEqual(sum(int(row["Samples[cpu-clock]"]) for row in rows),
                         self.samples(result, "Function")["hot", ])
        listing = self.listing(result)
        self.assertRegex(listing, "cpu-clock +page-faults +Address")
        for row, address in zip(rows, addresses):
            self.assertEqual(row["Instruction"].split()[0], self.code[address].split()[0])
            self.assertRegex(listing, rf" {row['Samples[cpu-clock]']} +0 +{address:x} .*"
                             + re.escape(row["Instruction"]))
        one, = self.rows(result, *self.HOT, "--where", f"Address={addresses[0]:x}", "-cl",
                         "Address")
        self.assertEqual(one["Address"], rows[0]["Address"])

    def test_replay_needs_the_same_build_and_says_so(self):
        result = self.record("--", self.program, SPIN_MS)
        self.assert_whole(self.listing(result))
        build_id = self.build_id(self.program)
        (self.tmp / "kept").mkdir()
        shutil.move(self.program, self.tmp / "kept")
        self.assertRegex(self.listing(result), f"bin/a is missing.*{build_id}.*--save code")
        self.build("bin/a", "-O1")
        self.assertRegex(self.listing(result), "bin/a is another build now")
        self.assertRegex(self.listing(result), self.source_line)
        table = self.samptop("view", result, *self.HOT, "--format", "csv", "-cl",
                             "Address,Instruction")
        self.assertRegex(table.stdout, r"^Address,Instruction\s+(0x\w+,\s+)+$")
        self.assertIn("bin/a is another build now", table.stderr)
        screen = self.terminal([SAMPTOP, "-r", result], size=(200, 24))
        screen.expect(" hot")
        screen.press("a")
        screen.expect("No instructions: .*bin/a is another build now")
        self.assert_whole(self.listing(result, "--source-dir", self.tmp / "kept"))

    def test_saved_code_needs_no_file_nor_build_id(self):
        self.build("bin/a", "-Wl,--build-id=none")
        self.code = self.objdump(self.program, "--disassemble=hot")
        self.assertIn("has no build id", self.listing(self.record("--", self.program, SPIN_MS)))
        result = self.record("--save", "code", "--", self.program, SPIN_MS)
        self.program.unlink()
        self.assert_whole(self.listing(result))

    def test_save_takes_only_its_words(self):
        done = self.samptop("record", "--save", "code,cod", "--", "true", status=2)
        self.assertIn("'cod' is not one of code", done.stderr)

    def test_live_tables_read_a_deleted_program(self):
        process = self.spin([self.program, 60000])
        self.program.unlink()
        self.assert_whole(self.samptop("-b", "-n", 1, "-d", 0.5, "-e", "cpu-clock", "-p",
                                       process.pid, *self.HOT).stdout)

    def test_the_screen_live_and_its_snapshot(self):
        process = self.spin([self.program, 600000])
        screen = self.terminal([SAMPTOP, "-e", "cpu-clock", "--save", "code", "-p", process.pid],
                               size=(150, 40))
        screen.expect(r"^>.* hot\b")
        screen.press("a")
        screen.expect(self.source_line)
        screen.press("Space")
        process.kill()
        screen.expect(r"(?s)┌─*>.*└─*↑")
        screen.press("s")
        screen.expect("Saved a0::r0")
        screen.press("q")
        self.assertEqual(screen.status(), 0)
        self.program.unlink()
        self.assert_whole(self.listing("a0::r0"))

    def test_keys_go_to_the_hottest_and_follow_a_jump(self):
        result = self.record("--", self.program, SPIN_MS)
        hottest = [int(row["Address"], 16)
                   for row in self.rows(result, *self.HOT, "-cl", "Address")]
        jump, target = next((at, found[1]) for at, text in self.code.items()
                            if (found := re.search(r"\s(\w+) <hot\+", text))
                            and int(found[1], 16) < at)
        screen = self.terminal([SAMPTOP, "-r", result], size=(80, 40))
        screen.expect(r"^>.* hot\b")
        screen.press("Enter")
        screen.expect("the hot line|Source")
        screen.press("a")
        screen.expect(rf"^>.* {hottest[0]:x} ")
        screen.press("n")
        screen.expect(rf"^>.* {hottest[1 % len(hottest)]:x} ")
        screen.expect(r"spin\.c:\d+  ")
        lines = screen.screen().splitlines()
        row = next(i for i, line in enumerate(lines) if f" {jump:x} " in line)
        steps = row - next(i for i, line in enumerate(lines) if line.startswith(">"))
        screen.press(*["Down" if steps > 0 else "Up"] * abs(steps), "Enter")
        screen.expect(rf"^>.* {target} ")
        screen.press("a")
        screen.expect("Line  Source")


if __name__ == "__main__":
    harness.main()
