"""Inlined calls as they are read from DWARF: against llvm-addr2line, and their names."""
import json
import os
import random
import re
import subprocess

import building
import harness
from building import ADDRESSES, PROGRAMS
from harness import needs


class Inlines(building.TestCase):
    def frames(self, program, addresses):
        """For each address: the function, file and line of its frames, innermost first."""
        lines = self.feed([building.SYMBOLIZE, "-i", program], addresses)
        return [list(zip(*[iter(line.split("\t"))] * 3)) for line in lines]


def same_place(ours, theirs):
    _, file, line = ours
    return int(line) == theirs["Line"] and (
        not theirs["Line"] or os.path.basename(file) == os.path.basename(theirs["FileName"]))


@needs("llvm-addr2line", "c++filt", "readelf")
class Agreement(Inlines):
    def reference(self, program, addresses):
        lines = self.feed(["llvm-addr2line", "-i", "-f", "--output-style=JSON", "-e", program],
                          addresses)
        return [json.loads(line)["Symbol"] for line in lines]

    def demangled(self, expected):
        names = sorted({frame["FunctionName"] for frames in expected for frame in frames[:-1]})
        done = subprocess.run(["c++filt", "--no-verbose"], input="\n".join(names), text=True,
                              stdout=subprocess.PIPE, check=True)
        return dict(zip(names, done.stdout.splitlines()))

    def assert_agrees(self, program, symbols=None, reference=None):
        """In the number of frames, each one's file and line, and the inlined functions' names."""
        addresses = self.addresses(symbols or program, program)
        expected = self.reference(reference or program, addresses)
        readable = self.demangled(expected)

        def same_name(ours, theirs):
            """Without a mangled name LLVM gives no scopes, and prefers glibc's hidden aliases.
            c++filt adds return types."""
            if readable[theirs] == theirs:
                return ours == theirs.removeprefix("__GI_") or ours.endswith("::" + theirs)
            return ours == readable[theirs] or readable[theirs].endswith(" " + ours)

        def agree(ours, theirs):
            return len(ours) == len(theirs) and all(map(same_place, ours, theirs)) and all(
                same_name(a[0], b["FunctionName"]) for a, b in zip(ours, theirs[:-1]))

        wrong = [(hex(address), ours, theirs) for address, ours, theirs
                 in zip(addresses, self.frames(program, addresses), expected, strict=True)
                 if not agree(ours, theirs)]
        inlined = sum(len(frames) > 1 for frames in expected)
        print(f"{ADDRESSES - len(wrong)} of {ADDRESSES} agree, {inlined} inlined", end=" ",
              flush=True)
        self.assertGreater(inlined, ADDRESSES / 10)
        self.assertLessEqual(len(wrong), ADDRESSES / 1000, wrong[::len(wrong) // 3 + 1])

    def build_large(self, compiler, *flags):
        return self.build("a", "-DLARGE", "-O1", *flags, source="templates.cc", compiler=compiler)

    def test_libc(self):
        self.assert_agrees(building.system_libc(), self.libc_debug_file())

    @needs("dwz")
    def test_gcc_with_lto_and_then_dwz(self):
        program = self.build_large("g++", "-flto", "-gdwarf-5")
        self.assert_agrees(program)
        # LLVM cannot follow a link to a shared file, so it reads the program as it was.
        for name in ("before", "b"):
            self.call(["cp", program, name])
        self.call(["dwz", "-m", "common", "-M", "common", program, "b"])
        self.assertIn(".gnu_debugaltlink", self.sections(program))
        self.assert_agrees(program, reference=self.tmp / "before")

    def test_clang(self):
        self.assert_agrees(self.build_large("clang++", "-gdwarf-5", "-ffunction-sections"))

    @needs("rustc")
    def test_rustc(self):
        self.call(["rustc", "-O", "-g", "-o", "a", PROGRAMS / "words.rs"])
        self.assert_agrees(self.tmp / "a")


@needs("readelf")
class Names(Inlines):
    def deepest(self, program):
        main = self.symbols(program)["main"]
        found = self.frames(program, range(main.address, main.address + main.size))
        return "\n".join(name for name, _, _ in max(found, key=len))

    def test_functions_without_a_linkage_name_have_their_scopes(self):
        for compiler, *flags in (["g++"], ["g++", "-gdwarf-4"], ["g++", "-flto"], ["clang++"]):
            with self.subTest([compiler, *flags]):
                program = self.build("a", *flags, source="scopes.cc", compiler=compiler)
                self.assertRegex(self.deepest(program), re.compile(
                    r"acme::\(anonymous namespace\)::Parser::step(\(\))?\n"
                    r"acme::run(\(\))?\n"
                    r"main::(\{lambda(:26)?\}|\$_0)::operator\(\)(\(\) const)?\nmain$"))

    def test_damaged_entries_cost_only_inlined_frames(self):
        program = self.build("a", source="scopes.cc", compiler="g++")
        sound, sections = program.read_bytes(), self.sections(program)
        rng = random.Random(1)
        outcomes = set()
        for _ in range(40):
            _, offset, size = sections[rng.choice([".debug_info"] * 3 + [".debug_abbrev"])]
            damaged = bytearray(sound)
            for _ in range(3):
                damaged[offset + rng.randrange(size)] = rng.choice([0, 1, rng.randrange(256)])
            program.write_bytes(damaged)
            outcomes.add(self.deepest(program))
        self.assertEqual({frames.splitlines()[-1] for frames in outcomes}, {"main"})
        self.assertGreater(len(outcomes), 3)


if __name__ == "__main__":
    harness.main()
