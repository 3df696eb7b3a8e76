"""Names for chosen addresses of files that toolchains lay out in different ways."""
import os
import platform
import random
import re
import struct

import building
import harness
from harness import needs

LIBRARY = ("-shared", "-fPIC", "-nostdlib")
ARM64 = "aarch64-linux-gnu-"


@needs("gcc", "readelf", "objcopy", "objdump")
class SymbolTables(building.TestCase):
    def functions(self, program, addresses):
        return [place.function for place in self.symbolize(program, addresses)]

    def assert_spans(self, program, symbol, name):
        """Exactly the bytes of `symbol` get this name."""
        before, *inside, after = self.functions(
            program, range(symbol.address - 1, symbol.address + symbol.size + 1))
        self.assertEqual(set(inside), {name})
        self.assertNotIn(name, (before, after))

    def test_a_function_is_named_to_the_byte_in_every_layout(self):
        for flags in ([], ["-no-pie"], ["-static"], ["-fuse-ld=gold"], ["-fuse-ld=lld"],
                      ["-Wl,-z,noseparate-code"], ["-Wl,-Ttext-segment=0x7000000", "-no-pie"]):
            with self.subTest(flags):
                program = self.build("a", *flags)
                hot = self.symbols(program)["hot"]
                self.assert_spans(program, hot, "hot")
                self.call(["objcopy", "--strip-all", program])
                self.assert_spans(program, hot, f"a+{hot.address:#x}")

    def test_a_file_without_section_headers_keeps_exported_names_and_bounds(self):
        for style in ("gnu", "sysv"):
            with self.subTest(style):
                program = self.build("a", "-rdynamic", f"-Wl,--hash-style={style}")
                symbols = self.symbols(program)
                with open(program, "r+b") as file:
                    file.seek(0x28)
                    file.write(bytes(8))
                    file.seek(0x3c)
                    file.write(bytes(4))
                self.assert_spans(program, symbols["hot"], f"a+{symbols['hot'].address:#x}")
                for name in ("neighbour", "main"):
                    self.assert_spans(program, symbols[name], name)

    def test_code_with_neither_symbol_nor_bounds_is_pooled(self):
        program = self.build("a", "-rdynamic", "-fno-asynchronous-unwind-tables",
                             "-fno-unwind-tables")
        hot = self.symbols(program)["hot"]
        self.call(["objcopy", "--strip-all", program])
        self.assertEqual(self.functions(program, [hot.address, hot.address + 4]), ["[a]"] * 2)

    def test_aliases_nested_and_sizeless_symbols(self):
        for compiler, step in (("gcc", 1 if platform.machine() == "x86_64" else 4),
                               (ARM64 + "gcc", 4)):
            with self.subTest(compiler):
                library = self.build("s", *LIBRARY, source="shapes.c", compiler=compiler)
                symbols = self.symbols(library)
                self.assert_spans(library, symbols["__internal_work"], "work")
                start = symbols["sizeless"].address
                self.assertEqual(self.functions(library, range(start, start + 9 * step, step)),
                                 ["sizeless"] * 4 + ["outer", "inner", "outer", "outer", "[s]"])

    def test_an_exported_symbol_without_a_size_takes_no_stripped_code(self):
        library = self.build("s", *LIBRARY, source="shapes.c")
        start = self.symbols(library)["sizeless"].address
        self.call(["objcopy", "--strip-all", library])
        self.assertEqual(self.functions(library, [start + 2]), ["[s]"])

    def assert_stubs(self, library, objdump):
        """Each call leads to a stub with the name of its target."""
        code = self.call([objdump, "-d", "--disassemble=__internal_work", library]).stdout
        calls = re.findall(r"\t(?:call|bl)\s+(\w+) <(?!__x86)", code)
        for offset in (0, 4):
            self.assertEqual(self.functions(library, [int(to, 16) + offset for to in calls]),
                             ["imported@plt", "imported_too@plt", "picked@plt"])

    def test_plt_stubs_on_x86(self):
        if platform.machine() != "x86_64":
            self.skipTest("needs x86-64")
        for flags in ([], ["-Wl,-z,now"], ["-Wl,-z,ibtplt"], ["-fuse-ld=gold"], ["-fuse-ld=lld"],
                      ["-fuse-ld=lld", "-fcf-protection", "-Wl,-z,force-ibt"], ["-m32"],
                      ["-m32", "-Wl,-z,ibtplt"], ["-m32", "-fuse-ld=lld"]):
            with self.subTest(flags):
                self.assert_stubs(self.build("s", *LIBRARY, *flags, source="shapes.c"), "objdump")

    def test_plt_stubs_on_arm64(self):
        for flags in ([], ["-mbranch-protection=standard", "-Wl,-z,force-bti,-z,pac-plt"]):
            with self.subTest(flags):
                library = self.build("s", *LIBRARY, *flags, source="shapes.c",
                                     compiler=ARM64 + "gcc")
                self.assert_stubs(library, ARM64 + "objdump")

    def test_every_stub_of_libc_has_the_name_that_objdump_gives_it(self):
        libc = building.system_libc()
        if not libc:
            self.skipTest("needs glibc")
        code = self.call(["objdump", "-d", "-j", ".plt", "-j", ".plt.got", "-j", ".plt.sec", libc])
        stubs = dict(re.findall(r"^(\w+) <(\w+@plt)>:", code.stdout, re.MULTILINE))
        self.assertTrue(stubs)
        self.assertEqual(self.functions(libc, [int(at, 16) for at in stubs]), [*stubs.values()])

    def test_a_damaged_file_costs_no_more_than_its_names(self):
        program = self.build("a", "-rdynamic")
        sound = program.read_bytes()
        sections = self.sections(program)
        addresses = [sections[name][0] + at for name in (".plt", ".text")
                     for at in range(0, sections[name][2], 8)]
        headers, = struct.unpack_from("Q", sound, 0x28)
        parts = [(0, 1024), (headers, len(sound) - headers)] * 8
        parts += [(offset, size) for _, offset, size in sections.values()
                  if size and offset + size <= len(sound)]
        rng = random.Random(5)
        for attempt in range(150):
            damaged = bytearray(sound)
            for offset, size in rng.sample(parts, 3):
                for _ in range(rng.randint(1, 6)):
                    damaged[offset + rng.randrange(size)] = rng.choice([0, 255, rng.randrange(256)])
            program.write_bytes(damaged[:rng.randrange(len(sound))] if attempt % 10 == 0
                                else damaged)
            self.assertEqual(len(self.symbolize(program, addresses)), len(addresses))

    def test_a_table_past_the_limit_is_not_read(self):
        program = self.build("a", "-g0")
        hot = self.symbols(program)["hot"]
        _, offset, size = self.sections(program)[".symtab"]
        program.write_bytes(program.read_bytes().replace(struct.pack("QQ", offset, size),
                                                         struct.pack("QQ", offset, 1 << 39)))
        os.truncate(program, 1 << 40)
        self.assertEqual(self.functions(program, [hot.address]), [f"a+{hot.address:#x}"])

    def test_a_fifo_in_place_of_the_debug_file_is_not_opened(self):
        program = self.build("a")
        hot = self.symbols(program)["hot"]
        self.split_debug(program, self.tmp / "a.debug")
        (self.tmp / "a.debug").unlink()
        os.mkfifo(self.tmp / "a.debug")
        self.assertEqual(self.functions(program, [hot.address]), [f"a+{hot.address:#x}"])

    def test_a_debug_file_is_believed_only_if_it_belongs(self):
        for build_id in ("sha1", "none"):
            with self.subTest(build_id):
                flag = f"-Wl,--build-id={build_id}"
                program, other = self.build("a", flag), self.build("b", flag, "-Dhot=other")
                hot = self.symbols(program)["hot"]
                self.split_debug(program, self.tmp / ".debug/a")
                self.assertEqual(self.functions(program, [hot.address]), ["hot"])
                self.split_debug(other, self.tmp / ".debug/a")
                self.assertEqual(self.symbolize(program, [hot.address]),
                                 [(f"a+{hot.address:#x}", "", "0")])


if __name__ == "__main__":
    harness.main()
